"""What scikit-learn's documentation says of its style of estimator, and no name or shape gives away."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from unsupcheck._adapt.reading import Reading

_MIXTURE_START = {"weights_init", "means_init", "precisions_init"}
_STARTING = """if init is not None:
    full = np.linalg.inv(init["covariances"])
    full = (full + full.transpose(0, 2, 1)) / 2
    diagonal = full.diagonal(axis1=1, axis2=2).copy()
    precisions = {"full": full, "tied": full[0], "diag": diagonal, "spherical": diagonal[:, 0]}
    model.weights_init, model.means_init = init["weights"], init["means"]
    model.precisions_init, model.n_init = precisions[covariance_type], 1"""
_FULL_MATRICES = """covariances = np.asarray(COVARIANCES)
if covariances.ndim == 2 and covariance_type == "tied":
    covariances = np.array([covariances] * k)
elif covariances.ndim < 3 and covariance_type != "full":
    covariances = covariances.reshape(k, -1, 1) * np.eye(X.shape[1], dtype=covariances.dtype)"""
_SIZES = """sizes = [1] * len(X)
for left, right in model.children_:
    sizes.append(sizes[left] + sizes[right])"""
_ARPACK = ("if k == min(X.shape):", '    raise NotImplementedError("ARPACK needs k below min(m, d)")')
_TWO_COLUMNS = ("if X.shape[1] == 1:", '    raise NotImplementedError("it needs two columns")')
_RANDOMIZED = (
    'if getattr(model, "_fit_svd_solver", None) == "randomized":',
    '    raise NotImplementedError("the library picked its randomized solver, which is approximate")',
)


def _conventions(name: str, params: Mapping[str, Any]) -> dict[str, object]:
    if not name:
        return {}
    if name in ("MiniBatchKMeans", "IncrementalPCA") or params.get("svd_solver") == "randomized":
        return {"approximate": True}
    if name == "TruncatedSVD" and params.get("algorithm") != "arpack":
        return {"approximate": True}
    if name == "BisectingKMeans":
        return {"algorithm": "bisecting"}
    return {"algorithm": "other"} if name == "FactorAnalysis" else {}


def _mixture(reading: Reading, free: set[str]) -> Reading:
    if "covariance_type" not in reading.controls:
        return reading
    lines = _FULL_MATRICES.replace("COVARIANCES", reading.outputs["covariances"]).splitlines()
    reading = replace(
        reading, after=(*reading.after, *lines), outputs={**reading.outputs, "covariances": "covariances"}
    )
    if not free.issuperset(_MIXTURE_START):
        return reading
    return replace(
        reading, between=tuple(_STARTING.splitlines()), controls={**reading.controls, "init": "None"}
    )


def _tree(reading: Reading) -> Reading:
    merges = "np.column_stack([model.children_, model.distances_, sizes[len(X) :]])"
    return replace(
        reading,
        between=(
            "model.compute_full_tree = model.compute_distances = True",
            "model.distance_threshold = threshold",
        ),
        controls={**reading.controls, "k": "None", "threshold": "None"},
        after=(*reading.after, *_SIZES.splitlines()),
        outputs={"merges": merges, **reading.outputs},
    )


def _with_its_methods(reading: Reading) -> Reading:
    """Those whose names alone would not say enough."""
    methods, outputs = {method.name: method for method in reading.target.methods}, reading.function.outputs
    if "covariance" in outputs and methods.keys() >= {"get_covariance", "get_precision"}:
        return replace(reading, outputs={**reading.outputs, "covariance": "model.get_covariance()"})
    if "samples" in outputs and reading.target.estimator and "sample" in methods:
        drawing = {"samples": "None if n_samples is None else model.sample(n_samples)[0]"}
        return replace(
            reading,
            outputs={**reading.outputs, **drawing},
            controls={**reading.controls, "n_samples": "None"},
        )
    return reading


def in_its_style(reading: Reading, params: Mapping[str, Any]) -> Reading:
    target, function = reading.target, reading.function.name
    named = {parameter.name for parameter in target.parameters}
    reading = replace(reading, conventions={**reading.conventions, **_conventions(target.estimator, params)})
    reading = _with_its_methods(reading)
    if function == "truncated_svd" and target.estimator:
        reading = replace(reading, before=_TWO_COLUMNS)
    if function == "gmm" and "covariances" in reading.outputs:
        return _mixture(reading, named - params.keys())
    if function == "linkage" and "compute_distances" in named:
        return _tree(reading)
    if "arpack" in (params.get("svd_solver"), params.get("algorithm")):
        return replace(reading, before=(*reading.before, *_ARPACK))
    return (
        replace(reading, after=(*_RANDOMIZED, *reading.after))
        if "svd_solver" in named - params.keys()
        else reading
    )
