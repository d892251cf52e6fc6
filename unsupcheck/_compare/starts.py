"""Two subjects from their own random starts."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np
from scipy.special import bdtr

from unsupcheck._compare.one_case import Pair
from unsupcheck._engine.cases import Cases
from unsupcheck._engine.judging import observe
from unsupcheck._model.differences import Difference
from unsupcheck.fixtures.case import Case
from unsupcheck.properties.evidence import UNDECIDABLE

FALSE_ALARM = 1e-6  # of the test on the objective, for one pair
_LOOKS = 6  # datasets on which the same seed must lead to the same result
_FEWEST_TRIALS = 60


def datasets(pair: Pair, cases: Cases, fitted: Callable[[Case], Case]) -> list[Case]:
    """Each with a seed of its own. There are none for a function without a random start."""
    if not (trials := pair.old.function.comparing.trials):
        return []
    experiment = replace(
        cases.experiment,
        name="trials",
        cases=trials,
        planted=True,
        repeated=True,
        fewest_trials=_FEWEST_TRIALS,
    )
    stacked = next(replace(cases, experiment=experiment).generated())
    values = pair.old.function.one_call(stacked.values)
    return [
        fitted(Case(values | {"X": X, "seed": 1 + i + stacked.seed}, seed=1 + i + stacked.seed))
        for i, X in enumerate(stacked.X)
    ]


def have_the_same_starts(pair: Pair, cases: list[Case]) -> bool:
    """Whether they reach the same results, in the same order, on data with many optima."""
    alike = 0
    for case in cases[:_LOOKS]:
        with suppress(*UNDECIDABLE):
            old, new = pair.answers(case)
            one, other = (side.fit.outputs if side.fit else {} for side in (old, new))
            raw = [(one[name], other[name]) for name in one.keys() & other.keys() if np.ndim(one[name])]
            alike += bool(raw) and all(
                a.shape == b.shape and np.abs(a - b * 1.0).max() <= 1e-5 * np.abs(a).max() for a, b in raw
            )
    return not cases or alike == _LOOKS


def by_the_objective(pair: Pair, cases: list[Case]) -> tuple[int, Difference | None]:
    """The number of trials, and a difference if one ends lower too often. Alike, each is as likely to."""
    losses = []
    for case in cases:
        with suppress(*UNDECIDABLE, AttributeError):  # an exception has no loss
            losses.append([observe(s, s.function.single, case).loss for s in (pair.old, pair.new)])
    if len(losses) < len(cases) / 2:
        return 0, None
    old, new = np.array(losses).T
    spacing = max(subject.unanswered(cases[0].values).spacing for subject in (pair.old, pair.new))
    # Two runs to one optimum stop at slightly different places.
    apart = np.abs(old - new) > max(1e-3, 8 * spacing) * np.abs(old)
    lower = int((old < new)[apart].sum()), int((new < old)[apart].sum())
    if not apart.any() or 2 * bdtr(min(lower), sum(lower), 0.5) > FALSE_ALARM:
        return len(losses), None
    of_old, of_new = (
        f"lower in {count} of {len(losses)} trials, mean {side.mean():.4g}"
        for count, side in zip(lower, (old, new))
    )
    return len(losses), Difference("distribution", "the objective from its own starts", of_old, of_new)
