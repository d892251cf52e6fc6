"""One failure as text, with its counterexample."""

import math
import sys
import textwrap
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from unsupcheck import _messages
from unsupcheck._messages import aligned, printable
from unsupcheck._run.verdict import Place, Verdict
from unsupcheck.fixtures.case import Values
from unsupcheck.properties.catalogue import FUNCTIONS, LAWS
from unsupcheck.properties.evidence import LIMIT, Evidence
from unsupcheck.properties.fields import INPUT_FORMS, Form, Numbers
from unsupcheck.properties.fit import dense, is_sparse
from unsupcheck.properties.function import Function
from unsupcheck.properties.sequences import Calls

MOST_ROWS, MOST_COLUMNS = 14, 6
_RELATIONS = {"=": "expected", "<=": "at most", ">=": "at least"}


def written(value: Any, digits: int) -> str:
    if isinstance(value, str):
        return value
    text = np.array2string(
        np.asarray(value, dtype=float) + 0.0,
        separator=", ",
        formatter={"all": lambda number: f"{number:.{digits}g}"},
        max_line_width=sys.maxsize,
        threshold=24,
        edgeitems=2,
    )
    return " ".join(text.split())


def _data_digits(X: Any) -> int:
    """Enough to see the spread behind an offset."""
    if is_sparse(X):
        return 6
    spread = np.ptp(X[:1000], axis=0).max()
    return int(np.clip(5 + np.log10(np.abs(X[:1000]).max() / spread), 6, 17)) if spread else 6


def _digits(evidence: Evidence) -> int:
    """Enough to see the difference."""
    if evidence.yes_or_no:
        return 12
    got, expected, ratios = np.broadcast_arrays(evidence.got, evidence.expected, evidence.ratios)
    a, b = (float(values.flat[ratios.argmax()]) for values in (got, expected))
    return int(np.clip(2.5 + np.log10(max(abs(a), abs(b)) / abs(a - b)), 4, 17)) if a != b else 4


def _worst(ratios: Any, count: int) -> Any:
    """All the places if they fit, else the worst of those past the limit, in order."""
    by_place = np.reshape(ratios, (count, -1)).max(axis=1)
    if count <= MOST_ROWS:
        return np.arange(count)
    past = np.flatnonzero(by_place > LIMIT)
    return np.sort(past[np.argsort(-by_place[past], kind="stable")[:MOST_ROWS]])


def _sides(evidence: Evidence, places: Any) -> dict[str, list[str]]:
    got, expected, _ = np.broadcast_arrays(evidence.got, evidence.expected, evidence.ratios)
    digits = _digits(evidence)
    sides = {_RELATIONS[evidence.relation]: expected, "got": got}
    return {name: [written(side[place], digits) for place in places] for name, side in sides.items()}


def _table(columns: dict[str, list[str]]) -> list[str]:
    return aligned([list(columns), *zip(*columns.values())], indent=6)


def _rows(form: Form, values: Values, evidence: Evidence | None) -> list[str]:
    X = values["X"]
    (m, d), digits = X.shape, _data_digits(X)
    shown = _worst(evidence.ratios, m) if evidence else np.arange(m if m <= MOST_ROWS else 5)
    columns = {"row": [str(row) for row in shown]} if len(shown) < m else {}
    cells = dense(X[shown][:, :MOST_COLUMNS])
    for j in range(d if d <= MOST_COLUMNS else 3):
        columns[f"x{j + 1}" if d > 1 else "x"] = [written(value, digits) for value in cells[:, j]]
    for _, field, array in form.given(values):
        if isinstance(field, Numbers) and field.heading:
            columns[field.heading] = [written(value, 12) for value in array[shown]]
    lines = _table(columns | (_sides(evidence, shown) if evidence else {}))
    partial = len(shown) < m or d > MOST_COLUMNS
    return lines + ([f"      (part of {m:,} rows and {d} column{'s' * (d > 1)})"] if partial else [])


def _controls(form: Form, values: Values, returned: Values) -> list[str]:
    X, given = values["X"], list(form.given(values))
    words = [f"{name}={value!r}" for name, field, value in given if not isinstance(field, Numbers | Calls)]
    words += [phrase for name, phrase in INPUT_FORMS.items() if name in values]
    words += [f"X is {X.dtype}"] if X.dtype != np.float64 else []
    arrays = {name: value for name, field, value in given if isinstance(field, Numbers) and not field.by_row}
    arrays |= {f"returned {name}": array for name, array in returned.items()}
    digits = _data_digits(X)
    lines = [f"{name} = {written(array, digits)}" for name, array in arrays.items()]
    return [f"      {line}" for line in (", ".join(words), *lines) if line]


def _compared(evidence: Evidence) -> list[str]:
    if np.ndim(evidence.ratios) == 0:
        expected, got = (written(side, _digits(evidence)) for side in (evidence.expected, evidence.got))
        return [f"      {evidence.what}: {_RELATIONS[evidence.relation]} {expected}, got {got}"]
    places = _worst(evidence.ratios, len(evidence.ratios))
    return _table({evidence.what: [f"[{place}]" for place in places]} | _sides(evidence, places))


def counterexample_lines(
    function: Function, values: Values, evidence: Evidence | None, returned: Values
) -> list[str]:
    X = values["X"]
    if X.ndim > 2:
        data = [f"      {len(X)} datasets of {X.shape[1]} rows and {X.shape[2]} columns"]
        beside = False
    else:
        beside = evidence is not None and function.by_row(evidence, len(X))
        data = _rows(function.form, values, evidence if beside else None)
    controls = _controls(function.form, values, returned)
    if evidence and beside and evidence.what != function.name:
        controls.insert(0, f"      (expected and got: {evidence.what})")
    below = ["", *_compared(evidence)] if evidence and not beside else []
    controls += ["", *(f"      {line}" for line in evidence.script)] if evidence and evidence.script else []
    return [*data, *([""] if controls and X.ndim == 2 else []), *controls, *below]


WIDTH = 110
_MISBEHAVIORS = {
    "invalid": "The outputs are not valid",
    "raised": "The call raised",
    "crashed": "The process died",
    "hung": "The call hung",
    "exhausted": "The call ran out of memory",
}


def wrapped(text: str, indent: int = 2) -> list[str]:
    margin = " " * indent
    return textwrap.wrap(
        text,
        WIDTH,
        initial_indent=margin,
        subsequent_indent=margin,
        break_on_hyphens=False,
        break_long_words=False,
    )


def ratio_text(ratio: float | None) -> str:
    if ratio is None or not math.isfinite(ratio):
        return "-"
    return (
        f"{ratio:.0e}".replace("e+0", "e").replace("e+", "e")
        if ratio >= 1000
        else f"{float(f'{ratio:.2g}'):g}"
    )


def titles(verdicts: Sequence[Verdict]) -> str:
    """Each law once, with its variants in one bracket."""
    variants = defaultdict(list)
    for verdict in verdicts:
        variants[verdict.id].append(verdict.variant or "default")
    return ", ".join(
        law if names == ["default"] else f"{law}[{','.join(names)}]" for law, names in variants.items()
    )


def _measure(verdict: Verdict) -> str:
    failure, parts = verdict.failure, []
    assert failure
    if math.isfinite(failure.ratio):
        parts.append(
            f"Error ratio {ratio_text(failure.ratio)}, where rounding could explain up to {LIMIT:g}."
        )
    if failure.case.tier == "extreme" and verdict.extreme:
        parts.append(f"Broken on {verdict.broken} of {verdict.extreme} extreme cases.")
    elif verdict.broken and verdict.decided > 1 and failure.case.values["X"].ndim == 2:
        parts.append(f"Broken on {verdict.broken} of {verdict.decided} cases.")
    if verdict.edge:
        parts.append("It breaks only on edge cases." if verdict.broken > 1 else "This is an edge case.")
    elif failure.case.tier == "large":
        parts.append("This counterexample is a large dataset.")
    return " ".join(parts)


def fragility(verdict: Verdict) -> str:
    if point := verdict.explanation.breaking_point:
        return f"{point[0].upper()}{point[1:]}."
    if verdict.failure and verdict.failure.case.tier == "extreme":
        return "Broken on extreme data only."
    return "The error is tiny (under 1e-7 of the scale), but rounding does not explain it."


def _evidence(verdict: Verdict) -> list[str]:
    failure = verdict.failure
    assert failure
    values = verdict.counterexample or failure.case.values
    lines = [*wrapped(verdict.statement), ""]
    lines += [
        *counterexample_lines(
            FUNCTIONS[verdict.function], values, next(iter(failure.evidence), None), failure.returned
        ),
        "",
    ]
    if failure.message:
        lines += wrapped(f"{_MISBEHAVIORS[failure.kind]}: {failure.message}")
    lines += [f"    {line}" for line in failure.detail.splitlines()]
    if rows := verdict.offending_rows:
        more = f" and {len(rows) - 20:,} more" if len(rows) > 20 else ""
        lines += wrapped(f"Offending rows, from 0: {', '.join(map(str, rows[:20]))}{more}.")
    return lines + wrapped(_measure(verdict))


def narrowed(verdict: Verdict) -> str:
    """Where the fault lies, as far as the outputs tell."""
    failure = verdict.failure
    output = failure.evidence[0].quantity if failure and failure.evidence else ""
    output *= output.replace("-", "_") in FUNCTIONS[verdict.function].outputs
    step, inputs = verdict.explanation.step, verdict.explanation.inputs
    parts = [
        f"in {output}" * bool(output),
        f"at {step}" * bool(step),
        f"and only with {inputs}" * bool(inputs),
    ]
    where = ", ".join(filter(None, parts)).removeprefix("and ")
    return f"Where: it goes wrong {where}." if where else ""


def _on_purpose(verdict: Verdict) -> bool:
    """Whether the exception comes from a `raise` or an `assert` in the author's own file."""
    frames = verdict.failure.detail.partition("The end of its stderr")[0] if verdict.failure else ""
    *_, place, line = "", "", *frames.strip().splitlines()
    return line.strip().startswith(("raise ", "assert ")) and "-packages" not in place


def summary(verdict: Verdict) -> str:
    """A failure in one line."""
    failure = verdict.failure
    assert failure
    if verdict.hint:
        return verdict.cause
    found = verdict.explanation
    inputs = f" (only with {found.inputs})" * bool(found.inputs)
    if failure.message:
        return f"{failure.message.splitlines()[0]}{inputs}"
    quantity, step = failure.evidence[0].quantity, f", at {found.step}" * bool(found.step)
    return f"{'too many' if quantity.startswith('trials') else 'wrong'} {quantity}{step}{inputs}"


def _excuse(verdict: Verdict) -> list[str]:
    """The declaration under which this law would not apply."""
    needs, traits = (
        LAWS[verdict.id].needed if verdict.id in LAWS else [],
        FUNCTIONS[verdict.function].all_traits,
    )
    waivers = [waiver for need in needs if need in traits and (waiver := traits[need].waiver)]
    if not (waivers and verdict.explanation.waivable and verdict.failure and verdict.failure.evidence):
        return []
    method, conventions = waivers[0]
    declaration = verdict.explanation.declaring.text(verdict.key, conventions)
    return [f"  If the method is {method} by design, add: {declaration}"]


def place_lines(place: Place) -> list[str]:
    parts = {"": place.text, "expected:": place.expected, "got:": place.actual, "mended by:": place.edit}
    lines = [f"      {name:<11}{text}" if name else f"      {text}" for name, text in parts.items() if text]
    return [f"  Look at {place.where}{':' if lines else '.'}", *lines]


def replay_command(verdict: Verdict) -> str:
    return (
        f"unsupcheck replay {_messages.quote(verdict.replay)}{verdict.replay_flags}" if verdict.replay else ""
    )


def failure_text(verdict: Verdict, others: Sequence[Verdict] = (), *, brief: bool = False) -> str:
    """`others` are the laws that the same cause breaks. `brief` leaves out the counterexample."""
    lines = [f"{verdict.status.upper()} {verdict.title}", *([] if brief else _evidence(verdict))]
    if verdict.options:
        needed = " and ".join(f"{name}={value!r}" for name, value in verdict.options.items())
        lines += wrapped(f"Only with {needed}.")
    if verdict.status == "known":
        lines += wrapped(verdict.reason)
    if verdict.status == "fragile":
        lines += wrapped(fragility(verdict))
    if verdict.hint:
        advice = verdict.hint.removeprefix(verdict.cause)  # on one line, so that it can be pasted
        lines += wrapped(f"Likely cause: {verdict.cause}") + [f" {advice}"] * bool(advice)
    elif verdict.status == "failed" and not brief:
        lines += wrapped(narrowed(verdict)) + _excuse(verdict)
    if verdict.explanation.source:
        lines += place_lines(verdict.explanation.source)
    if verdict.status == "failed" and verdict.edge and _on_purpose(verdict):
        lines += wrapped("If your code rejects this input on purpose, raise NotImplementedError instead.")
    if others:
        lines += wrapped(f"Also broken: {titles(others)}")
    if verdict.replay:
        lines.append(f"  Replay: {replay_command(verdict)}")
    return printable("\n".join(lines))
