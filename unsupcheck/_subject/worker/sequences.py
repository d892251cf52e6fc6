"""A sequence of calls on one object.

A wrapper passes its new model through `reuse`, and gets a stand-in back. The first method that it calls on
that is the training. The operations of the sequence go before and after it, and the wrapper then reads its
outputs as usual. fixtures/sequences.py lists the operations.
"""

from __future__ import annotations

import copy
import inspect
import pickle
import random
import re
import sys
from contextlib import suppress
from functools import partial
from typing import Any, Callable, NamedTuple

import numpy as np

from .calling import raised_by_the_subject
from .wire import as_array, as_bytes

LAST_FIT = "last-fit"
MAY_DIFFER = "may differ"  # an extra output: it has a reason to give another right result than a fresh one
RETURNED, EXPECTED = "what the training returned", "what the method returns"  # two more

_OTHER_DATA = {
    "fit": "2 * X[::-1, ::-1] + 1",
    "fit-taller": "np.vstack([2 * X + 1, X[:5]])",
    "fit-wider": "np.column_stack([X, X[::-1, 0]])",
}
_COPIES = {
    "pickle": "pickle.loads(pickle.dumps(model))",
    # Its arrays are then read-only, as they are when joblib maps a saved estimator into memory.
    "mapped": "pickle.loads(pickle.dumps(model, 5, buffer_callback=(parts := []).append), "
    "buffers=map(bytes, map(pickle.PickleBuffer.raw, parts)))",
    "deepcopy": "copy.deepcopy(model)",
    "clone": "type(model)(**copy.deepcopy(model.get_params(deep=False)))",
}
_FORMS = {
    "list": "{}.tolist()",
    "frame": "pd.DataFrame({})",
    "read-only": "np.broadcast_to({0}, {0}.shape)",
    "strided": "np.repeat({}, 2, axis=-1)[..., ::2]",
}
_TAKES_FRAMES = r"array.like|DataFrame|to_numpy|iloc|\.values\b[^(]|(array|atleast_2d)\((X|x|data)\b"
_GENERATORS = re.compile("RandomState|Generator|Random")


class _Call(NamedTuple):
    method: str
    args: tuple[Any, ...]
    kwargs: dict[str, Any]

    def on(self, model: Any) -> Any:
        method = model if self.method == "__call__" else getattr(model, self.method)
        return method(*self.args, **self.kwargs)

    def having(self, change: Callable[[Any], Any]) -> _Call:
        kwargs = {name: change(value) for name, value in self.kwargs.items()}
        return _Call(self.method, tuple(map(change, self.args)), kwargs)

    @property
    def given(self) -> list[Any]:
        return [*self.args, *self.kwargs.values()]


class _StandIn:
    """It forwards everything to what `current` returns, but hands each call of a method to `on_call`."""

    def __init__(self, current: Callable[[], Any], on_call: Callable[[_Call], Any]) -> None:
        vars(self).update(_current=current, _on_call=on_call)

    def __getattribute__(self, name: str) -> Any:
        own = object.__getattribute__(self, "__dict__")
        if name == "__dict__" and not own:
            return own
        value = own["_current"]() if name == "__call__" else getattr(own["_current"](), name)
        if name == "__call__" or inspect.isroutine(value):
            return lambda *args, **kwargs: own["_on_call"](_Call(name, args, kwargs))
        return value

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(object.__getattribute__(self, "__dict__")["_current"](), name, value)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.__call__(*args, **kwargs)

    def __getitem__(self, key: Any) -> Any:
        return self.__getitem__(key)


class _Enough(BaseException):
    """Ends a run of the wrapper. Not an Exception, so that the wrapper's own handlers let it through."""


def _global_generators(reseed: Callable[[], None]) -> Callable[[], None]:
    """A function that puts them back as they are now."""
    states: list[Callable[[], Any]] = [
        partial(np.random.set_state, np.random.get_state()),
        partial(random.setstate, random.getstate()),
    ]
    if "torch" in sys.modules:
        states.append(partial(sys.modules["torch"].set_rng_state, sys.modules["torch"].get_rng_state()))

    def restore() -> None:
        for step in (reseed, *states):
            step()

    return restore


def _attributes(value: Any, depth: int = 3) -> list[tuple[str, Any]]:
    """With those of its attributes, and the first item of each list."""
    inner = getattr(value, "__dict__", {}) if not (inspect.ismodule(value) or inspect.isclass(value)) else {}
    named = [("", item) for item in value[:1]] if isinstance(value, (list, tuple)) else list(inner.items())
    return named + [pair for _, item in named if depth > 1 for pair in _attributes(item, depth - 1)]


def _starts_where_it_stands(new: Any) -> bool:
    """Whether it asks for a warm start, or has its parameters from the constructor."""
    return any(
        ("warm" in name and value is True) or (hasattr(type(value), "shape") and np.ndim(value) > 0)
        for name, value in _attributes(new)
    )


def _draws_on(fitted: Any) -> bool:
    """Whether it holds a generator, or a key for one, which each fit moves on."""
    return any(
        _GENERATORS.fullmatch(type(value).__name__) or (re.search("key|rng", name) and value is not None)
        for name, value in _attributes(fitted)
    )


class Sequence:
    def __init__(self, wrapper: Callable[..., Any], operations: str, reseed: Callable[[], None]) -> None:
        self.func = wrapper  # as a partial has it, for the debugger
        self.wrapper, self.operations, self.reseed = wrapper, operations.split(), reseed
        self.model: Any = None
        self.script: list[str] = []  # what was done, as Python
        self.readers: dict[str, str] = {}  # for each output that a method gave, that call as Python

    def __call__(self, **arguments: Any) -> Any:
        try:
            return self._run(arguments)
        except Exception as error:
            if not self._may_refuse_the_form(error):
                raise
        self.operations = [operation for operation in self.operations if operation not in _FORMS]
        self.reseed()
        return self._run(arguments)

    def _run(self, arguments: dict[str, Any]) -> Any:
        self.arguments, self.script = arguments, []
        self.names = {name: value for name, value in arguments.items() if isinstance(value, np.ndarray)}
        self.extras: dict[str, Any] = {}
        self.held: list[tuple[str, np.ndarray, np.ndarray]] = []  # the call, what it returned, and a copy
        self.fitted: tuple[dict[str, Any], Any] | None = None  # the training's arguments and result
        self.trained, self.form = False, ""
        read: list[tuple[str, Any]] = []

        def on_call(call: _Call) -> Any:
            if not self.trained:
                return self._around(call)
            text, answer = self._asked(call)
            read.append((text, answer))
            return answer

        def reuse(model: Any) -> Any:
            self.model = model
            return self.stand_in

        self.stand_in = _StandIn(lambda: self.model, on_call)
        result = self.wrapper(**arguments, reuse=reuse)
        if not self.trained:
            raise NotImplementedError("the wrapper calls no method of its model")
        for text, array, before in self.held:
            if not np.array_equal(array, before, equal_nan=True):
                raise RuntimeError(f"the array that {text} had returned was changed afterwards")
        outputs = dict(result) if isinstance(result, dict) else {"values": result}
        self.readers = {name: text for name in outputs for text, answer in read if outputs[name] is answer}
        return {**outputs, **self.extras}

    # The training, and the operations around it

    def _around(self, training: _Call) -> Any:
        self.trained, self.training = True, training
        place, restore = self.operations.index(LAST_FIT), _global_generators(self.reseed)
        warm = _starts_where_it_stands(self.model)
        for operation in self.operations[:place]:
            try:
                self._perform(operation)
            except Exception:  # this sequence is about the last fit, so begin again without what went wrong
                self._begin_again()
        if self.fitted and (warm or _draws_on(self.model)):
            self.extras[MAY_DIFFER] = True
        refitting, self.fitted = self.fitted, None
        self.form = next((name for name in _FORMS if name in self.operations and self._takes(name)), "")
        try:
            result = self._last_fit(restore)
        except Exception as error:
            if not (refitting and re.search("already|only .*once|refit", str(error))):
                raise
            self._begin_again()  # it refuses a second fit on purpose
            result = self._last_fit(restore)
        result = self.stand_in if result is self.model else result
        self.fitted = self.arguments, result
        for operation in self.operations[place + 1 :]:
            self._perform(operation)
        return result

    def _begin_again(self) -> None:
        self.reseed()
        self.model, self.script, self.held, self.fitted = self._built(self.arguments)[0], [], [], None

    def _last_fit(self, restore: Callable[[], None]) -> Any:
        """By the method that the sequence names, if the model has it."""
        named = (operation[3:] for operation in self.operations if operation.startswith("as-"))
        others = (self.training._replace(method=name) for name in named if name != self.training.method)
        other = next(
            (call for call in others if self.training.method[:3] == "fit" and self._offers(call)), None
        )
        if other:  # the wrapper still needs what its own method returns
            twin, usual = self._built(self.arguments)
            restore()
            result = usual.on(twin)
        restore()
        returned = self._made(other or self.training, in_form=True)
        if self.form and isinstance(returned, tuple) and all(part is None for part in returned):
            raise TypeError("it returned None for each result")  # which is how some code refuses
        if not other:
            return returned
        if other.method != "fit":
            self.extras[RETURNED] = as_array(returned)
            with suppress(Exception):
                self.extras[EXPECTED] = getattr(self.model, other.method[4:])(
                    self._built(self.arguments)[1].given[0]
                )
        return self.model if result is twin else result

    def _perform(self, operation: str) -> None:
        takes_rows = any(np.ndim(as_array(value)) == 2 for value in self.training.given)
        if operation in _OTHER_DATA and takes_rows:
            self._fit_to(self._other(operation))
        elif operation == "set_params" and takes_rows and hasattr(self.model, "set_params"):
            self._fit_with_another_k()
        elif operation == "partial_fit" and self._offers(self.training._replace(method=operation)):
            self._made(self._built(self.arguments)[1]._replace(method=operation))
        elif operation in _COPIES and (
            operation in ("pickle", "deepcopy") or hasattr(self.model, "get_params")
        ):
            self._copy(operation)
        elif operation == "other":
            self.script.append(f"# another object is fitted to {_OTHER_DATA['fit']}, and used")
            with suppress(Exception):
                self.wrapper(**copy.deepcopy(self._other("fit")))
        elif operation.startswith("use") and self.fitted:
            self._use(int(operation[4:] or 0))

    def _other(self, operation: str) -> dict[str, Any]:
        """The wrapper's arguments for other data."""
        text = _OTHER_DATA[operation]
        X = self.names[text] = eval(text, {"np": np, "X": self.arguments["X"]})
        return {**self.arguments, "X": X}

    def _built(self, arguments: dict[str, Any]) -> tuple[Any, _Call]:
        """A new model, and the call that would train it."""
        built = []

        def stop(call: _Call) -> None:
            raise _Enough(call)

        def reuse(model: Any) -> Any:
            built.append(model)
            return _StandIn(lambda: model, stop)

        try:
            self.wrapper(**copy.deepcopy(arguments), reuse=reuse)
        except _Enough as enough:
            return built[0], enough.args[0]
        raise RuntimeError("the wrapper did not train its model")

    def _fit_to(self, arguments: dict[str, Any]) -> None:
        self.fitted = arguments, self._made(self._built(arguments)[1])

    def _fit_with_another_k(self) -> None:
        k = self.arguments["k"]
        arguments = {**self.arguments, "k": k - 1 or 2}
        own, other = (self._built(one)[0].get_params() for one in (self.arguments, arguments))
        names = [name for name in own if type(own[name]) is int and own[name] != other[name]]
        self._made(_Call("set_params", (), {name: other[name] for name in names}))
        self._fit_to(arguments)
        self._made(_Call("set_params", (), {name: own[name] for name in names}))

    def _copy(self, operation: str) -> None:
        try:
            (pickle.dumps if "pickle" in _COPIES[operation] else copy.deepcopy)(self.model)
        except Exception:  # it holds a lambda or an open file, and never claimed that it could be copied
            return
        self.script.append(f"model = {_COPIES[operation]}")
        self.model = eval(_COPIES[operation], {"pickle": pickle, "copy": copy, "model": self.model})
        if operation == "clone":
            self.fitted = None

    def _use(self, only: int) -> None:
        """Make the calls with which the wrapper reads its outputs, or only the one with this number."""
        assert self.fitted
        (arguments, result), calls = self.fitted, []
        scratch = copy.deepcopy(self.model) if only else None

        def on_call(call: _Call) -> Any:
            calls.append(call)
            if len(calls) == 1:
                return stand_in if result is self.model or result is self.stand_in else result
            if len(calls) <= only:
                return call.on(scratch)
            answer = self._made(call)
            if isinstance(answer, np.ndarray):
                self.held.append((self.script[-1], answer, answer.copy()))
            if only:
                raise _Enough
            return answer

        stand_in = _StandIn(lambda: self.model, on_call)
        # An error here is met again when the outputs are read, if it is one on this case's own data.
        with suppress(_Enough, Exception):
            self.wrapper(**copy.deepcopy(arguments), reuse=lambda model: stand_in)

    def _offers(self, call: _Call) -> bool:
        try:
            inspect.signature(getattr(self.model, call.method)).bind(*call.args, **call.kwargs)
        except (AttributeError, TypeError, ValueError):
            return False
        return True

    # One call, and how it reads as Python

    def _made(self, call: _Call, *, in_form: bool = False) -> Any:
        self.script.append(self._text(call, in_form))
        return (call.having(self._in_form) if in_form else call).on(self.model)

    def _asked(self, call: _Call) -> tuple[str, Any]:
        """A call that reads an output, perhaps with the new rows one at a time or in reverse."""
        text = self._text(call, True)
        given = ((name, rows) for name, rows in self.names.items() if any(rows is one for one in call.given))
        name, rows = next(given, ("", np.zeros(0)))

        def on(part: Any) -> Any:
            return call.having(lambda value: self._in_form(part) if value is rows else value).on(self.model)

        self.script.append(text)  # in case it raises
        answer = on(rows)
        if name not in ("", "X") and isinstance(answer, np.ndarray) and answer.shape[:1] == rows.shape[:1]:
            if "alone" in self.operations:
                text = self.script[-1] = f"[{text.replace(name, 'row[None]')} for row in {name}]"
                answer = np.reshape([on(rows[i : i + 1]) for i in range(len(rows))], answer.shape)
            elif "reversed" in self.operations:
                text = self.script[-1] = f"{text.replace(name, name + '[::-1]')}[::-1]"
                answer = on(rows[::-1].copy())[::-1]
        self.script.pop()
        return text, answer

    def _text(self, call: _Call, in_form: bool) -> str:
        def written(value: Any) -> str:
            if value is None or isinstance(value, (bool, int, float, str)):
                return repr(value)
            array = as_array(value)
            name = next((name for name, known in self.names.items() if np.array_equal(known, array)), "...")
            return _FORMS[self.form].format(name) if in_form and self._converts(value) else name

        words = [*map(written, call.args), *(f"{name}={written(v)}" for name, v in call.kwargs.items())]
        callee = (
            getattr(self.model, "__name__", "model") if call.method == "__call__" else f"model.{call.method}"
        )
        return f"{callee}({', '.join(words)})"

    # Other forms of the input

    def _converts(self, value: Any) -> bool:
        rows = isinstance(value, np.ndarray) and value.shape[1:] == self.arguments["X"].shape[1:]
        return bool(self.form) and rows and (bool(self.fitted) or len(value) == len(self.arguments["X"]))

    def _in_form(self, value: Any) -> Any:
        if not self._converts(value):
            return value
        self.extras[MAY_DIFFER] = True  # another layout rounds otherwise, and may lead to another optimum
        return eval(
            _FORMS[self.form].format("rows"), {"np": np, "pd": sys.modules.get("pandas"), "rows": value}
        )

    def _source(self) -> str:
        owner = self.model if inspect.isroutine(self.model) else type(self.model)
        with suppress(Exception):
            return inspect.getsource(owner)
        return inspect.getdoc(owner) or ""

    def _takes(self, form: str) -> bool:
        """Code for arrays may run on a data frame and mean something else, as `X.std()` does."""
        if form != "frame":
            return True
        with suppress(ImportError):
            return bool(re.search(_TAKES_FRAMES, self._source()) and __import__("pandas"))
        return False

    def _may_refuse_the_form(self, error: Exception) -> bool:
        """Only an estimator's method whose docs say array-like may not trip over a list or a data frame."""
        if self.form in ("list", "frame"):
            name = re.match(r"\W*(model\.)?(\w*)", "".join(self.script[-1:]))
            docs = inspect.getdoc(getattr(self.model, name[2] if name else "", None)) or ""
            on_purpose = raised_by_the_subject(error) and "array" in str(error)
            return on_purpose or not (hasattr(self.model, "get_params") and "array-like" in docs)
        return self.form == "strided" and "contiguous" in str(error).lower()


def answer_of(model: Any, name: str, arguments: dict[str, Any] | None) -> Any:
    """An attribute, or with `arguments` the result of a method, for a law of the user's own.

    Arguments by position have numbers for names. What is no array of numbers comes as JSON.
    """
    if not hasattr(model, name):
        raise NotImplementedError(f"the model has no {name}")
    value = getattr(model, name)
    if arguments is not None:
        keywords = {key: item for key, item in arguments.items() if not key.isdigit()}
        value = value(*(item for key, item in arguments.items() if key.isdigit()), **keywords)
    elif inspect.isroutine(value):
        return {"callable": True}
    if not isinstance(value, tuple) and as_array(value).dtype != object:
        return {"array": value}
    return {"json": as_bytes(value)}
