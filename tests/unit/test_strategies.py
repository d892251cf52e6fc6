"""The public strategies, and `verify` in a user's own Hypothesis test."""

from collections import Counter
from dataclasses import replace
from importlib import import_module
from itertools import islice

import numpy as np
import pytest
from hypothesis import Phase, given, seed, settings

import unsupcheck
from tests.corpus.catalogue import EVERY_FAULT
from tests.corpus.running import module_from
from tests.corpus.test_catalogue import MEETINGS
from unsupcheck import strategies
from unsupcheck._run.shrink import Shrinker
from unsupcheck.fixtures.case import distinct_rows
from unsupcheck.fixtures.families import FAMILIES, MARKS
from unsupcheck.fixtures.strategies import _batch, stream_of_choices
from unsupcheck.properties.catalogue import FUNCTIONS, LAWS
from unsupcheck.subjects import oracle

_PAST_FIT = ("reconstruction", "noise", "model-covariance", "whitening", "whitened-model")
SEEDED = settings(max_examples=40, deadline=None, derandomize=True, database=None, report_multiple_bugs=False)


def stream(seed):
    return (choices.recipe for choices in stream_of_choices(seed))


def run(subject, law, examples=40, phases=SEEDED.phases):
    test = given(strategies.cases(law))(lambda case: unsupcheck.verify(subject, case))
    settings(SEEDED, max_examples=examples, phases=phases)(test)()


def test_shapes_are_spread_as_by_uniform_draws():
    """Uniform draws give 23.5 shapes in 25, and a fifth of the cases to each number of columns."""
    shapes = [{recipe[1:3] for recipe in islice(stream(seed), 25)} for seed in range(10)]
    assert np.mean([len(found) for found in shapes]) >= 22.5
    columns = Counter(recipe.columns for seed in range(10) for recipe in islice(stream(seed), 99))
    assert sorted(columns) == [1, 2, 3, 4, 5] and 150 < min(columns.values()) <= max(columns.values()) < 250


def test_a_seed_gives_the_same_draws_whatever_is_imported_or_set(tmp_path, monkeypatch):
    def drawn():
        return repr(_batch.__wrapped__(7, 0))

    before = drawn()
    (tmp_path / "many_literals.py").write_text(f"LITERALS = {list(range(100, 400))}")
    monkeypatch.syspath_prepend(tmp_path)
    import_module("many_literals")

    @settings(settings.get_profile("ci"), max_examples=1)
    @given(strategies.datasets())
    def inside_a_test(X):
        assert drawn() == before

    inside_a_test()


def test_small_cases_have_repeats_and_free_starts():
    kmeans = FUNCTIONS["kmeans"]
    cases = [
        kmeans.case(kmeans.single, choices.draw()).values for choices in islice(stream_of_choices(0), 200)
    ]
    small = [values for values in cases if len(values["X"]) <= 20 and not (values["X"] % 1).any()]
    assert sum(len(np.unique(values["X"], axis=0)) < len(values["X"]) for values in small) > 40
    starts = [values for values in small if "init" in values]
    assert sum(values["init"].tolist()[0] not in values["X"].tolist() for values in starts) > 20
    assert {values["k"] for values in cases} >= set(range(1, 7))


@SEEDED
@given(strategies.datasets(min_rows=30, max_rows=60, min_columns=3, max_columns=8))
def test_datasets_keep_to_their_sizes(X):
    assert 30 <= len(X) <= 60 and 3 <= X.shape[1] <= 8 and np.isfinite(X).all()


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: strategies.datasets(min_rows=9, max_rows=3), "min_rows <= max_rows"),
        (lambda: strategies.datasets(max_columns=10**6), "1,000"),
        (lambda: strategies.datasets("blob"), "unknown family 'blob'"),
        (lambda: strategies.cases("kmeans.monotone"), "Did you mean 'kmeans.monotone-distortion'"),
    ],
)
def test_a_wrong_option_is_explained(draw, message):
    with pytest.raises(ValueError, match=message):
        draw()


def _subject_for(law):
    """The oracle or, where that lacks a control or a declaration, the code under the law's planted fault."""
    function, needs = LAWS[law].function, LAWS[law].needed
    if {"chunks", "sketched", "randomized"} & {*needs} or (
        function == "standardized_pca" and LAWS[law].name in _PAST_FIT
    ):
        fault = EVERY_FAULT[MEETINGS["laws"][law]]
        return module_from(replace(fault, edits=fault.edits[:-1]).source())
    return getattr(oracle, function)


@pytest.mark.parametrize("law", [i for i, law in LAWS.items() if not (law.on.repeated or law.on.settings)])
@pytest.mark.one_in(4)
def test_the_cases_of_every_law_decide_enough_for_hypothesis(law):
    """Its health check fails a test that rejects too many."""
    run(_subject_for(law), law, examples=10)


@pytest.mark.parametrize(
    ("fault", "law", "phases"),
    [
        ("kmeans/manhattan-assignment", "kmeans.nearest-center", [Phase.generate]),
        ("silhouette/divides-by-a", "silhouette.range", [Phase.generate, Phase.shrink]),
    ],
)
@pytest.mark.one_in(2)
def test_verify_shrinks_once_to_a_case_as_small_as_a_check_shows(fault, law, phases, monkeypatch):
    subject, shrunk, shrink = module_from(EVERY_FAULT[fault].source()), [], Shrinker.shrunk
    (verdict,) = unsupcheck.check(subject, only=law, generated_only=True, profile="quick").laws

    def watched(*arguments):
        shrunk.append(shrink(*arguments))
        return shrunk[-1]

    monkeypatch.setattr(Shrinker, "shrunk", watched)
    with pytest.raises(AssertionError, match=rf"(?s){law}.*expected.*got"):
        run(subject, law, examples=300, phases=phases)
    (failure,) = shrunk
    assert failure.case.X.size <= verdict.counterexample["X"].size


def test_a_law_that_does_not_apply_is_an_error():
    def labels_only(X, k):
        return {"labels": oracle.kmeans(X, k, seed=0)["labels"]}

    with pytest.raises(unsupcheck.UsageError, match=r"does not apply.*needs"):
        run(labels_only, "kmeans.one-step")


def test_a_subject_that_declines_every_case_does_not_pass():
    def choosy(X, labels):
        if X.shape != (11, 4):
            raise NotImplementedError
        return oracle.silhouette(X, labels)

    with pytest.raises(Exception, match=r"filter|[Uu]nable to satisfy"):
        run(choosy, "silhouette.range")


def test_a_law_of_your_own_has_cases_too():
    @unsupcheck.law("silhouette.positive")
    def positive(values):
        assert np.mean(values) > 0

    with pytest.raises(AssertionError, match=r"silhouette\.positive"):
        run(oracle.silhouette, positive)


SIZES = [
    {"max_rows": 2},
    {"max_rows": 3},
    {"min_rows": 3, "max_rows": 3, "max_columns": 1},
    {"min_rows": 11, "max_rows": 11, "min_columns": 4, "max_columns": 4},
    {"min_rows": 70, "max_rows": 71, "min_columns": 20},
]
TOO_SMALL = {
    "wide": (8, 1000),
    "k_near_m": (12, 1000),
    "one_column": (99, 1),
    "lattice": (99, 3),
    "symmetric": (99, 4),
}


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.one_in(3)
def test_every_family_gives_data_of_each_size_or_says_that_it_cannot(family):
    most_rows, most_columns = TOO_SMALL.get(family, (99, 1000))
    for sizes in SIZES:
        rows, columns = sizes.get("min_rows", 2), sizes.get("min_columns", 1)
        if rows > most_rows or columns > most_columns:
            with pytest.raises(
                ValueError, match=f"{family} has no data of {rows} rows and {columns} columns"
            ):
                strategies.datasets(family, **sizes)
            continue
        shapes = shapes_of(strategies.datasets(family, **sizes))
        assert len(shapes) == 8
        assert all(
            rows <= m <= sizes["max_rows"] and columns <= d <= sizes.get("max_columns", 99) for m, d in shapes
        )


def shapes_of(datasets):
    shapes = []
    settings(SEEDED, max_examples=8)(given(datasets)(lambda X: shapes.append(X.shape)))()
    return shapes


def test_a_family_that_is_too_small_leaves_the_others():
    assert min(shapes_of(strategies.datasets("wide", "blobs", min_rows=20)))[0] >= 20


def negative_correlation(X):
    return X.shape[1] > 1 and np.cov(X[:, 0], X[:, 1])[0, 1] < -1e-9


PREDICATES = {
    "a value over 50": lambda X: X.max() > 50,
    "three distinct rows": lambda X: distinct_rows(X) >= 3,
    "a negative correlation": negative_correlation,
}


def smallest(datasets, predicate, number):
    failing = []

    @seed(number)
    @settings(SEEDED, max_examples=300, derandomize=False, phases=[Phase.generate, Phase.shrink])
    @given(datasets)
    def test(X):
        if predicate(X):
            failing.append(X)
            raise AssertionError

    with pytest.raises(AssertionError):
        test()
    return failing[-1]


@pytest.mark.parametrize("predicate", PREDICATES)
@pytest.mark.parametrize("families", ["", "blobs", "duplicates", "correlated outlier", "lattice separated"])
@pytest.mark.parametrize("number", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in range(1, 8))])
@pytest.mark.one_in(2)
def test_a_simple_failure_shrinks_to_eight_cells(families, predicate, number):
    assert smallest(strategies.datasets(*families.split()), PREDICATES[predicate], number).size <= 8


@pytest.mark.parametrize("family", ["constant_column", "low_rank", "wide"])
@pytest.mark.one_in(2)
def test_shrinking_stays_within_the_family(family):
    assert MARKS[family](smallest(strategies.datasets(family), PREDICATES["three distinct rows"], 0))
