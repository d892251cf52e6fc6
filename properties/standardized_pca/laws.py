"""The laws of standardized PCA."""

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.properties.evidence import Findings
from unsupcheck.properties.law import Experiment, Subject, law
from unsupcheck.properties.pca import laws
from unsupcheck.properties.pca.laws import RESULT, Pair, same_eigenspaces, single, unchanged, without_new_rows
from unsupcheck.properties.pca.model import PCAFit


@law("standardized_pca.matches-reference", on=single, needs="components|variances|ratios|scores exact")
def matches_reference(fit: PCAFit) -> Findings:
    """Up to signs, the result is that of the four steps: standardize, covariance, eigenvectors by falling
    eigenvalue, project."""
    axes = fit.spectrum[1][: fit.k]
    yield from laws.variances(fit)
    if "components" in fit:
        yield from same_eigenspaces(fit, "components", fit.components.T, axes.T, 1)
    if "scores" in fit:
        yield from same_eigenspaces(fit, "scores", fit.scores, fit.prepared() @ axes.T, fit.extent)


def _in_other_units(subject: Subject, values: Values) -> Pair:
    """The first column goes toward a spread of 10, so that ordinary data stays ordinary."""
    X = values["X"].astype(np.result_type(values["X"], np.float32))
    X[:, 0] *= 25.4 if X[:, 0].std() < 10 else 1 / 25.4
    return subject(values), subject(values, X=X[::-1])


units = Experiment("units", without_new_rows, _in_other_units)


@law("standardized_pca.unit-invariance", on=units, needs=f"{RESULT} exact")
def unit_invariance(fits: Pair) -> Findings:
    """A change of a column's unit changes nothing."""
    return unchanged(*fits)
