"""From a law's failures to one that reads at a glance: small, confirmed, and with its cause."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from types import ModuleType
from typing import Any

import numpy as np

from unsupcheck._run.cases import Cases
from unsupcheck._run.judge import calls_in, examine, judge, observe, reexamine
from unsupcheck._run.shrink import BUDGET, Shrinker
from unsupcheck._run.subject import LiveSubject, TooLarge, probe
from unsupcheck._run.tally import Features, Tally
from unsupcheck._run.verdict import (
    Declaring,
    Explanation,
    Failure,
    Shape,
    Verdict,
)
from unsupcheck._settings import Source
from unsupcheck.fixtures.case import SMALL, Case, Values
from unsupcheck.fixtures.extremes import LIMITS
from unsupcheck.properties.catalogue import FUNCTIONS
from unsupcheck.properties.chance import UNLUCKY_START
from unsupcheck.properties.evidence import (
    LIMIT,
    Evidence,
)
from unsupcheck.properties.fields import Clusters
from unsupcheck.properties.fit import HALF, Observation
from unsupcheck.properties.function import Function
from unsupcheck.properties.law import Law, by_experiment
from unsupcheck.properties.mistake import (
    START_IGNORED,
    Condition,
    common_conditions,
    has_a_start,
    instead,
    past_a_size,
    same_without_start,
)

# Where a fault lies, when no known mistake fits: on which inputs, and with which other laws.

_EXAMPLES = 4
_BY_CHANCE = 1e-3


def _phrases(function: Function, features: Features) -> list[tuple[str, str]]:
    """What a case has, each under its topic. Within a topic the narrowest comes first."""
    rows, columns, k, dtype = features.shape
    return [
        *(("d", f"{n} or more columns") for n in (4, 3, 2) if columns >= n),
        *[("d", "one column")] * (columns == 1),
        *(("k", f"k of {n} or more") for n in (5, 4, 3, 2) if k >= n),
        *[("k", "k = 1")] * (k == 1),
        *[("m", "no more rows than columns")] * (rows <= columns),
        *[("dtype", f"{dtype} input")] * (dtype != "float64"),
        *((name, name) for name in features.names if name in function.controls),
    ]


def shared_inputs(function: Function, failures: list[Failure], held: list[Features]) -> str:
    """What all the failing cases have, and too few of the others for that to be chance."""
    cases = (failure.case for failure in failures)
    failing = [
        Features(Shape(*function.form.shape(c.values), c.X.dtype.name), tuple(c.values)) for c in cases
    ]
    among_failing, among_held = (
        Counter(p for one in some for p in _phrases(function, one)) for some in (failing, held)
    )
    found: dict[str, str] = {}
    for (topic, phrase), count in among_failing.items():
        usual = (among_held[topic, phrase] + count) / (len(held) + len(failing))
        if count == len(failing) and usual**count < _BY_CHANCE:
            found.setdefault(topic, phrase)
    return " and ".join(found.values())


def _broken_by(subject: LiveSubject, failure: Failure) -> Iterator[str]:
    for fit in list(calls_in(failure.observed))[:2]:
        for laws in by_experiment(subject.function.laws):
            on, laws = laws[0].on, [law for law in laws if not law.lacks(subject.traits)]
            values = (
                fit.arguments
                if on is subject.function.single
                else on.from_call and on.from_call(fit.arguments)
            )
            if laws and values:
                case = failure.case.having(values)
                observed = fit if on is subject.function.single else observe(subject, on, case)
                outcomes = ((law, judge(law, case, observed).failure) for law in laws)
                yield from (law.id for law, broken in outcomes if broken and broken.evidence)


def laws_on_the_same_calls(subject: LiveSubject, failures: list[Failure]) -> list[str]:
    """The laws on a single call that the calls of most of these failing cases break too."""
    examples = failures[:_EXAMPLES]
    counts = Counter(law_id for failure in examples for law_id in set(_broken_by(subject, failure)))
    return sorted(law_id for law_id, count in counts.items() if 2 * count >= len(examples))


# Name the mistake: from the numbers that it would have produced, or from what the failing cases share.

_AGREEMENT = 0.85  # of the cases on which a mistake can be tested: a tie may have been broken otherwise
_CONFIRMATIONS = 4  # cases on which the law must hold once a condition is removed
_BEYOND_CHANCE = 5  # failing cases: fewer could share a common condition by chance


def _on_labels(function: Function, failure: Failure) -> bool:
    return bool(failure.evidence) and isinstance(function.field_of(failure.evidence[0]), Clusters)


def _factor(evidence: Evidence) -> float:
    """What the right values were multiplied by, or NaN if that is not what happened."""
    if evidence.yes_or_no or evidence.relation != "=":
        return np.nan
    got, right = np.broadcast_arrays(evidence.got, evidence.expected)
    factor = (got * right).sum() / (right * right).sum()
    return float(factor) if factor and instead(got, factor * right, right) else np.nan


def _by_a_factor(failures: Sequence[Failure]) -> Explanation | None:
    """The right values times one constant, or times one of the sizes."""
    what = failures[0].evidence[0].what if failures[0].evidence else None
    single = [failure for failure in failures if isinstance(failure.observed, Observation)]
    seen = [(failure.case.values, e) for failure in single for e in failure.evidence if e.what == what]
    if len(seen) < 5:
        return None
    with np.errstate(all="ignore"):
        factors = np.array([_factor(evidence) for _, evidence in seen])
        m, d, k = np.array([(*values["X"].shape[-2:], values.get("k", 1)) for values, _ in seen], float).T
        sizes = {"m": m, "m - 1": m - 1, "sqrt(m)": m**0.5, "m / (m - 1)": m / (m - 1), "d": d, "k": k}
        usual = np.sort(factors)[len(factors) // 2]
        guesses = {f"multiplied by {usual:.6g}": np.full(len(m), usual)}
        guesses |= {f"multiplied by {name}": size for name, size in sizes.items()}
        guesses |= {f"divided by {name}": 1 / size for name, size in sizes.items()}
        for text, guess in guesses.items():
            if np.mean(np.abs(factors - guess) < 1e-3 * np.abs(factors - 1)) >= _AGREEMENT:
                return Explanation("constant_factor", f"{what}: the right value, {text}.")
    return None


def hint_from_values(law: Law, failures: Sequence[Failure]) -> Explanation | None:
    """The known mistake that explains most failing cases. A single case will do where it holds many
    values."""
    function, scored = FUNCTIONS[law.function], []
    for mistake in function.mistakes:
        votes, explained = [], set()
        for failure in failures:
            with np.errstate(all="ignore"):
                found = [(e, mistake.explains(failure.observed, e)) for e in failure.evidence or [None]]
            if answers := [answer for _, answer in found if answer is not None]:
                votes.append(any(answers))
            explained |= {evidence and evidence.quantity for evidence, answer in found if answer}
        if sum(votes) >= min(3, len(failures)) and sum(votes) >= _AGREEMENT * len(votes):
            scored.append((sum(votes), mistake, explained))
    if not scored:
        return None if _on_labels(function, failures[0]) else _by_a_factor(failures)
    (most, best, its_own), *others = sorted(scored, key=lambda entry: -entry[0])
    if _on_labels(function, failures[0]) and others and others[0][0] == most:
        return None  # labels are too coarse to choose between two mistakes
    # A mistake that explains other values than the first is a second bug.
    second = [f" Also, {other.text}" for _, other, explained in others if its_own.isdisjoint(explained)]
    return Explanation(best.name, "".join([best.text, *second[:1]]), best.declare)


def _from_conditions(
    subject: LiveSubject, law: Law, failures: list[Failure], conditions: list[Condition]
) -> Explanation | None:
    """The first that all the failing cases share, and without which the law holds."""
    for condition in conditions:
        if all(condition.present(failure.case.values) for failure in failures):
            cases = [
                failure.case.having(condition.removed(failure.case.values))
                for failure in failures[:_CONFIRMATIONS]
            ]
            outcomes = [examine(subject, law, case) for case in cases]
            if not any(outcome.failure for outcome in outcomes) and sum(o.trials for o in outcomes) >= 2:
                return Explanation(condition.name, condition.text)
    return None


def _from_the_calls(
    subject: LiveSubject, law: Law, failures: list[Failure], shown: Failure
) -> Explanation | None:
    """From what changes nothing in the mathematics, and so is settled before any value is compared."""
    if shown.case.alone().values.keys() != shown.case.values.keys():
        subject.restart()
        alone = examine(subject, law, shown.case.alone())
        if alone.trials and not alone.failure:
            return Explanation("state_kept", "something is kept from an earlier call.")
    started = [failure for failure in failures if has_a_start(subject, failure.observed)]
    unchanged = (same_without_start(subject.on(f.case), f.case.values, f.observed) for f in started)
    if len(started) >= _BEYOND_CHANCE and all(unchanged):
        return Explanation(*START_IGNORED)
    conditions = [*common_conditions(subject.form), *subject.function.conditions]
    return _from_conditions(subject, law, failures, [c for c in conditions if c.decisive])


def _from_the_data(
    subject: LiveSubject, law: Law, failures: list[Failure], shown: Failure
) -> Explanation | None:
    conditions = list(
        past_a_size(subject.form, shown.case.values, half=subject.probed.conventions.get("dtype") in HALF)
    )
    if len(failures) >= _BEYOND_CHANCE:
        conditions += [
            c for c in (*subject.function.conditions, *common_conditions(subject.form)) if not c.decisive
        ]
    return _from_conditions(subject, law, failures, conditions)


def _hint_for(subject: LiveSubject, law: Law, failures: list[Failure], shown: Failure) -> Explanation | None:
    """`failures` are of one kind, and `shown` is the smallest of them, shrunk."""
    if not failures or (len(failures) < 2 and shown.evidence and not law.on.repeated):
        return None
    if shown.kind == "slight":
        return Explanation(
            "small_guard", "a small constant guards a division or a logarithm, or one step loses precision."
        )
    can_vary = not law.on.planted and shown.kind not in ("hung", "crashed", "exhausted")
    if can_vary and (hint := _from_the_calls(subject, law, failures, shown)):
        return hint
    if hint := hint_from_values(law, failures):
        return hint
    if failures[0].edge and any(failure.unlucky for failure in failures):
        return Explanation(*UNLUCKY_START)
    return _from_the_data(subject, law, failures, shown) if can_vary else None


def hint_from_stress(kinds: set[str]) -> Explanation | None:
    """From the kinds of extreme data on which a law broke."""
    if kinds <= set(LIMITS):
        text = "a step overflows or underflows, as one in float32 does past 3e38, or a guard is absolute."
        return Explanation("limits_of_floating_point", text)
    kinds = kinds - set(LIMITS)
    if "offset" in kinds and kinds <= {"offset", "float32"}:
        text = "squares are expanded without centering first, or a tolerance grows with the offset."
        return Explanation("far_from_the_origin", text)
    if "small" in kinds and kinds <= {"small", "conditioning"}:
        return Explanation(
            "absolute_constant", "a tolerance, guard or floor is absolute, and so ignores the data's scale."
        )
    return None


# Advice to declare a convention. It is given only after a trial under that declaration.

_TRIED = 6  # failing cases
_FEWEST = 3  # of them, for a guess: on fewer, any declaration may hold by chance


def _explains(conventions: Values, subject: LiveSubject, law: Law, failures: list[Failure]) -> bool:
    """Whether the law then holds on these cases, and no other law of its experiment breaks instead."""
    variant = replace(subject.variant, declared=subject.variant.declared | conventions)
    declared = LiveSubject(probe(subject.connection, variant), subject.connection)
    laws = [
        other for other in subject.function.laws if other.on is law.on and not other.lacks(declared.traits)
    ]
    held = 0
    for case in (failure.case for failure in failures[:_TRIED]):
        observed = observe(declared, law.on, case)
        if any(
            judge(other, case, observed).failure for other in laws if other is law or not other.stands_alone
        ):
            return False
        held += law in laws and bool(judge(law, case, observed).trials)
    return 2 * held >= len(failures[:_TRIED])


def with_advice(
    hint: Explanation | None, subject: LiveSubject, law: Law, failures: list[Failure]
) -> Explanation | None:
    """The hint, with its declaration if that works. Without a hint, any declaration that does."""
    if not failures or failures[0].kind not in ("wrong", "invalid") or law.file:
        return hint and replace(hint, declare=None)
    if hint:
        works = hint.declare and _explains(hint.declare, subject, law, failures)
        return hint if works else replace(hint, declare=None)
    for convention in subject.function.conventions if len(failures) >= _FEWEST else ():
        for declare in ({convention.name: value} for value in convention.suggested):
            if _explains(declare, subject, law, failures):
                text = (
                    convention.signs.get(declare[convention.name])
                    or convention.meaning[0].lower() + convention.meaning[1:]
                )
                return Explanation(convention.name, text, declare)
    return None


def declaring_for(subject: Source | Any, own: Values, declared: Values, *, from_python: bool) -> Declaring:
    """`own` are the subject's CONVENTIONS. That line is read only from a wrapper that the user wrote."""
    if isinstance(subject, Source):
        wrapped = not (subject.wrapper or subject.builtin or subject.command)
    else:
        wrapped = isinstance(subject, ModuleType)
    if wrapped:
        return Declaring("line", own)
    return Declaring("argument", declared) if from_python else Declaring("flag")


def advise(verdict: Verdict, declaring: Declaring) -> None:
    verdict.explain(declaring=declaring)
    if verdict.hint and (declare := verdict.explanation.declare):
        verdict.explain(hint=f"{verdict.cause} If that is meant, add: {declaring.text(verdict.key, declare)}")


# The one place where the parts above come together.

_APPROXIMATE = 0.25
_STARTS = 4
_FURTHER = 2  # kinds of misbehavior that are shown beside the first
_FEW_ROWS = 6


def _hard_to_follow(case: Case) -> bool:
    """Too many rows to work through by hand, or long numbers where no stress calls for them."""
    long_numbers = np.abs(case.X).max() > 99 or (case.X % 1).any()
    return len(case.X) > _FEW_ROWS or bool(case.raw and long_numbers)


def _like_an_approximation(failures: list[Failure]) -> bool:
    """Whether, on most of the failing cases, few labels are wrong or the values are not far off."""

    def near(evidence: Evidence) -> bool:
        broken = np.asarray(evidence.ratios) > LIMIT
        if evidence.yes_or_no:
            return bool(broken.mean() <= _APPROXIMATE)
        return bool(
            np.nanmax(np.abs(evidence.got - evidence.expected))
            <= _APPROXIMATE * np.abs(evidence.expected).max()
        )

    return 2 * sum(bool(f.evidence) and near(f.evidence[0]) for f in failures) > len(failures)


def _with_model(failure: Failure) -> Failure:
    fit = failure.observed
    if not (failure.evidence and isinstance(fit, Observation)):
        return failure
    model = {name: value for name, value in fit.outputs.items() if fit.fields[name].axes[:1] == ["k"]}
    return replace(failure, model=model, right_model=fit.right_outputs())


@dataclass
class Explainer:
    subject: LiveSubject
    cases: Cases
    # A call that misbehaves is shrunk once, even where it is a failure of several laws.
    shrunk: dict[tuple[int, str], Failure] = field(default_factory=dict)

    def explain(self, verdict: Verdict, tally: Tally) -> None:
        """The most telling kind of failure goes into the verdict, and other misbehavior beside it."""
        kinds = defaultdict(list)
        for failure in tally.open_failures():
            kinds[failure.kind, failure.fragile, failure.symptom].append(failure)
        first, *rest = kinds.values()
        others = [alike for alike in rest if not (alike[0].evidence or alike[0].fragile)][:_FURTHER]
        further = [
            replace(verdict, broken=0) for _ in others if tally.law is self.subject.function.valid_outputs
        ]
        for one, alike in zip([verdict, *further], [first, *others]):
            self._explain(one, tally, alike)
        verdict.further = further

    def _explain(self, verdict: Verdict, tally: Tally, alike: list[Failure]) -> None:
        law, first, hint, point = tally.law, alike[0], None, None
        fresh = [other for other in alike if other is not tally.saved]
        if first.case.tier == "extreme":
            verdict.broken = tally.broken_extreme
            if stressed := [failure for failure in tally.open_failures() if failure.case.stressed]:
                point, alike = self._breaking_point(law, stressed)
                first = alike[0]
            kinds = [failure.case.stressed.stress.kind for failure in stressed]
            if kinds and sum(kind not in LIMITS for kind in kinds) != 1:  # one case shows no pattern
                hint = hint_from_stress(set(kinds))
        shown = first if first is tally.saved else self._smallest(law, alike)
        if first.case.tier != "extreme":
            # The sizes stop growing at the first failure, so the shrunk case serves as a second.
            second = [shown] * (first.case.tier == "large")
            # Edge cases may fail through a second bug, which must neither hide the name nor lend its own.
            ordinary = [failure for failure in fresh if not failure.edge]
            telling = ordinary if len(ordinary) >= _BEYOND_CHANCE else fresh
            hint = _hint_for(self.subject, law, telling + second, shown)
            hint = with_advice(hint, self.subject, law, telling)
        verdict.status, verdict.edge = first.status, first.edge
        verdict.failure = replace(
            _with_model(shown).plain(), case=replace(shown.case, tier=first.case.tier), edge=first.edge
        )
        found = replace(
            hint or Explanation(), breaking_point=point, slight_errors=_like_an_approximation(alike)
        )
        verdict.explanation = found if first.fragile else self._narrowed(found, tally, fresh)

    def _narrowed(self, found: Explanation, tally: Tally, failures: list[Failure]) -> Explanation:
        ordinary = [failure for failure in tally.open_failures() if not (failure.edge or failure.fragile)]
        of_this_kind = sum(not failure.edge for failure in failures) / max(len(ordinary), 1)
        found = replace(found, share=of_this_kind * tally.broken_ordinary / max(tally.ordinary, 1))
        if failures and not tally.law.on.planted:
            found = replace(found, inputs=shared_inputs(self.subject.function, failures, tally.held))
        if failures and failures[0].evidence:
            found = replace(found, same_calls_break=laws_on_the_same_calls(self.subject, failures))
        return found

    def _smallest(self, law: Law, failures: list[Failure]) -> Failure:
        """Shrinking can stall where every single edit hides the fault. Another start may get further."""
        alike = (f for f in failures if (f.case.tier, f.edge) == (failures[0].case.tier, failures[0].edge))
        found = []
        for start in sorted(alike, key=lambda failure: failure.case.X.size)[:_STARTS]:
            found.append(self._shrunk_from(law, start))
            case = found[-1].case
            if law.on.planted or not start.evidence or len(case.X) > SMALL or not _hard_to_follow(case):
                break
        return min(found, key=lambda failure: (_hard_to_follow(failure.case), len(failure.case.X)))

    def _shrunk_from(self, law: Law, start: Failure) -> Failure:
        key = id(start.case.values), law.id if start.evidence else ""
        if key not in self.shrunk:
            small = self._shrink(law, start, BUDGET / 16 if start.fragile else BUDGET)
            self.shrunk[key] = small if start.fragile else self._confirmed(law, small)
        return self.shrunk[key]

    def _shrink(self, law: Law, failure: Failure, budget: float, *, fresh: bool = False) -> Failure:
        def retry(case: Case) -> Failure | None:
            if fresh:
                self.subject.restart()
            outcome = examine(self.subject, law, case)
            if isinstance(outcome.undecided, TooLarge):  # so that the shrinker pays for the wait
                return Failure.of(case, outcome.undecided.problem)
            return outcome.failure

        function, required = self.subject.function, self.subject.variant.signature.required
        # Each crash or hang costs a new process, and the plain call mostly shows the same one.
        if law.on.planted or (
            failure.kind in ("crashed", "hung") and self.cases.experiment is not function.single
        ):
            return failure
        spare = function.form.spare(failure.case.values, in_one_call=law.on is function.single)
        with np.errstate(all="ignore"):
            return Shrinker(failure, function, retry, budget).shrunk([n for n in spare if n not in required])

    def _in_a_fresh_process(self, law: Law, case: Case) -> Failure | None:
        self.subject.restart()
        return reexamine(self.subject, law, case).failure

    def _confirmed(self, law: Law, failure: Failure) -> Failure:
        """A fault that needs an earlier call keeps that call in its case."""
        case, key, stateless = failure.case, self.subject.variant.key, self.subject.connection.stateless
        if key in stateless or failure.kind in ("hung", "crashed") or case.X.ndim > 2:
            return failure
        if self._in_a_fresh_process(law, case):
            if not case.earlier:
                stateless.add(key)
            return failure
        if again := self._in_a_fresh_process(law, case.after(np.roll(case.X, 1, axis=0) * 2 + 1)):
            return self._shrink(law, again, budget=6, fresh=True)
        return replace(failure, detail=f"{failure.detail}\nIt did not fail again in a fresh process.".strip())

    def _breaking_point(self, law: Law, failures: list[Failure]) -> tuple[str, list[Failure]]:
        """Lower the first kind of stress that broke cases, until none is more than slightly off.

        The failures under that kind of stress come with it.
        """
        serious = [failure for failure in failures if failure.kind != "slight"] or failures
        kind = serious[0].case.stressed.stress.kind
        shown = [failure for failure in serious if failure.case.stressed.stress.kind == kind]
        same = [failure.case.stressed for failure in shown]
        if law.on is not self.cases.experiment:  # a call went wrong in this one, and only that is looked for
            law = replace(law, on=self.cases.experiment, check=lambda observed: ())
        stress = same[0].stress
        for other in same:
            stress = other.stress if other.stress.milder_than(stress) else stress
        while milder := stress.milder():
            cases = (self.cases.made_from(stressed.choices, milder) for stressed in same[:3])
            kinds = {failure.kind for case in cases if (failure := examine(self.subject, law, case).failure)}
            if kinds <= {"slight"} - {serious[0].kind}:
                return f"right up to {milder}{' (to 7 digits)' if kinds else ''}, broken at {stress}", shown
            stress = milder
        return f"right on ordinary data, broken at {stress}", shown
