"""Mistakes that are made alike in several functions: in the loop, and in the handling of arguments."""

from typing import Any

import numpy as np

from unsupcheck.properties.mistake import mistake
from unsupcheck.properties.observation import Observation


@mistake("overwritten")
def works_in_place(fit: Observation) -> bool:
    """an argument is changed in place, as by `X -= mean`. Work on a copy."""
    return bool(fit.overwritten)


@mistake("trials where max_iter changed nothing", of_several=True)
def cap_ignored(fits: list[tuple[Observation, Observation]]) -> bool:
    """max_iter makes no difference: it is ignored, or the loop always ends after one step."""
    return all(
        np.array_equal(value, b.outputs.get(name, ())) for a, b in fits for name, value in a.outputs.items()
    )


def _share_worse(fits: list[tuple[Any, Any]]) -> float:
    if any(one.mostly_wrong for one, _ in fits):  # the fault is in the steps, not in the restarts
        return 0.0
    return float(np.mean([six.loss > one.loss for one, six in fits]))


@mistake("trials where six starts did worse than one", of_several=True)
def worst_restart_kept(fits: list[tuple[Observation, Observation]]) -> bool:
    """the worst of the restarts is kept instead of the best."""
    return _share_worse(fits) > 0.7


@mistake("trials where six starts did worse than one", of_several=True)
def best_restart_not_kept(fits: list[tuple[Observation, Observation]]) -> bool:
    """n_init is ignored, or some other restart than the best is returned."""
    return _share_worse(fits) > 0.35


FOR_RESTARTS = (worst_restart_kept, best_restart_not_kept)
