"""Mistakes in the loop around any iterative method, and in the handling of its arguments."""

from typing import Any

import numpy as np

from unsupcheck.properties.kmeans.run import KMeansRun
from unsupcheck.properties.mistakes.mistake import mistake
from unsupcheck.properties.run import Run

_ITERATIVE = "kmeans gmm factor_analysis"
_ALL = f"{_ITERATIVE} silhouette calinski_harabasz linkage pca standardized_pca ica"


@mistake(_ALL, "overwritten")
def works_in_place(run: Run) -> bool:
    """an argument is changed in place, as by `X -= mean`. Work on a copy."""
    return bool(run.overwritten)


@mistake(_ITERATIVE, "trials where max_iter changed nothing", of_runs=True)
def cap_ignored(runs: list[tuple[Run, Run]]) -> bool:
    """max_iter makes no difference: it is ignored, or the loop always ends after one step."""
    return all(
        np.array_equal(value, b.outputs.get(name, ())) for a, b in runs for name, value in a.outputs.items()
    )


def _mostly_mislabeled(run: Run) -> bool:
    if not (isinstance(run, KMeansRun) and run.has("labels", "centers")):
        return False
    return bool((run.to_centers.own > run.to_centers.rival).mean() > 0.5)


def _share_worse(runs: list[tuple[Any, Any]]) -> float:
    if any(_mostly_mislabeled(one) for one, _ in runs):  # the fault is in the steps, not in the restarts
        return 0.0
    return float(np.mean([six.loss > one.loss for one, six in runs]))


@mistake("kmeans gmm", "trials where six starts did worse than one", of_runs=True)
def worst_restart_kept(runs: list[tuple[Run, Run]]) -> bool:
    """the worst of the restarts is kept instead of the best."""
    return _share_worse(runs) > 0.7


@mistake("kmeans gmm", "trials where six starts did worse than one", of_runs=True)
def best_restart_not_kept(runs: list[tuple[Run, Run]]) -> bool:
    """n_init is ignored, or some other restart than the best is returned."""
    return _share_worse(runs) > 0.35


@mistake("gmm", "converged", of_runs=True)
def always_converged(runs: tuple[Run, Run]) -> bool:
    """converged is true even when max_iter stopped the loop."""
    return all(run.converged for run in runs)
