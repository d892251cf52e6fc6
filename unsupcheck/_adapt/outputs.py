"""Which of the code's results is which output, going by their names and by their shapes on the probes."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from unsupcheck._adapt.derived import derived_of
from unsupcheck._adapt.explorer import SQUARE, Probe, Trial, same
from unsupcheck._adapt.reading import Callee, Reading, Unclear
from unsupcheck._messages import quote
from unsupcheck.fixtures.case import Values
from unsupcheck.properties.fields import Numbers
from unsupcheck.properties.names import NEW_ROWS, START, Output, fits, words_of

_NOT_THE_RESULT = {START, "initial", "old", "prev", "previous", "history", "hist", "true", "cumulative"}
_LAST = "{}[-1]"
_FAR = 15  # a misfit past which a result is of another kind, and not just wrong


class Result(NamedTuple):
    """Something that the code returned or kept."""

    expression: str
    name: str
    origin: str  # "returned", "kept", "getter", or "computed" from the rows by a method
    method: str  # the one that gave it, if any
    values: list[Any]  # on each probe


def _name(expression: str, callee: Callee | None) -> str:
    """Its attribute or its key, or else what the callee calls it."""
    bare = re.sub(r"^(?:(?:in_order|labels_of|labels_by_rows)\()+(.*?)(?:, X)?\)*$", r"\1", expression)
    if column := re.match(r"\[(part.*?) for part in ", bare):
        bare, callee = column[1], None
    if found := re.search(r'(?:\.(\w+)|\["(.*)"\])$', bare):
        return found[1] or found[2]
    index, names = re.search(r"\[(\d+)\]$", bare), callee.returns if callee else []
    if index:
        return names[int(index[1])] if len(names) > max(1, int(index[1])) else ""
    return names[0] if len(names) == 1 else ""


def results_of(trials: Sequence[Trial], sources: Sequence[tuple[str, Callee | None]]) -> list[Result]:
    """`sources` has the origin and the callee of each expression that was tried."""
    found = []
    for position, (origin, callee) in enumerate(sources):
        arrays = [trial.found[position] for trial in trials]
        for expression in (e for e in arrays[0] if all(e in others for others in arrays)):
            name, values = _name(expression, callee), [others[expression] for others in arrays]
            found.append(Result(expression, name, origin, callee.name if callee else "", values))
    return found


def layouts(field: Numbers, output: Output) -> Iterator[tuple[str, str]]:
    """The shapes in which it may come, with the code that converts each."""
    yield field.shape, "{}"
    if len(field.axes) == 2:
        yield " ".join(field.axes[::-1]), "np.transpose({})"
    if len(field.axes) == 1:
        yield from ((shape, "np.ravel({})") for shape in (f"{field.shape} 1", f"1 {field.shape}"))
    for shape, codes in output.layouts.items():
        yield from ((shape, code) for code in ((codes,) if isinstance(codes, str) else codes))


def sized(shape: str, sizes: Mapping[str, int]) -> tuple[int, ...]:
    return tuple(int(axis) if axis.isdigit() else sizes.get(axis, -1) for axis in shape.split())


def _conversions(result: Result, field: Numbers, output: Output, sizes: Sequence[Values]) -> list[str]:
    """The codes that would bring it into the output's shape."""
    ways = [("{}", [value.shape for value in result.values])]
    if result.values[0].ndim > 1:
        ways.append(("np.squeeze({})", [value.squeeze().shape for value in result.values]))
    if output.misfit and result.values[0].ndim > 1:  # it may be kept for each step
        ways.append((_LAST, [value.shape[1:] if len(value) else None for value in result.values]))
    for inner, shapes in ways:
        fitting = [
            code for shape, code in layouts(field, output) if shapes == [sized(shape, s) for s in sizes]
        ]
        if fitting:
            return [code.format(inner) for code in fitting]
    return ["{}"] * (result.name == output.usual != "")


def _converted(code: str, value: Any, known: Values) -> Any:
    return eval(code.format("value"), {"np": np, "value": value.real, **known})  # the code is our own


def misfit_of(output: Output, value: Any, known: Values) -> float:
    """Infinite for what is no fit at all."""
    with np.errstate(all="ignore"), suppress(ValueError, IndexError):  # it may have any shape
        if np.isfinite(value).all():
            return float(np.nan_to_num(output.misfit(value.real, known), nan=np.inf)) if output.misfit else 0
    return np.inf if output.misfit else 0


def _named(result: Result, output: Output) -> bool:
    if result.origin == "computed":
        return any(fits(p, result.method) for p in (output.methods, output.may_compute)) and (
            result.expression[-1] == ")" or fits(output.names, result.name)
        )
    names = [result.name, *[result.method] * (result.origin == "getter")]
    patterns = [output.names, *[output.getters] * (result.origin == "getter")]
    whole = result.origin != "kept" and result.expression.endswith(("result", ")"))
    by_method = whole and fits(output.methods, result.method)
    return result.name == output.usual != "" or by_method or any(fits(p, n) for p in patterns for n in names)


class _Candidate(NamedTuple):
    rank: float
    misfit: float  # on the probe that it fits best, since a random start may go astray
    result: Result
    code: str
    values: list[Any]


def _rank(result: Result, output: Output, others: Sequence[Output], looks: bool, near: bool) -> int | None:
    """How likely the result is to be this output, from 0 (surely) to 6. None if it is not."""
    names = (result.name, result.method * (result.origin == "getter"))
    doubtful = result.origin != "computed" and any(name and fits(output.doubtful, name) for name in names)
    private = result.origin == "kept" and result.name.startswith("_")
    if _named(result, output):
        return 4 if private else 2 if result.origin == "computed" else 0
    if doubtful and looks:
        return 4 if private else 1
    taken = any(fits(other.names, result.name) for other in others if other is not output)
    if not (output.by_shape and looks) or (taken and not near):
        return None
    if result.origin == "computed":
        return None
    return 3 if result.origin == "returned" else 5 if near else 6 if output.needed else None


def _candidate(name: str, reading: Reading, result: Result, known: Sequence[Values]) -> _Candidate | None:
    outputs, field = reading.function.names.outputs, reading.function.outputs[name]
    output, best = outputs[name], None
    for code in _conversions(result, field, output, known):
        values = [_converted(code, value, one) for value, one in zip(result.values, known)]
        misfit = min(misfit_of(output, value, one) for value, one in zip(values, known))
        if not best or misfit < min(best.misfit / 10, 1):
            if best and START in reading.controls:  # the start would have to be converted back
                raise Unclear(
                    f"In what form does {reading.target.name} take the {name} to start from?", reading
                )
            best = _Candidate(0, misfit, result, code, values)
    if not best or reading.told.get(name) == result.expression:
        return best and best._replace(rank=-1)
    looks = not output.looks or all(not np.isfinite(v).all() or output.looks(v) for v in best.values)
    near, history = bool(output.misfit) and best.misfit < 1, _LAST in best.code
    aside = _NOT_THE_RESULT - ({"history", "hist"} if history else set())
    rank = _rank(result, output, list(outputs.values()), looks, near)
    if rank is None or aside & set(words_of(result.name)):
        return None
    reshaped = best.values[0].size != result.values[0].size
    named_or_close = not history and (rank not in (3, 6) or (output.needed and best.misfit < _FAR))
    if output.misfit and reshaped and not (looks and (near or named_or_close)):
        return None  # far more things have these shapes
    return best._replace(rank=rank + 7 * history + (reshaped or "labels_by_rows" in result.expression) / 2)


def _best(name: str, reading: Reading, results: list[Result], known: Sequence[Values]) -> _Candidate | None:
    found = [one for result in results if (one := _candidate(name, reading, result, known))]
    if not found:
        return None
    best, *rest = sorted(found, key=lambda one: (one.rank, -one.values[0].size, round(one.misfit, 6)))
    digits = 2 if reading.inside else 9  # a loop's variables also hold the step before the last
    for other in rest:
        alike = (other.rank, other.values[0].size) == (best.rank, best.values[0].size)
        if alike and other.misfit <= 10 * best.misfit + 1e-3 and not same(best.values, other.values, digits):
            answer = quote(f"{name}={best.result.expression}")
            question = f"Which holds the {name}: {best.result.expression} or {other.result.expression}?"
            raise Unclear(f"{question} Say so as in --param {answer}.", reading)
    return best


def match(reading: Reading, results: list[Result], probes: Sequence[Probe]) -> dict[str, tuple[Result, str]]:
    """For each output that was found, the result and the code that converts it."""
    function, settings = reading.function, {parameter.name for parameter in reading.parameters}
    results = [
        r for r in results if r.values[0].ndim or r.origin != "kept" or r.name.lstrip("_") not in settings
    ]
    known, found = [probe.sizes | {"X": probe.values(function)["X"]} for probe in probes], {}
    choice = (
        function.form.choice and function.form.choice[0] in reading.controls.keys() - reading.fixed.keys()
    )
    for name, output in function.names.outputs.items():
        field = function.outputs[name]
        if probes is SQUARE and {"k", "d"} <= set(
            field.axes
        ):  # its shape does not tell which way round it is
            continue
        sought = output.misfit if reading.inside else field.by_row or not field.answers
        with np.errstate(all="ignore"):
            best = _best(name, reading, results, known) if sought else None
        if not best:
            continue
        # Where a choice decides its shape, it is converted once that is known.
        code = (
            "{}" if choice and output.needed and best.result.values[0].ndim < len(field.axes) else best.code
        )
        # Some releases of NumPy make all eigenvalues complex.
        real = all(np.iscomplexobj(value) and not value.imag.any() for value in best.result.values)
        found[name] = best.result, f"np.real_if_close({code})" if real else code
        if output.misfit:
            known = [one | {name: value} for one, value in zip(known, best.values)]
            results = [result for result in results if result is not best.result]
    return found


def misshapen(reading: Reading, results: list[Result], sizes: Sequence[Values]) -> Iterator[str]:
    """A question for each result that is named for a missing output, and has no output's shape."""
    outputs, fields = reading.function.names.outputs, reading.function.outputs
    sizes = [size | {"new": size["m"]} for size in sizes]
    for result in results:
        meant = [n for n, o in outputs.items() if o.firm and n not in reading.outputs and _named(result, o)]
        aside = result.name[:1] == "_" or _NOT_THE_RESULT & set(words_of(result.name))
        if not meant or aside or result.origin == "computed" or result.values[0].size < 2:
            continue
        returned = result.expression == "result" and fits(outputs[meant[0]].methods, result.method)
        if returned or not any(_conversions(result, fields[n], o, sizes) for n, o in outputs.items()):
            wanted = fields[meant[0]].expected_shape(result.values[0], sizes[0])
            question = f"Where does {reading.target.name} leave the {meant[0]}?"
            source = result.method if returned else result.expression
            yield f"{question} {source} has the shape {result.values[0].shape}, not {wanted}."


def unread(reading: Reading, results: list[Result], read: list[Result], given: Sequence[Values]) -> list[str]:
    """The public results that are neither outputs, nor answers for new rows, nor what the code was given."""
    function, settings = reading.function, {parameter.name for parameter in reading.parameters}
    answering = [
        o.methods for n, o in function.names.outputs.items() if function.outputs[n].answers == NEW_ROWS
    ]
    results = [r for r in results if r.origin != "computed" or not fits("|".join(answering), r.method)]
    later = {getattr(source, "name", "") for source in derived_of(reading).values()}
    results = [r for r in results if r.origin != "kept" or r.name not in later]
    known = [result.values for result in read]
    known += [
        [np.asarray(values[name]) for values in given]
        for name, value in given[0].items()
        if not isinstance(value, str | dict)
    ]
    return [
        result.expression
        for result in results
        if not (
            result.name[:1] == "_" or result.name in settings or any(same(result.values, v) for v in known)
        )
    ]
