"""Guesses at how the code is trained: which calls are made, and what each parameter gets.

Names only order the guesses. `reader` tries them.
"""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from unsupcheck._adapt.calls import (
    DERIVED,
    UNKNOWN,
    bind,
    check_metric,
    first_call,
    reduces,
    role_of,
    roles_in,
    supplied_by,
    training_methods,
    unknown_in,
)
from unsupcheck._adapt.explorer import Explorer, Probe, Survey, arguments
from unsupcheck._adapt.reading import Call, Callee, Parameter, Reading, Unclear
from unsupcheck.properties.catalogue import FUNCTIONS
from unsupcheck.properties.fields import Choice
from unsupcheck.properties.function import Function
from unsupcheck.properties.names import (
    CLUSTER_COUNT,
    METRIC_NAMES,
    RENUMBERING,
    START,
    fits,
    is_a_helper,
    plain,
    words_of,
)

# What a parameter gets until its meaning is known. It runs as a count, a tolerance, a flag or a size.
_A_NUMBER = "np.shape(X)[1]"
MANY, _TINY = "100", "1e-9"
_EUCLIDEAN = "lambda a, b: np.linalg.norm(np.subtract(a, b))"
EVERY_COLUMN = ("if k != X.shape[1]:", "    raise NotImplementedError")  # for code that takes no k
_PREPARES = "init|setup|prepare|load|start|^set"
_MOST_GUESSES = 200  # for one order of calls
_MOST_UNNAMED = 4  # methods that are tried as the training


class _Guess(NamedTuple):
    cost: int  # it is tried after those that cost less
    role: str  # no two parameters of a call have the same one
    code: str
    blind: bool = False  # nothing in the parameter's name asks for it


class _Way(NamedTuple):
    """Calls whose parameters are filled one by one."""

    calls: Sequence[Call]
    guesses: tuple[tuple[int, _Guess], ...] = ()  # each after the place of its call

    @property
    def roles(self) -> list[str]:
        return [guess.role for _, guess in self.guesses]

    def allows(self, place: int, guess: _Guess) -> bool:
        taken = {*supplied_by(self.calls[place]), *(one.role for at, one in self.guesses if at == place)}
        return not guess.role or guess.role not in taken

    def giving(self, place: int, name: str, guess: _Guess) -> "_Way":
        calls = list(self.calls)
        calls[place] = calls[place].giving(name, guess.code) if guess.code else calls[place]
        return _Way(calls, (*self.guesses, (place, guess)))


def _essential(function: Function) -> list[str]:
    return [name for name, field in function.arguments.items() if not isinstance(field, Choice)]


def _guesses(reading: Reading, call: Call, parameter: Parameter, lacking: Sequence[str]) -> list[_Guess]:
    """For a required parameter whose role is not known."""
    function, name = reading.function, parameter.name
    given, named = function.names.given, call.callee.parameters
    asked = {
        p.name: role
        for p in named
        for role in given
        if fits(given[role].names, p.name) or role_of(function, p) == role
    }
    words = words_of(re.sub("(?i)data", "_data_", name))
    hinted = {role_of(function, parameter._replace(name=word)) for word in words}
    found = []
    for role in lacking:
        needless = role == "k" and bool(asked) and role not in hinted  # a start says how many there are
        found.append(
            _Guess(3 if needless else -2 * (role in hinted), role, DERIVED.get(role, role), needless)
        )
    found += [_Guess(1, "", _A_NUMBER, blind=name in asked), _Guess(3, "X", DERIVED["X"], blind=True)]
    if "k" in function.controls:
        found.append(_Guess(0, "k", "k"))
    if "k" in lacking and re.search("param|conf|opt|arg|setting", name):
        keys = (word for word in sorted(reading.target.words) if re.match("[kK]$|n", word))
        counts = [word for word in keys if fits(function.names.arguments["k"], word)]
        found.append(_Guess(1, "k", f"dict.fromkeys({json.dumps(counts)}, k)"))
    if fits(f"({METRIC_NAMES})(f|fn|fun|func|function)?", name):
        found += [_Guess(0, "", '"euclidean"'), _Guess(0, "", _EUCLIDEAN)]
    for role in given:
        completes = len(asked) > 1 and name not in asked and role not in (START, *asked.values())
        cost = -4 if role == asked.get(name) else -1 if completes else 4 if name in asked else 2
        found += [_Guess(cost + min(n, 2), role, code, cost > 0) for n, code in enumerate(given[role].codes)]
    return found


def _in_place_of_its_default(function: Function, parameter: Parameter) -> _Guess | None:
    """For an optional parameter that the code may not be able to do without."""
    if function.bare and parameter.default == "None":
        named = (given for given in function.names.given.values() if fits(given.names, parameter.name))
        return next((_Guess(2, "", given.codes[0]) for given in named), None)
    sizes = parameter.name == "n" or role_of(function, parameter._replace(required=True)) == "columns"
    if sizes and parameter.default in ("1", "2", "3") and not (function.bare or reduces(function)):
        return _Guess(2, "columns", DERIVED["columns"])
    return None


def _with_inputs(reading: Reading, calls: Sequence[Call], roles: Sequence[str]) -> Reading:
    """Add the calls, with only the controls that they cannot do without."""
    function, before = reading.function, list(reading.before)
    needed = [name for call in calls for name, p in call.controls.items() if p.required or name == "k"]
    needed += [role for role in roles if role in function.controls]
    codes = " ".join(code for call in calls for code in call.arguments.values())
    parts = function.names.given.keys() - {START}
    if function.names.own_start and parts & set(roles):
        if parts <= set(roles):
            needed.append(START)
        else:  # the laws on a given start would not hold
            before.append(f"start = {function.names.own_start}")
            calls = [
                replace(c, arguments={n: v.replace(f"{START}[", "start[") for n, v in c.arguments.items()})
                for c in calls
            ]
    before += [RENUMBERING] * (CLUSTER_COUNT in codes)
    controls = {**reading.controls, **dict.fromkeys(needed)}
    return replace(reading, calls=tuple(calls), controls=controls, before=tuple(before))


def _with_globals(reading: Reading, calls: Sequence[Call], survey: Survey) -> tuple[Reading, set[str]]:
    """A script's code may read k, a size or the data from the top level. Also gives the roles so filled."""
    words, filled = set(reading.target.words), set[str]()
    roles = {role for call in calls for role in supplied_by(call)}
    for _ in survey.callees:
        words.update(*(callee.words for callee in survey.callees if callee.name in words))
    read = sorted(words & survey.settings.keys())
    named = {name: role_of(reading.function, Parameter(name, True, None, True)) for name in read}
    nameless = [name for name in read if not (named[name] or survey.settings[name])]
    if len(nameless) == 1 and not any(map(unknown_in, calls)) and "X" not in {*roles, *named.values()}:
        named[nameless[0]] = "X"  # nothing else can bring the data in
    for name, role in named.items():
        is_set = survey.settings[name]
        if role in (*_essential(reading.function), "columns", "rows") and not (
            is_set and role in {*roles, "X"}
        ):
            line = f"theirs.{name} = {DERIVED.get(role, role)}"
            reading, filled = replace(reading, before=(*reading.before, line)), {*filled, role}
    return reading, filled


def _filled(reading: Reading, calls: list[Call], survey: Survey) -> list[Reading]:
    """Each way to pass every essential input and to fill every parameter. Raises `Unclear`."""
    function, supplied = reading.function, {role for call in calls for role in supplied_by(call)}
    reading, filled = _with_globals(reading, calls, survey)
    lacking = [role for role in _essential(function) if role not in supplied | filled]
    ways = [_Way(calls)]
    for place, call in enumerate(calls):
        for parameter in call.callee.parameters:
            free = parameter.name not in call.arguments and not role_of(function, parameter)
            if parameter.name in unknown_in(call):
                guesses = _guesses(reading, call, parameter, lacking)
            elif "k" in lacking and free and re.fullmatch(r"None|[1-9]\d*", parameter.default or ""):
                guesses = [_Guess(0, "", ""), _Guess(2, "k", "k")]
            elif free and (needed := _in_place_of_its_default(function, parameter)):
                guesses = [_Guess(0, "", ""), needed]
            else:
                continue
            ways = [w.giving(place, parameter.name, g) for w in ways for g in guesses if w.allows(place, g)]
            ways = sorted(ways, key=lambda way: sum(guess.cost for _, guess in way.guesses))[:_MOST_GUESSES]
    complete = []
    for way in ways:
        counted = function.names.given.keys() & way.roles  # a start says how many there are
        if set(lacking) <= {*way.roles, *["k"] * bool(counted)}:
            blind = any(guess.blind for _, guess in way.guesses)
            complete.append(_with_inputs(replace(reading, blind=blind), way.calls, way.roles))
    for way in ways if reduces(function) and not reading.guessed else ():
        if set(lacking) - set(way.roles) == {"k"}:
            complete.append(_with_inputs(replace(reading, before=EVERY_COLUMN), way.calls, way.roles))
    if not complete:
        spoken = " and ".join({"X": "the data", "k": "k"}.get(role, f"the {role}") for role in lacking)
        raise Unclear(f"How is {reading.target.name} given {spoken}?", _with_inputs(reading, calls, []))
    return complete


def _orders(function: Function, target: Callee) -> Iterator[tuple[list[Callee], int, bool]]:
    """The methods to call, how many of them only prepare, and whether no name vouches for them."""
    named = training_methods(function, target)
    for place, one in enumerate(
        named[:2]
    ):  # k may come only with a later method, as in `fit(X)` and then `transform(X, k)`
        later = [
            other for other in named[place:] if "k" in roles_in(function, other) - roles_in(function, one)
        ]
        yield from (([one, other], 0, False) for other in later)
    steps = {word for method in target.methods for word in method.words - {method.name}}
    preparing = [method for method in target.methods if re.search(_PREPARES, plain(method.name))]
    others = [m for m in target.methods if m not in (*named, *preparing) and not is_a_helper(m.name)]
    rivals = "|".join({other.names.called for other in FUNCTIONS.values()} - {function.names.called})
    others = [
        method for method in others if not re.search(rivals, plain(method.name))
    ]  # a k-means for a start
    others = sorted(others, key=lambda method: (method.name in steps, -len(method.words)))[:_MOST_UNNAMED]
    for method in (*named, *others):
        yield [method], 0, method in others
        unused = [one for one in preparing if one.name not in method.words]
        firsts = [[one] for one in (*unused, *named[:1]) if one != method] + [unused] * (len(unused) > 1)
        yield from (([*first, method], len(first), method in others) for first in firsts)
    yield [], 0, True


def ways_to_train(reading: Reading, params: Mapping[str, Any], survey: Survey) -> list[list[Reading]]:
    """For each order of calls, the ways to fill them, the likeliest first. Raises `Unclear`."""
    function, found, doubts = reading.function, [], []
    first = first_call(function, reading.target, params)
    for methods, preparing, guessed in (
        _orders(function, reading.target) if reading.has_model else [([], 0, False)]
    ):
        calls = [first, *(bind(function, method, "model", params, []) for method in methods)]
        try:
            for method in methods:
                check_metric(method, params)
            way = replace(reading, preparing=preparing, guessed=guessed or reading.guessed)
            found.append(_filled(way, calls, survey))
        except Unclear as doubt:
            doubts.append(doubt)
    if doubts and not found:
        raise doubts[0]
    return found


# Parameters whose names say nothing, and that take no array


def unsettled(reading: Reading) -> list[tuple[int, str]]:
    """Each one's name, after the place of its call."""
    calls = enumerate(reading.calls)
    return [
        (place, name) for place, call in calls for name, code in call.arguments.items() if code == _A_NUMBER
    ]


def _number(explorer: Explorer, reading: Reading, probe: Probe, place: int, name: str) -> str:
    """None, if that will do. Else the value that makes it work longest, as a cap or a tolerance can."""
    values = arguments(reading, probe) | {"X": probe.unclustered()}
    if words := reading.calls[place].callee.words_for.get(name):
        return next((json.dumps(word) for word in words if re.match("(?i)random|eucl|full", word)), "")
    if reading.function.bare:  # it has no loop to stop, so a number may well pick one row or one cluster
        return ""
    if explorer.attempt(reading.giving(place, name, "None"), [], values).ok:
        return "None"
    work = {
        code: explorer.run(reading.giving(place, name, code), values).work
        for code in (_TINY, MANY, DERIVED["rows"], DERIVED["columns"])
    }
    best = next(code for code in work if 2 * work[code] >= max(work.values()))
    return best if min(work.values()) < 0.6 * work[best] else ""


def asking_for(reading: Reading) -> Unclear:
    for place, name in unsettled(reading)[::-1]:
        reading = reading.giving(place, name, UNKNOWN)
    question = f"What should {reading.calls[place].callee.name} get for {name}?"
    return Unclear(f"{question} A plain value can be given with --param {name}=VALUE.", reading)


def with_numbers(explorer: Explorer, reading: Reading, probe: Probe) -> Reading:
    """A cap shows itself only once the tolerance is small, so each gets a second try. Raises `Unclear`."""
    for _ in unsettled(reading)[:2]:
        for place, name in unsettled(reading):
            reading = reading.giving(place, name, _number(explorer, reading, probe, place, name) or _A_NUMBER)
    if unsettled(reading):
        raise asking_for(reading)
    return reading
