"""Sizes from the constants in a subject's source, and magnitudes near the limits of floating point."""

import time
from dataclasses import replace

import pytest

import unsupcheck
from tests.corpus.running import module_from
from unsupcheck._run.cases import Cases

pytestmark = pytest.mark.usefixtures("project")

KMEANS = """
import time
import numpy as np

def squares(X, centers):
    return ((X[:, None] - centers) ** 2).sum(axis=2)

def in_blocks(X, centers, block=2048):
    if len(X) <= block:
        return squares(X, centers)
    found = np.zeros((len(X), len(centers)))
    for start in range(0, len(X) - block + 1, block):
        found[start : start + block] = squares(X[start : start + block], centers)
    return found

def kmeans(X, k, init, max_iter, X_new):
    X, centers = X.astype(float), init.astype(float)
    pass
    for _ in range(max_iter):
        labels, before = squares(X, centers).argmin(axis=1), centers
        centers = np.array([X[labels == j].mean(0) if j in labels else before[j] for j in range(k)])
        if (centers == before).all():
            break
    labels, predicted = squares(X, centers).argmin(axis=1), squares(X_new, centers).argmin(axis=1)
    return {"centers": centers, "labels": labels, "predicted": predicted}
"""
ON_ONE_CALL = ["kmeans.valid-outputs", "kmeans.nearest-center", "kmeans.new-rows"]

LINKAGE = """
import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist

CONVENTIONS = {"linkage": {"methods": ["single"]}}

def linkage(X, method, k):
    X = X.astype(float)
    distances = pdist(X)
    merges = hierarchy.linkage(distances, method)
    return {"merges": merges}
"""


@pytest.fixture
def constants(monkeypatch):
    """Sets what the source is taken to hold, and returns the sizes that come of it."""
    sizes, seen = Cases.sizes, []

    def use(*constants):
        def with_constants(cases):
            seen[:] = sizes(replace(cases, probed=replace(cases.probed, constants=constants)))
            return list(seen)

        monkeypatch.setattr(Cases, "sizes", with_constants)
        return seen

    return use


def check(text, only, **options):
    return unsupcheck.check(module_from(text), profile="quick", only=only, cases=5, jobs=1, **options)


def broken(report, status):
    return {verdict.id: verdict for verdict in report.laws if verdict.status == status}


@pytest.mark.parametrize(("rows", "law"), [("X", "kmeans.nearest-center"), ("X_new", "kmeans.new-rows")])
def test_a_last_block_that_is_left_at_0_is_found_among_other_constants(constants, rows, law):
    text = KMEANS.replace(f" squares({rows}, centers).argmin", f" in_blocks({rows}, centers).argmin")
    constants()
    assert check(text, law).ok
    constants(16, 32, 100, 300, 1000, 2048)
    assert law in broken(check(text, law), "failed")


def test_sizes_rise_and_are_few_and_correct_code_passes_them(constants):
    sizes = constants(64, 2048, 100, 300, 1000, 16, 10**9)
    assert check(KMEANS, ON_ONE_CALL).ok
    added = {size[:3] for size in sizes if size.past}
    assert len(added) == 10 and {(2049, 2, 3), (4097, 2, 5), (245, 65, 2), (310, 2, 65)} <= added
    assert sizes == sorted(sizes, key=lambda size: size.rows)


def test_a_quadratic_function_keeps_its_limit(constants):
    sizes = constants(8192)
    check(LINKAGE, "linkage.valid-outputs")
    assert max(size.rows for size in sizes) == 1100


@pytest.mark.parametrize(("condition", "ok"), [("len(X) > 2000", True), ("len(X) % 2000 == 1", False)])
def test_a_limit_on_the_rows_is_a_gap_but_tripping_on_a_lone_row_fails(constants, condition, ok):
    constants(2000)
    report = check(
        KMEANS.replace("pass", f"if {condition}:\n        raise ValueError('must not')"), ON_ONE_CALL
    )
    assert report.ok == ok
    assert not ok or "1,501 to 5,000 rows" in report.coverage["kmeans"].gaps


def test_a_size_that_is_too_slow_fails_no_gate(constants):
    constants(2048)
    report = check(KMEANS.replace("pass", "time.sleep(1.1 * (len(X) > 1000))"), ON_ONE_CALL)
    coverage = report.coverage["kmeans"]
    assert report.ok and "1,501 to 5,000 rows" in coverage.gaps and not coverage.gaps_on_any_machine


def linkage(distances="pdist(X)", first="pass"):
    return LINKAGE.replace("pdist(X)", distances).replace("    distances =", f"    {first}\n    distances =")


ON_A_TREE = ["linkage.valid-outputs", "linkage.heights", "linkage.cut"]
IN_FLOAT32 = "pdist(X) * np.isfinite(X.astype('f4')).all()"


@pytest.mark.parametrize(
    ("distances", "point"),
    [
        (IN_FLOAT32, "right up to a scale of 1e15, broken at a scale of 1e39"),
        ("np.maximum(pdist(X), 1e-38)", "right up to a scale of 1e-15, broken at a scale of 1e-46"),
        ("np.minimum(pdist(X), 1e300)", "right up to a scale of 1e39, broken at a scale of 1e160"),
    ],
)
def test_a_break_near_a_limit_is_fragile(distances, point):
    report = check(linkage(distances), ON_A_TREE)
    (verdict,) = broken(report, "fragile").values()
    assert report.ok and verdict.explanation.breaking_point == point
    assert verdict.mistake == "limits_of_floating_point"


@pytest.mark.parametrize("distances", ["pdist(X)", "pdist(X / (top := abs(X).max() or 1)) * top"])
def test_code_may_overflow_in_plain_sight_or_not_at_all(distances):
    assert not broken(check(linkage(distances), ON_A_TREE), "fragile")


def test_a_refusal_mends_the_break_and_its_saved_case():
    assert broken(check(linkage(IN_FLOAT32), ON_A_TREE), "fragile")
    refusing = linkage(IN_FLOAT32, "if abs(X).max() > 1e38:\n        raise ValueError('must be less')")
    assert not broken(check(refusing, ON_A_TREE), "fragile")


def test_labels_that_overflow_spoils_are_a_warning():
    text = linkage("np.minimum(pdist(X), 1e300)")
    text = text.replace('{"merges": merges}', '{"labels": hierarchy.cut_tree(merges, k).ravel()}')
    report = check(text, ON_A_TREE)
    assert not broken(report, "fragile") and "with no error, for a scale of 1e160" in str(report)


def test_a_loop_that_never_ends_on_infinity_is_not_waited_for():
    started = time.time()
    report = check(linkage(first="while np.isinf(pdist(X)).any(): pass"), ON_A_TREE, timeout=120)
    assert report.ok and time.time() - started < 60
