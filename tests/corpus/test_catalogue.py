"""No missed bug: the catalogue's faults are caught, and every law catches one."""

import json

import numpy as np
import pytest

import unsupcheck
from tests.corpus.catalogue import CATCHES, EVERY_FAULT, FAULTS
from tests.corpus.running import catch, cut_down, first_catch, seen, wanted_of
from tests.project import mostly_slow
from unsupcheck.properties.catalogue import LAWS

MEETINGS = json.loads(CATCHES.read_bytes())  # python -m benchmarks.catches
EXPLAINED = [
    "kmeans/unsquared-inertia",
    "kmeans/empty-cluster-nan",
    "kmeans/integer-centers",
    "kmeans/manhattan-assignment",
    "kmeans/seed-zero-ignored",
    "kmeans/predict-expands-squares",
    "silhouette/own-point-counted",
    "silhouette/zero-distances-dropped",
    "silhouette/guarded-divisor",
    "silhouette/stale-cache",
    "calinski_harabasz/between-unweighted",
    "calinski_harabasz/fortran-order",
    "linkage/average-is-centroid",
    "gmm/determinant-not-doubled",
    "factor_analysis/posterior-covariance-once",
    "pca/unsorted",
    "pca/no-divisor",
    "standardized_pca/divides-by-variance",
    "ica/unmixing-transposed",
]


@pytest.mark.parametrize("name", [fault.name for fault in FAULTS])
@pytest.mark.one_in(2)
def test_the_fault_is_caught(name):
    fault, only = EVERY_FAULT[name], (MEETINGS["faults"][name],)
    assert catch(fault, fault.expected, only=only, profile="quick") or catch(fault, fault.expected, only=only)


# The law on sequences needs an object, so its faults are in tests/cli/test_sequences.py.
@pytest.mark.parametrize("law", [law for law in LAWS if not law.endswith(".sequences")])
@pytest.mark.one_in(2)
def test_the_law_catches_a_fault(law):
    fault, wanted = EVERY_FAULT[MEETINGS["laws"][law]], wanted_of(law)
    assert catch(fault, wanted, only=(law,), profile="quick") or catch(fault, wanted, only=(law,))


@pytest.mark.parametrize("name", mostly_slow(EXPLAINED, EXPLAINED[::3].__contains__))
def test_the_mistake_is_named_on_a_small_input(name):
    fault = EVERY_FAULT[name]
    found = seen(fault, only=MEETINGS["faults"][name])
    assert found.status == fault.expected
    assert found.hints and found.hints <= set(fault.hints.split())
    assert found.rows <= 6


def test_a_mixture_that_returns_only_labels_is_caught():
    subject = cut_down("gmm", EVERY_FAULT["gmm/labels-by-least-responsibility"].source())
    assert first_catch(subject, only=("gmm.fixed-point",), cases=50)


def test_broken_steps_are_not_blamed_on_the_restarts(project):
    def kmeans(X, k, seed, n_init):
        return {"labels": np.arange(len(X)) % k, "centers": X[:k] + 50 * (n_init - 1)}

    (verdict,) = unsupcheck.check(kmeans, only="kmeans.restarts", profile="quick").laws
    assert (verdict.status, verdict.hint) == ("failed", None)


def test_a_mistake_in_the_m_step_is_named_from_a_single_step():
    found = seen(EVERY_FAULT["gmm/covariance-about-old-mean"], only="gmm.one-step[full]")
    assert (found.status, found.hints) == ("failed", {"covariance_about_old_mean"})
    assert found.rows <= 6


def test_a_fault_that_needs_many_rows_is_shrunk_to_its_threshold():
    found = seen(EVERY_FAULT["kmeans/subsamples-past-500-rows"], only="kmeans.one-step")
    assert (found.rows, found.hints) == (501, {"many_rows"})
