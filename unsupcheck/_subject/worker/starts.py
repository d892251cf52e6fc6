"""Giving a start to code that takes none: just before one line runs, its own start is replaced.

A holder is an expression of that line's scope, such as `self.centers`. With `[each]` in it, it stands for one
value for each cluster. Several names of one object are joined by ` = `, and `.T` at the end says that the
clusters lie along the last axis.
"""

from __future__ import annotations

import dis
import inspect
import linecache
import pickle
import random
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import product
from types import CodeType, FrameType
from typing import Any, Callable

import numpy as np

from .watching import OwnCode, tracing
from .wire import as_bytes

EACH = "[each]"
_FARTHEST = 30  # standard deviations: a density there is 1e-196 of its peak
_DEPTH = 4  # as in self.clusters[each].normal.mean


class _NotANumber(BaseException):
    """Ends a loop that NaN might keep going. Not an Exception, so that the code's handlers let it through."""


def _text_of(code: CodeType, line: int) -> str:
    return linecache.getline(code.co_filename, line).strip()


@lru_cache(maxsize=None)
def _line_of(code: CodeType, text: str) -> int:
    """The first that reads so, or 0. The text, unlike the number, outlasts edits elsewhere in the file."""
    return min(
        (line for _, line in dis.findlinestarts(code) if line and _text_of(code, line) == text), default=0
    )


def _generators(scope: dict[str, Any]) -> list[Any]:
    """The global ones, and those in the scope or on an object there."""
    values = [*scope.values(), *getattr(scope.get("self"), "__dict__", {}).values()]
    own = [
        value
        for value in values
        if type(value) in (np.random.Generator, np.random.RandomState, random.Random)
    ]
    return [np.random.rand.__self__, random.random.__self__, *own]  # type: ignore[attr-defined]


def _numbers_of(value: Any) -> np.ndarray:
    return np.asarray(list(value.values()) if isinstance(value, dict) else value, dtype=float)


def _laid_out(new: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """In that shape, which may have further axes of length 1."""
    if [size for size in new.shape if size != 1] != [size for size in shape if size != 1]:
        raise ValueError("its own start has another shape here")
    return new.reshape(shape)


def _like(old: Any, new: Any) -> Any:
    """The new numbers, in the containers and the type that the old ones are in."""
    if isinstance(old, dict):
        return {key: _like(item, part) for (key, item), part in zip(old.items(), new)}
    if isinstance(old, (list, tuple)):
        return type(old)(map(_like, old, new))
    if isinstance(old, (int, float)):
        return float(new)
    if hasattr(old, "columns"):
        return type(old)(_like(np.asarray(old), new), old.index, old.columns)
    if hasattr(old, "new_tensor"):
        return old.new_tensor(_like(np.asarray(old), new))
    cast = np.array(new).astype(old.dtype)
    if old.dtype.kind != "f" and (cast != new).any():
        raise ValueError("it keeps its start in whole numbers here")
    return cast.view(type(old)) if isinstance(old, np.ndarray) else cast[()]


def _write(scope: dict[str, Any], holder: str, new: np.ndarray) -> None:
    """It binds a new object, since the old one may be a view of the data."""
    if holder.endswith(".T"):
        holder, new = holder[:-2], new.T
    for index, part in enumerate(new) if EACH in holder else [(0, new)]:
        names = holder.replace(EACH, f"[{index}]")
        old = eval(names.partition(" = ")[0], {}, scope)
        value = _like(old, _laid_out(part, _numbers_of(old).shape))
        exec(f"{names} = __start__", {"__start__": value}, scope)


class _Steering:
    def __init__(self, function: str, before: str, writes: dict[str, Any], once: bool) -> None:
        self.function, self.before, self.writes, self.once = function, before, writes, once
        self.problem = "this call took another way to its start"
        self.generators: list[Any] = []
        self.states = b""  # of the generators, once the start is written
        self.earlier = sys.gettrace()
        # Whoever traces this call as well goes on doing so. A compiled tracer would put itself in our place.
        self.other = self.earlier if inspect.isroutine(self.earlier) else None

    def trace(self, frame: FrameType, event: str, argument: Any) -> Any:
        other = self.other and self.other(frame, event, argument)
        line = frame.f_code.co_name == self.function and _line_of(frame.f_code, self.before)

        def follow(frame: FrameType, event: str, argument: Any) -> Any:
            nonlocal other
            other = other and other(frame, event, argument)
            if event != "line" or frame.f_lineno != line:
                return follow
            self._arrive(frame.f_locals)  # Python takes over what a tracer changes there
            frame.f_trace = other or None
            return other or None

        return follow if line else other

    def _arrive(self, scope: dict[str, Any]) -> None:
        if self.once:
            sys.settrace(self.earlier)
        try:
            for holder, new in self.writes.items():
                _write(scope, holder, np.asarray(new, dtype=float))
        except Exception as error:  # raised from here, it would look like the code's own
            self.problem = str(error)
        else:
            self.generators = _generators(scope)
            self.states = pickle.dumps(self.generators)


def _stop(*_: Any) -> None:
    raise _NotANumber("NaN")


def _is_finite(outputs: dict[str, Any]) -> bool:
    return all(np.isfinite(_numbers_of(value)).all() for value in outputs.values() if value is not None)


def _underflows(X: np.ndarray, start: dict[str, Any]) -> bool:
    """Whether a mixture leaves some row almost no density. The starts that code chooses are far broader."""
    offsets = np.swapaxes(X - np.asarray(start["means"])[:, None], 1, 2)
    squares = (offsets * (np.linalg.pinv(start["covariances"]) @ offsets)).sum(axis=1)
    return bool(squares.min(axis=0).max() > _FARTHEST**2)


def steered(
    wrapper: Callable[..., dict[str, Any]],
    arguments: dict[str, Any],
    function: str,
    before: str,
    **holders: str,
) -> dict[str, Any]:
    """Call the wrapper without `init`, and put that into the holders before that line of that function.

    It declines unless the result comes from that start alone. It also declines a call that goes wrong: the
    code never promised to cope with a start that it would not choose, and its own starts are judged anyway.
    """
    known = inspect.signature(wrapper).parameters
    start = arguments["init"] if isinstance(arguments["init"], dict) else {"init": arguments["init"]}
    own = {name: arguments[name] for name in known if name != "init"}
    own.update({"n_init": 1} if "n_init" in own else {})
    in_a_sequence = "reuse" in own and own["reuse"] is not known["reuse"].default  # it fits several times

    if "covariances" in start and _underflows(arguments["X"], start):
        raise NotImplementedError("the start is too narrow for code that never chooses such a one")
    writes = {holder: start[part] for part, holder in holders.items()}
    steering = _Steering(function, before, writes, once=not in_a_sequence)
    on_nan: Any = {} if in_a_sequence or np.geterr()["invalid"] == "raise" else {"invalid": "call"}
    sys.settrace(steering.trace)
    try:
        with np.errstate(call=_stop, **on_nan):
            outputs = wrapper(**own)
        if not _is_finite(outputs):
            _stop()
    except (Exception, _NotANumber) as error:
        if in_a_sequence:
            raise
        raise NotImplementedError("it went wrong from a start that it did not choose") from error
    finally:
        sys.settrace(steering.earlier)
    if not steering.states:
        raise NotImplementedError(f"the start could not be given: {steering.problem}")
    if steering.once and steering.states != pickle.dumps(steering.generators):
        raise NotImplementedError("it drew random numbers after its start, so it may have started again")
    return outputs


# Where code may keep its start: the lines that run once, and the values in scope there that have its shape.


def _members(path: str, value: Any) -> dict[str, Any]:
    if isinstance(value, dict):
        return {f"{path}[{key!r}]": item for key, item in value.items() if type(key) is str}
    plain = not (inspect.ismodule(value) or inspect.isclass(value) or inspect.isroutine(value))
    return {f"{path}.{name}": item for name, item in getattr(value, "__dict__", {}).items() if plain}


def _within(path: str, values: list[Any], k: int, depth: int) -> Iterator[tuple[str, list[Any]]]:
    """The expression and those inside it, each with its one value or with that of each cluster."""
    yield path, values
    if not depth:
        return
    members = [_members(path, value) for value in values]
    inner = {name: [own.get(name) for own in members] for name in members[0]}
    if EACH not in path and isinstance(values[0], (list, dict)) and len(values[0]) == k:
        with suppress(KeyError):
            each = [values[0][index] for index in range(k)]
            inner.update({path + EACH: each} if _members(path, each[0]) else {})
    for name, items in inner.items():
        yield from _within(name, items, k, depth - 1)


def _holders(frame: FrameType, like: np.ndarray) -> dict[str, bytes]:
    """Those that have its shape, with their numbers."""
    objects: dict[tuple[int, str], tuple[list[str], bytes]] = {}
    scope = dict(frame.f_locals)
    found = (one for name in scope for one in _within(name, [scope[name]], len(like), _DEPTH))
    for (path, values), turn in product(found, ("", ".T")[: like.ndim]):
        with suppress(Exception):
            each = np.array([_numbers_of(value) for value in values])
            numbers = _laid_out(each[0].T if turn and EACH not in path else each, like.shape)
            shares = like.ndim > 1 or np.isclose(numbers.sum(), 1)  # k other numbers are no weights
            if shares and not (turn and EACH in path):
                objects.setdefault((id(values[0]), turn), ([], numbers.tobytes()))[0].append(path)
    return {" = ".join(paths) + turn: numbers for (_, turn), (paths, numbers) in objects.items()}


def places(call: Callable[[], Any], start: Any) -> np.ndarray:
    """The arguments for `steered` that may work, likeliest first, as JSON.

    Earlier values come first. For the same values an outer function does, since more ways lead through it.
    """
    parts = start if isinstance(start, dict) else {"init": start}
    own = OwnCode()
    arrivals: Counter[tuple[CodeType, int]] = Counter()
    found: dict[tuple[bytes, ...], dict[tuple[int, tuple[str, ...]], tuple[CodeType, int]]] = {}

    def look(frame: FrameType) -> None:
        depth, each = len(inspect.stack(0)), [_holders(frame, part) for part in parts.values()]
        drawn = pickle.dumps(_generators(frame.f_locals))
        for chosen in product(*(holders.items() for holders in each)):
            names, numbers = zip(*chosen)
            found.setdefault((*numbers, drawn), {}).setdefault((depth, names), (frame.f_code, frame.f_lineno))

    def trace(frame: FrameType, event: str, argument: Any) -> Any:
        last = 0

        def follow(frame: FrameType, event: str, argument: Any) -> Any:
            nonlocal last
            if event == "line":
                if last < frame.f_lineno:
                    arrivals[frame.f_code, frame.f_lineno] += 1
                    if arrivals[frame.f_code, frame.f_lineno] == 1:
                        look(frame)
                last = frame.f_lineno
            return follow

        return follow if own.has(frame) and frame.f_code.co_name.isidentifier() else None

    with tracing(trace):
        call()
    ordered = ((*alike[key], key[1]) for alike in found.values() for key in sorted(alike))
    return as_bytes(
        [
            {"function": code.co_name, "before": _text_of(code, line), **dict(zip(parts, names))}
            for code, line, names in ordered
            if arrivals[code, line] == 1 and _text_of(code, line)
        ]
    )
