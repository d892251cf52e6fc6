"""What the table of scikit-learn's estimators adds to a reading: all that no name or shape gives away."""

from ast import literal_eval
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from unsupcheck._adapt.reading import DATA, Reading
from unsupcheck._subject.worker.estimators import ESTIMATORS, Estimator, Method, usual

_MIXTURE_START = {"weights_init", "means_init", "precisions_init"}
_DECLINING = f"estimators.decline_what_it_cannot_fit(model, {DATA})"
_RANDOMIZED = (
    f"if estimators.picks_randomized(model, {DATA}):",
    '    raise NotImplementedError("the library picked its randomized solver, which is approximate")',
)


def in_its_style(reading: Reading, params: Mapping[str, Any]) -> Reading:
    """A class that only has the same parameters as an estimator is given them in the same way."""
    target, function = reading.target, reading.function.name
    named = {parameter.name for parameter in target.parameters}
    if estimator := ESTIMATORS.get(target.estimator):
        reading = _with_conventions(reading, estimator, params)
    if style := estimator or usual(function):
        reading = _with_other_methods(reading, style)
    if "covariances" in reading.outputs and "covariance_type" in reading.controls:
        return _mixture(reading, starts=named - params.keys() >= _MIXTURE_START)
    if function == "linkage" and "compute_distances" in named:
        return _tree(reading)
    if not (reading.has_model and (estimator or "n_components" in named)):
        return reading
    limited = function == "truncated_svd" or "arpack" in params.values() or "share" in reading.controls
    guards = (*[_DECLINING] * limited, *_RANDOMIZED * ("svd_solver" in named - params.keys()))
    return replace(reading, between=(*reading.between, *guards))


def _with_conventions(reading: Reading, estimator: Estimator, params: Mapping[str, Any]) -> Reading:
    defaults = {
        parameter.name: literal_eval(parameter.default)
        for parameter in reading.target.parameters
        if parameter.name in estimator.deciding and parameter.default
    }
    return replace(
        reading, conventions={**reading.conventions, **estimator.conventions(defaults | dict(params))}
    )


def _with_other_methods(reading: Reading, estimator: Estimator) -> Reading:
    """Those that take no rows, so that no probe has tried them."""
    target, controls, outputs = reading.target, dict(reading.controls), dict(reading.outputs)
    methods = {method.name for method in target.methods}
    for name, source in estimator.outputs.items():
        if not (isinstance(source, Method) and source.name in methods and name in reading.function.outputs):
            continue
        call = f"model.{source.name}({source.given})" + f"[{source.part}]" * (source.part is not None)
        # Elsewhere, a get_covariance without a get_precision is more often the data's than the model's.
        if not source.given and "get_precision" in methods:
            outputs[name] = call
        elif source.given == "n_samples" and target.estimator:
            outputs[name], controls[source.given] = f"None if {source.given} is None else {call}", "None"
    return replace(reading, outputs=outputs, controls=controls)


def _mixture(reading: Reading, *, starts: bool) -> Reading:
    full = {
        name: "{}{}estimators.full_covariances({}, covariance_type, k, X.shape[1])".format(
            *text.rpartition(" else ")
        )
        for name, text in reading.outputs.items()
        if reading.function.outputs[name].shape == "k d d"
    }
    reading = replace(reading, outputs={**reading.outputs, **full})
    if not starts:
        return reading
    starting = "estimators.start_mixture(model, init, covariance_type)"
    return replace(reading, between=(starting,), controls={**reading.controls, "init": "None"})


def _tree(reading: Reading) -> Reading:
    return replace(
        reading,
        between=("estimators.keep_whole_tree(model, threshold)",),
        controls={**reading.controls, "k": "None", "threshold": "None"},
        outputs={"merges": "estimators.merges(model, model.distances_)", **reading.outputs},
    )
