"""One broken law as text."""

import math
import textwrap
from collections import defaultdict
from collections.abc import Sequence

from unsupcheck._model import shell
from unsupcheck._model.text import printable
from unsupcheck._model.verdict import Verdict
from unsupcheck._reports.counterexample import counterexample_lines
from unsupcheck.properties.catalogue import FUNCTIONS, LAWS
from unsupcheck.properties.evidence import LIMIT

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
        worst = verdict.worst_ratio or 0
        beyond = f" here, {ratio_text(worst)} at worst" if failure.ratio < worst < math.inf else ""
        parts.append(f"Error ratio {ratio_text(failure.ratio)}{beyond} (limit {LIMIT:g}).")
    if failure.case.tier == "extreme" and verdict.extreme:
        parts.append(f"Broken on {verdict.broken} of {verdict.extreme} extreme cases.")
    elif verdict.broken and verdict.decided > 1 and failure.case.values["X"].ndim == 2:
        parts.append(f"Broken on {verdict.broken} of {verdict.decided} cases.")
    if verdict.edge:
        parts.append("All of them are edge cases." if verdict.broken > 1 else "This is an edge case.")
    elif failure.case.tier == "large":
        parts.append("This one is large data.")
    return " ".join(parts)


def fragility(verdict: Verdict) -> str:
    if verdict.breaking_point:
        return f"{verdict.breaking_point[0].upper()}{verdict.breaking_point[1:]}."
    if verdict.failure and verdict.failure.case.tier == "extreme":
        return "Broken on extreme data only."
    return "Off by more than rounding, but by under 1e-7 of the scale."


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
    parts = [f"in {output}" * bool(output), f"at {verdict.step}" * bool(verdict.step)]
    parts.append(f"only with {verdict.inputs}" * bool(verdict.inputs))
    return f"Where: {'; '.join(filter(None, parts))}." if any(parts) else ""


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
    inputs = f" (only with {verdict.inputs})" * bool(verdict.inputs)
    if failure.message:
        return f"{failure.message.splitlines()[0]}{inputs}"
    quantity, step = failure.evidence[0].quantity, f", at {verdict.step}" * bool(verdict.step)
    return f"{'too many' if quantity.startswith('trials') else 'wrong'} {quantity}{step}{inputs}"


def _excuse(verdict: Verdict) -> list[str]:
    """The declaration under which this law would not apply."""
    needs, traits = (
        LAWS[verdict.id].needs.split() if verdict.id in LAWS else [],
        FUNCTIONS[verdict.function].all_traits,
    )
    waivers = [waiver for need in needs if need in traits and (waiver := traits[need].waiver)]
    if not (waivers and verdict.waivable and verdict.failure and verdict.failure.evidence):
        return []
    method, conventions = waivers[0]
    return [f"  If the method is {method} by design, add: {verdict.declaring.text(verdict.key, conventions)}"]


def replay_command(verdict: Verdict) -> str:
    return f"unsupcheck replay {shell.quote(verdict.replay)}{verdict.replay_flags}" if verdict.replay else ""


def failure_text(verdict: Verdict, others: Sequence[Verdict] = (), *, brief: bool = False) -> str:
    """`others` are the laws that the same cause breaks. `brief` leaves out the counterexample."""
    lines = [f"{verdict.status.upper()} {verdict.title}", *([] if brief else _evidence(verdict))]
    if verdict.status == "known":
        lines += wrapped(verdict.reason)
    if verdict.status == "fragile":
        lines += wrapped(fragility(verdict))
    if verdict.hint:
        advice = verdict.hint.removeprefix(verdict.cause)  # on one line, so that it can be pasted
        lines += wrapped(f"Likely cause: {verdict.cause}") + [f" {advice}"] * bool(advice)
    elif verdict.status == "failed" and not brief:
        lines += wrapped(narrowed(verdict)) + _excuse(verdict)
    if verdict.status == "failed" and verdict.edge and _on_purpose(verdict):
        lines += wrapped(
            "If it rejects such input on purpose, decline it: raise NotImplementedError there instead."
        )
    if others:
        lines += wrapped(f"Also broken: {titles(others)}")
    if verdict.replay:
        lines.append(f"  Replay: {replay_command(verdict)}")
    return printable("\n".join(lines))
