"""From one class or function to its one reading."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from time import monotonic
from typing import Any

import numpy as np

from unsupcheck._adapt import estimators
from unsupcheck._adapt.calls import first_call, readers, role_of, roles_in, supplied_by
from unsupcheck._adapt.explorer import SIZES, SQUARE, Explorer, Probe, Survey, Trial, alike, arguments, same
from unsupcheck._adapt.methods import with_methods
from unsupcheck._adapt.outputs import Result, match, misfit_of, misshapen, results_of, unread
from unsupcheck._adapt.reading import FORMS, Call, Callee, Reading, Unclear
from unsupcheck._adapt.training import EVERY_COLUMN, asking_for, unsettled, ways_to_train, with_numbers
from unsupcheck._adapt.variants import (
    in_its_words,
    with_choices,
    with_controls,
    with_first_choices,
    with_its_kind,
    with_mentioned_choices,
)
from unsupcheck._messages import UsageError
from unsupcheck._subject import Reply
from unsupcheck.fixtures.case import Values
from unsupcheck.properties.catalogue import FUNCTIONS
from unsupcheck.properties.fields import Choice
from unsupcheck.properties.function import BARE, Function
from unsupcheck.properties.names import OTHER_MODEL, START, STOPPING, fits, plain

_PREPARES = re.compile(
    r"standardi[sz]|normali[sz]|cent(er|re|ering)(_|$)|scaler?$|z_?score|demean", re.IGNORECASE
)
_STEPS = re.compile("step|expect|maximi|update", re.IGNORECASE)
_MOST_UNREAD = 8
_MOST_TRIES = 120  # of one order of calls, and a third as many if no name vouches for it
_MOST_RIVALS = 8  # so many ways may run in the search for one that fits easy data
_SAME_NUMBERS = FORMS[1:3]  # code that takes an array gives no other result with these
_PATIENCE = 4  # the search ends after this many times the limit for one call


class _WentWrong(Exception):
    def __init__(self, reply: Reply) -> None:
        self.reply = reply


def _sizes(way: Reading) -> list[Sequence[Probe]]:
    if way.before[:2] == EVERY_COLUMN:
        return [SQUARE]
    return [pair for pair in SIZES if all(p.k <= way.function.most_k(p.m, p.d) for p in pair)]


def _may_replace(way: Reading, reading: Reading) -> bool:
    """Another method that is right must not hide a faulty one, so a named training has to run in it too."""
    return reading.guessed or reading.calls[-1].callee.name in {call.callee.name for call in way.calls}


def _may_be_faulty(reading: Reading, start: Reading) -> bool:
    """Whether it is surely meant as the whole fit, although it is none on easy data."""
    function = reading.function
    if reading.blind or not reading.guessed:
        return not reading.blind
    measured = sum(bool(function.names.outputs[name].misfit) for name in reading.outputs)
    trains = len(reading.calls) > reading.has_model and STOPPING[0] in function.controls
    may_be_a_seeding = start.guessed and not start.has_model and measured < 2
    # Any function that is given a start has it among its variables.
    return trains and measured > 0 and not (may_be_a_seeding or reading.inside or _lacking(reading))


def _lacking(reading: Reading) -> list[str]:
    outputs = reading.function.names.outputs
    return [name for name, output in outputs.items() if output.needed and name not in reading.outputs]


@dataclass(frozen=True)
class Reader:
    explorer: Explorer
    survey: Survey
    params: Mapping[str, Any]
    file: str  # its name, without folder or suffix
    chosen: bool  # the user said what it computes, with --as
    names_it: bool  # the user named the class or function

    @property
    def pointed_at(self) -> bool:
        return self.chosen and self.names_it

    def read(self, function: Function, target: Callee, *, guessed: bool = False) -> Reading:
        """The likeliest way to call it that fits easy data, or else that gives an output's shape.

        It is `guessed` if no name says that it is this function. Raises `Unclear`.
        """
        start = replace(self._start(function, target), guessed=guessed)
        own = {p.name for callee in (target, *start.target.methods) for p in callee.parameters}
        told = {name: text for name, text in self.params.items() if name in function.outputs.keys() - own}
        params = in_its_words(start, {name: value for name, value in self.params.items() if name not in told})
        return replace(self, params=params)._searched(replace(start, told=told))

    def _searched(self, start: Reading) -> Reading:
        words = self.survey.words | start.target.words
        orders = ways_to_train(start, self.params, self.survey)
        orders = [[with_first_choices(way, self.params, words, self.file) for way in ways] for ways in orders]
        best: tuple[Reading, Probe] | None = None
        problems: list[tuple[Reading, Reply | Unclear]] = []
        ran: list[tuple[Call, ...]] = []  # the calls that took the data
        for way, probes in self._tries(orders):
            if best and (len(ran) > _MOST_RIVALS or not _may_replace(way, best[0])):
                continue
            if way.calls in ran and (way.form in _SAME_NUMBERS or probes in SIZES[1 if best else 2 :]):
                continue
            try:
                reading = self._tried(way, probes)
            except _WentWrong as problem:
                problems.append((way, problem.reply))
                ran += [way.calls] * (problem.reply.status == "hung")
                continue
            except Unclear as doubt:
                problems.append((way, doubt))
                ran.append(way.calls)
                continue
            if self._fits_easy_data(reading, probes):
                return self._finished(replace(reading, fits=True), probes[0])
            ran.append(way.calls)
            if not best and _may_be_faulty(reading, start):
                best = reading, probes[0]
        if best:
            return self._finished(*best)
        first = orders[0][0]
        names = [call.callee.name for call in first.calls]
        alike = [problem for way, problem in problems if [call.callee.name for call in way.calls] == names]
        if question := next((problem for problem in alike if isinstance(problem, Unclear)), None):
            raise question
        if first.guessed or first.blind or not alike:
            raise Unclear(f"How is the whole {start.function.name} run with {start.target.name}?", first)
        if unsettled(first):
            raise asking_for(first)
        assert isinstance(alike[0], Reply)
        return with_mentioned_choices(self._never_returning(first, alike[0]), words)

    def _tries(self, orders: list[list[Reading]]) -> Iterator[tuple[Reading, Sequence[Probe]]]:
        """Each way with each form and size of the data, the likeliest pairs first."""
        end = monotonic() + _PATIENCE * self.explorer.options.timeout
        forms = FORMS if self.survey.words & {"mat", "matrix", "asmatrix"} else FORMS[:-1]
        for ways in orders:
            tries = [
                (rank * cost, replace(way, form=form), probes)
                for rank, way in enumerate(ways, 1)
                for cost, (probes, form) in enumerate(product(_sizes(way), forms), 3)
            ]
            most = _MOST_TRIES // 3 if ways[0].guessed else _MOST_TRIES
            for _, way, probes in sorted(tries, key=lambda one: one[0])[:most]:
                if monotonic() < end:
                    yield way, probes

    def _tried(self, way: Reading, probes: Sequence[Probe]) -> Reading:
        """With its outputs. Raises `_WentWrong` or `Unclear`."""
        function = way.function
        if unsettled(way):
            self._trials(way, [], probes)
            way = with_numbers(self.explorer, way, probes[0])
        reading = self._with_outputs(way, probes)
        measured = any(output.misfit for output in function.names.outputs.values())
        if measured and not way.has_model and (_lacking(reading) or not reading.outputs):
            inside = self._with_outputs(replace(way, inside=True), probes)
            reading = inside if inside.outputs and not _lacking(inside) else reading
        if not self._says_enough(reading, probes):
            wanted = "result" if function.bare else " or the ".join(list(function.outputs)[:2])
            question = next(iter(reading.doubts), f"Where does {way.target.name} leave the {wanted}?")
            raise Unclear(" ".join([question, *reading.notes]), replace(reading, outputs={}))
        if not self._runs_the_loop(reading, probes[0]):
            raise Unclear(f"{way.target.name} seems to take only one step. What runs the whole fit?", way)
        return reading

    def _runs_the_loop(self, reading: Reading, probe: Probe) -> bool:
        """A step or a start may give results of the same shapes as the whole fit."""
        last = reading.calls[-1]
        starts = START in reading.controls or any(line.startswith("start =") for line in reading.before)
        doubted = (
            starts or reading.guessed or reading.inside or reading.preparing or last.callee.name == "predict"
        )
        stops = len(reading.calls) > reading.has_model and last.controls.keys() & STOPPING
        vouched = stops or (self.pointed_at and not reading.has_model) or reading.target.estimator
        if not doubted or vouched or STOPPING[0] not in reading.function.controls:
            return True
        values = arguments(reading, probe)
        given = [part for name, _, part in reading.function.form.given(values) if name.startswith(START)]
        found = self.explorer.outputs(reading, values).values() if given else ()
        if given and all(any(np.isin(array, part).all() for array in found) for part in given):
            return False  # its results are just its start
        run = self.explorer.run(replace(reading, inside=False), values)
        steps = {method.name for method in reading.target.methods if _STEPS.search(method.name)}
        return run.repeats and not (steps and steps.isdisjoint(run.names))

    def _fits_easy_data(self, reading: Reading, probes: Sequence[Probe]) -> bool:
        """Whether the outputs are near a fit of clear groups, from some start. Far less than the laws ask."""
        outputs = reading.function.names.outputs
        if _lacking(reading):
            return False
        if not any(outputs[name].misfit for name in reading.outputs) or reading.target.estimator:
            return not reading.guessed or self._is_told_its_inputs(reading)
        for seed, probe in product(range(2), probes):
            values = arguments(reading, probe)
            found = self.explorer.outputs(reading, values, seed)
            if found and all(misfit_of(outputs[name], found[name], values | found) < 1 for name in found):
                return True
        return False

    @staticmethod
    def _is_told_its_inputs(reading: Reading) -> bool:
        """For results that no misfit vouches for: a class or the function's parameters are named for it."""
        roles = {role for call in reading.calls for role in roles_in(reading.function, call.callee)}
        return reading.has_model or roles >= reading.function.arguments.keys()

    def _start(self, function: Function, target: Callee) -> Reading:
        """A function that takes k and no data builds a model, as a class does."""
        roles, required = roles_in(function, target), [p for p in target.parameters if p.required]
        if target.is_class or "k" not in roles or roles & {"X", "pairwise"} or len(required) > 1:
            return Reading(function, target, has_model=target.is_class)
        call = first_call(function, target, self.params)
        try:
            built = self.explorer.describe(call.text(dict.fromkeys(["k"]), "X"), k=2)
        except UsageError:
            return Reading(function, target)
        return Reading(function, target._replace(methods=built.methods), has_model=True)

    def _trials(self, reading: Reading, expressions: list[str], probes: Sequence[Probe]) -> list[Trial]:
        trials = []
        for probe in probes:
            trials.append(self.explorer.attempt(reading, expressions, arguments(reading, probe)))
            if not trials[-1].ok:
                raise _WentWrong(trials[-1].reply)
        return trials

    def _with_outputs(self, reading: Reading, probes: Sequence[Probe]) -> Reading:
        calls, sizes = readers(reading), [probe.sizes for probe in probes]
        trials = self._trials(reading, ["result", "model", *map(reading.text_of, calls), "model"], probes)
        sources: list[tuple[str, Callee | None]] = [("returned", reading.calls[-1].callee), ("kept", None)]
        sources[0] = sources[reading.inside]
        sources += [("computed" if "X" in supplied_by(call) else "getter", call.callee) for call in calls]
        results = results_of(trials, sources)
        found = match(reading, results, probes)
        later = match(
            reading, results_of([t._replace(found=t.found[-1:]) for t in trials], sources[1:2]), probes
        )
        if calls and self._retrained(reading, found, later, results):
            return self._with_outputs(replace(reading, calls=(*reading.calls, calls[0])), probes)
        order = sorted(
            found, key=lambda name: [r.expression for r in results].index(found[name][0].expression)
        )
        order = order if any(result.origin == "getter" for result, _ in found.values()) else list(found)
        reading = replace(reading, outputs={n: found[n][1].format(found[n][0].expression) for n in order})
        reading = replace(reading, doubts=tuple(misshapen(reading, results, sizes)))
        if "X" in trials[0].reply.overwritten:  # a later method must get the rows as they were
            outputs = {name: re.sub(r"(?<=[(=])X\b", "rows", text) for name, text in reading.outputs.items()}
            before = ("rows = X.copy()",) * (outputs != reading.outputs)
            reading = replace(reading, outputs=outputs, before=(*reading.before, *before))
        left = unread(
            reading, results, [r for r, _ in found.values()], [arguments(reading, p) for p in probes]
        )
        if reading.inside:
            return reading.noting("It returns too little, so its local variables are read.")
        more = f" and {len(left) - _MOST_UNREAD} more" * (len(left) > _MOST_UNREAD)
        return reading.noting(f"Left unread: {', '.join(left[:_MOST_UNREAD])}{more}.") if left else reading

    @staticmethod
    def _retrained(
        reading: Reading, found: dict[str, Any], later: dict[str, Any], results: list[Result]
    ) -> bool:
        """Whether a method that seemed only to read has changed the fitted parameters."""
        parameters = [name for name in later if "d" in reading.function.outputs[name].axes]
        before = {result.expression: result.values for result in results}
        return any(
            name not in found
            or not same(before.get(later[name][0].expression, [np.zeros(0)]), later[name][0].values)
            for name in parameters
        )

    def _says_enough(self, reading: Reading, probes: Sequence[Probe]) -> bool:
        """Whether the shapes show that the data was taken the right way round, and that k was taken as k."""
        function, calls = reading.function, reading.calls
        axes = {axis for name in reading.outputs for axis in function.outputs[name].axes}
        if BARE in reading.outputs or not axes & {"m", "m-1", "d"}:
            return BARE in reading.outputs
        if (
            probes is SQUARE
            or "k" not in (*function.arguments, *reading.controls)
            or any("k" in roles_in(function, c.callee) for c in calls)
        ):
            return True
        if "k" in axes:
            return probes[0].k != probes[1].k or START in reading.controls
        found = [self.explorer.outputs(reading, arguments(reading, probe)).values() for probe in probes]
        return all(any(len(np.unique(a)) == probe.k for a in arrays) for probe, arrays in zip(probes, found))

    def _finished(self, reading: Reading, probe: Probe) -> Reading:
        names, values = reading.function.names, arguments(reading, probe)
        words = self.survey.words | reading.target.words
        if re.search(OTHER_MODEL, plain(reading.target.name) + plain(reading.target.estimator)):
            return with_choices(self.explorer, self._of_another_model(reading, probe), probe, words)
        declared = {
            convention: value
            for name, value in self.params.items()
            for role, convention in names.declaring.items()
            if fits(names.arguments[role], name) and isinstance(value, int | float) and value > 0
        }
        reading = reading.declaring(declared)
        reading, outputs = self._with_what_getters_need(reading, values)
        for name in (name for name, output in names.outputs.items() if output.needed and name not in outputs):
            draft = replace(reading, outputs={**reading.outputs, name: "..."})
            raise Unclear(f"Where does {reading.target.name} leave the {name}, and in what form?", draft)
        reading = with_its_kind(self.explorer, reading, probe)
        if probe.d < SIZES[0][0].d and EVERY_COLUMN[0] not in reading.before:
            reading = reading.noting(f"It was read with {probe.d} columns, since more gave no good fit.")
        if self.survey.supplied:
            supplied = ", ".join(f"np.{name}" for name in self.survey.supplied)
            reading = reading.noting(f"This NumPy has no {supplied}, so that was put back for the check.")
        if names.standardized:
            reading = self._by_its_units(reading, probe, outputs)
        reading = with_choices(self.explorer, with_controls(self.explorer, reading, probe), probe, words)
        reading = estimators.in_its_style(with_methods(self.explorer, reading, probe), self.params)
        return self._with_its_promises(reading, values)

    def _with_what_getters_need(self, reading: Reading, values: Values) -> tuple[Reading, Values]:
        """The reading and its outputs. A getter may answer only after a method such as `predict` has run."""
        for call in readers(reading):
            outputs = self.explorer.outputs(reading, values)
            if not outputs or outputs.keys() == reading.outputs.keys():
                return reading, outputs
            prepared = replace(reading, after=(*reading.after, reading.text_of(call)))
            if len(self.explorer.outputs(prepared, values)) > len(outputs):
                reading = prepared
        return reading, self.explorer.outputs(reading, values)

    def _with_its_promises(self, reading: Reading, values: Values) -> Reading:
        """A name that promises a method counts as a declared convention, if its function runs."""
        promising = reading.function.names.promising
        if not promising or reading.conventions.keys() & {"approximate", "algorithm"}:
            return reading
        starts = [
            str(self.params.get(p.name, p.default))
            for p in reading.parameters
            if role_of(reading.function, p) == START and p.default != "None"
        ]
        names = [*(starts or [reading.target.name]), *self.explorer.called(reading, values)]
        for pattern, conventions in promising.items():
            if name := next((name for name in names if re.search(pattern, plain(name))), ""):
                note = f"By the name {name}, it is held to {json.dumps(conventions)}."
                reading = reading.declaring(conventions).noting(note)
        return reading

    def _of_another_model(self, reading: Reading, probe: Probe) -> Reading:
        name, function = reading.target.name, reading.function
        outputs = {key: text for key, text in reading.outputs.items() if key in function.names.unlike}
        if not outputs:
            raise UsageError(f"{name} fits another model than {function.name}, and none of its laws apply")
        reading = with_controls(self.explorer, replace(reading, outputs=outputs, notes=()), probe)
        note = f"{name} fits another model, so it is held only to valid outputs and to finding clear groups."
        return replace(reading, conventions={"approximate": True}).noting(note)

    def _by_its_units(self, reading: Reading, probe: Probe, outputs: dict[str, Any]) -> Reading:
        """Whether it standardizes the columns, or leaves it to its caller even to center them."""
        values = arguments(reading, probe)

        def unchanged_on(X: Any) -> bool:
            changed = self.explorer.outputs(reading, values | {"X": X})
            unsigned = [{name: np.abs(array) for name, array in one.items()} for one in (outputs, changed)]
            return alike(unsigned[0], unsigned[1], digits=3)

        used = reading.target.words.union(
            *(c.words for c in self.survey.callees if c.name in reading.target.words)
        )
        helpers = sorted(
            word for word in self.survey.words - used if word.isidentifier() and _PREPARES.search(word)
        )
        if helpers and not unchanged_on(values["X"] + values["X"].std()):
            raise Unclear(f"Must the rows go through {helpers[0]} first?", reading)
        if self.chosen or not unchanged_on(values["X"] * 2.0 ** np.arange(probe.d)):
            return reading
        standardizing = replace(reading, function=FUNCTIONS[reading.function.names.standardized])
        return standardizing.noting("The columns' units change nothing, so it standardizes them.")

    def _never_returning(self, reading: Reading, reply: Reply) -> Reading:
        """Code that fails on every probe is checked only if the fault is surely its own."""
        function, name = reading.function, reading.target.name
        if reply.message.startswith("InvalidParameterError"):  # scikit-learn's, for a mistyped --param
            raise UsageError(reply.message.partition(": ")[2])
        missing = re.match(r"NameError: name '(\w+)' is not defined", reply.message)
        if missing and (reason := self.survey.unset.get(missing[1]) or self.survey.unset.get("*")):
            raise Unclear(f"What is {missing[1]}? {name} uses it, but it is not set: {reason}.", reading)
        usual = {n: output.usual for n, output in function.names.outputs.items() if output.usual}
        an_estimator = self.pointed_at and reading.calls[-1].callee.name.startswith("fit")
        # Where it is told a choice, an unset variable may only say that it knows another word for that.
        unset = reply.message.startswith("UnboundLocalError") and not any(
            isinstance(function.form[control], Choice) for control in reading.controls
        )
        absent = re.match(rf"AttributeError: '{name}' object has no attribute '(\w+)'", reply.message)
        misnamed = absent and absent[1] in self.survey.undefined
        if not (missing or misnamed or unset or an_estimator or (self.pointed_at and function.bare)):
            place = "".join(f" ({line})" for line in reply.where.splitlines()[-2:-1])
            raise Unclear(f"How must {name} be called? This way ends in {reply.message}{place}", reading)
        outputs = {n: f'getattr(model, "{a}", None)' for n, a in usual.items() if reading.has_model}
        reading = replace(reading, outputs=outputs or {next(iter(function.outputs)): "result"})
        return reading.noting("No probe returned, so its results could not be looked at.")
