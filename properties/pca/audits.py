"""What it takes to judge a fitted PCA."""

from typing import Any

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.oracle._inputs import Array, InvalidInput
from unsupcheck.properties.auditing import Auditing, Fitted, by_blocks, some_rows
from unsupcheck.properties.evidence import LIMIT
from unsupcheck.properties.large import MOST_CELLS, is_sparse
from unsupcheck.properties.pca.large import LargePCAFit, SparsePCAFit


def projections(model: Any, X: Any) -> tuple[Values, Values]:
    """The outputs that its methods give, and the new rows that some are for."""
    rows = some_rows(X)
    outputs = {"transformed": model.transform(rows)}
    if len(X) * len(model.components_) <= MOST_CELLS:
        outputs["scores"] = by_blocks(model.transform, X)
        if not is_sparse(X) and X.size <= MOST_CELLS and hasattr(model, "inverse_transform"):
            outputs["reconstructed"] = model.inverse_transform(outputs["scores"])
    return outputs, {"X_new": rows}


def of_a_range_finder(model: Any, X: Any, power_steps: int | str) -> Values:
    """What to expect of a randomized solver. With a vector for each column or row it is exact."""
    if len(model.components_) + getattr(model, "n_oversamples", 10) >= min(X.shape):
        return {}
    return (
        {"solver": "randomized"}
        if isinstance(power_steps, str) or power_steps >= 2
        else {"approximate": True}
    )


def _read(model: Any, X: Any, conventions: Values) -> Fitted:
    if (seen := getattr(model, "n_samples_", len(X))) != len(X):
        raise InvalidInput(f"it was fitted on {seen:,} rows, and the data has {len(X):,}")
    variances, whiten = model.explained_variance_, bool(getattr(model, "whiten", False))
    outputs = {
        "components": model.components_,
        "variances": variances,
        "ratios": model.explained_variance_ratio_,
    }
    conventions = conventions | {"ddof": 1}
    if whiten and variances.min() <= 10 * LIMIT * np.finfo(variances.dtype).eps * variances.max():
        reason = "a component without variance cannot be whitened"
        spared = dict.fromkeys(("scores", "new-rows", "reconstruction"), reason)
        return Fitted(outputs, {}, conventions, spared, arbitrary=True)
    projected, arguments = projections(model, X)
    if whiten:
        arguments, conventions = arguments | {"whiten": True}, conventions | {"whiten_ddof": 1}
    return Fitted(outputs | projected, arguments, conventions)


def _blur(model: Any, X: Any) -> Array:
    """A randomized `fit_transform` gives the scores less their part outside the sketch."""
    seen, kept = by_blocks(model.transform, X).var(axis=0, ddof=1, dtype=float), model.explained_variance_
    return np.sqrt(np.maximum(seen - (1 if model.whiten else kept), 0))


def _pca(model: Any, X: Any) -> Fitted:
    solver = getattr(model, "_fit_svd_solver", getattr(model, "svd_solver", "full"))
    if solver == "randomized" and (conventions := of_a_range_finder(model, X, model.iterated_power)):
        return _read(model, X, conventions)._replace(blur=_blur(model, X))
    fitted = _read(model, X, {"approximate": True} if solver == "arpack" and model.tol else {})
    return fitted._replace(outputs=fitted.outputs | {"noise": getattr(model, "noise_variance_", None)})


def _incremental(model: Any, X: Any) -> Fitted:
    if model.n_samples_seen_ != len(X):
        raise InvalidInput(
            f"it was fitted on {int(model.n_samples_seen_):,} rows, and the data has {len(X):,}"
        )
    return _read(model, X, {"solver": "incremental"} if len(model.components_) < X.shape[1] else {})


AUDITING = Auditing(
    estimators={"PCA": _pca, "IncrementalPCA": _incremental},
    minor=("orthonormal", "new-rows"),
    methods=(("a randomized solver", "solver", "randomized"), ("incremental PCA", "solver", "incremental")),
    large=LargePCAFit,
    sparse=SparsePCAFit,
)
