"""Probes, experiments and laws that several functions share."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from unsupcheck.fixtures.case import SMALL, Values, distinct_rows, without
from unsupcheck.fixtures.draw import Draw
from unsupcheck.fixtures.families import Groups
from unsupcheck.oracle import gmm, kmeans
from unsupcheck.oracle._inputs import Array, Labels
from unsupcheck.properties.conventions import EXACT, OWN_START, REPEATABLE
from unsupcheck.properties.evidence import (
    FALSE_ALARM,
    LIMIT,
    UNDECIDABLE,
    Evidence,
    Findings,
    Misbehaved,
    Refused,
    Undecided,
    allowed_misses,
    compare,
    exactly,
    rarely,
)
from unsupcheck.properties.fields import Clusters, Form, Motion, Numbers
from unsupcheck.properties.fit import MODEST_GAIN, Observation
from unsupcheck.properties.law import Experiment, Law, Need, Subject, has
from unsupcheck.properties.mistake import Condition, mistake

# ---- What the probes for conventions share.

T = TypeVar("T")


def sample(m: int, d: int, seed: int = 0) -> Array:
    """Ordinary data that never changes: RandomState's stream is frozen."""
    rng = np.random.RandomState(seed)
    return rng.laplace(size=(m, d)) @ (np.eye(d) + rng.uniform(0, 0.6, size=(d, d))) + 1


def attempt(subject: Subject, values: Values, **changes: Any) -> Any:
    """The observation, or None: a probe leaves it to the laws to judge a call that goes wrong."""
    try:
        return subject(values, **changes)
    except (Misbehaved, Undecided):
        return None


def close(fit: Observation, got: Any, expected: Any) -> bool:
    """Equal within 10,000 roundings: probes use data of unit scale."""
    if np.shape(got) != np.shape(expected):
        return False
    return bool(
        np.abs(got - expected).max()
        <= max(min(1e4 * fit.eps, 1e-4), 4 * fit.spacing) * max(np.abs(expected).max(), 1)
    )


def nearest(got: float, candidates: Mapping[T, float], within: float = 0.005) -> T:
    """The convention that explains the value, else the first: then the laws will say what is wrong."""
    best = min(candidates, key=lambda name: abs(got - candidates[name]))
    return best if abs(got - candidates[best]) <= within * abs(got) else next(iter(candidates))


def timing(
    fits: Iterable[Observation], is_final: Callable[[Any], bool], is_previous: Callable[[Any], bool]
) -> str:
    """Whether an output of fits that stopped at their cap belongs to the final parameters or the previous."""
    stopped = list(fits)
    return "previous" if not all(map(is_final, stopped)) and all(map(is_previous, stopped)) else "final"


def step_count(after_one_step: Iterable[Observation]) -> Values:
    """Some loops count the step at which they notice the cap."""
    counts = {int(fit.n_iter) for fit in after_one_step if "n_iter" in fit}
    return {"n_iter_extra": int(2 in counts)} if counts else {}


def single_precision(fields: Mapping[str, Numbers], replies: list[Values]) -> bool:
    """Some output has the dtype float32, or only values that fit it exactly and are not just round."""
    for name, field in fields.items():
        outputs = [
            part for reply in replies if name in reply and (part := field.measured(reply[name])) is not None
        ]
        if outputs:
            values = np.concatenate([output.flat[:: 1 + output.size // 10_000] for output in outputs])
            unround = (np.frexp(values)[0] * 2**14 % 1).any()
            if outputs[0].dtype == np.float32 or (unround and (values.astype(np.float32) == values).all()):
                return True
    return False


def half_precision(fields: Mapping[str, Numbers], replies: list[Values]) -> str | None:
    """The same for the narrower types, whose values need all their bits too often for that to be chance."""
    for name, field in fields.items():
        parts = [p for reply in replies if name in reply and (p := field.measured(reply[name])) is not None]
        if parts and parts[0].dtype == np.float16:
            return "float16"
        values = np.unique(np.concatenate([part.ravel() for part in parts])) if parts else np.zeros(0)
        fractions = np.frexp(values.astype(float))[0]
        for dtype, bits in (("bfloat16", 8), ("float16", 11)):
            if (
                len(values) >= 3
                and not (fractions * 2**bits % 1).any()
                and (fractions * 2 ** (bits - 3) % 1).any()
            ):
                return dtype
    return None


def all_labels(fields: Mapping[str, Numbers], replies: list[Values]) -> Array | None:
    """Every label among the outputs, from which the first label can be told."""
    found = [
        v.ravel() for reply in replies for name, v in reply.items() if isinstance(fields[name], Clusters)
    ]
    return np.concatenate(found) if found else None


def repeatable(subject: Subject, *, slow: bool) -> bool:
    """Whether a seed gives the same first step twice, on data where another start would show."""
    if "max_iter" not in subject.traits:
        return False
    d, k = (5, 2) if slow else (2, 4)
    calls = [{"X": sample(50, 5, seed)[:, :d], "k": k, "seed": 1, "max_iter": 1} for seed in range(4)]
    pairs = [(attempt(subject, values), attempt(subject, values)) for values in calls]
    same = [all(close(a, b.outputs.get(n), v) for n, v in a.outputs.items()) for a, b in pairs if a and b]
    return bool(same) and all(same)


def may_vary(subject: Subject) -> bool:
    """Whether the same case can go right on one call and wrong on the next."""
    return "seed" in subject.form.inputs and "repeatable" not in subject.traits


# ---- Conditions under which code of any function may go wrong.

START_IGNORED = "start_ignored", "init is ignored."


def jittered(values: Values) -> Values:
    X = values["X"]
    return values | {"X": X + np.random.default_rng(0).normal(size=X.shape) * (X.std(axis=0).max() or 1) / 10}


def common_conditions(form: Form) -> list[Condition]:
    return [
        Condition(
            "integer_dtype",
            "integer input is not converted to floating point.",
            lambda values: values["X"].dtype.kind == "i",
            lambda values: values | {"X": values["X"].astype(float)},
            decisive=True,
        ),
        Condition(
            "single_precision",
            "float32 input is mishandled: the law holds for the same numbers in float64.",
            lambda values: values["X"].dtype == np.float32 and values["X"].ndim == 2,
            lambda values: values | {"X": values["X"].astype(float)},
            decisive=True,
        ),
        Condition(
            "memory_order",
            "X is assumed to lie in memory row by row.",
            lambda values: "order" in values,
            lambda values: without(values, "order"),
            decisive=True,
        ),
        Condition(
            "seed_zero",
            "a seed of 0 is taken for no seed, as by `if seed:`.",
            lambda values: values.get("seed") == 0 and "between" in values,
            lambda values: values | {"seed": 1},
            decisive=True,
        ),
        Condition(
            "duplicates",
            "equal rows, which are 0 apart, are mishandled.",
            lambda values: distinct_rows(values["X"]) < len(values["X"]),
            jittered,
        ),
        Condition(
            "constant_column",
            "a constant column is mishandled.",
            lambda values: not np.ptp(values["X"], axis=0).all(),
            jittered,
        ),
        Condition(
            "one_column",
            "data with a single column is mishandled.",
            lambda values: values["X"].shape[1] == 1 and "init" not in values,
            lambda values: jittered(form.keeping(values, "d", np.zeros(2, int))),
        ),
    ]


def past_a_size(form: Form, shrunk: Values, *, half: bool) -> Iterator[Condition]:
    """Shrinking leaves many rows or columns only where the fault needs them."""
    for size, word, many in (("m", "rows", SMALL + 1), ("d", "columns", 16)):
        if (length := form.length(shrunk, size)) >= many:
            found = _past(form, size, word, length)
            stalling = (
                f"a sum is kept in half precision, and loses the rows' digits from about {length:,} rows."
            )
            yield found._replace(text=stalling) if half and size == "m" else found


def _past(form: Form, size: str, word: str, length: int) -> Condition:
    def fewer(values: Values) -> Values:
        kept = min(max(length * 3 // 4, values.get("k", 0) + 1), form.length(values, size))
        return form.keeping(values, size, np.arange(kept))

    return Condition(
        f"many_{word}",
        f"the code takes another path, or stops short, from about {length:,} {word}.",
        lambda values: form.length(values, size) >= length,
        fewer,
    )


def has_a_start(subject: Subject, observed: object) -> bool:
    """Whether the call was given a start that matters, and could have done without."""
    given = isinstance(observed, Observation) and "init" in observed and observed.k > 1
    return given and "own-start" in subject.traits


def same_without_start(subject: Subject, values: Values, fit: Observation) -> bool:
    again = attempt(subject, values, init=None)
    return bool(again) and all(np.array_equal(v, again.outputs.get(n, ())) for n, v in fit.outputs.items())


# ---- Experiments and laws that read the same for several functions.

STRETCH = 1.5


def sometimes(draw: Draw, **options: tuple[float, Any]) -> Values:
    """Each value with its probability. A control left out tests the subject's own default."""
    return {name: value for name, (probability, value) in options.items() if draw.chance(probability)}


def reflection(d: int) -> Array:
    """An orthogonal map that mixes all the columns."""
    normal = np.arange(1.0, d + 1)
    return np.eye(d) - 2 * np.outer(normal, normal) / (normal @ normal)


def turning(X: Array) -> Motion:
    """Turn X about its first row, stretch it, and shift it by its spread."""
    return Motion(STRETCH * reflection(X.shape[1]), X[0], X[0] + X.std(axis=0))


def as_is_and_turned(subject: Subject, values: Values) -> tuple[Any, Any]:
    """The second call gets the rows and the clusters in reverse, and all points turned."""
    turned = subject.form.moved(values, turning(values["X"]))
    return subject(values), subject(subject.form.reversed(turned, "m", "k"))


def as_is_and_mirrored(subject: Subject, values: Values, shift: Array) -> tuple[Any, Any]:
    """The second call gets `shift - x` for each point, with rows, columns and components in reverse."""
    mirrored = subject.form.moved(values, Motion(-np.eye(len(shift)), shift=shift))
    return subject(values), subject(subject.form.reversed(mirrored, "m", "d", "k"))


def valid_outputs(fit: Observation) -> Findings:
    """The call returns, and its outputs are finite, of the right shapes and within their ranges."""
    # `Observation.accept` does the checking, since no other law could use a call that fails it.
    yield exactly("outputs returned", len(fit.outputs), 1, bool(fit.outputs), ">=")


def inputs_untouched(fit: Observation) -> Findings:
    """The caller's arrays are as they were before the call."""
    yield exactly("overwritten", ", ".join(fit.overwritten) or "nothing", "nothing", not fit.overwritten)


def well_behaved(function: str, single: Experiment) -> list[Law]:
    """The two laws that every function starts with."""
    return [
        Law(f"{function}.valid-outputs", single, valid_outputs, on_values=False),
        Law(f"{function}.inputs-untouched", single, inputs_untouched, stands_alone=True, on_values=False),
    ]


def _twice(subject: Subject, values: Values) -> tuple[Observation, Observation]:
    first = subject(values)
    if values["between"]:
        subject(values, X=values["X"][::-1] * 2)
    return first, subject(values, entropy=1)


def seed_honored(fits: tuple[Observation, Observation]) -> Findings:
    """The same seed gives the same result, whatever the global generators hold and whatever ran between."""
    first, second = fits
    for name, value in first.outputs.items():
        again = getattr(second, name)
        if np.shape(again) != np.shape(value):
            yield exactly(f"rows of {name}", len(again), len(value))
        else:
            # Threads may sum in another order, and a few steps can amplify that to half the digits.
            rounding = first.eps * (first.terms + first.d) * np.abs(value).max()
            yield compare(
                f"{name} again", again, value, rounding, np.sqrt(first.spacing) * np.abs(value).max()
            )


def seeded(function: str, cases: Callable[[Draw], Values]) -> Law:
    def with_seed(draw: Draw) -> Values:
        return cases(draw) | {"seed": draw.seed(), "between": draw.chance(0.3)}

    twice = Experiment("twice", with_seed, _twice, stressed=0)
    return Law(
        f"{function}.seed-honored",
        twice,
        seed_honored,
        [has.seed, OWN_START],
        stands_alone=True,
        on_values=False,
    )


def trials(subject: Subject, values: Values, offset: int = 0, **changes: Any) -> list[Any]:
    """One fit for each dataset stacked in X, with a seed of its own. None marks a refusal."""

    def each() -> Iterator[Observation | None]:
        for index, X in enumerate(values["X"]):
            seed = values["seed"] + offset + 2 * index
            try:
                yield subject(values, X=X, seed=seed, entropy=seed, **changes)
            except Refused:
                yield None

    return list(each())


def pairs(first: list[Any], second: list[Any]) -> list[tuple[Any, Any]]:
    return [(a, b) for a, b in zip(first, second) if a is not None and b is not None]


def _short_and_longer(subject: Subject, values: Values) -> list[tuple[Observation, Observation]]:
    return pairs(trials(subject, values, max_iter=1), trials(subject, values, max_iter=values["longer"]))


def cap_honored(fits: list[tuple[Observation, Observation]]) -> Findings:
    """On data that takes many steps, one step and several give different results in at least 40% of
    trials."""
    same = [
        all(np.array_equal(b.outputs.get(name, ()), a.outputs[name]) for name in a.outputs) for a, b in fits
    ]
    yield from rarely("trials where max_iter changed nothing", same, rate=0.6)


def capped(function: str, cases: Callable[[Draw], Values]) -> Law:
    experiment = Experiment("capped", cases, _short_and_longer, planted=True, repeated=True, fewest_trials=50)
    return Law(
        f"{function}.cap-honored", experiment, cap_honored, [has.max_iter, OWN_START, REPEATABLE, EXACT]
    )


def one_start_and_six(subject: Subject, values: Values) -> list[tuple[Any, Any]]:
    """The seeds differ, so that a subject which ignores n_init loses half the time instead of tying."""
    return pairs(trials(subject, values, n_init=1), trials(subject, values, offset=1, n_init=6))


def uniform_trials(draw: Draw, m: int, d: int) -> Values:
    """Unclustered datasets: many local optima, and many steps to reach one."""
    return {"X": draw.rng.uniform(0, 100, size=(draw.trials, m, d)).round(1), "seed": draw.seed()}


def first_step(arguments: Values) -> Values | None:
    """The first step of a call that was given its start."""
    return arguments | {"max_iter": 1} if "init" in arguments else None


def consecutive(subject: Subject, values: Values) -> tuple[Any, Any]:
    """The same call, capped at t steps and at t + 1."""
    return subject(values), subject(values, max_iter=values["max_iter"] + 1)


def steps_within_cap(fit: Observation, fewest: int = 1) -> Findings:
    """n_iter counts steps, give or take the one that noticed convergence."""
    yield exactly("n_iter", fit.n_iter, fit.highest_n_iter, fit.n_iter <= fit.highest_n_iter, "<=")
    yield exactly("n_iter", fit.n_iter, fewest, fit.n_iter >= fewest and fit.n_iter % 1 == 0, ">=")


# ---- Laws that hold in most trials. Correct code with a plain random start does find local optima.
#
# Each such law states the rate at which correct code may miss. It fails on a count of misses that has a
# probability under FALSE_ALARM at that rate, and its trials end as soon as that count is out of reach.

Missed = Callable[[Any, Any], bool]  # of a trial's observation, and what was planted in its data


class Trials(NamedTuple):
    planned: int
    rate: float
    hits: int
    misses: int
    refusals: int  # which are among the misses
    examples: list[Any]  # the observations of the first few misses


def planned_trials(draw: Draw, rate: float) -> int:
    """Enough that a subject which never succeeds is caught, with a few to spare."""
    return max(draw.trials, math.ceil(1.2 * math.log(FALSE_ALARM, rate)))


def planted_groups(draw: Draw, rate: float) -> Values:
    groups: Groups = draw.setting
    if groups.k * groups.rows > 1000:  # so many rows get no more trials than it takes
        draw.trials = 1
    X, planted = groups.draw(draw.rng, planned_trials(draw, rate))
    return {"X": X, "k": groups.k, "planted": planted, "seed": draw.seed()}


def groups_told_apart(labels: Labels, planted: Array) -> int:
    """How many of the groups have a commonest label of their own."""
    return len({np.bincount(labels[planted == group]).argmax() for group in np.unique(planted)})


def in_most_trials(
    law_id: str,
    what: str,
    *,
    cases: Callable[[Draw], Values],
    settings: Sequence[Any],
    rate: Callable[[Values], float],
    needs: Sequence[Need] = (),
    if_approximate: Sequence[Any] = (),
    refusal_misses: bool = True,
    call: Callable[..., Any] = lambda subject, values, **changes: subject(values, **changes),
) -> Callable[[Missed], Law]:
    """Make a law of a function that says whether one trial missed. Its docstring is the statement."""

    def declare(missed: Missed) -> Law:
        def perform(subject: Subject, values: Values) -> Trials:
            datasets = values["X"]
            allowed, hits, misses, refusals = allowed_misses(len(datasets), rate(values)), 0, 0, 0
            examples: list[Any] = []
            for index, X in enumerate(datasets):
                seed = values["seed"] + 2 * index
                planted = values["planted"][index] if "planted" in values else None
                try:
                    fit = call(subject, values, X=X, seed=seed, entropy=seed)
                except Refused:
                    misses, refusals = misses + refusal_misses, refusals + refusal_misses
                    continue
                with suppress(*UNDECIDABLE):
                    miss = bool(missed(fit, planted))
                    hits, misses = hits + (not miss), misses + miss
                    examples += [fit] * (miss and len(examples) < 5)
                if hits >= len(datasets) - allowed:
                    break
            return Trials(len(datasets), rate(values), hits, misses, refusals, examples)

        def check(trials: Trials) -> Findings:
            planned, _, hits, misses, refusals, _ = trials
            allowed = allowed_misses(planned, trials.rate)
            if allowed < planned and (misses > allowed or hits >= planned - allowed):
                ratio = np.inf if misses > allowed else 0.0
                name = "trials that raised an exception" if 2 * refusals > misses else what
                yield Evidence(f"{name}, of {planned}", misses, allowed, ratio, ratio, "<=", yes_or_no=True)

        check.__doc__ = missed.__doc__
        name = law_id.partition(".")[2]
        experiment = Experiment(name, cases, perform, planted=True, repeated=True, settings=tuple(settings))
        experiment = replace(experiment, if_approximate=tuple(if_approximate))
        return Law(law_id, experiment, check, needs)

    return declare


# ---- What the models that are fitted by maximum likelihood share.

# The last step gains a few times what the next one would, and EM that slows faster than this has converged.
STEP_BACK = 10


class LikelihoodFit(Observation):
    """A subclass has `at_start` and `at_end`, each with the oracle's `likelihood` there."""

    @property
    def total_likelihood(self) -> float:
        """The reported log-likelihood, as a sum over the rows."""
        return float(self.log_likelihood * (self.m if self.conventions.get("objective") == "mean" else 1))

    @property
    def loss(self) -> float:
        """What restarts compete on."""
        return -(self.total_likelihood if "log_likelihood" in self else self.at_end.likelihood)


def last_gain(fit: LikelihoodFit, next_gain: float) -> float:
    """The most that the last step of a converged fit can have gained."""
    return MODEST_GAIN * fit.m + STEP_BACK * abs(next_gain)


def one_step_lower(fit: LikelihoodFit) -> bool:
    """Whether a recorded log-likelihood could be that of one step earlier."""
    behind = abs(fit.at_end.likelihood - fit.total_likelihood)
    return not fit.uncapped or behind <= STEP_BACK * MODEST_GAIN * fit.m


def likelihood_conventions(fit: Any, rough_total: float, stopped: list[Any]) -> Values:
    """Sum or mean, which differ m-fold; and, from capped fits, whose likelihood is reported."""
    mean = abs(fit.log_likelihood * fit.m - rough_total) < abs(fit.log_likelihood - rough_total)
    found = {"objective": "mean" if mean else "sum"}

    def total(fit: Any) -> float:
        return fit.log_likelihood * (fit.m if mean else 1)

    def is_final(fit: Any) -> bool:
        return close(fit, total(fit), fit.at_end.likelihood)

    def is_previous(fit: Any) -> bool:
        if "init" in fit:
            return close(fit, total(fit), fit.at_start.likelihood)
        return bool(total(fit) < fit.at_end.likelihood + 1e-3 * fit.m)

    return found | ({"objective_at": timing(stopped, is_final, is_previous)} if stopped else {})


@mistake("log-likelihood")
def constant_term(fit: LikelihoodFit) -> list[float]:
    """the log-likelihood's constant is not d log(2 pi) / 2 a row."""
    return [
        fit.at_end.likelihood + fit.m * (fit.d - kept) * np.log(2 * np.pi) / 2
        for kept in (0, 1, 2 * fit.d, fit.k)
    ]


@mistake("log-likelihood")
def likelihood_negated(fit: LikelihoodFit) -> list[float]:
    """the reported log-likelihood has the wrong sign."""
    return [-fit.at_end.likelihood * rows for rows in (1, fit.m, 1 / fit.m)]


# ---- How close one EM step comes to one k-means step when the components are narrow.


class Limit(NamedTuple):
    mixture: gmm.Mixture  # equal spherical components on the centers
    labels: Labels
    leak: float  # the most responsibility that can go to other than the nearest centers


def hard_limit(fit: Observation, centers: Array, weights: Array, sharpness: float) -> Limit:
    """With g the smallest gap between a row's two nearest squared distances, sigma^2 = g / (2 sharpness)."""
    table = kmeans.squared_distances(fit.X, centers)
    labels, (k, d) = table.argmin(axis=1), centers.shape
    ordered = np.sort(table, axis=1)
    gap = (ordered[:, 1] - ordered[:, 0]).min() if k > 1 else fit.radius**2
    # A density expands its square whatever the budget, once it is this narrow.
    rounding = LIMIT * fit.eps * (d + 2) * (fit.magnitude + fit.reach(centers)) ** 2
    if not gap > 10 * rounding or len(set(labels)) < k:
        raise Undecided("a tie, or an empty cluster")
    variance = gap / (2 * sharpness)
    leak = fit.m * (k - 1) * weights.max() / weights.min() * np.exp(-(gap - rounding) / (2 * variance))
    return Limit(gmm.Mixture(weights, centers, np.tile(variance * np.eye(d), (k, 1, 1))), labels, float(leak))
