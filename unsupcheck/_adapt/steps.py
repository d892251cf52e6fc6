"""Finding the steps of an algorithm by what they return on probe data. Names only order the guesses."""

import ast
import heapq
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import islice, product, starmap
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from unsupcheck import _messages
from unsupcheck._adapt.reading import HELPERS
from unsupcheck._adapt.routines import File, Routine, Slot, files_of
from unsupcheck._settings import Options, Source
from unsupcheck._subject import Transport, connect
from unsupcheck._subject.sources import file_of, top_level
from unsupcheck.fixtures.case import Values
from unsupcheck.properties.catalogue import FUNCTIONS, STEPWISE
from unsupcheck.properties.conventions import LABEL_BASE
from unsupcheck.properties.function import BARE, ONE_COLUMN, Function
from unsupcheck.properties.names import fits, plain
from unsupcheck.properties.stepwise import Layout, Stepwise

# Rows, columns and k. Code may take one of the last two for granted.
_PROBES = ((31, 2, 3), (29, 3, 2), (31, 1, 2), (37, 3, 4), (31, 2, 2))
_RIGHT, _NEAR = 1e-3, 0.6  # gaps from the oracle's result
_MOST_TRIALS, _MOST_ANSWERS, _MOST_CASTINGS, _BATCH = 1200, 40, 60, 24
_NO_STEP = re.compile("plot|visuali|show|draw|display|animat|print|test|demo|main|init|generate|sample|elbow")
_DRIVER = re.compile("fit|train|run|solve|iterat|loop")


class Output(NamedTuple):
    part: str  # the Python that gives it, as the code has it
    layout: Layout
    gap: float
    varies: bool  # a wrong call may well leave a blank of the right shape


@dataclass(frozen=True)
class Way:
    """One way to call a routine as a step, and what came of it."""

    step: Function
    routine: Routine
    roles: Mapping[Slot, str]
    layouts: Mapping[str, Layout]  # by role
    outputs: Mapping[str, Output] = field(default_factory=dict)  # by role
    does_more: bool = False  # it also gives what the other step of the pair should

    @property
    def stepwise(self) -> Stepwise:
        return STEPWISE[self.step.part_of]

    @property
    def held(self) -> dict[str, Layout]:
        """The layouts of the step's own arguments and outputs."""
        given = {role: layout for role, layout in self.layouts.items() if role in self.step.arguments}
        return given | {role: output.layout for role, output in self.outputs.items()}

    @property
    def kind(self) -> str:
        return next((layout.kind for layout in self.held.values() if layout.kind), "")

    @property
    def right(self) -> bool:
        return all(output.gap < _RIGHT for output in self.outputs.values())

    @property
    def near(self) -> bool:
        gaps = [output.gap for output in self.outputs.values()]
        return min(gaps) < _RIGHT or max(gaps) < _NEAR

    @property
    def unusual(self) -> bool:
        """Whether it takes a value to mean something else than usual, such as its logarithm."""
        return any(layout.meaning for layout in self.held.values())

    @property
    def by_names(self) -> bool:
        """Whether each slot's name asks for what it is given."""
        return all(fits(self.stepwise.roles[role].names, slot.name) for slot, role in self.roles.items())

    @property
    def strained(self) -> bool:
        """Whether it makes up a value for a slot whose name does not ask for one, or puts a result where
        another kind of value was."""
        roles, own = self.stepwise.roles, self.step.arguments
        places = {output.part: role for role, output in self.outputs.items()}
        return any(
            places.get(f"{slot.holder}.{slot.name}", role) != role
            if role in own
            else not fits(roles[role].names, slot.name)
            for slot, role in self.roles.items()
        )

    @property
    def lines(self) -> list[str]:
        step, stepwise = self.step, self.stepwise
        lines = [f"k = {code}" for role, code in stepwise.sizes.items() if role in step.arguments][:1]
        stood_in = (role for role in self.layouts if role not in (*step.arguments, "k"))
        lines += [f"{role} = {stepwise.roles[role].stand_in}" for role in stood_in]
        given = {slot: self.layouts[role].given.format(role) for slot, role in self.roles.items()}
        state = (
            slot for slot in self.routine.written if slot.holder and self.roles.get(slot) in step.arguments
        )
        given |= {slot: f"deepcopy({given[slot]})" for slot in state}
        # A notebook's exercise may be cut off from its imports.
        given |= {slot: "np" for slot in self.routine.slots if slot[:2] == ("np", self.routine.file.module)}
        return lines + self.routine.lines(given, by_row="row" in given.values())


def _is_named(step: Function, routine: Routine) -> bool:
    return bool(re.search(step.names.called, plain(routine.name)))


def _gives(step: Function) -> list[str]:
    return [STEPWISE[step.part_of].gives[step.name]] if step.bare else list(step.outputs)


# The guesses, likeliest first.


def _choices(step: Function, slot: Slot) -> list[tuple[int, str]]:
    """The roles that it may have, each with how unlikely that is. No role leaves it as it is."""
    roles = STEPWISE[step.part_of].roles
    possible = [name for name, role in roles.items() if role.stand_in or name in (*step.arguments, "k")]
    named = [name for name in possible if fits(roles[name].names, slot.name)]
    others = possible if slot.required else [name for name in possible if name in (*step.arguments, "k")]
    telling = bool(named) and len(slot.name) > 1
    costs = {name: 2 * telling + 1 + (name not in step.arguments) for name in others}
    costs |= dict.fromkeys(named, 0) | ({} if slot.required else {"": 2 * bool(named)})
    return [(cost, name) for name, cost in costs.items()]


def _castings(step: Function, slots: Sequence[Slot]) -> Iterator[tuple[int, dict[Slot, str]]]:
    """Roles for the slots. Only by its name does a slot get a role that another has."""
    choices, needed = [_choices(step, slot) for slot in slots], step.arguments.keys() - {"k"}
    if any(layout.holds_rows for role in needed for layout in STEPWISE[step.part_of].roles[role].layouts):
        needed -= {"X"}
    waiting: list[tuple[int, int, tuple[str, ...], frozenset[str]]] = [(0, 0, (), frozenset())]
    for _ in range(50 * _MOST_CASTINGS):
        if not waiting:
            return
        cost, _, cast, guessed = heapq.heappop(waiting)
        if len(cast) == len(slots):
            yield from [(cost, {slot: role for slot, role in zip(slots, cast) if role})] * (needed <= {*cast})
            continue
        for more, role in choices[len(cast)]:
            if not role or role not in (cast if more else guessed):
                after = cost + more, -len(cast), (*cast, role), guessed | {role} if more else guessed
                heapq.heappush(waiting, after)


def _guesses(step: Function, routine: Routine, known: Sequence[Way], *, flat: bool) -> Iterator[Way]:
    """A layout that a `known` step has is as likely as the usual one."""
    roles, by_row = STEPWISE[step.part_of].roles, step.bare and step.outputs[BARE].by_row
    likely = {(role, layout) for way in known for role, layout in way.held.items()}

    def fitting(role: str) -> Iterator[tuple[float, Layout]]:
        for place, one in enumerate(roles[role].layouts):
            suits = one.flat == flat if role == "X" else flat or not one.flat
            if (
                one.given
                and suits
                and (by_row or one.given != "row")
                and (role in step.arguments or not one.meaning)
            ):
                yield place / 20 + (place and (role, one) not in likely and not one.flat), one

    @cache
    def layouts(names: tuple[str, ...]) -> list[tuple[float, dict[str, Layout]]]:
        choices = ((sum(c for c, _ in own), own) for own in product(*map(fitting, names)))
        best = heapq.nsmallest(_MOST_TRIALS, choices, key=itemgetter(0))
        every = [(cost, {name: one for name, (_, one) in zip(names, own)}) for cost, own in best]
        return [one for one in every if "X" in names or any(x.holds_rows for x in one[1].values())]

    def ways(cost: int, cast: dict[Slot, str]) -> Iterator[tuple[float, Way]]:
        for more, own in layouts(tuple(sorted({*cast.values()}))):
            yield cost / 3 + more, Way(step, routine, cast, own)

    castings = islice(_castings(step, routine.slots), _MOST_CASTINGS)
    return (way for _, way in heapq.merge(*starmap(ways, castings), key=itemgetter(0)))


# Trying them.


def _gap(got: Any, expected: Any) -> float:
    """The share of wrong labels, or the error beside what the right values differ by."""
    if np.asarray(expected).dtype.kind == "i":
        return 1.5 * float(np.mean(got != expected)) if np.isin(got, expected).all() else np.inf
    return float(np.sqrt(np.mean((got - expected) ** 2)) / (np.std(expected) or np.abs(expected).max() / 10))


@dataclass
class _Probe:
    step: Function
    sizes: tuple[int, int, int]
    usual_only: bool

    @cached_property
    def values(self) -> dict[str, Values]:
        """By variant, and without one."""
        values, choice = STEPWISE[self.step.part_of].probe(*self.sizes), self.step.form.choice
        kinds = (
            {kind: self.step.conform(values | {choice[0]: kind}) for kind in choice[1].values}
            if choice
            else {}
        )
        return {"": values} | kinds

    @cached_property
    def expected(self) -> dict[str, Values]:
        reference = STEPWISE[self.step.part_of].reference
        return {kind: reference(self.step.name, values, kind) for kind, values in self.values.items()}

    def request(self, ways: Sequence[Way]) -> Values:
        stepwise, routine, values = STEPWISE[self.step.part_of], ways[0].routine, self.values[""]
        others = [role for name in stepwise.pair for role in _gives(FUNCTIONS[name])]
        shapes = {role: np.shape(value) for role, value in (values | self.expected[""]).items()}
        wanted = [
            [role, list(shapes[role]), [one.taken for one in stepwise.roles[role].layouts]]
            for role in dict.fromkeys([*_gives(self.step), *others])
        ]
        roots = [f"{slot.holder}.{slot.name}" for slot in routine.written if slot.holder]
        roots += _gives(self.step) * any(not slot.holder for slot in routine.written)
        return {
            "trials": [["\n".join(way.lines), way.kind] for way in ways],
            "roots": ["result", *roots],
            "wanted": wanted,
            "probes": {
                kind: {name: own[name] for name in self.step.arguments} for kind, own in self.values.items()
            },
        }

    def read(self, way: Way, found: list[list[Any]]) -> Way | None:
        """Each output is the part that is right, or else the nearest in the likeliest layout."""
        outputs: dict[str, Output] = {}
        untouched = {*way.layouts} - {way.roles.get(slot) for slot in way.routine.written}
        found = [one for one in found if one[1] not in untouched]
        for role in _gives(self.step):
            ranked = []
            for name, part, place, got in found:
                if name == role and all(part != output.part for output in outputs.values()):
                    layout = way.stepwise.roles[role].layouts[place]
                    gap = _gap(np.array(got), self.expected[layout.kind or way.kind][role])
                    if gap < np.inf and not (self.usual_only and layout.meaning):
                        ranked.append(
                            (gap >= _RIGHT, place, gap, part, layout, np.size(got) < 2 or np.ptp(got) > 0)
                        )
            if not ranked:
                return None
            *_, gap, part, layout, varies = min(ranked)
            outputs[role] = Output(part, layout, gap, varies)
        parts = {output.part for output in outputs.values()}
        further = ((name, got) for name, part, place, got in found if not place and part not in parts)
        farthest = _NEAR if _is_named(self.step, way.routine) else np.inf
        more = any(
            _RIGHT < _gap(np.array(got), self.values[way.kind][name]) < farthest
            for name, got in further
            if name in self.step.arguments
        )
        return replace(way, outputs=outputs, does_more=more)


@dataclass
class _Finder:
    worker: Transport
    timeout: float
    routines: list[Routine]
    chosen: bool  # the user has said which step the routine is
    found: list[Way] = field(default_factory=list)

    def tried(self, probe: _Probe, guesses: Iterator[Way]) -> Iterator[Way]:
        """Most wrong guesses raise at once. The calls that return take the time, so those are counted."""
        answers = 0
        while answers < _MOST_ANSWERS and (batch := list(islice(guesses, _BATCH))):
            reply = self.worker.call("ways", probe.request(batch), seed=0, timeout=self.timeout)
            if reply.status != "ok":
                self.routines = [routine for routine in self.routines if routine is not batch[0].routine]
                return
            found = json.loads(reply.outputs[BARE].tobytes())
            answers += sum(map(bool, found))
            yield from filter(None, map(probe.read, batch, found))

    def best_way(self, step: Function, routine: Routine, *, like: str | None = None) -> Way | None:
        """One under which it is right, or else the likeliest. `like` is the kind that its partner has."""
        faulty, most = [], _MOST_TRIALS // (1 if self.chosen or _is_named(step, routine) else 3)
        for number, (m, d, k) in enumerate(_PROBES):
            guesses = _guesses(step, routine, [way for way in self.found if way.near], flat=d == 1)
            guesses = (way for way in guesses if like is None or (not way.unusual and way.kind in ("", like)))
            count = (routine in self.routines) * most // (8 if number else 1)
            for way in self.tried(_Probe(step, (m, d, k), like is not None), islice(guesses, count)):
                if way.right:
                    return way
                works = self.chosen or way.by_names or any(one.varies for one in way.outputs.values())
                faulty += [way] * (works and d != k and not way.strained and (way.near or not way.unusual))
        return min(faulty, key=lambda way: not way.near, default=None)

    def search(self, step: Function) -> None:
        """Once a routine is right, only those that are named for the step are still tried."""
        for routine in sorted(self.routines, key=lambda routine: not _is_named(step, routine)):
            settled = any(way.right for way in self.found if way.step is step)
            if (
                self.chosen
                or _is_named(step, routine)
                or not (settled or _DRIVER.search(plain(routine.name)))
            ):
                self.found += filter(None, [self.best_way(step, routine)])

    def is_meant(self, way: Way) -> bool:
        """Whether there is reason enough to hold a routine that is not right to be the step."""
        routine, step = way.routine, way.step
        if self.chosen or way.right:
            return True
        if step.name not in way.stepwise.pair:  # many a number comes near another by chance
            return _is_named(step, routine) and {*way.layouts} <= {*step.arguments, "k", "m", "d"}
        others = [
            other for other in self.found if other.step is not step and other.step.name in way.stepwise.pair
        ]
        partners = [other.routine for other in others if other.near and other.routine is not routine]
        given = (slot for slot, role in way.roles.items() if role in step.arguments and role != "X")
        if not _is_named(step, routine) and any(map(routine.reworks, given)):
            return False
        if way.does_more or any(one in routine.reached for one in partners):
            return False
        if _is_named(step, routine) or any(routine.feeds(one) and one.feeds(routine) for one in partners):
            return True
        whole = re.search(FUNCTIONS[step.part_of].names.called, plain(routine.name))
        return way.near and not way.unusual and not whole


class Steps(NamedTuple):
    ways: list[Way]
    doubts: list[str]  # questions on the steps that were not found, and remarks on those that were


def _naming(routine: Routine, step: Function) -> str:
    return f"{_messages.quote(f'{routine.file.path.as_posix()}:{routine.title}')} --as {step.name}"


def _asking(routine: Routine, step: Function) -> str:
    return f"Is {routine.title} meant to be a {step.name}? Then check {_naming(routine, step)}."


def checking_alone(way: Way) -> str:
    return f"For one step alone, check {_naming(way.routine, way.step)}."


def hide_a_loop(ways: Sequence[Way]) -> bool:
    """Whether the steps seem right, and would so pass for a routine that runs them and is not checked."""
    pair = [way.routine for way in ways if way.step.name in way.stepwise.pair]
    loops = (
        one for one in pair[0].callers if one in pair[-1].callers and not _NO_STEP.search(plain(one.name))
    )
    return all(way.right for way in ways) and any(one.iterates for one in loops)


def _has_a_driver(routine: Routine) -> bool:
    return any(not _NO_STEP.search(plain(caller.name)) for caller in routine.callers)


def _steps_of(finder: _Finder, stepwise: Stepwise, only: Function | None) -> Steps:
    for step in [only] if only else stepwise.steps:
        if only or step.name in stepwise.pair or finder.found:
            finder.search(step)
    chosen, doubts = {}, []
    for step in [only] if only else stepwise.steps:
        own = [way for way in finder.found if way.step is step]
        meant = [way for way in own if finder.is_meant(way)]
        # A right helper must not hide the faulty step that calls it.
        hiding = [way for way in meant if not way.right and _is_named(step, way.routine)]
        meant = [way for way in meant if not any(way.routine in one.routine.reached[1:] for one in hiding)]
        if meant:
            chosen[step.name] = min(meant, key=lambda way: not way.right)
        left = [
            way for way in (meant or own * (step.name in stepwise.pair)) if way is not chosen.get(step.name)
        ]
        doubts += [_asking(way.routine, step) for way in left if not way.right and not way.does_more][:1]
    if all(name in chosen for name in stepwise.pair):
        chosen |= _agreeing(finder, *(chosen[name] for name in stepwise.pair))
    elif not only:
        lacking = " or ".join(name for name in stepwise.pair if name not in chosen)
        if all(way.right for way in chosen.values()):  # that one step is right says too little of the fit
            alone = [way for way in chosen.values() if not _has_a_driver(way.routine)][:1]
            return Steps([], doubts + [f"Where is the {lacking}? {checking_alone(way)}" for way in alone])
        doubts = doubts or [f"no {lacking} was found, so only a part of the algorithm is checked."]
    return Steps(list(chosen.values()), doubts)


def _agreeing(finder: _Finder, first: Way, last: Way) -> dict[str, Way]:
    """Where one step feeds the other, neither may be excused by a meaning that the other does not share."""
    kind = last.kind if first.kind not in (_usual_kind(first.step), last.kind) else first.kind
    agree = kind == first.kind or not last.routine.feeds(first.routine)
    for giver, taker in ((first, last), (last, first)):
        meanings = ((output, taker.layouts[role]) for role, output in giver.outputs.items())
        differ = any(output.layout.meaning != layout.meaning for output, layout in meanings)
        agree &= not (differ and giver.routine.feeds(taker.routine))
    if agree:
        return {}
    again = (
        finder.best_way(way.step, way.routine, like=like) for way, like in ((first, kind), (last, last.kind))
    )
    return {way.step.name: way for way in again if way}


def _usual_kind(step: Function) -> str:
    return step.form.choice[1].values[0] if step.form.choice else ""


# The wrapper.


_IMPORTS = {
    "namedtuple(": "from collections import namedtuple",
    "deepcopy(": "from copy import deepcopy",
    "SimpleNamespace(": "from types import SimpleNamespace",
    "": "\nimport numpy as np\n\nfrom unsupcheck import load_definitions\n",
}


def _opening(files: Sequence[File], folder: Path | None = None, code: str | None = None) -> str:
    """With the imports and helpers that the `code` uses, or with all."""
    lines = [line for use, line in _IMPORTS.items() if code is None or use in code]
    for file in files:
        path = _messages.relative(file.path, folder) if folder else file.path.as_posix()
        lines.append(f"{file.module} = load_definitions({json.dumps(path)}, beside=__file__)")
    helpers = [HELPERS["labels_of"], *(one for stepwise in STEPWISE.values() for one in stepwise.helpers)]
    used = (one for one in helpers if code is None or one.split()[1].partition("(")[0] in code)
    return "\n\n\n".join(["\n".join(lines).lstrip(), *used])


def _function(way: Way) -> tuple[str, Values]:
    """With its conventions."""
    step, lines, parameters, declared = way.step, way.lines, list(way.step.arguments), dict[str, Any]()
    if LABEL_BASE in step.conventions:  # the layouts have seen to that, and no probe may excuse a slip
        declared[LABEL_BASE.name] = 0
    if step.form.choice and way.kind != _usual_kind(step):
        parameters.append(step.form.choice[0])
        declared[step.form.choice[1].declared_as] = [way.kind]
    texts = {role: output.layout.taken.format(output.part) for role, output in way.outputs.items()}
    returns = (node for node in ast.walk(way.routine.node) if isinstance(node, ast.Return) and node.value)
    if any(ast.unparse(node).startswith(("return None", "return (None")) for node in returns):
        lines += [f"if {next(iter(way.outputs.values())).part} is None:", "    return None"]
    entries = ", ".join(f'"{role}": {text}' for role, text in texts.items())
    lines.append(f"return {next(iter(texts.values())) if step.bare else f'{{{entries}}}'}")
    declared |= {ONE_COLUMN.name: True} if any(layout.flat for layout in way.layouts.values()) else {}
    return "\n    ".join([f"def {step.name}({', '.join(parameters)}):", *lines]), declared


def wrapper_of(ways: Sequence[Way], folder: Path | None) -> str:
    functions = {way.step.name: _function(way) for way in ways}
    texts = [text for text, _ in functions.values()]
    declared = {name: conventions for name, (_, conventions) in functions.items() if conventions}
    top = _opening(list(dict.fromkeys(way.routine.file for way in ways)), folder, "".join(texts))
    return "\n\n\n".join([top, *[f"CONVENTIONS = {declared}"] * bool(declared), *texts]) + "\n"


def told(way: Way) -> str:
    given = ", ".join(
        f"{slot.name}={way.layouts[role].given.format(role)}" for slot, role in way.roles.items()
    )
    read = ", ".join(
        f"{role} = {output.layout.taken.format(output.part)}" for role, output in way.outputs.items()
    )
    return f"Inferred for {way.step.name}: {way.routine.title}({given}). Read: {read}."


def _candidates(files: Sequence[File], name: str, *, helpers_only: bool) -> list[Routine]:
    """Where the source names a class, its methods."""
    routines = [one for file in files for one in file.routines if file is files[0] or files[0].mentions(one)]
    if helpers_only:
        routines = [one for one in routines if one.callers or one.file is not files[0]]
    elif name:
        routines = [one for one in routines if one.owner and one.owner.name == name]
    return [one for one in routines if one.is_safe and not (one.iterates or _NO_STEP.search(plain(one.name)))]


def find_steps(
    source: Source, options: Options, wholes: Sequence[str], *, helpers_only: bool = False
) -> Steps:
    """Those of one of these whole functions, or the one step that the source is checked as."""
    if not (wholes and (file := file_of(source)) and top_level(source)):
        return Steps([], [])
    asked, name, files = FUNCTIONS.get(source.function or ""), source.parts[1], files_of(file)
    only = asked if asked and asked.part_of else None
    chosen = [routine for routine in files[0].routines if only and routine.title == name]
    if not (routines := chosen or _candidates(files, name, helpers_only=helpers_only)):
        return Steps([], [])
    found, named = [], [one for one in wholes if re.search(FUNCTIONS[one].names.called, plain(file.stem))]
    with connect(replace(source, wrapper=_opening(files), exploring=True), options.start_timeout) as worker:
        for whole in reversed(named or wholes):  # a mixture's steps would also pass for those of k-means
            other = re.compile(FUNCTIONS[whole].names.other_models)
            own = [one for one in routines if asked or not other.search(plain(f"{file.stem}_{one.title}"))]
            finder = _Finder(worker, options.timeout, own, bool(chosen))
            found.append(_steps_of(finder, STEPWISE[whole], only))
            if len(found[-1].ways) > 1:
                break
    return max(found, key=lambda steps: (len(steps.ways), len(steps.doubts)))


def suspect_steps(source: Source, options: Options, whole: str) -> Iterator[Source]:
    """The helpers of a whole fit that has failed, as far as they are steps and are not right."""
    for way in find_steps(source, options, [whole], helpers_only=True).ways:
        if not way.right:
            subject = f"{way.routine.file.path.as_posix()}:{way.routine.title}"
            wrapper = wrapper_of([way], None)
            yield replace(source, subject=subject, function=way.step.name, params=(), wrapper=wrapper)
