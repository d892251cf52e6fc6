"""Arrays that note what is done to them, so that a law's own arithmetic can be written out as NumPy.

What does not depend on the subject's outputs is folded into plain numbers. What does stays a formula, and so
stays right when mended code returns another order, other signs or another local optimum.
"""

import ast
import math
import operator
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import count
from keyword import iskeyword
from types import FrameType, ModuleType
from typing import Any

import numpy as np

_SHORT = 40  # characters: a longer formula of the inputs alone gives way to its value
_LINE = 72  # and a longer one of the outputs gets a line of its own


class Untraceable(Exception):
    """The message says what cannot be written as NumPy."""


def literal(value: Any) -> str:
    """Python for a value. Any text in it stays a string."""
    if isinstance(value, np.ndarray) and value.ndim:
        if not value.size:
            return f"np.zeros({value.shape}, {value.dtype.name!r})"
        usual = value.dtype.name in ("float64", "int64", "bool")
        return f"np.array({literal(value.tolist())}{'' if usual else f', {value.dtype.name!r}'})"
    if isinstance(value, np.ndarray | np.generic):
        return literal(value.item())
    if isinstance(value, float) and not math.isfinite(value):
        return repr(value).replace("inf", "np.inf").replace("nan", "np.nan")
    if isinstance(value, list | tuple | dict | slice):
        return _spelled(value, literal)
    if isinstance(value, type | np.dtype):
        return repr(np.dtype(value).name)
    if value is ... or isinstance(value, str | int | float | range | None):
        return "..." if value is ... else repr(value)
    raise Untraceable(f"it uses a {type(value).__name__}")


def _spelled(value: Any, spell: Callable[[Any], str]) -> str:
    if isinstance(value, slice):
        return f"slice({spell(value.start)}, {spell(value.stop)}, {spell(value.step)})"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{literal(key)}: {spell(item)}" for key, item in value.items()) + "}"
    items = ", ".join(map(spell, value))
    return f"[{items}]" if isinstance(value, list) else f"({items}{',' * (len(value) == 1)})"


def is_name(text: str) -> bool:
    return text.isascii() and text.isidentifier() and not iskeyword(text)


def spelled_call(
    callee: str, arguments: Iterable[Any], keywords: dict[str, Any], spell: Callable[[Any], str]
) -> str:
    named = (f"{n}={spell(v)}" if is_name(n) else f"**{spell({n: v})}" for n, v in keywords.items())
    return f"{callee}({', '.join([*map(spell, arguments), *named])})"


Spell = Callable[[Any], str]


@dataclass(eq=False)
class Step:
    """One value, and how it came about."""

    value: Any
    write: Callable[[Spell], str] | None = None  # given how to spell each operand. None: as a literal
    free: bool = False  # it depends on the subject's outputs
    name: str = ""
    named: bool = False  # it gets a line of its own in any case
    changed: "Traced | None" = None  # the array of which it is a copy, which `write` then changes as `_`
    converted: "Traced | None" = None  # the same numbers in another dtype


class Traced:
    """Stands in for an array or a number."""

    __slots__ = ("step",)

    def __init__(self, step: Step) -> None:
        self.step = step

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self.step.value)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        found, own = getattr(self.step.value, name), Traced(self.step)
        if name == "mT":  # which NumPy 1 lacks
            return own.swapaxes(-1, -2)
        if name in ("shape", "ndim", "size", "dtype", "flags", "tobytes"):
            return found
        if name == "item":
            return lambda: own.ravel()[0]
        if name == "tolist":
            return lambda: [row.tolist() for row in own] if own.ndim else own
        if callable(found):
            return partial(_applied, found, lambda spell: f"({spell(own)}).{name}", on=own)
        return _result(found, lambda spell: f"({spell(own)}).{name}", [own])

    def __array_function__(self, function: Any, types: Any, arguments: Any, keywords: Any) -> Any:
        name = f"{function.__module__.replace('numpy', 'np')}.{function.__name__}"
        return _Numpy(function, name)(*arguments, **keywords)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, out: Any = None, **keywords: Any) -> Any:
        if method == "__call__" and ufunc.__name__ in _UFUNCS and not keywords:
            return _operation(_UFUNCS[ufunc.__name__], *inputs)
        if not hasattr(np, ufunc.__name__):
            return getattr(ufunc, method)(*plain(inputs), **keywords)
        function = _Numpy(ufunc, f"np.{ufunc.__name__}")
        return (function if method == "__call__" else getattr(function, method))(*inputs, **keywords)

    def __getitem__(self, key: Any) -> Any:
        own, key = _frozen((self, key))
        value = plain(own)[plain(key)]
        forwards = (
            not key if type(key) is tuple else isinstance(key, slice) and not (key.step or is_free(key))
        )
        if forwards and _is_as_before(value, own):
            return Traced(self.step)
        return _result(value, lambda spell: f"({spell(own)})[{_index(key, spell)}]", [own, key])

    def __setitem__(self, key: Any, value: Any) -> None:
        key, value = _frozen((key, value))
        self.change(
            lambda copy: operator.setitem(copy, plain(key), plain(value)),
            lambda spell: f"_[{_index(key, spell)}] = {spell(value)}",
            [key, value],
        )

    def change(self, edit: Callable[[Any], None], write: Callable[[Spell], str], operands: list[Any]) -> None:
        before, value = Traced(self.step), self.step.value.copy()
        edit(value)
        free = is_free([before, operands])
        self.step = Step(value, write, True, named=True, changed=before) if free else Step(value)

    def __len__(self) -> int:
        return len(self.step.value)

    def __iter__(self) -> Iterator[Any]:
        return (self[index] for index in range(len(self)))

    def __bool__(self) -> bool:
        if self.step.free:
            BRANCHES.append(Traced(self.step))
        return bool(self.step.value)

    # A plain value leaves the trace. A second trace on other numbers shows whether that mattered.

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        return np.array(self.step.value, dtype)

    def __float__(self) -> float:
        return float(self.step.value)

    def __index__(self) -> int:
        return operator.index(self.step.value)

    def __int__(self) -> int:
        return int(self.step.value)

    def __round__(self, digits: int | None = None) -> Any:
        return round(self.step.value, digits)

    def __hash__(self) -> int:
        return hash(self.step.value)

    def __format__(self, form: str) -> str:
        return format(self.step.value, form)


BRANCHES: list[Traced] = []  # the conditions on the outputs that the code has branched on

_SIGNS = {
    **{"add": "+", "sub": "-", "mul": "*", "truediv": "/", "floordiv": "//", "mod": "%", "pow": "**"},
    **{"matmul": "@", "and": "&", "or": "|", "xor": "^", "neg": "-", "invert": "~", "abs": "abs"},
    **{"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="},
}
_UFUNCS = {
    **{"add": "add", "subtract": "sub", "multiply": "mul", "divide": "truediv", "matmul": "matmul"},
    **{"less": "lt", "less_equal": "le", "greater": "gt", "greater_equal": "ge", "equal": "eq"},
}
_NEUTRAL = {"add": 0, "sub": 0, "mul": 1, "truediv": 1}


def _operation(name: str, *operands: Any) -> Any:
    if any(getattr(type(one), "__array_ufunc__", True) is None for one in operands):
        return NotImplemented
    operands = _frozen(operands)
    value = getattr(operator, f"__{name}__")(*plain(operands))
    for kept, other in [operands, operands[::-1]][: 1 + (name in ("add", "mul"))] * (name in _NEUTRAL):
        if not is_free(other) and np.all(plain(other) == _NEUTRAL[name]) and _is_as_before(value, kept):
            return Traced(kept.step)

    def write(spell: Spell) -> str:
        texts = [f"({spell(one)})" for one in operands]
        return f" {_SIGNS[name]} ".join(texts) if texts[1:] else _SIGNS[name] + texts[0]

    return _result(value, write, operands)


for _name in _SIGNS:
    setattr(Traced, f"__{_name}__", lambda *operands, name=_name: _operation(name, *operands))
    setattr(Traced, f"__r{_name}__", lambda right, left, name=_name: _operation(name, left, right))


def _index(key: Any, spell: Spell) -> str:
    if type(key) is tuple and len(key) > 1:
        return ", ".join(_index(part, spell) for part in key)
    if not isinstance(key, slice):
        return spell(key)
    ends = ("" if end is None else spell(end) for end in (key.start, key.stop, key.step))
    return ":".join(ends).removesuffix(":")


def _each(value: Any, change: Callable[[Any], Any]) -> Any:
    """The value with `change` applied to whatever it holds."""
    if type(value) is Traced or not isinstance(value, list | tuple | dict | slice):
        return change(value)
    if isinstance(value, dict):
        return {key: _each(item, change) for key, item in value.items()}
    if isinstance(value, slice):
        return slice(*_each((value.start, value.stop, value.step), change))
    items = [_each(item, change) for item in value]
    return type(value)(*items) if hasattr(value, "_fields") else type(value)(items)


def plain(value: Any) -> Any:
    return _each(value, lambda one: one.step.value if type(one) is Traced else float if one is Float else one)


def _steps(value: Any) -> list[Step]:
    held: list[Any] = []
    _each(value, held.append)
    return [one.step for one in held if type(one) is Traced]


def is_free(value: Any) -> bool:
    return any(step.free for step in _steps(value))


def _frozen(operands: Any) -> Any:
    """As they are now, whatever is assigned to them later. Each gets the name that the law has for it."""
    frame: FrameType | None = sys._getframe(1)
    while frame and frame.f_globals is globals():
        frame = frame.f_back
    for name, value in frame.f_locals.items() if frame and is_free(operands) else ():
        if type(value) is Traced and not value.step.name and is_name(name):
            value.step.name = name.strip("_")

    def frozen(one: Any) -> Any:
        return Traced(one.step) if type(one) is Traced else one.copy() if type(one) is np.ndarray else one

    return _each(operands, frozen)


def _is_as_before(value: Any, before: Any) -> bool:
    """Whether it has that traced value's shape and dtype."""
    if type(before) is not Traced:
        return False
    one, other = np.asarray(value), np.asarray(before.step.value)
    return one.shape == other.shape and one.dtype == other.dtype


def _result(value: Any, write: Callable[[Spell], str], operands: Any) -> Any:
    free = is_free(operands)
    if isinstance(value, tuple | list):
        whole = Traced(Step(value, write, free))
        parts = [
            _result(part, lambda spell, i=i: f"({spell(whole)})[{i}]", [whole])  # type: ignore[misc]
            for i, part in enumerate(value)
        ]
        return type(value)(*parts) if hasattr(value, "_fields") else type(value)(parts)
    if not isinstance(value, np.ndarray | np.generic | bool | int | float):
        return value
    if free:
        return Traced(Step(value, write, True))
    if not np.ndim(value):
        return value
    return Traced(Step(value, write if _is_short(write, operands) else None))


def _is_short(write: Callable[[Spell], str], operands: Any) -> bool:
    """Whether it is a brief formula that has no arrays but the inputs."""

    def spell(one: Any) -> str:
        if type(one) is Traced and one.step.write:
            return one.step.name if one.step.named else one.step.write(spell)
        if type(one) in (list, tuple):
            return _spelled(one, spell)
        return "?" * _SHORT if isinstance(one, np.ndarray) else str(getattr(one, "__name__", one))

    return len(write(spell)) <= _SHORT


_CONVERSIONS = ("astype", "asarray", "array", "asfortranarray", "copy", "reshape")
_SHAPES = ("shape", "ndim", "size", "result_type")


def _applied(function: Any, callee: Any, /, *arguments: Any, on: Any = None, **keywords: Any) -> Any:
    """`on` is the array whose method it is."""
    name = getattr(function, "__name__", "")
    arguments, keywords = _frozen((arguments, keywords))
    value = function(*plain(arguments), **plain(keywords))
    if name in _SHAPES:
        return value
    first: Any = on if on is not None else arguments[0] if arguments else None
    converts = name in _CONVERSIONS and type(first) is Traced
    for before in (first, first.step.converted) if converts else ():
        if _is_as_before(value, before) and np.array_equal(value, plain(before), equal_nan=True):
            return Traced(before.step)
    keywords.pop("copy", None)
    arguments = arguments * (name != "sum" or len(arguments) != 1 or arguments[0] is not None)
    found = _result(
        value,
        lambda spell: spelled_call(callee(spell), arguments, keywords, spell),
        [on, arguments, keywords],
    )
    if converts and name == "astype" and type(found) is Traced:
        found.step.converted = first
    return found


class _Numpy:
    """NumPy or a function of it. Every array that it makes is traced, or it could not take in one that is."""

    def __init__(self, real: Any, name: str) -> None:
        self._real, self._name = real, name

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._real, name)
        traced = isinstance(found, ModuleType) or (callable(found) and not isinstance(found, type))
        return _Numpy(found, f"{self._name}.{name}") if traced or name in ("r_", "c_") else found

    def __getitem__(self, key: Any) -> Any:
        key = _frozen(key)
        return _result(self._real[plain(key)], lambda spell: f"{self._name}[{_index(key, spell)}]", key)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        in_place = self._name.endswith((".at", ".fill_diagonal", ".put_along_axis"))
        if in_place and type(arguments[0]) is not Traced:
            return self._real(*plain(arguments), **keywords)
        if self._name == "np.concatenate" and len(arguments[0]) == 1 and type(arguments[0]) is list:
            return arguments[0][0]
        if not in_place:
            return _applied(self._real, lambda spell: self._name, *arguments, **keywords)
        rest = _frozen(arguments[1:])
        return arguments[0].change(
            lambda copy: self._real(copy, *plain(rest), **keywords),
            lambda spell: spelled_call(self._name, rest, keywords, spell).replace("(", "(_, ", 1),
            rest,
        )


class Float(float):
    """`float`, which lets a traced number through."""

    dtype = np.dtype(float)

    def __new__(cls, value: Any = 0.0) -> Any:
        return value if type(value) is Traced else float(value)


_NUMPY = _Numpy(np, "np")
# For the global names of the code that is traced. An exported test has no SciPy.
STAND_INS: dict[str, Any] = {
    "np": _NUMPY,
    "float": Float,
    "logsumexp": _NUMPY.logaddexp.reduce,
    "xlogy": lambda x, y: x * _NUMPY.log(y),
}


class Lines:
    """The statements that work out some traced values."""

    def __init__(self, taken: Iterable[str], *wanted: Any) -> None:
        self.lines: list[str] = []
        self._taken, self._names, self._uses = set(taken), dict[Step, str](), Counter[Step]()
        self._assigned: dict[str, str] = {}  # the name of each formula
        self._count(wanted)

    def _count(self, value: Any) -> str:
        for step in _steps(value):
            self._uses[step] += 1
            if self._uses[step] == 1 and step.write:
                self._count(step.changed)
                step.write(self._count)
        return ""

    def assign(self, wish: str, text: str, *, anew: bool = False) -> str:
        if text in self._assigned and not anew:
            return self._assigned[text]
        wish = wish if is_name(wish) else "value"
        name = next(n for n in (f"{wish}{i if i > 1 else ''}" for i in count(1)) if n not in self._taken)
        self._taken.add(name)
        self._assigned[text] = name
        self.lines.append(f"{name} = {text}")
        return name

    def spell(self, value: Any) -> str:
        if type(value) is not Traced and isinstance(value, list | tuple | dict | slice):
            return _spelled(value, self.spell)
        if type(value) is not Traced:
            text = literal(plain(value))
            return self.assign("known", text) if len(text) > _SHORT and np.ndim(value) else text
        step = value.step
        if step in self._names:
            return self._names[step]
        if step.changed is not None and step.write:
            name = self._changed(step, step.changed, step.write)
        else:
            text = tidy(step.write(self.spell)) if step.write else literal(step.value)
            brief = len(text) <= (_LINE if self._uses[step] == 1 and not step.name else _SHORT // 2)
            if brief and not step.named and text not in self._assigned:
                return text
            name = self.assign(
                step.name or ("value" if step.free else "known"), text, anew=step.value is None
            )
        self._names[step] = name
        return name

    def _changed(self, step: Step, before: Traced, write: Callable[[Spell], str]) -> str:
        name, change = self.spell(before), write(self.spell)
        if before.step.changed is None or self._uses[before.step] > 1:
            name = self.assign(step.name or before.step.name, tidy(f"({name}).copy()"), anew=True)
        self.lines.append(tidy(re.sub(r"\b_\b", name, change, count=1)))
        return name


def tidy(code: str) -> str:
    """Without needless brackets."""
    return ast.unparse(ast.parse(code)) if len(code) < 10_000 else code
