"""The body of an exported test: the calls that were made, and what the law found wrong with their results."""

import math
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from inspect import unwrap
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np

from unsupcheck._export.sequence import HOOK, KEPT, hook, kept_by
from unsupcheck._export.tracing import (
    BRANCHES,
    STAND_INS,
    Lines,
    Spell,
    Step,
    Traced,
    Untraceable,
    is_free,
    literal,
    plain,
    spelled_call,
    tidy,
)
from unsupcheck._run.judge import judge, observe
from unsupcheck._run.subject import BoundSubject, LiveSubject, Probed
from unsupcheck.fixtures.case import Case, Values, without
from unsupcheck.fixtures.sequences import LAST_FIT
from unsupcheck.properties import evidence
from unsupcheck.properties.common import inputs_untouched
from unsupcheck.properties.evidence import LIMIT, UNDECIDABLE, Evidence, Findings, Misbehaved
from unsupcheck.properties.fields import Numbers, Whole
from unsupcheck.properties.fit import Observation
from unsupcheck.properties.law import Law
from unsupcheck.properties.linkage.exporting import IN_PLACE_OF
from unsupcheck.properties.sequences import CALLS

_MOST_LINES = 60
_TAKEN = ("np", "random", "copy", "abs", "any", "slice", "range", "theirs", "suppress", "model", HOOK, KEPT)
_NUDGE = 2.0**-50


class _Reply(NamedTuple):
    fit: Observation  # with whatever the subject returned
    problem: Exception | None = None

    @property
    def failed(self) -> bool:
        """Whether it returned nothing."""
        return bool(self.problem and not self.fit.returned)


@dataclass(frozen=True)
class Recording(LiveSubject):
    replies: list[_Reply] = field(default_factory=list)

    def _answer(self, fit: Observation, entropy: int) -> None:
        try:
            super()._answer(fit, entropy)
        except Exception as problem:
            self.replies.append(_Reply(fit, problem))
            raise
        self.replies.append(_Reply(fit))

    def training(self, case: Case) -> str:
        """For a sequence of calls, the one with which the wrapper fits its model."""
        plainly = LiveSubject(self.probed, self.connection, case=case)
        return plainly(case.values | {CALLS: LAST_FIT}).script[0] if CALLS in case.values else ""


@dataclass
class _Call:
    reply: _Reply
    seed: int
    inputs: Values
    given: Values  # the same, or copies of those that it overwrites
    result: Traced
    outputs: Values = field(default_factory=dict)
    flaws: list[Traced] = field(default_factory=list)  # the conditions by which its outputs are invalid


@dataclass(frozen=True)
class _Replaying(BoundSubject):
    """It gives the recorded replies again, as traced arrays."""

    replies: Iterator[_Reply]
    training: str
    nudge: float  # by which it changes their numbers
    calls: list[_Call] = field(default_factory=list)
    inputs: dict[str, Traced] = field(default_factory=dict)  # by their text

    def __call__(self, values: Values, *, entropy: int = 0, **changes: Any) -> Any:
        values, reply = values | changes, next(self.replies)
        real, fit = reply.fit, self.unanswered(plain(values))
        _, arguments, seed = self.as_call(plain(values), entropy)
        sent = {n: self._input(n, v, values.get(n)) for n, v in ({"X": None} | plain(arguments)).items()}
        fit.arguments = {n: sent[n] if _same(v, sent.get(n)) else v for n, v in plain(fit.arguments).items()}
        given = {name: _copied(value) if name in real.overwritten else value for name, value in sent.items()}
        if given.pop(CALLS, None):
            given["reuse"] = Traced(Step(None, lambda spell: HOOK))
        result = _named("result", lambda spell: spelled_call(self.variant.name, [], given, spell))
        self.calls.append(call := _Call(reply, seed, sent, given, result))
        kept = kept_by(real, self.training) if CALLS in sent else {}
        call.outputs = {
            name: self._output(name, value, result, kept) for name, value in real.returned.items()
        }
        extras = {n: self._output(n, v, result, kept) if n in kept else v for n, v in real.extras.items()}
        vars(fit).update(
            overwritten=real.overwritten, script=real.script, readers=real.readers, extras=extras
        )
        try:
            if reply.problem and reply.failed:
                raise reply.problem
            fit.accept({name: Traced(value.step) for name, value in call.outputs.items()})
        except Misbehaved as problem:
            problem.fit, call.flaws = fit, _flaws(fit, problem)
            raise
        return fit

    def _output(self, name: str, value: Any, result: Traced, kept: dict[str, str]) -> Traced:
        kind = self.function.outputs.get(name, Numbers())
        if value.dtype.kind in ("f" if isinstance(kind, Whole) else "biuf"):
            value = np.array(value, dtype=float)
            with suppress(IndexError):  # of a wrong shape
                if (measured := kind.measured(value)) is not None:
                    measured *= 1 + self.nudge

        def write(spell: Spell) -> str:
            raw = spell(result) if self.function.bare else f"{spell(result)}[{name!r}]"
            raw = f"np.reshape({KEPT}[{name!r}], {value.shape})" if name in kept else raw
            return f"np.asarray({raw}{'' if value.dtype != float else ', dtype=float'})"

        return _named(name.rpartition(" ")[2], write, value)

    def _input(self, name: str, value: Any, given: Any) -> Any:
        if is_free(given):
            if not _same(value, given):
                raise Untraceable(f"the {name} of a later call cannot be worked out")
            return given
        if isinstance(value, dict):
            return {part: self._input(f"{name}_{part}", item, None) for part, item in value.items()}
        if not isinstance(value, np.ndarray):
            return list(value) if isinstance(value, tuple) else value
        text = f"np.asfortranarray({literal(value)})" if value.flags.fnc else literal(value)
        return Traced(
            self.inputs.setdefault(text, Traced(Step(value, lambda _: text, False, name, True))).step
        )


def _flaws(fit: Observation, problem: Misbehaved) -> list[Traced]:
    if "whole numbers" in str(problem):
        return BRANCHES[-1:]
    start = len(BRANCHES)
    with suppress(Misbehaved):
        if not fit.outputs or next(fit.flaws(), None) != str(problem):
            return []
    return BRANCHES[start:]


def _named(name: str, write: Callable[[Spell], str], value: Any = None) -> Traced:
    return Traced(Step(value, write, True, name, named=True))


def _copied(value: Any) -> Traced:
    return _named("given", lambda spell: f"copy.deepcopy({spell(value)})")


def _same(one: Any, other: Any) -> bool:
    one, other = plain(one), plain(other)
    if isinstance(one, dict):
        return isinstance(other, dict) and all(_same(value, other.get(name)) for name, value in one.items())
    return isinstance(one, np.ndarray) and np.array_equal(one, other)


@contextmanager
def _tracing(law: Law, others: dict[int, list[Evidence]]) -> Iterator[None]:
    """Where a law takes any of several readings, `others` gets a broken finding of each."""
    real, real_exactly = evidence.either, evidence.exactly

    def either(*readings: Iterable[Evidence]) -> Findings:
        tried: list[list[Evidence]] = []

        def kept(reading: Iterable[Evidence]) -> Findings:
            tried.append(list(reading))
            yield from tried[-1]

        found = list(real(*map(kept, readings)))
        if broken := _broken(found):
            firsts = [_broken(reading)[0] for reading in tried]
            every = [one for first in firsts for one in others.get(id(first.ratios), [first])]
            others.update({id(one.ratios): every for one in broken})
        return iter(found)

    ours = ("unsupcheck.oracle", "unsupcheck.properties")
    spaces = [vars(module) for name, module in list(sys.modules.items()) if name.startswith(ours)]

    def exactly(what: str, got: Any, expected: Any, holds: Any = None, relation: str = "=") -> Evidence:
        """It keeps the condition, in a field that such a finding has no use for."""
        return replace(real_exactly(what, got, expected, holds, relation), excess=holds)

    def assignments(fit: Observation, *, final: Findings, previous: Findings) -> Findings:
        return iter(final) if fit.assignments_are_final else either(final, previous)

    stand_ins = STAND_INS | {"either": either, "exactly": exactly}
    with ExitStack() as stack, np.errstate(all="ignore"):
        stack.enter_context(patch.object(Observation, "assignments", assignments))
        stack.callback(BRANCHES.clear)
        for space in [*spaces, getattr(unwrap(law.check), "__globals__", {})]:
            used = {name: value for name, value in stand_ins.items() if name in space or name == "float"}
            stack.enter_context(patch.dict(space, used))
        yield


def _broken(findings: Iterable[Evidence]) -> list[Evidence]:
    return [one for one in findings if plain(one.ratio) > LIMIT]


class _Claim(NamedTuple):
    got: Any
    relation: str
    expected: Any
    tolerance: float = 0.0


def _between(allowed: float, error: float) -> float:
    """A round number. Mended code rounds in its own way, so it gets more room than the law gives."""
    middle = math.sqrt(max(allowed, 1e-16 * error) * error)
    choices = (10.0 ** round(math.log10(middle)), *(float(f"{middle:.{n}g}") for n in range(1, 17)))
    return next((choice for choice in choices if allowed <= choice < error), allowed)


def _claim(found: Evidence) -> _Claim:
    """What must hold for this finding to go away."""
    got, expected, relation = found.got, found.expected, found.relation
    holds = found.excess if found.yes_or_no else None
    if not is_free([got, expected] if holds is None else holds):
        raise Untraceable(f"its finding on the {found.what} has no short formula")
    if found.yes_or_no:
        return (
            _Claim(got, "=", expected)
            if holds is None
            else _Claim(np.all(holds) if holds.ndim else holds, "=", True)
        )
    ratios, excess = plain(found.ratios), plain(found.excess)
    whole = np.asarray(plain(got)).dtype.kind == "i" and np.ndim(ratios)
    if whole and not np.allclose(excess, np.abs(plain(got) - plain(expected)), atol=1e-6):
        got, expected, relation = found.excess, 0, "<="  # labels, by how much worse each is than the best
    above = plain(got) - plain(expected)
    errors = np.broadcast_to({"=": np.abs(above), "<=": above, ">=": -above}[relation], np.shape(ratios))
    allowed = np.where(ratios > 0, errors - excess + LIMIT * excess / ratios, errors)
    worst = np.unravel_index(np.argmax(ratios), np.shape(ratios))
    if np.nanmax(allowed) < np.nanmax(errors):
        return _Claim(got, relation, expected, _between(float(np.nanmax(allowed)), float(np.nanmax(errors))))
    shape, place = np.shape(ratios), tuple(map(int, worst))
    got, expected = (
        (one if np.shape(one) == shape else np.broadcast_to(one, shape))[place] for one in (got, expected)
    )
    return _Claim(got, relation, expected, _between(float(allowed[worst]), float(errors[worst])))


def _holding(write: Callable[[Spell], str]) -> list[_Claim]:
    return [_Claim(Traced(Step(None, write, True)), "=", True)]


def _of_a_bad_call(call: _Call, problem: Misbehaved) -> list[_Claim]:
    """Nothing more than that it returns, unless it returned something that is not valid."""
    fit, name = call.reply.fit, str(problem).partition(" ")[0]
    if call.reply.failed:
        return _holding(lambda spell: f"{spell(call.result)} is not None") * (problem.kind == "invalid")
    if (output := call.outputs.get(name)) is not None and output.dtype.kind not in "biuf":
        return _holding(lambda spell: f"{spell(output)}.dtype.kind in 'biuf'")
    if output is not None and str(problem).startswith(f"{name} has shape"):
        shape = tuple(n for n in fit.fields[name].expected_shape(plain(output), fit.lengths) if n != 1)
        return _holding(lambda spell: f"{spell(output)}.squeeze().shape == {shape}")
    if output is not None and "NaN" in str(problem):
        return _holding(lambda spell: f"np.isfinite({spell(output)}).all()")
    if not call.flaws:
        raise Untraceable(f"there is no formula for its finding that {problem}")
    return [_Claim(test, "=", not plain(test)) for test in call.flaws]


def _assertion(claims: list[_Claim], lines: Lines) -> str:
    """That one of them holds."""
    tests: dict[str, str] = {}  # each, and how it reads if it is the only one
    for got, relation, expected, tolerance in claims:
        left = lines.spell(got)
        if type(expected) is bool:
            tests[f"{'' if expected else 'not '}({left})"] = ""
            continue
        if is_free(expected) and not expected.step.named:
            expected.step.name = "expected"
        right = lines.spell(expected) if is_free(expected) else literal(plain(expected))
        if not right.isidentifier() and (is_free(expected) or np.ndim(expected)):
            right = lines.assign("expected", right)
        if not tolerance:
            tests[f"np.all(({left}) {'==' if relation == '=' else relation} {right})"] = ""
        elif relation == "=":
            both, alike = (
                f"{left}, {right}, rtol=0, atol={tolerance!r}",
                np.shape(expected) in ((), np.shape(got)),
            )
            tests[f"np.allclose({both})"] = f"np.testing.assert_allclose({both})" * alike
        else:
            bound = f"{right} {'+' if relation == '<=' else '-'} {tolerance!r}"
            tests[f"np.all(({left}) {relation} {bound.removeprefix('0 + ').removeprefix('0.0 + ')})"] = ""
    alone = next(iter(tests.values())) if len(tests) == 1 else ""
    return tidy(alone or f"assert {' or '.join(tests)}")


def _guarded(made: str, call: _Call, timeout: float, *, last: bool) -> list[str]:
    """The line that makes the call, with what it takes to get past it."""
    if getattr(call.reply.problem, "kind", "") == "hung":
        thread = f"call = threading.Thread(target=lambda: {made.partition(' = ')[2]}, daemon=True)"
        return [thread, "call.start()", f"call.join({timeout!r})", "assert not call.is_alive(), 'it hangs'"]
    if call.reply.failed and not last:
        return ["with suppress(Exception):", f"    {made}"]
    if excuse := call.reply.fit.excuse():
        return ["try:", f"    {made}", "except ValueError:", f"    return  # it may refuse {excuse}"]
    return [made]


def _hook(subject: _Replaying, call: _Call, seeding: list[str], lines: Lines, used: str) -> list[str]:
    fit, another = call.reply.fit, ""
    kept = {n: text for n, text in kept_by(fit, subject.training).items() if f"{KEPT}[{n!r}]" in used}
    if "other" in call.inputs[CALLS].split():
        other = {"X": _named("other", lambda spell: "2 * X[::-1, ::-1] + 1")}
        another = spelled_call(subject.variant.name, [], without(call.inputs, CALLS) | other, lines.spell)
    return hook(fit, subject.training, kept, seeding, another)


def _written(subject: _Replaying, claims: list[_Claim], timeout: float, earlier: str = "") -> list[str]:
    """`earlier` is a draft, which shows what a sequence must keep."""
    calls = subject.calls
    wanted = [(got, expected if is_free(expected) else None) for got, _, expected, _ in claims]
    lines = Lines([*_TAKEN, subject.variant.name], [call.result for call in calls], wanted)
    for call in calls:
        lines.spell(call.given)
        seeding = [f"np.random.seed({call.seed})", f"random.seed({call.seed})"] * (
            "seed" in subject.form.inputs
        )
        lines.lines += _hook(subject, call, seeding, lines, earlier) if CALLS in call.inputs else []
        lines.lines += seeding
        lines.spell(call.result)
        lines.lines += _guarded(lines.lines.pop(), call, timeout, last=call is calls[-1])
    for name in calls[-1].reply.fit.overwritten if not (claims or calls[-1].reply.problem) else ():
        after, before = lines.spell(calls[-1].given[name]), lines.spell(calls[-1].inputs[name])
        lines.lines.append(f"np.testing.assert_equal({after}, {before})")
    last = [_assertion(claims, lines)] if claims else []
    body = [*lines.lines, *last]
    return _written(subject, claims, timeout, "\n".join(body)) if subject.training and not earlier else body


def _bodies(subject: _Replaying, law: Law, case: Case, timeout: float) -> list[list[str] | Untraceable]:
    """For each broken finding the lines of a test, or else why there are none."""
    findings, others = list[Evidence](), dict[int, list[Evidence]]()
    with _tracing(law, others):
        observed = observe(subject, law.on, case)
        with suppress(*UNDECIDABLE):
            findings.extend(() if isinstance(observed, Exception) else law(observed))
        # A law may apply only where an output says so, as that the fit has converged.
        flags = {
            test.step: test
            for test in (t if t.step.converted is None else t.step.converted for t in BRANCHES)
        }
        provisos = [_Claim(test, "=", not plain(test)) for step, test in flags.items() if step.named]
    if isinstance(problem := subject.calls[-1].reply.problem, Misbehaved):
        return [_written(subject, _of_a_bad_call(subject.calls[-1], problem), timeout)]
    bodies: list[list[str] | Untraceable] = []
    for found in _broken(findings):
        try:
            readings = others.get(id(found.ratios), [found])
            claims = [] if law.check is inputs_untouched else [*provisos, *map(_claim, readings)]
            bodies.append(_written(subject, claims, timeout))
        except Untraceable as why:
            bodies.append(why)
    return bodies


def _conventions(subject: Recording) -> tuple[Probed, Probed]:
    """The most lenient, and the least that a test may assume.

    A fault that shows on the probes' calls misleads them, so mended code may turn out to have others.
    """
    function, probed = subject.function, subject.probed
    laws = [law for law in function.laws if law.on is function.single and not law.lacks(probed.traits)]
    cases = [probed.fitted(function.single, Case(values)) for values in function.samples()]
    seen = [(case, observe(replace(subject, replies=[]), function.single, case)) for case in cases]
    if not any(judge(law, *one).failure for law in laws if law.on_values for one in seen):
        return probed, probed
    allowed = {name: function.all_conventions[name].values for name in probed.conventions}
    chosen = {name: value for name, value in probed.conventions.items() if allowed[name]}  # not measured
    late = {name: "previous" for name in chosen if "previous" in allowed[name]}
    lenient, least = (
        replace(probed, conventions=c | probed.variant.declared) for c in (chosen | late, chosen)
    )
    return lenient, least


def _body(subject: Recording, probed: Probed, law: Law, case: Case, training: str) -> list[str]:
    traced = []
    for nudge in (0, _NUDGE):
        replaying = _Replaying(probed, iter(subject.replies), training, nudge)
        try:
            traced.append(_bodies(replaying, law, case, subject.connection.timeout))
        except (TypeError, ValueError, AttributeError, LookupError, RecursionError, StopIteration) as error:
            raise Untraceable(f"its arithmetic is not plain NumPy ({error})") from error
    if not traced[0]:
        raise Untraceable("mended code with other conventions could rightly return the same on this case")
    # A number that differs between the two came from the outputs, and the trace has lost sight of that.
    honest = [body for body in traced[0] if isinstance(body, list) and body in traced[1]]
    if not honest:
        reasons = (why for why in traced[0] if isinstance(why, Untraceable))
        raise next(reasons, Untraceable("the right value follows from the outputs by more than NumPy"))
    if len(body := min(honest, key=len)) > _MOST_LINES:
        raise Untraceable(f"it would take {len(body)} lines to work out the right value from the outputs")
    return body


@np.errstate(all="ignore")
def body_of(subject: Recording, law: Law, case: Case) -> list[str]:
    """From the replies that the subject has just given. Raises `Untraceable`."""
    training = subject.training(case)
    if subject.replies[-1].problem:
        return _body(subject, subject.probed, law, case, training)
    lenient, least = _conventions(subject)
    with suppress(Untraceable):
        return _body(subject, lenient, replace(law, check=IN_PLACE_OF.get(law.id, law.check)), case, training)
    return _body(subject, least, law, case, training)
