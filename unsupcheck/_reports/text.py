"""A report as the terminal shows it: what held, what could not be checked, then each failure once."""

from collections import defaultdict
from collections.abc import Iterator

from unsupcheck._model.results import Results, counted, coverage_of, gaps_of
from unsupcheck._model.text import printable
from unsupcheck._model.verdict import Verdict
from unsupcheck._reports.causes import causes
from unsupcheck._reports.failure import failure_text, ratio_text, titles, wrapped

_MOST_LISTED = 30  # laws: a longer report lists only its functions


def counts_text(verdicts: list[Verdict]) -> str:
    return ", ".join(f"{count} {status}" for status, count in counted(verdicts).items())


def conventions_text(report: Results, key: str) -> str:
    return ", ".join(f"{name}={value}" for name, value in report.conventions.get(key, {}).items())


def covered_text(verdicts: list[Verdict]) -> str:
    largest = coverage_of(verdicts).largest
    forms = {"rows": "{:,} rows", "columns": "{:,} columns", "k": "k = {:,}"}
    sizes = [forms[size].format(length) for size, length in largest.items() if length]
    return f"covered: up to {', '.join(sizes)}" if sizes else ""


def remark(verdict: Verdict) -> str:
    """Why a law was not checked, or on how much it was."""
    if verdict.status in ("skipped", "undecided", "error"):
        return verdict.reason
    parts = [f"{verdict.decided} case{'s' * (verdict.decided != 1)}"]
    if verdict.status == "passed" and verdict.worst_ratio is not None:
        parts.append(f"worst ratio {ratio_text(verdict.worst_ratio)}")
    parts += [
        f"{n} {what}" for what, n in (("refused", verdict.refused), ("declined", verdict.declined)) if n
    ]
    return ", ".join(parts)


def _variant(report: Results, key: str, verdicts: list[Verdict], listed: bool) -> Iterator[str]:
    yield f"{key}: {counts_text(verdicts)}"
    if conventions := conventions_text(report, key):
        yield from wrapped(f"conventions: {conventions}")
    yield from wrapped(covered_text(verdicts))
    for gap in gaps_of(verdicts):
        yield from wrapped(f"GAP: {gap}")
    width = max(len(verdict.id) for verdict in verdicts)
    for verdict in verdicts if listed else ():
        yield f"  {verdict.status:<9} {verdict.id:<{width}}  {remark(verdict)}"


def _unchecked(report: Results) -> Iterator[str]:
    for status in ("skipped", "undecided"):
        by_reason = defaultdict(list)
        for verdict in report.laws:
            if verdict.status == status:
                by_reason[verdict.reason].append(verdict)
        for reason, verdicts in by_reason.items():
            yield "\n".join([f"{status.upper()}: {reason}", *wrapped(titles(verdicts))])


def heading(report: Results) -> str:
    versions = ", ".join(f"{name} {version}" for name, version in report.versions.items())
    return report.subject + (f" ({versions})" if versions else "")


def settings(report: Results) -> str:
    """What it takes to get the same report again."""
    drawn_by = f", Hypothesis {report.hypothesis}" if report.hypothesis else ""
    return "" if report.audit else f", {report.options.profile} profile, seed {report.options.seed}{drawn_by}"


def conclusion(report: Results) -> str:
    word = ("OK", "NOT OK", "INCOMPLETE")[report.exit_code]
    strict = " under --strict" if report.exit_code == 1 and report.options.strict else ""
    gate = f", {len(report.regressions)} against the baseline" if report.regressions else ""
    counts, gaps = counts_text(report.laws) or "nothing checked", sum(map(len, report.gaps.values()))
    counts += f", {gaps} gap{'s' * (gaps > 1)}" if gaps else ""
    return f"{word}{strict}: {counts}{gate} in {report.total_seconds:.1f} s"


def report_text(report: Results, *, verbose: bool = False) -> str:
    listed, options = verbose or len(report.laws) <= _MOST_LISTED, report.options
    blocks = ["\n".join([heading(report) + settings(report), *wrapped(report.data or "", 0)])]
    variants = ["\n".join(_variant(report, *group, listed)) for group in report.by_variant.items()]
    blocks += variants if listed else ["\n".join(variants), "\n".join(_unchecked(report))]
    blocks += [f"WARNING: {warning}" for warning in report.warnings]
    for verdict in report.laws:
        blocks += [f"FIXED {verdict.title} now holds on its known case: {why}" for why in verdict.fixed]
    for status in ("known", "fragile", "failed"):
        brief = not (
            verbose or report.audit or status == "failed" or (status == "fragile" and options.strict)
        )
        blocks += [failure_text(first, rest, brief=brief) for first, *rest in causes(report.laws, status)]
    if report.regressions:
        advice = "If that is meant, run: unsupcheck accept --baseline"
        blocks.append(
            "\n  ".join(["FAILED against the baseline in the known file", *report.regressions, advice])
        )
    return printable("\n\n".join([*filter(None, blocks), conclusion(report)]))
