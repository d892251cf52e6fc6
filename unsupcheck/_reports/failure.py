"""One broken law as text."""

import math
import shlex
import textwrap
from collections import defaultdict
from collections.abc import Sequence

from unsupcheck._reports.counterexample import counterexample_lines
from unsupcheck._runner.hints import declaration
from unsupcheck._runner.verdict import Verdict
from unsupcheck._text import printable
from unsupcheck.properties.catalogue import LAWS
from unsupcheck.properties.evidence import LIMIT

WIDTH = 110
_MISBEHAVIORS = {
    "invalid": "The outputs are not valid",
    "raised": "The call raised",
    "crashed": "The process died",
    "hung": "The call hung",
    "exhausted": "The call ran out of memory",
}
_TIERS = {"degenerate": "degenerate data", "large": "large data"}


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
    breach, parts = verdict.breach, []
    assert breach
    if math.isfinite(breach.ratio):
        worst = verdict.worst_ratio or 0
        beyond = f" here, {ratio_text(worst)} at worst" if breach.ratio < worst < math.inf else ""
        parts.append(f"Error ratio {ratio_text(breach.ratio)}{beyond} (limit {LIMIT:g}).")
    if breach.case.tier == "extreme" and verdict.extreme:
        parts.append(f"Broken on {verdict.broken} of {verdict.extreme} extreme cases.")
    elif verdict.broken and verdict.decided > 1 and breach.case.values["X"].ndim == 2:
        parts.append(f"Broken on {verdict.broken} of {verdict.decided} cases.")
    if breach.case.tier in _TIERS:
        parts.append(f"This one is {_TIERS[breach.case.tier]}.")
    return " ".join(parts)


def fragility(verdict: Verdict) -> str:
    if verdict.breaking_point:
        return f"{verdict.breaking_point[0].upper()}{verdict.breaking_point[1:]}."
    if verdict.breach and verdict.breach.case.tier == "extreme":
        return "Broken on extreme data only."
    return "Off by more than rounding, but by under 1e-7 of the scale."


def _evidence(verdict: Verdict) -> list[str]:
    breach = verdict.breach
    assert breach
    values = verdict.counterexample or breach.case.values
    lines = [*wrapped(verdict.statement), ""]
    lines += [
        *counterexample_lines(values, breach.evidence[0] if breach.evidence else None, breach.parameters),
        "",
    ]
    if breach.message:
        lines += wrapped(f"{_MISBEHAVIORS[breach.kind]}: {breach.message}")
    lines += [f"    {line}" for line in breach.detail.splitlines()]
    if rows := verdict.offending_rows:
        more = f" and {len(rows) - 20:,} more" if len(rows) > 20 else ""
        lines += wrapped(f"Offending rows, from 0: {', '.join(map(str, rows[:20]))}{more}.")
    return lines + wrapped(_measure(verdict))


def _excuse(verdict: Verdict) -> list[str]:
    """The declaration under which this law would not apply."""
    needs, line = LAWS[verdict.id].needs.split(), None
    if "textbook" in needs:
        line = "another algorithm", declaration(verdict.key, {"algorithm": "other"})
    elif "exact" in needs:
        line = "approximate", declaration(verdict.key, {"approximate": True})
    wrong_value = verdict.breach and verdict.breach.evidence
    return [f"  If the method is {line[0]} by design, add: {line[1]}"] if line and wrong_value else []


def failure_text(verdict: Verdict, others: Sequence[Verdict] = (), *, brief: bool = False) -> str:
    """`others` are the laws that the same cause breaks. `brief` leaves out the counterexample."""
    lines = [f"{verdict.status.upper()} {verdict.title}", *([] if brief else _evidence(verdict))]
    if verdict.status == "known":
        lines += wrapped(verdict.reason)
    if verdict.status == "fragile":
        lines += wrapped(fragility(verdict))
    if verdict.hint:
        cause, add, line = verdict.hint.partition(" If that is meant, add: ")
        lines += wrapped(f"Likely cause: {cause}") + ([f" {add}{line}"] if add else [])
    elif verdict.status == "failed" and not brief:
        lines += _excuse(verdict)
    if others:
        lines += wrapped(f"Also broken: {titles(others)}")
    if verdict.replay:
        lines.append(f"  Replay: unsupcheck replay {shlex.quote(verdict.replay)}{verdict.replay_flags}")
    return printable("\n".join(lines))
