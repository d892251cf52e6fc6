"""What it takes to judge a saved k-means result."""

from typing import Any

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.properties.allowances import small_move
from unsupcheck.properties.auditing import Auditing, Fitted, Timing, Unsaid, by_blocks, some_rows
from unsupcheck.properties.kmeans.observation import MODEST_FALL, KMeansFit
from unsupcheck.properties.kmeans.sparse import SparseKMeansFit

MOST_CLUSTERS = 10_000


def _too_large(arguments: Values) -> str | None:
    k = arguments["k"]
    return (
        f"the result has {k:,} clusters, and the limit is {MOST_CLUSTERS:,}." if k > MOST_CLUSTERS else None
    )


def _means_of_these_labels(fit: KMeansFit) -> bool:
    """Nearer to them than to the means of the right labels: among many rows, rounding could hide one."""
    if not fit.masses.all():
        return True
    right = fit.updated(np.where(fit.to_centers.regret > 0, fit.to_centers.rivals, fit.labels), fit.means)
    return bool(4 * np.abs(fit.centers - fit.means).max() < np.abs(right - fit.means).max())


def _one_step_higher(fit: KMeansFit) -> bool:
    """The last step lowered J by little, or by the rows times the square of a small move."""
    best, own = np.minimum(fit.to_centers.own, fit.to_centers.rival), fit.to_centers.own
    most = fit.objective(own * (1 + 4 * MODEST_FALL) + 4 * small_move(fit) ** 2) if fit.uncapped else np.inf
    return bool(fit.objective(best if fit.exact else own) < fit.inertia <= most)


def _dtype(model: Any) -> Any:
    """`predict` takes no other than that of the centers."""
    return np.float32 if "float32" in str(model.cluster_centers_.dtype) else np.float64


def _fitted(model: Any, X: Any, conventions: Values, spared: dict[str, str]) -> Fitted:
    rows = some_rows(X).astype(_dtype(model))
    outputs = {"centers": model.cluster_centers_, "predicted": model.predict(rows)}
    if hasattr(model, "labels_"):
        outputs |= {"labels": model.labels_, "inertia": getattr(model, "inertia_", None)}
    if hasattr(model, "transform"):
        outputs["distances"] = model.transform(rows)
    final = {"assignments_at": "final", "objective_at": "final", "objective": "sum", "label_base": 0}
    return Fitted(outputs, {"X_new": rows}, final | conventions, spared)


def _lloyd(model: Any, X: Any) -> Fitted:
    """scikit-learn stops once the centers' squared move is under tol times the mean variance."""
    capped = getattr(model, "n_iter_", 0) >= getattr(model, "max_iter", np.inf)
    loose = getattr(model, "tol", 0) > 0.02**2 * X.shape[1]
    reason = "it stopped at max_iter" if capped else "its tol lets it stop far from a fixed point"
    return _fitted(model, X, {}, {"fixed-point": reason} if capped or loose else {})


def _mini_batch(model: Any, X: Any) -> Fitted:
    fitted = _fitted(model, X, {"approximate": True}, {})
    if hasattr(model, "n_iter_") and model.compute_labels:
        return fitted
    # After partial_fit, or without compute_labels, what it keeps is of the last batch.
    labels = by_blocks(lambda rows: model.predict(rows.astype(_dtype(model))), X)
    caveat = "keeps no labels of all the rows, so only its methods and the range of its centers are checked"
    return fitted._replace(outputs=fitted.outputs | {"labels": labels, "inertia": None}, caveat=caveat)


AUDITING = Auditing(
    estimators={
        "KMeans": _lloyd,
        "MiniBatchKMeans": _mini_batch,
        "BisectingKMeans": lambda model, X: _fitted(model, X, {"algorithm": "bisecting"}, {}),
    },
    minor=("new-rows", "distances", "reported-steps"),
    methods=(("mini-batch k-means", "approximate", True), ("bisecting k-means", "algorithm", "bisecting")),
    sparse=SparseKMeansFit,
    advice=[
        Unsaid(
            "sample_weight",
            ("reported-distortion", "fixed-point"),
            "if the rows had weights, save them in the result as sample_weight.",
        )
    ],
    parameters=("centers",),
    timings=[
        Timing("assignments_at", "nearest-center", _means_of_these_labels),
        Timing("objective_at", "reported-distortion", _one_step_higher),
    ],
    too_large=_too_large,
    on_convergence=("fixed-point", "reported-distortion"),
)
