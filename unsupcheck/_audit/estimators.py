"""A fitted estimator as a saved result, and what its parameters say to expect of that."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from unsupcheck._subject.worker import estimators
from unsupcheck._subject.worker.estimators import ESTIMATORS, Estimator, Method
from unsupcheck.fixtures.case import Values
from unsupcheck.oracle._distances import METRICS
from unsupcheck.oracle._inputs import Array, InvalidInput
from unsupcheck.properties.catalogue import FUNCTIONS
from unsupcheck.properties.evidence import LIMIT, Undecided
from unsupcheck.properties.fit import MODEST_GAIN, MOST_CELLS, blocks, dense, is_sparse

_FINAL = {"assignments_at": "final", "objective_at": "final"}
_METRICS = {"l2": "euclidean", "l1": "cityblock", "manhattan": "cityblock"}


@dataclass
class Fitted:
    """An output or an argument that is None is left out."""

    outputs: Values = field(default_factory=dict)
    arguments: Values = field(default_factory=dict)
    conventions: Values = field(default_factory=dict)  # with those that a check would find by its probes
    spared: dict[str, str] = field(default_factory=dict)  # laws that do not apply to it, and why
    blur: Array | None = None  # how far each column that it passed on while fitting is from its `transform`
    caveat: str = ""  # what the report should warn of, after the estimator's name
    arbitrary: bool = False  # some columns that it passed on while fitting do not follow from what it keeps


def read(estimator: Estimator, model: Any, X: Any) -> Fitted:
    """Raises `Undecided` for another model than the function's."""
    return _READERS[estimator.function](estimator, model, X)


def _outputs(
    estimator: Estimator, model: Any, X: Any, X_new: Any = None, without: Collection[str] = ()
) -> Values:
    values, fields = {"X": X, "X_new": X_new}, FUNCTIONS[estimator.function].outputs
    wanted = [name for name in estimator.outputs if name not in (*without, "n_iter")]  # no cap is recorded
    for name in wanted:
        source = estimator.outputs[name]
        if isinstance(source, Method) and source.given == "X" and fields[name].by_row:
            values[name] = _by_blocks(getattr(model, source.name), X)
        else:
            values[name] = source.read(model, values)
    return {name: values[name] for name in wanted if values[name] is not None}


def _conventions(estimator: Estimator, model: Any, X: Any, k: int) -> Values:
    """Another library's estimator is not taken to have scikit-learn's defaults."""
    parameters = {name: getattr(model, name, None) for name in estimator.deciding}
    if estimators.picks_randomized(model, X):
        parameters["svd_solver"] = "randomized"
    return estimator.conventions(parameters, (len(X), X.shape[1], k))


def _by_blocks(method: Callable[[Any], Any], X: Any) -> Array:
    """A method's answer for each row, without the copies that it would make of them all."""
    return np.concatenate([method(X[rows]) for rows in blocks(len(X), 16_384)])


def _some_rows(X: Any) -> Array:
    """A few from all over the data, to put to the estimator as new ones."""
    count = min(len(X), 200, 1 + MOST_CELLS // X.shape[1])
    return dense(X[np.linspace(0, len(X) - 1, count).astype(int)])


def _kmeans(estimator: Estimator, model: Any, X: Any) -> Fitted:
    dtype = np.float32 if "float32" in str(model.cluster_centers_.dtype) else np.float64  # `predict` needs it
    rows, own = _some_rows(X).astype(dtype), _conventions(estimator, model, X, len(model.cluster_centers_))
    conventions = _FINAL | {"objective": "sum", "label_base": 0} | own
    fitted = Fitted(_outputs(estimator, model, X, rows), {"X_new": rows}, conventions)
    if estimator is ESTIMATORS["KMeans"]:
        if getattr(model, "n_iter_", 0) >= getattr(model, "max_iter", np.inf):
            fitted.spared["fixed-point"] = "it stopped at max_iter"
        # It stops once the centers' squared move is under tol times the mean variance.
        elif getattr(model, "tol", 0) > 0.02**2 * X.shape[1]:
            fitted.spared["fixed-point"] = "its tol lets it stop far from a fixed point"
    if estimator is ESTIMATORS["MiniBatchKMeans"] and not (
        hasattr(model, "n_iter_") and model.compute_labels
    ):
        # After partial_fit, or without compute_labels, what it keeps is of the last batch.
        labels = _by_blocks(lambda block: model.predict(block.astype(dtype)), X)
        fitted.outputs |= {"labels": labels, "inertia": None}
        fitted.caveat = (
            "keeps no labels of all the rows, so only its methods and the range of its centers are checked"
        )
    return fitted


def _linkage(estimator: Estimator, model: Any, X: Any) -> Fitted:
    if any(kind.__name__ == "FeatureAgglomeration" for kind in type(model).__mro__):
        raise Undecided("it clusters the columns")
    if model.connectivity is not None:
        raise Undecided("with a connectivity it is another algorithm")
    metric = _METRICS.get(model.metric, model.metric) if isinstance(model.metric, str) else None
    if metric not in METRICS:
        raise Undecided(f"its metric is none of {', '.join(METRICS)}")
    arguments = {
        "method": model.linkage,
        "metric": None if metric == "euclidean" else metric,
        "threshold": model.distance_threshold,
    }
    conventions = {"ward_height": "distance"} if model.linkage == "ward" else {}
    fitted = Fitted(_outputs(estimator, model, X), arguments, conventions)
    if "merges" not in fitted.outputs:
        fitted.outputs["merges"] = estimators.merges(model, np.zeros(len(model.children_)))
        fitted.spared["heights"] = "it keeps none without compute_distances"
    if model.distance_threshold is not None:
        fitted.spared["cut"] = fitted.spared["cluster-count"] = "it cuts at a height"
    return fitted


def _gmm(estimator: Estimator, model: Any, X: Any) -> Fitted:
    """Its methods work from the precisions, so they are a second account of the covariances."""
    small = len(X) * max(model.means_.shape) <= MOST_CELLS
    outputs = _outputs(estimator, model, X, without=() if small else ("responsibilities", "bic", "aic"))
    conventions = _FINAL | {"objective": "mean", "label_base": 0}
    # The bound is from before the last step, which says something only if that step was small.
    if model.converged_ and model.tol <= MODEST_GAIN:
        conventions["objective_at"] = "previous"
    else:
        outputs["log_likelihood"] = outputs["log_densities"].mean(dtype=float)
    arguments = {"covariance_type": model.covariance_type, "ridge": float(model.reg_covar)}
    return Fitted(outputs, arguments, conventions)


def _factor_analysis(estimator: Estimator, model: Any, X: Any) -> Fitted:
    own = _conventions(estimator, model, X, len(model.components_))
    fitted = Fitted(_outputs(estimator, model, X), {}, _FINAL | {"objective": "mean", "ddof": 0} | own)
    finished = not own.get("approximate") and model.n_iter_ < model.max_iter
    if (recorded := estimators.converged_likelihood(model)) is not None:
        fitted.outputs["log_likelihood"] = recorded / len(X)
    if not (finished and model.tol <= MODEST_GAIN * len(X)):
        fitted.spared["converged"] = "its cap, its tolerance or its randomized SVD may stop it short"
    return fitted


def _projections(estimator: Estimator, model: Any, X: Any) -> Fitted:
    rows, k = _some_rows(X), len(model.components_)
    without = ["covariance"]  # d by d, however few the components
    if len(X) * k > MOST_CELLS:
        without.append("scores")
    if is_sparse(X) or X.size > MOST_CELLS:
        without.append("reconstructed")
    outputs = _outputs(estimator, model, X, rows, without)
    return Fitted(outputs, {"X_new": rows}, _conventions(estimator, model, X, k))


def _pca(estimator: Estimator, model: Any, X: Any) -> Fitted:
    if (seen := getattr(model, "n_samples_", getattr(model, "n_samples_seen_", len(X)))) != len(X):
        raise InvalidInput(f"it was fitted on {int(seen):,} rows, and the data has {len(X):,}")
    variances, whiten = model.explained_variance_, getattr(model, "whiten", False)
    if whiten and variances.min() <= 10 * LIMIT * np.finfo(variances.dtype).eps * variances.max():
        reason = "a component without variance cannot be whitened"
        fitted = Fitted(
            _outputs(estimator, model, X, without=("scores", "covariance")),
            conventions=_conventions(estimator, model, X, len(variances)),
            spared=dict.fromkeys(("scores", "new-rows", "reconstruction"), reason),
            arbitrary=True,
        )
    else:
        fitted = _projections(estimator, model, X)
        if whiten:
            fitted.arguments["whiten"], fitted.conventions["whiten_ddof"] = True, 1
    fitted.conventions["ddof"] = 1
    inexact = bool(fitted.conventions.keys() & {"solver", "approximate"})
    if inexact and estimator is ESTIMATORS["PCA"] and model.svd_solver != "arpack":
        # A randomized `fit_transform` gives the scores less their part outside the sketch.
        along = _by_blocks(model.transform, X).var(axis=0, ddof=1, dtype=float)
        fitted.blur = np.sqrt(np.maximum(along - (1 if whiten else variances), 0))
    if fitted.blur is not None or estimator is ESTIMATORS["IncrementalPCA"]:
        fitted.outputs["noise"] = None  # the solver has not seen all that it left out
    return fitted


def _ica(estimator: Estimator, model: Any, X: Any) -> Fitted:
    conventions: Values = {"white": bool(model.whiten)}
    if not model.whiten:  # it takes the rows to be white already, and does not center them
        conventions["centered"] = False
    elif model.whiten == "unit-variance":
        conventions |= {"source_variance": "unit", "ddof": 0}
    return Fitted(_outputs(estimator, model, X), {}, conventions)


_READERS: dict[str, Callable[[Estimator, Any, Any], Fitted]] = {
    "kmeans": _kmeans,
    "linkage": _linkage,
    "gmm": _gmm,
    "factor_analysis": _factor_analysis,
    "pca": _pca,
    "truncated_svd": _projections,
    "ica": _ica,
}
