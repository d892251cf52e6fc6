"""Whether two subjects behave the same: case by case, and over their own random starts.

Rounding acts as a tiny change of the data would. So a difference counts only if it survives several such
changes, and is larger than what they do to either result. That rules out ties and ill-conditioning too.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field, replace
from itertools import groupby, islice
from typing import Any, NamedTuple

import numpy as np
from scipy.special import bdtr

from unsupcheck import __version__
from unsupcheck._files import FORMAT
from unsupcheck._messages import UsageError
from unsupcheck._run.cases import Cases
from unsupcheck._run.engine import Engine
from unsupcheck._run.judge import observe
from unsupcheck._run.saved import Saved, plain
from unsupcheck._run.shrink import Shrinker
from unsupcheck._run.subject import LiveSubject, TooLarge, Variant, with_options
from unsupcheck._run.sweep import singles, with_budget
from unsupcheck._run.verdict import Failure, selected
from unsupcheck._settings import Options, Source
from unsupcheck.fixtures.case import Case, Values
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.evidence import LIMIT, UNDECIDABLE, Declined, Misbehaved, Refused, Undecided
from unsupcheck.properties.fields import Clusters, Points
from unsupcheck.properties.fit import Observation
from unsupcheck.properties.names import START
from unsupcheck.properties.options import gives_the_same_results
from unsupcheck.properties.sequences import CALLS
from unsupcheck.subjects import oracle


@dataclass(frozen=True)
class Difference:
    kind: str  # "convention", "value", "exception" or "distribution"
    what: str
    old: Any
    new: Any
    case: Case | None = None
    oracle: Any = None
    count: int = 1  # of the cases that show it
    replay: str | None = None

    @property
    def sort(self) -> tuple[str, ...]:
        """Differences of one sort are shown once."""
        return (self.what, self.old, self.new) if self.kind == "exception" else (self.what,)

    @property
    def fatal(self) -> bool:
        """Whether a subject's process ended, so that each such call costs a new one."""
        return self.kind == "exception" and bool({self.old, self.new} & {"hung", "crashed", "exhausted"})

    def to_json(self) -> dict[str, Any]:
        sides = {side: np.asarray(getattr(self, side)).tolist() for side in ("old", "new", "oracle")}
        case = {"counterexample": self.case and plain(self.case.values), "replay": self.replay}
        return {"kind": self.kind, "what": self.what, **sides, **case}


@dataclass
class Compared:
    """One variant of each subject."""

    function: str
    old: str
    new: str
    decided: int = 0
    wanted: int = 0
    trials: int = 0  # from random starts, where those differ
    differences: list[Difference] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # on what was not compared
    seconds: tuple[float, float] = (0.0, 0.0)

    @property
    def verdict(self) -> str:
        if self.differences:
            return "different"
        return "alike" if self.trials or 2 * self.decided >= max(self.wanted, 1) else "undecided"

    @property
    def time_ratio(self) -> float | None:
        """The new one's time over the old one's, on the same calls."""
        return self.seconds[1] / self.seconds[0] if all(self.seconds) else None

    def to_json(self) -> dict[str, Any]:
        names = ("function", "old", "new", "verdict", "decided", "trials", "time_ratio", "notes")
        differences = [difference.to_json() for difference in self.differences]
        return {name: getattr(self, name) for name in names} | {"differences": differences}


@dataclass
class Comparison:
    old: str
    new: str
    seed: int
    pairs: list[Compared] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def exit_code(self) -> int:
        verdicts = {pair.verdict for pair in self.pairs}
        return 1 if "different" in verdicts else 0 if verdicts == {"alike"} else 2

    def to_json(self) -> dict[str, Any]:
        head = {"format": FORMAT, "version": __version__, "old": self.old, "new": self.new, "seed": self.seed}
        pairs = [pair.to_json() for pair in self.pairs]
        return head | {"exit_code": self.exit_code, "warnings": self.warnings, "pairs": pairs}


# Two subjects on one case

_COPIES = 8
_MOST_NUDGE = 0.02  # of the spread: any more would make it other data


class Answer(NamedTuple):
    how: str  # "returned", or what it did instead
    outputs: Values
    fit: Observation | None = None


def _answer(subject: LiveSubject, case: Case) -> Answer:
    """Raises `Undecided` where the mathematics leaves the outputs free."""
    observed = observe(subject, subject.function.single, case)
    if isinstance(observed, Observation):
        with np.errstate(all="ignore"):
            return Answer("returned", subject.function.comparing.outputs(observed), observed)
    if isinstance(observed, Declined):
        return Answer("declined", {})
    if isinstance(observed, Misbehaved | Refused):
        return Answer(observed.how, {})
    raise Undecided(str(observed.problem if isinstance(observed, TooLarge) else observed))


def _nudged(points: Array, size: float, rng: np.random.Generator, varying: Array) -> Array:
    """Equal rows stay equal, and a constant column constant."""
    distinct, rows = np.unique(points, axis=0, return_inverse=True)
    moved = points + size * varying * rng.uniform(-1, 1, size=distinct.shape)[rows.ravel()]
    return moved.astype(np.result_type(points, np.float32))


def _gaps(one: Values, other: Values, name: str) -> Array:
    same_shape = np.shape(one[name]) == np.shape(other[name])
    return np.abs(one[name] - other[name]) if same_shape else np.array(np.inf)


@dataclass(frozen=True)
class Pair:
    old: LiveSubject
    new: LiveSubject
    same_starts: bool = True  # the same seed leads both to the same random choices

    def answers(self, case: Case) -> tuple[Answer, Answer]:
        return _answer(self.old, case), _answer(self.new, case)

    def _rounding(self, case: Case) -> tuple[float, float]:
        """What rounding may change: as a share of any value, and as a distance in the data."""
        fits = [subject.on(case).unanswered(case.values) for subject in (self.old, self.new)]
        fit, X = max(fits, key=lambda fit: fit.eps), case.X.astype(float)
        spread = float(X.std(axis=0).max())
        offset = float(np.abs(X).max()) / spread if spread else 0
        share = LIMIT * fit.eps * (fit.terms + fit.d) * (1 + offset ** (2 if fit.raw else 1))
        if share > _MOST_NUDGE * (1 + 4 * fit.half):
            raise Undecided("rounding could explain any difference")
        return share, share * spread

    def _copy(self, case: Case, distance: float, number: int) -> Case:
        rng, varying = np.random.default_rng(number), np.ptp(case.X, axis=0) > 0
        values = self.old.form.with_points(
            case.values, lambda points: _nudged(points, distance, rng, varying)
        )
        if self.same_starts:
            return case.having(values)
        seeds = {"seed": values["seed"] + 1 + number} if "seed" in values else {}
        return replace(case.having(values | seeds), seed=case.seed + 1 + number)

    def comparable(self, case: Case) -> bool:
        return self.same_starts or START in case.values or not self.old.function.comparing.trials

    def difference(self, case: Case) -> Difference | None:
        """Raises `Undecided`."""
        (share, distance), (old, new) = self._rounding(case), self.answers(case)
        if old.how == new.how and not old.outputs:
            return None
        smallest = min(1, distance / share, (distance / share) ** 2)

        def apart(one: Answer, other: Answer, name: str, moved: Array | float = 0) -> bool:
            if not (one.outputs and other.outputs):
                return False
            floor = share * max(np.abs(one.outputs[name]).max(), smallest)
            return bool((_gaps(one.outputs, other.outputs, name) > moved + floor).any())

        names = [name for name in old.outputs if name in new.outputs and apart(old, new, name)]
        if old.how == new.how and not names:
            return None
        copies = self._answers_nearby(case, distance, old, new)
        if old.how != new.how:
            return Difference("exception", "what the call does", old.how, new.how, case)
        for name in names:
            moved = [
                np.max([_gaps(first.outputs, pair[side].outputs, name).max() for pair in copies])
                for side, first in enumerate((old, new))
            ]
            if all(apart(*pair, name, 2 * sum(moved)) for pair in [(old, new), *copies]):
                return Difference("value", name, old.outputs[name], new.outputs[name], case)
        raise Undecided("a tie or rounding could explain the difference")

    def _answers_nearby(
        self, case: Case, distance: float, old: Answer, new: Answer
    ) -> list[tuple[Answer, Answer]]:
        if case.X.dtype.kind == "i":
            as_floats = case.having(case.values | {"X": case.X.astype(float)})
            if self.difference(as_floats) is None:  # it is the dtype, which no nudged copy could keep
                nearby = self._answers_nearby(as_floats, distance, *self.answers(as_floats))
                if not _steady(nearby):
                    raise Undecided("a tie could explain the difference")
                return [(old, new)]
        copies = []
        for number in range(_COPIES):
            copies.append(self.answers(self._copy(case, distance, number)))
            if (copies[-1][0].how, copies[-1][1].how) != (old.how, new.how):
                raise Undecided("a tie or rounding could explain the difference")
        return copies


def _steady(nearby: list[tuple[Answer, Answer]]) -> bool:
    """Whether the old one's result hardly depends on the nudge."""
    first = nearby[0][0].outputs
    return all(
        _gaps(first, old.outputs, name).max() <= 1e-6 * np.abs(first[name]).max()
        for old, _ in nearby
        for name in first
    )


# Two subjects from their own random starts

FALSE_ALARM = 1e-6  # of the test on the objective, for one pair
_LOOKS = 6  # datasets on which the same seed must lead to the same result
_FEWEST_TRIALS = 60


def _datasets(pair: Pair, cases: Cases, fitted: Callable[[Case], Case]) -> list[Case]:
    """The datasets for trials, each with its own seed. A function without a random start has none."""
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


def _have_the_same_starts(pair: Pair, cases: list[Case]) -> bool:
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


def _by_the_objective(pair: Pair, cases: list[Case]) -> tuple[int, Difference | None]:
    """The number of trials, and a difference if one subject ends lower more often than chance allows."""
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


# A whole comparison: which variants are paired, and what each pair is given

_EFFORT = 4  # times the cases of a law, since this one experiment has to show everything
_SHRINKING = 60  # tries, each of up to 18 calls
_MOST_ROWS = 1500
_MOST_DEATHS = 3


def _kind(variant: Variant) -> tuple[str, ...]:
    return variant.function_name, *variant.options.values()


def _paired(old: list[Variant], new: list[Variant] | None) -> Iterator[tuple[Variant, Variant]]:
    """Variants of the same name, or else the old first of a kind with each new one of that kind.

    Within a single subject, the first of each kind is paired with the others.
    """
    for _, (first, *others) in groupby(sorted(old, key=_kind), _kind):
        if new is None:
            yield from ((first, other) for other in others)
            continue
        alike = [variant for variant in new if _kind(variant) == _kind(first)]
        named = [(one, other) for one in (first, *others) for other in alike if one.key == other.key]
        yield from named or [(first, other) for other in alike]


def _each_with_itself(variants: list[Variant]) -> list[tuple[Variant, Variant]]:
    return [(variant, variant) for variant in variants]


def _swept(
    pairs: list[tuple[Variant, Variant]], engines: list[Engine], *, alone: bool
) -> list[tuple[Variant, Variant]]:
    """Each value of an option that both have. Within one subject, each implementation with the default."""
    found = []
    for old, new in {pair[1].name: pair for pair in reversed(pairs)}.values():
        for swept in (one for one in singles(new) if one in singles(old)):
            both = [with_options(v, swept, engine.hello()) for v, engine in zip((old, new), engines)]
            if not alone:
                found.append((both[0], both[1]))
            elif gives_the_same_results(new.function, *next(iter(swept.items()))):
                found.append((old, both[1]))
    return found


def _fitting(pair: Pair) -> Callable[[Case], Case]:
    """A case keeps the controls that both take, so that each has its own default for the rest."""
    function, signatures = pair.old.function, [side.variant.signature for side in (pair.old, pair.new)]
    shared = signatures[0].arguments & signatures[1].arguments

    def fitted(case: Case) -> Case:
        values = {n: v for n, v in case.values.items() if n in shared or n not in function.controls}
        for side in (pair.old, pair.new):
            values |= side.probed.fitted(function.single, case.having(values)).values
        return case.having(values)

    return fitted


def _conventions(pair: Pair) -> Iterator[Difference]:
    old, new = pair.old.probed.conventions, pair.new.probed.conventions
    for name, convention in pair.old.function.all_conventions.items():
        if convention.detected and name in old and name in new and old[name] != new[name]:
            yield Difference("convention", name, old[name], new[name])


def _shrunk(pair: Pair, found: Difference) -> Difference:
    def retry(case: Case) -> Failure | None:
        with suppress(*UNDECIDABLE):
            if pair.comparable(case) and (again := pair.difference(case)) and again.sort == found.sort:
                return Failure(case, again.what, observed=again)
        return None

    assert found.case
    required = pair.old.variant.signature.required | pair.new.variant.signature.required
    spare = pair.old.form.spare(found.case.values, in_one_call=True)
    start = Failure(found.case, found.what, observed=found)
    shrinker = Shrinker(start, pair.old.function, retry, budget=0 if found.fatal else _SHRINKING)
    smallest = shrinker.shrunk([name for name in spare if name not in required])
    return replace(smallest.observed, count=found.count)


def _with_the_oracle(pair: Pair, found: Difference) -> Difference:
    """Add the oracle's value, if no random start and no convention affects it."""
    case, function = found.case, pair.old.function
    if found.kind != "value" or not case or (function.comparing.trials and START not in case.values):
        return found
    with closing(Engine(oracle, Options())) as engine, suppress(*UNDECIDABLE):
        for variant in (v for v in engine.variants() if _kind(v) == _kind(pair.old.variant)):
            reference = Pair(pair.old, engine.subject(variant))
            # Places and labels are the same under any convention.
            universal = isinstance(function.outputs.get(found.what), Points | Clusters)
            if {"textbook", "euclidean"} <= pair.old.traits and (
                universal or not any(_conventions(reference))
            ):
                return replace(found, oracle=_answer(reference.new, case).outputs.get(found.what))
    return found


def _stream(cases: Cases) -> Iterator[Case]:
    """The fixed cases, the generated ones, and those large ones that are quick enough."""
    yield from (case for case in cases.fixed() if case.tier != "extreme")
    yield from islice(cases.generated(), cases.goal)
    for size in cases.sizes():
        if size.rows <= _MOST_ROWS and (size.k or 0) < 20 and size.columns <= 64 and not size.far:
            yield from cases.of_size(size)


def _compared(pair: Pair, options: Options, only: Case | None) -> Compared:
    function, fitted = pair.old.function, _fitting(pair)
    result = Compared(function.name, pair.old.variant.key, pair.new.variant.key, wanted=1)
    cases = Cases(pair.old.probed, replace(function.single, effort=_EFFORT), options)
    trials = _datasets(pair, cases, fitted)
    pair = replace(pair, same_starts=_have_the_same_starts(pair, trials))
    if only:
        stream: Iterator[Case] = iter([only])
    else:
        result.differences += _conventions(pair)
        stream = map(fitted, _stream(cases))
        result.wanted = cases.goal // _EFFORT
    found: dict[tuple[str, ...], list[Difference]] = {}
    before, deaths = [side.connection.seconds for side in (pair.old, pair.new)], 0
    for case in filter(pair.comparable, stream):
        with suppress(*UNDECIDABLE):
            difference = pair.difference(case)
            result.decided += 1
            if difference:
                found.setdefault(difference.sort, []).append(difference)
                deaths += difference.fatal
        if deaths >= _MOST_DEATHS:
            break
    if not (pair.same_starts or only):
        result.trials, unlike = _by_the_objective(pair, trials)
        result.differences += filter(None, [unlike])
    result.seconds = pair.old.connection.seconds - before[0], pair.new.connection.seconds - before[1]
    for alike in sorted(found.values(), key=len, reverse=True):
        smallest = replace(min(alike, key=lambda one: one.case.X.size if one.case else 0), count=len(alike))
        result.differences.append(_with_the_oracle(pair, smallest if only else _shrunk(pair, smallest)))
    lone = (pair.old.traits ^ pair.new.traits) & {*function.controls, *function.outputs} - {CALLS}
    result.notes += [f"Only one of them has {', '.join(sorted(lone))}, which is not compared."] * bool(lone)
    if result.trials and not result.decided:
        result.notes.append(
            f"They share no start, so only the objective was compared. Give both {START} to compare values."
        )
    return result


def compare(
    old: Source,
    new: Source | None,
    options: Options,
    progress: Callable[[str, int, int], None],
    saved: Saved | None = None,
) -> Comparison:
    """Without `new`, compare the variants of `old`. With `saved`, compare on that case alone."""
    names = [source.subject or source.command or "" for source in (old, new or old)]
    comparison = Comparison(names[0], names[1], options.seed)
    with ExitStack() as stack:
        engines = [stack.enter_context(closing(Engine(source, options))) for source in (old, new or old)]
        offered = [
            [v for v in engine.variants() if selected(v.function.valid_outputs.id, v.label, options.only)]
            for engine in engines
        ]
        pairs = list(_paired(offered[0], offered[1] if new else None))
        if options.sweep:
            pairs += _swept(pairs if new else _each_with_itself(offered[0]), engines, alone=not new)
        if saved:
            wanted = saved.law, saved.variant
            pairs = [(a, b) for a, b in pairs if (b.function.valid_outputs.id, b.label) == wanted]
        if not pairs and new:
            raise UsageError("the two have no function in common")
        if not pairs:
            raise UsageError("the subject has no two variants of a function")
        alone = {v.key for side in offered for v in side} - {v.key for pair in pairs for v in pair}
        if alone and new and not saved:
            comparison.warnings.append(f"only one side has {', '.join(sorted(alone))}.")
        for variants in pairs:
            progress(variants[1].key, len(comparison.pairs), len(pairs))
            before, after = (
                LiveSubject(engine.probe(variant, watch=False)[0], engine.connection)
                for engine, variant in zip(engines, variants)
            )
            pair = Pair(before, after)
            swept, unusable = variants[1].swept, pair.old.probed.declined + pair.new.probed.declined
            if unusable == 2 or (unusable and swept and not new):
                continue
            budget = with_budget(options, variants[1], len(pairs)) if swept else options
            compared = _compared(pair, budget, saved.case if saved else None)
            if swept and compared.verdict == "undecided":
                comparison.warnings.append(f"{compared.new} could not be compared.")
            else:
                comparison.pairs.append(compared)
    return comparison
