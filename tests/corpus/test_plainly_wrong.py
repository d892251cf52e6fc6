"""No check that cannot fail: a plainly wrong value of any output is caught, on every path to a result."""

import inspect
from contextlib import closing
from functools import cache

import numpy as np
import pytest

import unsupcheck
from tests.corpus.running import first_catch
from unsupcheck._run.engine import Engine
from unsupcheck._run.judge import judge
from unsupcheck._settings import Options
from unsupcheck.evidence import at_least, at_most, compare
from unsupcheck.fixtures.case import Case, without
from unsupcheck.properties.catalogue import FUNCTIONS
from unsupcheck.properties.fields import Clusters
from unsupcheck.subjects import oracle

pytestmark = pytest.mark.usefixtures("project")

OUTPUTS = [(name, output) for name, function in FUNCTIONS.items() for output in function.outputs]
CHOICES = {"linkage": {"method": "average"}}
FIRST_VARIANT = {"linkage": "linkage.*[average]", "gmm": "gmm.*[full]"}
# When the value is wrong, and the controls that the subject then lacks.
PATHS = {
    "capped": (lambda call: call.get("max_iter", 300) < 300, ()),
    "capped without a start": (lambda call: call.get("max_iter", 300) < 300, ("init",)),
    "converged": (lambda call: call.get("max_iter", 300) >= 300, ()),
    "converged without a start": (lambda call: call.get("max_iter", 300) >= 300, ("init",)),
    "float32": (lambda call: True, ()),
}


def parameters_of(function):
    return inspect.signature(getattr(oracle, function)).parameters


def results_of(function, call):
    found = getattr(oracle, function)(**call)
    found = found if isinstance(found, dict) else {"values": found}
    return {name: np.asarray(value) for name, value in found.items() if value is not None}


def wrong(function, output, value):
    if isinstance(FUNCTIONS[function].outputs[output], Clusters):
        return np.roll(value, 1)
    if output == "converged":
        return ~value
    if output == "n_iter":
        return value + 1000
    if output in ("weights", "responsibilities"):  # they still sum to 1
        return np.roll(value, 1, axis=-1)
    if output == "merges":
        return value * [1, 1, 1.5, 1]
    return 2 * value + np.abs(value).mean() / 2


def in_float32(results):
    return {name: v.astype(np.float32) if v.dtype.kind == "f" else v for name, v in results.items()}


def planted(function, output, path):
    is_wrong, lacking = PATHS[path]

    def subject(**call):
        results = results_of(function, call)
        if output in results and is_wrong(call):
            results[output] = wrong(function, output, results[output])
        results = in_float32(results) if path == "float32" else results
        return results.get("values", results)

    kept = [parameter for name, parameter in parameters_of(function).items() if name not in lacking]
    subject.__signature__ = inspect.Signature(kept)
    return type("Subject", (), {function: staticmethod(subject)})


def has_path(function, output, path):
    takes = parameters_of(function)
    may_be_capped = "max_iter" in takes and output != "converged_likelihood"  # a capped fit has none
    return (may_be_capped or not path.startswith("capped")) and all(n in takes for n in PATHS[path][1])


@pytest.mark.parametrize(
    ("function", "output", "path"),
    [(*one, path) for one in OUTPUTS for path in PATHS if has_path(*one, path)],
)
@pytest.mark.one_in(2)
def test_a_wrong_output_fails_a_check(function, output, path):
    only = (FIRST_VARIANT.get(function, function),)
    assert first_catch(planted(function, output, path), only=only, profile="quick")


@cache
def saved_job(function, spread=9):
    rng = np.random.default_rng(0)
    X = rng.laplace(size=(600, 2)) @ rng.normal(size=(2, 6)) + rng.normal(size=(600, 6)) / 2
    X += spread * rng.normal(size=(3, 6))[labels := rng.choice(3, 600, p=[0.5, 0.3, 0.2])]
    if function == "linkage":
        X = X[:60]
    given = {"X": X, "k": 3, "labels": labels, "X_new": X[:40] + 0.5, "seed": 0, "n_samples": 2000}
    call = {name: value for name, value in given.items() if name in parameters_of(function)}
    call |= CHOICES.get(function, {}) | ({"max_iter": 9000} if function == "factor_analysis" else {})
    saved = results_of(function, call) | {name: call[name] for name in ("labels", "X_new") if name in call}
    return X, saved


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize(
    ("function", "output"),
    # One result cannot show that a random draw, or an account of the job's own steps, is wrong.
    [
        (function, output)
        for function, output in OUTPUTS
        if function != "kmeans_plus_plus" and not FUNCTIONS[function].part_of
        if output not in ("n_iter", "converged")
    ],
)
@pytest.mark.one_in(3)
def test_a_wrong_output_fails_an_audit(function, output, dtype):
    def exit_code(spread):
        X, saved = saved_job(function, spread)
        saved, params = in_float32(saved) if dtype == "float32" else saved, CHOICES.get(function, {})
        assert unsupcheck.audit(X, saved, function, params=params).exit_code == 0
        tampered = saved | {output: wrong(function, output, saved[output]).astype(saved[output].dtype)}
        return unsupcheck.audit(X, tampered, function, params=params).exit_code

    # In float32, the inverse of a covariance that is far from round has too few digits to convict.
    inverted = function in ("pca", "factor_analysis") and output in ("new_log_densities", "score")
    if inverted and dtype == "float32":
        assert exit_code(spread=9) == 2 and exit_code(spread=1) == 1
    else:
        assert exit_code(spread=9) == 1


@pytest.mark.parametrize("relation", [compare, at_most, at_least])
@pytest.mark.parametrize(
    ("unit", "allowance", "status"),
    [(1e-9, np.inf, "undecided"), (1e-9, 5.0, "undecided"), (np.inf, 0, "undecided"), (1e-9, 1.0, "passed")],
)
@pytest.mark.one_in(2)
def test_a_check_that_cannot_fail_decides_nothing(relation, unit, allowance, status):
    @unsupcheck.law("silhouette.own")
    def own(values):
        return [compare("sure", 1.0, 1.0, 1e-9), relation("loose", 5.0, 5.0, unit, allowance)]

    report = unsupcheck.check(oracle, laws=own, only="silhouette.own[default]", cases=3)
    assert report.laws[0].status == status


def scaled_apart(rng, m=400):
    return np.c_[rng.normal(size=m) + 8 * (np.arange(m) % 2), rng.normal(size=m)] * [1e6, 1]


def test_a_large_column_does_not_hide_wrong_centers_in_a_small_one():
    X = scaled_apart(np.random.default_rng(0))
    fit = {
        name: value for name, value in oracle.kmeans(X, 2, seed=0).items() if name in ("labels", "centers")
    }
    assert unsupcheck.audit(X, fit, "kmeans").exit_code == 0
    for shift in (50, 2):
        assert unsupcheck.audit(X, fit | {"centers": fit["centers"] + [0, shift]}, "kmeans").exit_code == 1


def test_a_large_column_does_not_hide_a_wrong_variance_in_a_small_one():
    X = scaled_apart(np.random.default_rng(0))
    fit = {name: oracle.gmm(X, 2, seed=0)[name] for name in ("weights", "means", "covariances")}
    assert unsupcheck.audit(X, fit, "gmm").exit_code == 0
    fit["covariances"][0, 1, 1] *= 20
    assert unsupcheck.audit(X, fit, "gmm").exit_code == 1


@pytest.mark.parametrize("name", [name for name, function in FUNCTIONS.items() if not function.bare])
def test_no_law_trips_on_a_call_that_left_outputs_out(name):
    """As the last call of a sequence does when it raises."""
    with closing(Engine(oracle, Options())) as engine:
        subject = engine.subject(next(one for one in engine.variants() if one.function_name == name))
        function = subject.function
        values, laws = function.samples()[0], [law for law in function.laws if law.on is function.single]
        returned = subject(values).returned
        for kept in [{}, *(without(returned, output) for output in returned)]:
            fit = subject.unanswered(values)
            if kept:
                fit.accept(kept)
            applying = (law for law in laws if not law.lacks(subject.traits))
            failing = {law.id for law in applying if judge(law, Case(values), fit).failure}
            assert failing <= {function.valid_outputs.id}, list(kept)
