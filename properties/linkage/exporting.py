"""What an exported test asserts in place of the laws that replay the subject's merges one by one."""

import numpy as np

from unsupcheck.properties.evidence import Findings, compare
from unsupcheck.properties.linkage.model import LinkageFit


def heights_of_the_one_tree(fit: LinkageFit) -> Findings:
    """Without ties there is one right tree, and so one right list of heights."""
    if fit.unique(fit.m - 1):
        costs, _, _, errors = fit.reference[0]
        heights = fit.heights(np.maximum(costs, 0))
        unit = np.max(fit.heights(np.maximum(costs, 0) + errors) - heights + fit.eps * heights)
        yield compare("heights", np.sort(fit.merges[:, 2]), np.sort(heights), unit)


IN_PLACE_OF = dict.fromkeys(("linkage.cheapest-merge", "linkage.heights"), heights_of_the_one_tree)
