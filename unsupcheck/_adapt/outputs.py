"""Which of the code's results is which output, going by their names and by their shapes on the probes."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from unsupcheck._adapt.derived import derived_of
from unsupcheck._adapt.explorer import Trial, same
from unsupcheck._adapt.reading import Callee, Reading, Unclear
from unsupcheck.fixtures.case import Values
from unsupcheck.properties.fields import Numbers
from unsupcheck.properties.names import NEW_ROWS, START, Output, fits, words_of

_NOT_THE_RESULT = {START, "initial", "old", "prev", "previous", "history", "hist", "true", "cumulative"}


class Result(NamedTuple):
    """Something that the code returned or kept."""

    expression: str
    name: str
    origin: str  # "returned", "kept", "getter", or "computed" from the rows by a method
    method: str  # the one that gave it, if any
    values: list[Any]  # on each probe


def _name(expression: str, callee: Callee | None) -> str:
    """Its attribute or its key, or else what the callee calls it."""
    bare = re.sub(r"^(?:(?:in_order|labels_of)\()+(.*?)\)*$", r"\1", expression)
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
    yield from output.layouts.items()


def sized(shape: str, sizes: Mapping[str, int]) -> tuple[int, ...]:
    return tuple(int(sizes.get(axis, axis)) for axis in shape.split())


def _conversion(
    result: Result, field: Numbers, output: Output, sizes: Sequence[Mapping[str, int]]
) -> str | None:
    for shape, code in layouts(field, output):
        if [value.shape for value in result.values] == [sized(shape, size) for size in sizes]:
            return code
    return "{}" if result.name == output.usual != "" else None


def _converted(code: str, value: Any) -> Any:
    return eval(code.format("value"), {"np": np, "value": value.real})  # the code is our own


def _named(result: Result, output: Output) -> bool:
    if result.origin == "computed":
        return fits(output.methods, result.method) and (
            result.expression[-1] == ")" or fits(output.names, result.name)
        )
    names = [result.name, *[result.method] * (result.origin == "getter")]
    patterns = [output.names, *[output.getters] * (result.origin == "getter")]
    whole = result.origin != "kept" and result.expression.endswith(("result", ")"))
    by_method = whole and fits(output.methods, result.method)
    return result.name == output.usual != "" or by_method or any(fits(p, n) for p in patterns for n in names)


def _rank(result: Result, output: Output, others: Sequence[Output], looks: bool) -> int | None:
    """How likely the result is to be this output, from 0 (surely) to 4. None if it is not."""
    if _NOT_THE_RESULT & set(words_of(result.name)):
        return None
    names = (result.name, result.method * (result.origin == "getter"))
    doubtful = result.origin != "computed" and any(name and fits(output.doubtful, name) for name in names)
    private = result.origin == "kept" and result.name.startswith("_")
    if _named(result, output):
        return 4 if private else 2 if result.origin == "computed" else 0
    if doubtful and looks:
        return 4 if private else 1
    taken = any(fits(other.names, result.name) for other in others if other is not output)
    return 3 if output.by_shape and looks and result.origin == "returned" and not taken else None


def _best(
    name: str, reading: Reading, results: list[Result], sizes: Sequence[Values]
) -> tuple[Result, str] | None:
    outputs, ranked = reading.function.names.outputs, []
    output, field = outputs[name], reading.function.outputs[name]
    for result in results:
        if code := _conversion(result, field, output, sizes):
            values = [_converted(code, value) for value in result.values]
            looks = not output.looks or all(not np.isfinite(v).all() or output.looks(v) for v in values)
            if (rank := _rank(result, output, list(outputs.values()), looks)) is not None:
                ranked.append(((rank, -values[0].size), result, code, values))
    if not ranked:
        return None
    (best, result, code, values), *rest = sorted(ranked, key=lambda entry: entry[0])
    if other := next((r for rank, r, _, theirs in rest if rank == best and not same(values, theirs)), None):
        raise Unclear(f"Which holds the {name}: {result.expression} or {other.expression}?", reading)
    # Some releases of NumPy make all eigenvalues complex.
    real = all(np.iscomplexobj(value) and not value.imag.any() for value in result.values)
    return result, f"np.real_if_close({code})" if real else code


def match(reading: Reading, results: list[Result], sizes: Sequence[Values]) -> dict[str, tuple[Result, str]]:
    """For each output that was found, the result and the code that converts it."""
    settings = {parameter.name for parameter in reading.parameters}
    results = [
        r for r in results if r.values[0].ndim or r.origin != "kept" or r.name.lstrip("_") not in settings
    ]
    fields = reading.function.outputs
    names = [
        name for name in reading.function.names.outputs if fields[name].by_row or not fields[name].answers
    ]
    with np.errstate(all="ignore"):
        return {name: best for name in names if (best := _best(name, reading, results, sizes))}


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
        if returned or not any(_conversion(result, fields[n], o, sizes) for n, o in outputs.items()):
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
        if not isinstance(value, str)
    ]
    return [
        result.expression
        for result in results
        if not (
            result.name[:1] == "_" or result.name in settings or any(same(result.values, v) for v in known)
        )
    ]
