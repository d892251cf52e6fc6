"""A scikit-learn-style estimator or metric function as a subject: which controls it gets, and how."""

from __future__ import annotations

import difflib
import inspect
import sys
from collections.abc import Callable, Iterable
from types import SimpleNamespace
from typing import Any

from .errors import Unusable
from .fitting import FITS, mixture_start

_CONTROLS = {
    "kmeans": ("k", "init", "max_iter", "tol", "seed", "n_init"),
    "linkage": ("method", "k"),
    "gmm": ("k", "max_iter", "tol", "ridge", "seed", "n_init", "covariance_type"),
    "factor_analysis": ("k", "max_iter", "tol", "seed"),
    "pca": ("k",),
    "standardized_pca": ("k",),
    "ica": ("k", "seed"),
}
_SPELLINGS = {
    "k": ("n_clusters", "n_components", "n_factors", "k"),
    "method": ("linkage", "method"),
    "ridge": ("reg_covar", "ridge"),
    "seed": ("random_state", "seed"),
}
_MIXTURE_START = {"weights_init", "means_init", "precisions_init"}
_METHOD_FOR_NEW_ROWS = {
    "kmeans": "predict",
    "gmm": "predict",
    "pca": "transform",
    "standardized_pca": "transform",
}
# These choose what is computed. When a param fixes one, the checks must still see it, and be declined.
_CHOICES = ("method", "covariance_type")


def adapt(target: Any, function: str, params: dict[str, Any]) -> SimpleNamespace:
    """A subject with one function, which builds and fits the estimator or calls the metric."""
    if not callable(target) or (inspect.isclass(target) and not hasattr(target, "fit")):
        raise Unusable("it is neither a function nor a class with a fit method")
    if inspect.isclass(target) and function not in FITS:
        raise Unusable(f"--as {function} needs a function of (X, labels), not a class")
    parameters = inspect.signature(target).parameters
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        for name in sorted(params.keys() - parameters.keys()):
            raise Unusable(f"it has no parameter {name!r}.{_suggestion(name, parameters)}")

    def metric(X: Any, labels: Any) -> Any:
        return target(X, labels, **params)

    package = (getattr(target, "__module__", None) or "").partition(".")[0]
    version = getattr(sys.modules.get(package), "__version__", None)
    declared = _scikit_learn_conventions(target.__name__, params) if package == "sklearn" else {}
    return SimpleNamespace(
        **{function: metric if function not in FITS else _estimator_function(target, function, params)},
        CONVENTIONS=getattr(target, "CONVENTIONS", {function: declared} if declared else {}),
        VERSIONS={package: version} if version else {},
    )


def _estimator_function(target: Any, function: str, params: dict[str, Any]) -> Callable[..., Any]:
    parameters = inspect.signature(target).parameters
    spelled = _spell_controls(function, parameters, params)
    fixed = {control: params[name] for control, name in spelled.items() if name in params}
    if inspect.isclass(target) and target.__module__.startswith("sklearn."):
        _check_values(target(**params))
    offered = [control for control in spelled if control not in fixed or control in _CHOICES]
    if function == "gmm" and parameters.keys() - params.keys() >= _MIXTURE_START:
        offered.append("init")
    if function == "kmeans" and "sample_weight" in _parameter_names(getattr(target, "fit", None)):
        offered.append("sample_weight")
    if hasattr(target, _METHOD_FOR_NEW_ROWS.get(function, "")):
        offered.append("X_new")

    def run(X: Any, **controls: Any) -> dict[str, Any]:
        for choice in _CHOICES:
            if choice in fixed and controls[choice] != fixed[choice]:
                raise NotImplementedError(f"--param fixes {spelled[choice]} to {fixed[choice]}")
        if "init" in controls:
            controls["n_init"] = 1
        settings = {name: controls[control] for control, name in spelled.items() if control in controls}
        if function == "gmm" and "init" in controls:
            settings.update(mixture_start(controls["init"], controls.get("covariance_type", "full")))
        return FITS[function](target(**{**settings, **params}), X, controls)

    without_default = {name for name, p in parameters.items() if p.default is p.empty}
    always = {"X", "k", *_CHOICES, *(control for control in spelled if spelled[control] in without_default)}
    run.__signature__ = _signature(["X", *offered], always)  # type: ignore[attr-defined]
    return run


def _check_values(estimator: Any) -> None:
    """scikit-learn leaves this to `fit`, where a mistyped value would read as a broken law."""
    try:
        getattr(estimator, "_validate_params", lambda: None)()
    except ValueError as error:
        raise Unusable(str(error)) from None


def _spell_controls(function: str, parameters: Any, params: dict[str, Any]) -> dict[str, str]:
    """The constructor's name for each control that it has."""
    spelled = {
        control: name
        for control in _CONTROLS[function]
        for name in reversed(_SPELLINGS.get(control, (control,)))
        if name in parameters
    }
    for control in ("k", "method"):
        if control in _CONTROLS[function] and control not in spelled:
            raise Unusable(f"--as {function} needs a parameter named {' or '.join(_SPELLINGS[control])}")
    if spelled["k"] in params:
        raise Unusable(f"--param cannot fix {spelled['k']}, because the checks choose k")
    for name, p in parameters.items():
        needed = p.default is p.empty and p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
        if needed and name not in params and name not in spelled.values():
            raise Unusable(f"its parameter {name!r} has no default; give --param {name}=VALUE")
    return spelled


def _scikit_learn_conventions(name: str, params: dict[str, Any]) -> dict[str, Any]:
    """What its documentation says of these estimators, which have nowhere to declare it."""
    if name in ("MiniBatchKMeans", "IncrementalPCA") or params.get("svd_solver") == "randomized":
        return {"approximate": True}
    return {"algorithm": "other"} if name == "FactorAnalysis" else {}


def _signature(names: list[str], required: set[str]) -> inspect.Signature:
    P = inspect.Parameter
    return inspect.Signature(
        [P(n, P.KEYWORD_ONLY, default=P.empty if n in required else None) for n in names]
    )


def _parameter_names(function: Any) -> Iterable[str]:
    return inspect.signature(function).parameters if callable(function) else ()


def _suggestion(name: str, known: Iterable[str]) -> str:
    return "".join(f" Did you mean {match!r}?" for match in difflib.get_close_matches(name, list(known), 1))
