"""The form of a law: quantities that carry their error, named premises and allowances, typed needs."""

import ast
import operator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from unsupcheck import properties
from unsupcheck._run.judge import judge
from unsupcheck.fixtures.case import Case
from unsupcheck.oracle import linkage
from unsupcheck.properties.auditing import Timing
from unsupcheck.properties.catalogue import FUNCTIONS, LAWS, STEPWISE
from unsupcheck.properties.common import in_most_trials
from unsupcheck.properties.evidence import LIMIT, Undecided, compare
from unsupcheck.properties.law import Law, Need, assuming, has
from unsupcheck.properties.mistake import Step
from unsupcheck.properties.quantity import Quantity, Range, allowance

SILHOUETTE = FUNCTIONS["silhouette"]
HALF_SPACING = 2.0**-24


def rounded(seed):
    """Exact values, and the same in float32 with the bound on that rounding."""
    rng = np.random.default_rng(seed)
    exact = rng.normal(size=(400, 3)) * 10.0 ** rng.integers(-3, 4, size=(400, 3))
    return exact, Quantity(exact.astype(np.float32).astype(float), HALF_SPACING * np.abs(exact))


@pytest.mark.parametrize(
    "formula",
    [
        operator.add,
        operator.sub,
        operator.mul,
        operator.truediv,
        lambda a, b: 1 - 3 * a,
        lambda a, b: np.arange(1, 4) * a + b,
        lambda a, b: (a * b).sum(1),
        lambda a, b: (a / b)[::2, 1],
    ],
)
def test_a_quantitys_error_bounds_the_actual_one_closely(formula):
    (a, rounded_a), (b, rounded_b) = rounded(1), rounded(2)
    found = formula(rounded_a, rounded_b)
    shares = np.abs(found.value - formula(a, b)) / found.error
    assert 0.5 < shares.max() <= 1.001


def test_a_roots_error_holds_where_the_square_cancels():
    exact = np.r_[0, 10.0 ** np.arange(-12, 0, 0.05)]
    square = (1 + exact).astype(np.float32).astype(float) - 1
    root = Quantity(square, HALF_SPACING).sqrt()
    assert 0.5 < (np.abs(root.value - np.sqrt(exact)) / root.error).max() <= 1.001


def test_evidence_counts_the_errors_of_both_sides():
    third = Quantity(float(np.float32(1 / 3)), HALF_SPACING / 3)
    assert compare("third", third, 1 / 3).ratio <= 1
    assert compare("third", Quantity(1.0, 0.001), Quantity(1.4, 0.003)).ratio == pytest.approx(100)


def outcome(law_id, arguments, outputs, **conventions):
    law = LAWS[law_id]
    fit = FUNCTIONS[law.function].observe(arguments, conventions, frozenset(), raw=False)
    fit.accept(outputs)
    return judge(law, Case(arguments, "ordinary", False), fit)


def test_an_undecided_law_names_its_premise():
    X = np.array([[0.0], [1], [5], [6]])
    arguments = {"X": X, "method": "single"}
    merges = np.array([[0, 1, 1, 2], [2, 3, 1, 2], [4, 5, 4, 4.0]])

    def cut(k):
        return outcome(
            "linkage.cut", arguments | {"k": k}, {"merges": merges, "labels": linkage.cut(merges, k)}
        )

    assert str(cut(3).undecided) == "it assumes that no tie between merges leaves the cut open"
    assert cut(2).undecided is None and cut(2).failure is None


class Echo:
    """A subject whose observation is its seed."""

    def __call__(self, values, *, seed, **changes):
        return seed

    def expect(self, *calls, **changes):
        pass


def test_undecided_trials_name_their_premise():
    def is_even(fit):
        """The seed is even. Odd ones are of no use."""
        return fit % 2 == 0

    @in_most_trials("silhouette.mine", "misses", cases=dict, settings=(), rate=lambda values: 0.1)
    @assuming(is_even)
    def mine(fit, planted):
        """It never misses."""
        return False

    def findings(seed):
        values = {"X": np.zeros((30, 2, 1)), "seed": seed}
        return list(mine(mine.on.perform(Echo(), values)))

    assert mine.premises == ["the seed is even"]
    assert [evidence.ratio for evidence in findings(0)] == [0]
    with pytest.raises(Undecided, match="it assumes that the seed is even"):
        findings(1)


@pytest.mark.parametrize("law", LAWS.values(), ids=LAWS)
def test_every_law_has_a_statement_and_typed_needs(law):
    assert law.statement.endswith(".") and all(law.premises)
    assert all(isinstance(need, Need) for need in law.needs)


@allowance
def early_stop(amount):
    """The loop may stop early."""
    return amount


@pytest.mark.parametrize("amount", [2.0, np.inf, Range(3.0, np.inf)])
def test_an_allowance_as_large_as_the_value_is_named_and_decides_nothing(amount):
    law = Law("silhouette.mine", SILHOUETTE.single, lambda x: compare("x", x, 2.0, 1e-9, early_stop(amount)))
    found = judge(law, Case({"X": np.eye(2)}, "ordinary", False), 2.5)
    assert str(found.undecided) == "the allowance for early stop is as large as the value itself"


def test_a_smaller_allowance_decides():
    near, far = (compare("x", x, Quantity(2.0, 1e-9), allow=early_stop(0.1)) for x in (2.05, 2.5))
    assert near.ratio == 0 and not near.cannot_fail and far.ratio > LIMIT


def test_an_approximate_silhouette_near_zero_is_still_decided():
    arguments = {"X": np.array([[0.0], [2], [1], [2.5], [9], [9.5]]), "labels": np.array([0, 0, 1, 1, 2, 2])}
    near, far = (
        outcome("silhouette.matches-definition", arguments, {"values": np.array(s)}, approximate=True)
        for s in (0.08, 0.5)
    )
    assert near.undecided is None and near.failure is None and far.failure


def test_an_unknown_need_is_refused():
    with pytest.raises(AssertionError, match="centres"):
        replace(SILHOUETTE, laws=[replace(SILHOUETTE.laws[0], needs=[has.metric | has.centres])])


def test_a_step_or_a_timing_of_an_unknown_law_is_refused():
    assert replace(SILHOUETTE, steps=[Step("the mean", "range", "invariance")]).steps
    with pytest.raises(AssertionError, match="ranges"):
        replace(SILHOUETTE, steps=[Step("the mean", "invariance", "range ranges")])
    with pytest.raises(AssertionError, match="ranges"):
        replace(SILHOUETTE, auditing=replace(SILHOUETTE.auditing, timings=[Timing("objective_at", "ranges")]))


VALUES_COMPARED = {"compare": 3, "at_most": 3, "at_least": 3, "choice": 4}  # with the evidence's name


def lapses(law):
    """Where the syntax of a law, or of its declaration, leaves the form."""
    for node in ast.walk(law):
        name = getattr(node, "id", None) or getattr(node, "attr", None)
        if name in ("eps", "LIMIT", "sized"):
            yield f"mentions {name}"
        most = isinstance(node, ast.Call) and VALUES_COMPARED.get(getattr(node.func, "id", None))
        if most and (len(node.args) > most or any(word.arg in ("unit", "size") for word in node.keywords)):
            yield "passes a unit or a size"


def lapses_in(source):
    """In the laws, in the other functions that give evidence, and in any needs."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.keyword) and node.arg == "needs":
            if isinstance(node.value, ast.Constant | ast.JoinedStr):
                yield f"line {node.lineno} has its needs in a string"
        elif isinstance(node, ast.FunctionDef):
            gives = node.returns and ast.unparse(node.returns) in ("Findings", "Evidence")
            declared = (ast.unparse(line).partition("(")[0] for line in node.decorator_list)
            if gives or {"law", "in_most_trials", "assuming"} & set(declared):
                yield from (f"{node.name} {lapse}" for lapse in lapses(node))


PROPERTIES = Path(properties.__file__).parent
LAW_FILES = ["common.py", "scores.py", *(f"{name}/steps.py" for name in STEPWISE)]
LAW_FILES += [f"{name}/laws.py" for name, function in FUNCTIONS.items() if not function.part_of]


@pytest.mark.parametrize("file", LAW_FILES)
def test_no_law_works_on_units(file):
    assert not list(lapses_in((PROPERTIES / file).read_text()))


def test_each_lapse_is_seen():
    source = """
@law("f.mine", on=single, needs="k")
def mine(fit):
    yield compare("x", fit.x, 1, fit.eps)
"""
    assert sorted(lapses_in(source)) == [
        "line 2 has its needs in a string",
        "mine mentions eps",
        "mine passes a unit or a size",
    ]
