"""Laws that relate two PCA runs, and recovery for approximate solvers."""

from collections.abc import Callable

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.fixtures.draw import Draw
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.evidence import Findings, at_least, compare, rarely
from unsupcheck.properties.law import Experiment, Subject, law
from unsupcheck.properties.pca.fit import both, cases, centered_scores, same_eigenspaces
from unsupcheck.properties.pca.run import PCARun
from unsupcheck.properties.shared import moved, reflection, trials

Pair = tuple[PCARun, PCARun]
RESULT = "components|variances|ratios|scores"


def _without_new_rows(draw: Draw) -> Values:
    return {name: value for name, value in cases(draw).items() if name != "X_new"}


def _unchanged(first: PCARun, second: PCARun, stretch: float = 1, turn: Array | None = None) -> Findings:
    """The second run saw the rows in reverse, with columns that `turn` and `stretch` take from the
    first's."""
    rougher = first if first.u >= second.u else second
    if "ratios" in first:
        yield compare("ratios after the change", second.ratios, first.ratios, 2 * rougher.u)
    if "variances" in first:
        unit = 2 * rougher.u * second.total * second.divisor
        yield compare("variances after the change", second.variances, stretch**2 * first.variances, unit)
    if "components" in first:
        expected = first.components if turn is None else first.components @ turn
        yield from same_eigenspaces(
            rougher, "components after the change", second.components.T, expected.T, 1
        )
    if "scores" in first:
        got, expected = centered_scores(second)[::-1], stretch * centered_scores(first)
        yield from same_eigenspaces(
            rougher, "scores after the change", got, expected, max(first.extent, second.extent)
        )


def _mirrored(subject: Subject, values: Values) -> Pair:
    return subject(values), subject(values, X=-values["X"][::-1])


mirror = Experiment("mirror", _without_new_rows, _mirrored)


@law(both("sign-invariance"), on=mirror, needs=f"{RESULT} exact")
def sign_invariance(runs: Pair) -> Findings:
    """Under reordered rows and X -> -X, the projector on each separated eigenspace is unchanged, and
    each score column carries its component's sign. The signs themselves are free."""
    yield from _unchanged(*runs)
    for run in runs:
        if run.has("components", "scores"):
            overlap = (centered_scores(run) * (run.Z @ run.components.T)).mean(axis=0)
            yield at_least(
                "scores . (Z v) / m", overlap, np.zeros(run.k), run.score_error * np.sqrt(run.total)
            )


def _turned(subject: Subject, values: Values) -> Pair:
    return subject(values), subject(values, X=moved(values["X"], values["X"])[::-1])


@law("pca.invariance", on=Experiment("motion", _without_new_rows, _turned), needs=f"{RESULT} exact")
def invariance(runs: Pair) -> Findings:
    """Turning the data turns the components, stretching it stretches the scores, and a shift changes
    nothing."""
    return _unchanged(*runs, stretch=1.5, turn=reflection(runs[0].d))


def _in_other_units(subject: Subject, values: Values) -> Pair:
    """The first column goes toward a spread of 10, so that ordinary data stays ordinary."""
    X = values["X"].astype(np.result_type(values["X"], np.float32))
    X[:, 0] *= 25.4 if X[:, 0].std() < 10 else 1 / 25.4
    return subject(values), subject(values, X=X[::-1])


units = Experiment("units", _without_new_rows, _in_other_units)


@law("standardized_pca.unit-invariance", on=units, needs=f"{RESULT} exact")
def unit_invariance(runs: Pair) -> Findings:
    """A change of a column's unit changes nothing."""
    return _unchanged(*runs)


def _one_strong_direction(draw: Draw) -> Values:
    direction = draw.rng.uniform(0.5, 2, size=(draw.trials, 1, 4)) * draw.rng.choice(
        [-1, 1], (draw.trials, 1, 4)
    )
    X = 20 * draw.rng.normal(size=(draw.trials, 20, 1)) * direction + draw.rng.normal(
        size=(draw.trials, 20, 4)
    )
    return {"X": (X + 30).round(1), "k": 1, "seed": draw.seed()}


def _finds_the_direction(run: PCARun) -> bool:
    value, axis = run.spectrum[0][0], run.spectrum[1][0]
    shares: dict[str, Callable[[], float]] = {
        "components": lambda: abs(run.components[0] @ axis),
        "variances": lambda: run.variances[0] / (value * run.divisor),
        "ratios": lambda: run.ratios[0] * run.total / value,
        "scores": lambda: abs(run.scores[:, 0] @ run.Z @ axis) / (run.m * value),
    }
    return all(abs(share() - 1) < 0.02 for name, share in shares.items() if name in run)


easy = Experiment("easy", _one_strong_direction, trials, planted=True, repeated=True)


@law(both("recovery"), on=easy, needs=RESULT)
def recovery(runs: list[PCARun | None]) -> Findings:
    """Even an approximate solver finds one dominant direction and its variance to 2%, in at least 80% of the
    trials."""
    misses = [run is None or not _finds_the_direction(run) for run in runs]
    yield from rarely("trials that missed the direction", misses, rate=0.2)
