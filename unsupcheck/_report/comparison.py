"""A comparison as the terminal shows it."""

from collections import Counter

import numpy as np

from unsupcheck._compare import Compared, Comparison, Difference
from unsupcheck._messages import CONCLUSIONS, printable
from unsupcheck._report.failure import counterexample_lines, wrapped, written
from unsupcheck.properties.catalogue import FUNCTIONS


def _title(pair: Compared) -> str:
    return pair.old if pair.old == pair.new else f"{pair.old} against {pair.new}"


def _summary(pair: Compared) -> str:
    parts = [f"{pair.decided} cases"] * bool(pair.decided or not pair.trials)
    parts += [f"{pair.trials} trials from their own, different starts"] * bool(pair.trials)
    ratio = f"; the new one takes {pair.time_ratio:.2g} times as long" if pair.time_ratio else ""
    line = f"{_title(pair)}: {pair.verdict} ({', '.join(parts)}){ratio}"
    return "\n".join([line, *wrapped(" ".join(pair.notes))])


def _digits(one: Difference) -> int:
    """Enough to see the difference."""
    if np.shape(one.old) != np.shape(one.new):
        return 6
    size, gap = max(np.abs(one.old).max(), 1e-300), np.abs(one.old - one.new).max()
    return int(np.clip(3 + np.log10(size / gap), 5, 17))


def _difference(pair: Compared, one: Difference) -> str:
    lines = [f"DIFFERENT {_title(pair)}: {'the convention ' * (one.kind == 'convention')}{one.what}", ""]
    if one.case:
        lines += [*counterexample_lines(FUNCTIONS[pair.function], one.case.values, None, {}), ""]
    sides = {"old": one.old, "new": one.new} | ({} if one.oracle is None else {"oracle": one.oracle})
    lines += [
        f"      {side:<7} {written(value, _digits(one)) if one.kind == 'value' else value}"
        for side, value in sides.items()
    ]
    lines += ["", f"  On {one.count} of {pair.decided} cases."] * bool(one.case)
    return "\n".join([*lines, *[f"  Replay: {one.replay}"] * bool(one.replay)])


def comparison_text(comparison: Comparison, seconds: float) -> str:
    counts = Counter(pair.verdict for pair in comparison.pairs)
    tally = ", ".join(f"{count} {verdict}" for verdict, count in counts.items())
    blocks = [
        f"old: {comparison.old}\nnew: {comparison.new}\nseed {comparison.seed}",
        "\n".join(map(_summary, comparison.pairs)),
        *(_difference(pair, one) for pair in comparison.pairs for one in pair.differences),
        *(f"WARNING: {warning}" for warning in comparison.warnings),
        f"{CONCLUSIONS[comparison.exit_code]}: {tally} in {seconds:.1f} s",
    ]
    return printable("\n\n".join(blocks))
