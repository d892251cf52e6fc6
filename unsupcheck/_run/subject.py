"""A subject as a run holds it: its variants, their conventions, and the calls to them."""

import dataclasses
import math
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cache, cached_property, partial
from itertools import combinations, product, starmap, takewhile
from pathlib import Path
from typing import Any, Self

from unsupcheck._messages import UsageError, suggestion
from unsupcheck._run.verdict import OUT_OF_TIME, Failure, option_label, selected, unswept_key
from unsupcheck._subject import Hello, Reply, Signature, Transport
from unsupcheck._subject.protocol import Call
from unsupcheck.fixtures.case import SMALL, Case, Values, without
from unsupcheck.properties.catalogue import FUNCTIONS, STEPWISE
from unsupcheck.properties.conventions import Facts
from unsupcheck.properties.evidence import (
    NO_ANSWER,
    UNDECIDABLE,
    Declined,
    Misbehaved,
    Refused,
    Undecided,
    WrongType,
)
from unsupcheck.properties.fields import Form
from unsupcheck.properties.fit import EPSILON, Observation
from unsupcheck.properties.function import BARE, ONE_COLUMN, Function
from unsupcheck.properties.law import Experiment, Law
from unsupcheck.properties.options import conventions_under
from unsupcheck.properties.probes import all_labels, attempt, half_precision, repeatable, single_precision
from unsupcheck.properties.sequences import CALLS

# From what a subject offers to the variants that get verdicts, with the contract's names enforced.

_CONSTANTS = ("CONVENTIONS", "VERSIONS", "OPTIONS")


@dataclass(frozen=True)
class Variant:
    name: str  # of the subject's function, with its suffix if it has one
    options: dict[str, str]  # the arguments that choose what it computes, in the order of its key
    signature: Signature
    declared: Values
    never_zero: frozenset[str] = frozenset()  # the controls for which the subject rejects 0
    swept: Values = dataclasses.field(
        default_factory=dict
    )  # the subject's own options, where not the default
    unswept: "Variant | None" = None  # the variant without them
    steps: tuple["Variant", ...] = ()  # the subject has only these, and the loop around them is ours

    @cached_property
    def function_name(self) -> str:
        return self.name.partition("__")[0]

    @property
    def function(self) -> Function:
        return FUNCTIONS[self.function_name]

    @property
    def key(self) -> str:
        return "__".join((self.name, *self.options.values(), *starmap(option_label, self.swept.items())))

    @property
    def label(self) -> str | None:
        return self.key.partition("__")[2] or None

    @property
    def usual(self) -> "Variant":
        """Without the options that a call may leave out."""
        choice = self.function.form.choice
        return replace(self, options={n: v for n, v in self.options.items() if choice and n == choice[0]})

    @property
    def is_usual(self) -> bool:
        return self.options == self.usual.options

    def facts(self, conventions: Values) -> Facts:
        return Facts(conventions, self.signature.required, self.options, self.never_zero)

    def without(self, control: str) -> "Variant":
        return replace(
            self, signature=replace(self.signature, arguments=self.signature.arguments - {control})
        )

    def traits(self, conventions: Values, outputs: Iterable[str]) -> frozenset[str]:
        return frozenset(
            {*self.signature.arguments, *outputs, *self.function.traits_of(self.facts(conventions))}
        )

    def laws(self, among: Iterable[Law], only: tuple[str, ...] = ()) -> list[Law]:
        own = (law for law in among if law.function == self.function_name)
        if self.steps:  # the others would be on parts that the loop lacks, such as a start
            traits = self.traits({}, STEPWISE[self.function_name].outputs)
            own = (law for law in own if law.file or not law.lacks(traits))
        return [law for law in own if selected(law.id, self.label, only)]


@cache
def _allowed_values() -> dict[str, list[Any]]:
    """Those of any function, since one declaration may be meant for several."""
    allowed: dict[str, list[Any]] = {}
    for function in FUNCTIONS.values():
        for name, convention in function.all_conventions.items():
            allowed[name] = list(dict.fromkeys([*allowed.get(name, ()), *convention.values]))
    return allowed


def checked_conventions(where: str, conventions: Any) -> dict[str, Any]:
    if not isinstance(conventions, dict):
        raise UsageError(f"{where} must be a dict of conventions, not {conventions!r}")
    allowed = _allowed_values()
    for name, value in conventions.items():
        if name not in allowed:
            raise UsageError(f"{where}: unknown convention {name!r}. {suggestion(str(name), allowed)}")
        if value is None:
            continue
        if not allowed[name] and not (isinstance(value, int | float) and 0 <= value < float("inf")):
            raise UsageError(f"{where}: {name} must be a number from 0, not {value!r}")
        several = any(getattr(f.all_conventions.get(name), "several", False) for f in FUNCTIONS.values())
        if several and not (
            isinstance(value, list | tuple) and value and all(v in allowed[name] for v in value)
        ):
            raise UsageError(
                f"{where}: {name} must be a list out of {', '.join(allowed[name])}, not {value!r}"
            )
        if allowed[name] and not several and value not in allowed[name]:
            raise UsageError(
                f"{where}: {name} must be one of {', '.join(map(repr, allowed[name]))}, not {value!r}"
            )
    return conventions


def _check_signature(name: str, function: Function, signature: Signature) -> None:
    contract = (*function.arguments, *function.controls)
    for argument in sorted(signature.required - set(contract)):
        raise UsageError(
            f"{name} requires an unknown argument {argument!r}. {suggestion(argument, contract)}"
        )
    for argument in function.arguments:
        if argument not in signature.arguments:
            raise UsageError(
                f"{name} must take the arguments ({', '.join(function.arguments)}); {argument} is missing"
            )


def _declared_for(key: str, hello: Hello, everywhere: Values) -> Values:
    """A function's entry holds for its variants too. A variant's own entry wins, and --declare over both.

    None undoes a value.
    """
    function, *suffixes = key.split("__")
    found: Values = {}
    for count in range(len(suffixes) + 1):
        for chosen in combinations(suffixes, count):
            found |= hello.conventions.get("__".join([function, *chosen]), {})
    return _in_force(found | everywhere)


def _in_force(declared: Values) -> Values:
    return {n: value for n, value in declared.items() if value is not None or None in _allowed_values()[n]}


def _variants_of(name: str, hello: Hello, declared: dict[str, Any]) -> list[Variant]:
    function, signature = FUNCTIONS[name.partition("__")[0]], hello.functions[name]
    if function.part_of in hello.functions and not function.arguments.keys() <= signature.arguments:
        return []  # a helper of the whole fit, which has the name by chance
    _check_signature(name, function, signature)
    choice, option = function.form.choice, function.form.option
    shared = {key: value for key, value in declared.items() if key in function.all_conventions}
    listing = choice[1].declared_as if choice else ""
    usual: list[dict[str, str]] = [{}]
    if choice and choice[0] in signature.arguments:
        values = dict.fromkeys(_declared_for(name, hello, shared).get(listing, choice[1].values))
        usual = [{choice[0]: value} for value in values]
    others = []
    if option and option[0] in signature.arguments:
        for value, chosen in product(option[1].values[1:], usual):
            if option[1].suits(value, next(iter(chosen.values()), None)):
                others.append(chosen | {option[0]: value})
    found = [Variant(name, options, signature, {}) for options in usual + others]
    return [replace(v, declared=without(_declared_for(v.key, hello, shared), listing)) for v in found]


def _loops(whole: str, steps: list[Variant], hello: Hello, declared: dict[str, Any]) -> Iterator[Variant]:
    """They must be given a start, so that the laws judge no choice of ours."""
    function, stepwise = FUNCTIONS[whole], STEPWISE[whole]
    firsts, lasts = ([step for step in steps if step.name == name] for name in stepwise.pair)
    shared = {key: value for key, value in declared.items() if key in function.all_conventions}
    for first, last in product(firsts, lasts):
        if not first.options or first.options == (last.options or firsts[0].options):
            options = last.options or first.options
            named = frozenset({*function.arguments, *stepwise.controls, *options})
            variant = Variant(whole, options, Signature(named, named), {}, steps=(first, last))
            yield replace(variant, declared=last.declared | _declared_for(variant.key, hello, shared))


def with_options(variant: Variant, swept: Values, hello: Hello) -> Variant:
    """The same variant under these values of the subject's own options, and the defaults of the others."""
    usual = variant.unswept or variant
    found, declared = replace(usual, swept=swept, unswept=usual), dict(usual.declared)
    for name, value in swept.items():
        declared |= conventions_under(usual.function, name, value)
        for key in (usual.function_name, usual.key):
            declared |= hello.conventions.get(f"{key}__{option_label(name, value)}", {})
    return replace(found, declared=_in_force(declared))


def warnings(hello: Hello) -> list[str]:
    """Names that are nearly the contract's, and so probably meant to be."""
    found = []
    for name, signature in hello.functions.items():
        base = name.partition("__")[0]
        if base not in FUNCTIONS:
            for near in get_close_matches(base.lower(), FUNCTIONS, n=1, cutoff=0.75):
                found.append(f"{name} is not checked. Did you mean {near!r}?")
            continue
        contract = (*FUNCTIONS[base].arguments, *FUNCTIONS[base].controls)
        for argument in sorted(signature.arguments - set(contract) - signature.options.keys()):
            for near in get_close_matches(
                argument, {*contract} - signature.arguments - {CALLS}, n=1, cutoff=0.75
            ):
                found.append(f"{name} is never given {argument!r}. Did you mean {near!r}?")
    return found + list(_unread(hello))


def _unread(hello: Hello) -> Iterator[str]:
    defined = {name.partition("__")[0] for name in hello.functions}
    for name, kind in hello.unread.items():
        if kind == "imported" and name.partition("__")[0] in FUNCTIONS.keys() - defined:
            yield f"{name} is imported, so it is not checked. To check it, wrap it or list it in __all__."
        elif kind == "dict" and name not in _CONSTANTS:
            for near in get_close_matches(name.upper(), _CONSTANTS, n=1, cutoff=0.85):
                yield f"{name} is not read. Did you mean {near!r}?"


def variants(hello: Hello, declared: dict[str, Any]) -> list[Variant]:
    checked_conventions("--declare", declared)
    for key, conventions in hello.conventions.items():
        checked_conventions(f"CONVENTIONS[{key!r}]", conventions)
    names = [
        name for function in FUNCTIONS for name in hello.functions if name.partition("__")[0] == function
    ]
    if not names:
        advice = (
            " ".join(warnings(hello))
            or f"Say what it computes with --as FUNCTION, or define one of: {', '.join(FUNCTIONS)}."
        )
        raise UsageError(f"the subject defines no function of the contract. {advice}")
    found = [variant for name in names for variant in _variants_of(name, hello, declared)]
    for whole in STEPWISE:
        if all(variant.function_name != whole for variant in found):
            found += _loops(whole, found, hello, declared)
    keys = {*names, *(variant.key for variant in found)}
    for key in set(map(unswept_key, hello.conventions)) - keys - FUNCTIONS.keys():
        raise UsageError(
            f"CONVENTIONS names {key!r}, which the subject does not define. {suggestion(key, keys)}"
        )
    return found


@dataclass(frozen=True)
class Probed:
    """What is known of a variant before the laws run. Plain data, so that it can go to another process."""

    variant: Variant
    conventions: Values
    traits: frozenset[str]
    declined: bool = False  # every sample
    fatal: Failure | None = None  # it hung or died on the first, so nothing more is tried
    notes: tuple[str, ...] = ()  # on controls that were withdrawn
    why_declined: str = ""  # in the subject's own words
    garbled: str = ""  # what was wrong with a reply to a probe
    constants: tuple[int, ...] = ()  # in its source, which may be sizes at which it branches. Likeliest first
    lines: dict[str, list[int]] = dataclasses.field(default_factory=dict)  # of its code, by file
    ran: dict[str, list[int]] = dataclasses.field(default_factory=dict)  # those that small cases ran
    steps: tuple["Probed", ...] = ()  # those of its variant

    @cached_property
    def facts(self) -> Facts:
        return self.variant.facts(self.conventions)

    def fitted(self, experiment: Experiment, case: Case) -> Case:
        return self.variant.function.fitted_to(experiment, case, self.variant.signature.arguments, self.facts)


@dataclass(frozen=True)
class BoundSubject(ABC):
    """What experiments and probes call. It is live in a check, and recorded in an audit."""

    probed: Probed
    # For its error budget and its seed.
    case: Case = dataclasses.field(default_factory=lambda: Case({}), kw_only=True)

    @property
    def variant(self) -> Variant:
        return self.probed.variant

    @property
    def function(self) -> Function:
        return self.probed.variant.function

    @property
    def form(self) -> Form:
        return self.function.form

    @property
    def traits(self) -> frozenset[str]:
        return self.probed.traits

    def on(self, case: Case) -> Self:
        return replace(self, case=case)

    def _arguments(self, values: Values) -> Values:
        return self.function.call(values, self.variant.signature.arguments, self.probed.facts)

    def unanswered(self, values: Values) -> Observation:
        named = self.variant.signature.arguments
        return self.function.observe(
            self._arguments(values), self.probed.conventions, named, raw=self.case.raw
        )

    def as_call(self, values: Values, entropy: int = 0) -> Call:
        return Call(self.variant.name, self._sent(self._arguments(values)), self._seed(entropy))

    def _sent(self, arguments: Values) -> Values:
        return self.variant.swept | self.function.sent(self.form.sent(arguments), self.probed.conventions)

    def _seed(self, entropy: int) -> int:
        return (self.case.seed + entropy) % 2**31

    def expect(self, calls: Iterable[tuple[Values, int]]) -> None:  # noqa: B027
        """The values and the entropy of the next calls. Only a live subject gains by knowing them."""

    @abstractmethod
    def __call__(self, values: Values, *, entropy: int = 0, **changes: Any) -> Any: ...


# Calling a live subject: how long a call may take, and what its reply amounts to.

# These come from a slip in the code, never from a case that has no answer.
_PROGRAMMING_ERRORS = ("IndexError", "NameError", "UnboundLocalError", "TypeError")


class TooLarge(Undecided):
    """The subject ran out of time or memory on data where correct code may."""

    def __init__(self, problem: Misbehaved) -> None:
        super().__init__(str(problem))
        self.problem = problem


class OutOfTime(Undecided):
    """The budget of --max-time is used up."""


@dataclass
class Connection:
    """The transport, and what the run has learned about the subject's speed."""

    transport: Transport
    timeout: float
    seconds: float = 0.0  # inside the subject
    slowest: float = 0.0  # of the calls on small data
    hung: set[str] = dataclasses.field(default_factory=set)
    # The variants whose failure a fresh process repeated, and each variant's first reply that was not valid.
    stateless: set[str] = dataclasses.field(default_factory=set)
    garbled: dict[str, str] = dataclasses.field(default_factory=dict)
    # By variant and way of going wrong: whether calls on which no cluster can empty are spared it.
    spared: dict[str, dict[str, bool]] = dataclasses.field(default_factory=dict)
    deadline: float = math.inf  # by time.time(), after which no call begins
    end: float = math.inf  # and after which none is waited for

    def expect(self, calls: Iterable[Call]) -> None:
        if time.time() < self.deadline:
            own = takewhile(
                lambda call: call.function in self.transport.hello.functions, calls
            )  # no loop of ours
            self.transport.expect(own, timeout=self.timeout)

    def limit(self, key: str) -> float:
        """Once a variant has hung, or two others have, waiting as long again would tell nothing new."""
        if key in self.hung or len(self.hung) >= 2:
            return min(self.timeout, max(1.5, 20 * self.slowest))
        return self.timeout


@dataclass(frozen=True)
class LiveSubject(BoundSubject):
    connection: Connection
    timeout: float | None = None  # in place of the connection's
    seen: set[str] = dataclasses.field(default_factory=set)  # output keys, even of invalid replies

    def ask(self, name: str, arguments: Values | None = None) -> Reply:
        """For an attribute of the object of the last sequence, or with `arguments` a method's result."""
        request = {"name": name} | ({} if arguments is None else {"arguments": arguments})
        return self.connection.transport.call(
            "_ask", request, seed=self._seed(0), timeout=self.connection.timeout
        )

    def declaring(self, **conventions: Any) -> Self:
        return replace(self, probed=replace(self.probed, conventions=self.probed.conventions | conventions))

    def restart(self) -> None:
        self.connection.transport.restart()

    def expect(self, calls: Iterable[tuple[Values, int]]) -> None:
        self.connection.expect(self.as_call(*call) for call in calls)

    def __call__(self, values: Values, *, entropy: int = 0, **changes: Any) -> Any:
        values = values | changes
        fit = self.unanswered(values)
        try:
            self._loop(fit) if self.probed.steps else self._answer(fit, entropy)
        except WrongType:  # that is an excuse only if the same numbers go through as float64
            given = {name: value for name, value in values.items() if value is not None}
            self(self.form.with_points(given, lambda points: points.astype(float)), entropy=entropy)
            raise
        except Misbehaved as problem:
            problem.call = replace(
                self.case, values=self.function.one_call(values), seed=self.case.seed + entropy
            )
            problem.fit = fit
            if problem.kind in ("invalid", "crashed"):
                self.connection.garbled.setdefault(self.variant.key, str(problem))
            raise
        return fit

    def _loop(self, fit: Observation) -> None:
        end = time.time() + self.connection.timeout

        def call(step: Probed, values: Values) -> Observation:
            if time.time() > end:  # each step answered in time, so this is no hang
                raise Undecided("the steps are too slow for so long a loop")
            observed = replace(self, probed=step, seen=set())(values)
            fit.overwritten = tuple(sorted({*fit.overwritten, *observed.overwritten}))
            return observed

        first, last = (partial(call, step) for step in self.probed.steps)
        try:
            outputs = STEPWISE[self.function.name].loop(first, last, fit.arguments)
        except Misbehaved as problem:
            raise Refused(str(problem)) if fit.undefined() else problem from None
        self.seen.update(outputs)
        fit.accept(outputs)

    def _answer(self, fit: Observation, entropy: int) -> None:
        connection, small = self.connection, fit.m <= SMALL
        timeout = self.timeout or (connection.limit(self.variant.key) if small else connection.timeout)
        if (now := time.time()) >= connection.deadline:
            raise OutOfTime(OUT_OF_TIME)
        reply = connection.transport.call(
            self.variant.name,
            self._sent(fit.arguments),
            seed=self._seed(entropy),
            timeout=min(timeout, max(connection.end - now, 0.1)),
        )
        connection.seconds += reply.seconds
        fit.script, fit.readers = reply.script, reply.readers
        fit.extras = {n: reply.outputs.pop(n) for n in list(reply.outputs) if reply.script and " " in n}
        if reply.status == "hung" and connection.end - now < timeout:
            raise OutOfTime(OUT_OF_TIME)
        if reply.status != "ok":
            raise self._problem(fit, reply)
        if small:
            connection.slowest = max(connection.slowest, reply.seconds)
        if not reply.outputs and self.probed.traits:  # it has answered the probes, so it knows the contract
            raise _no_answer(fit)
        self._check_keys(reply.outputs)
        self.seen.update(reply.outputs)
        fit.overwritten = reply.overwritten
        fit.accept(reply.outputs)

    def _problem(self, fit: Observation, reply: Reply) -> Exception:
        if reply.status == "declined":
            return Declined(reply.message)
        if reply.status == "raised" and (refusal := _refusal(fit, reply.message)):
            refusal.how = f"raised {reply.message.partition(':')[0]}"
            return refusal
        printed = reply.stderr.strip() and f"The end of its stderr:\n{reply.stderr.strip()}"
        problem = Misbehaved(reply.status, reply.message, detail=f"{reply.where}\n{printed}".strip("\n"))
        if self.variant.swept and _turns_down(problem):
            return Declined(reply.message)
        if reply.status in ("hung", "exhausted") and fit.m > SMALL:
            return TooLarge(problem)
        if reply.status == "hung":
            self.connection.hung.add(self.variant.key)
        return problem

    def _check_keys(self, outputs: Values) -> None:
        name, known = self.variant.name, self.function.outputs.keys()
        if outputs and outputs.keys() <= known:
            return
        inferring = f"If it was not written for unsupcheck, add --as {self.function.name}."
        if self.function.bare:
            raise UsageError(
                f"{name} must return a number or an array, not {'a dict' if outputs else 'None'}"
            )
        if not outputs or BARE in outputs:
            raise UsageError(
                f"{name} must return a dict with one or more of: {', '.join(known)}. {inferring}"
            )
        key = min(outputs.keys() - known)
        raise UsageError(f"{name} returned an unknown key {key!r}. {suggestion(key, known)} {inferring}")


def _no_answer(fit: Observation) -> Exception:
    """None is how some code refuses."""
    if not (excuse := fit.excuse()):
        return Misbehaved("invalid", NO_ANSWER)
    refusal = Refused(excuse)
    refusal.how = "returned None"
    return refusal


def _refusal(fit: Observation, message: str) -> Refused | None:
    exception = message.partition(":")[0]
    # A step that refuses by returning None makes whoever uses its result raise a TypeError.
    if (exception not in _PROGRAMMING_ERRORS or "NoneType" in message) and (excuse := fit.excuse()):
        return Refused(excuse)
    # TypeError is how Python turns down a dtype.
    if fit.arguments["X"].dtype != float and (
        exception == "TypeError" or exception not in _PROGRAMMING_ERRORS
    ):
        return WrongType(f"{fit.arguments['X'].dtype} input")
    return None


# A few small calls that learn what a variant returns and which conventions it follows.


def _unknown(connection: Connection, variant: Variant) -> LiveSubject:
    return LiveSubject(Probed(variant, variant.declared | {"label_base": None}, frozenset()), connection)


def _rejection(subject: LiveSubject, values: Values, *, on_purpose: bool = False) -> str | None:
    """Why the call was turned down, if it was."""
    try:
        subject(values)
    except Declined as problem:
        return str(problem) or "it declined"
    except Misbehaved as problem:
        if problem.kind == "raised" and (raised_on_purpose(problem) or not on_purpose):
            return str(problem)
    except Undecided:
        pass
    return None


def raised_on_purpose(problem: Misbehaved) -> bool:
    """Whether a `raise` or an `assert` outside NumPy raised it. Without a traceback, the words must tell."""
    if not (frames := re.findall(r'^File "(.*)", line .*\n  (.*)', problem.detail, re.MULTILINE)):
        return bool(re.search("must|should|need|invalid|converge", str(problem), re.IGNORECASE))
    file, line = frames[-1]
    return "numpy" not in Path(file).parts and bool(re.search(r"\b(raise|assert)\b", line))


def _turns_down(problem: Misbehaved) -> bool:
    """Whether an option is refused, as for this shape of data or together with another."""
    refusals = ("ValueError", "InvalidParameterError", "ImportError", "ModuleNotFoundError")
    of_its_own_making = re.search(r"\b(nans?|infs?|infinity|finite)\b", str(problem), re.IGNORECASE)
    missing = str(problem).startswith(refusals[2:])
    return missing or (
        str(problem).startswith(refusals) and raised_on_purpose(problem) and not of_its_own_making
    )


def probe(connection: Connection, variant: Variant) -> Probed:
    """What the subject rejects in a call that it otherwise takes is withdrawn, with a note."""
    if variant.steps:
        return _probed_loop(connection, variant)
    function, notes, outputs = variant.function, [], set[str]()
    plain, usual = function.samples()[0], _unknown(connection, variant.usual)

    def rejection(changes: Values, *, on_purpose: bool = False) -> str | None:
        trying = _unknown(connection, variant)
        why = _rejection(trying, plain | changes, on_purpose=on_purpose)
        outputs.update(trying.seen)
        return why if why and not _rejection(usual, plain) else None

    if not variant.is_usual and (why := rejection({})):
        note = f"{variant.key} is not checked: {why}"
        return Probed(variant, variant.declared, frozenset(), True, notes=(note,))
    for name, field in function.controls.items():
        if field.trial and name in variant.signature.arguments - variant.signature.required:
            changes = {field.in_place_of: None, name: field.trial(plain)}
            # Where the plain call has the control already, only the value can be at fault.
            if why := rejection(changes, on_purpose=name in plain):
                notes.append(f"{variant.key} is not given {name}, since a plain call with it failed: {why}")
                variant = variant.without(name)
    for name, setting in function.form.settings.items():
        if setting.in_place_of_zero and name in variant.signature.arguments:
            zero, other = type(setting.in_place_of_zero)(0), setting.in_place_of_zero
            if (why := rejection({name: zero}, on_purpose=True)) and not rejection({name: other}):
                notes.append(f"{variant.key} gets {name} = {other:g} in place of 0, which it rejects: {why}")
                variant = replace(variant, never_zero=variant.never_zero | {name})
    return replace(_probed(connection, variant, outputs), notes=tuple(notes))


def _probed_loop(connection: Connection, variant: Variant) -> Probed:
    """Its conventions are those of its steps."""
    steps = first, last = tuple(probe(connection, step) for step in variant.steps)
    coarsest = max((step.conventions.get("dtype", "float64") for step in steps), key=EPSILON.__getitem__)
    stepwise = STEPWISE[variant.function_name]
    narrow = {ONE_COLUMN.name: True} if ONE_COLUMN.name in first.conventions else {}
    conventions = last.conventions | stepwise.conventions(first.conventions) | narrow
    conventions |= {"dtype": coarsest} | variant.declared
    traits = variant.traits(conventions, stepwise.outputs)
    unusable = any(step.fatal or step.declined for step in steps)
    why = "a step gives no answer" * unusable
    names = " and ".join(step.name for step in variant.steps)
    note = f"{variant.key} is {names} in a loop of unsupcheck's own. The code's own loop is not checked."
    return Probed(variant, conventions, traits, unusable, notes=(note,), why_declined=why, steps=steps)


def _probed(connection: Connection, variant: Variant, seen: set[str]) -> Probed:
    function, samples, unknown = variant.function, variant.function.samples(), _unknown(connection, variant)
    fits, declined, why = [], 0, ""
    for index, values in enumerate(samples):
        try:
            fits.append(unknown(values))
        except Misbehaved as problem:
            if index == declined and _hopeless(unknown, problem, samples[-1]):
                traits = variant.traits(variant.declared, {*function.outputs, "repeatable"})
                fatal = Failure.of(Case(unknown.unanswered(values).arguments), problem).plain()
                return Probed(variant, variant.declared, traits, fatal=fatal)
        except Undecided as refusal:
            if isinstance(refusal, Declined):
                declined += 1
                why = str(refusal).removeprefix("NotImplementedError").lstrip(": ").partition("\n")[0]

    # A subject that never answered may return anything, and fails each law that it cannot serve.
    outputs = unknown.seen | seen or set(function.outputs)
    conventions = _first_conventions(variant, fits)
    subject = LiveSubject(Probed(variant, conventions, variant.traits(conventions, outputs)), connection)
    for detect in function.probes if fits or function.part_of else ():
        with suppress(*UNDECIDABLE, Misbehaved):
            conventions |= detect(subject, [_read_again(fit, subject) for fit in fits]) | variant.declared
    if function.part_of and not fits and attempt(subject, samples[0]):  # a convention was all that it lacked
        connection.garbled.pop(variant.key, None)
    if not fits or repeatable(subject, slow=function.slow):
        outputs = {*outputs, "repeatable"}
    traits = variant.traits(conventions, outputs)
    return Probed(variant, conventions, traits, declined == len(samples), why_declined=why)


def _hopeless(subject: LiveSubject, problem: Misbehaved, other: Values) -> bool:
    """Whether, after the first call went wrong in this way, no other is worth making."""
    if problem.slip and not subject.variant.swept:
        blame = "This is a slip in the adapter, not in the mathematics."
        raise UsageError(f"{subject.variant.name}: {problem}. {blame} {problem.slip}") from None
    # A hang takes too long to confirm. A crash on one shape alone leaves the other cases worth running.
    died = problem.kind in ("crashed", "exhausted")
    return problem.kind == "hung" or (died and attempt(subject, other) is None)


def _first_conventions(variant: Variant, fits: list[Observation]) -> Values:
    """Those that are needed to read the outputs at all."""
    fields = variant.function.outputs
    replies = [fit.returned for fit in fits]
    narrow = half_precision(fields, replies) or "float32" * single_precision(fields, replies)
    found: Values = {"dtype": narrow or "float64"}
    if (labels := all_labels(fields, [fit.outputs for fit in fits])) is not None:
        found["label_base"] = int(labels.min() >= 1)
    return found | variant.declared


def _read_again(fit: Observation, subject: LiveSubject) -> Observation:
    """The same reply, under the conventions found so far."""
    again = subject.unanswered(fit.arguments)
    again.accept(fit.returned)
    return again
