"""A report as the terminal shows it: the grades, each cause once, and then what was not checked."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations

from unsupcheck._messages import CONCLUSIONS, printable
from unsupcheck._report.failure import failure_text, ratio_text, summary, titles, wrapped
from unsupcheck._run.reach import spans  # noqa: F401 (for the page)
from unsupcheck._run.results import Results, causes, counted, covered
from unsupcheck._run.verdict import Verdict
from unsupcheck.properties.catalogue import FUNCTIONS

_MOST_LISTED = 30  # laws: a longer report lists only its functions


def counts_text(verdicts: list[Verdict]) -> str:
    return ", ".join(f"{count} {status}" for status, count in counted(verdicts).items())


def conventions_text(report: Results, key: str) -> str:
    return ", ".join(f"{name}={value}" for name, value in report.conventions.get(key, {}).items())


def covered_text(verdicts: list[Verdict]) -> str:
    largest = covered(verdicts)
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


def grade_text(report: Results, key: str) -> str:
    mark = report.grades.get(key, "declined")
    return "right on ordinary data, with these edge cases broken" if mark == "edges" else mark


def _graded(report: Results, key: str, verdicts: list[Verdict]) -> Iterator[str]:
    yield f"{key}: {grade_text(report, key)} ({counts_text(verdicts)})"
    if report.grades.get(key) == "edges":
        for first, *_ in (*causes(verdicts, "failed"), *causes(verdicts, "known")):
            yield from wrapped(f"- {first.reason or summary(first)}")


def _checked(report: Results, key: str, verdicts: list[Verdict], listed: bool) -> Iterator[str]:
    conventions = conventions_text(report, key)
    lines = [*wrapped(conventions and f"conventions: {conventions}"), *wrapped(covered_text(verdicts))]
    lines += [line for gap in report.gaps_for(key) for line in wrapped(f"GAP: {gap}")]
    if reach := report.reach.get(key):
        lines += wrapped(f"options tried: {', '.join(reach.tried)}" * bool(reach.tried))
        first = next(other for other, own in report.reach.items() if own.sentence() == reach.sentence())
        lines += wrapped(f"not reached: {reach.sentence()}" * bool(reach.sentence() and first == key))
    width = max(len(verdict.id) for verdict in verdicts)
    lines += [f"  {v.status:<9} {v.id:<{width}}  {remark(v)}" for v in verdicts if listed]
    yield from [f"Checked {key}:", *lines] if lines else ()


def _unchecked(report: Results) -> Iterator[str]:
    """The undecided laws, and the skipped ones that nothing would unlock."""
    by_reason, graded = defaultdict(list), report.grades
    for verdict in (verdict for verdict in report.laws if verdict.key in graded):
        if verdict.status in ("undecided", "skipped") and not verdict.lacks:
            by_reason[verdict.status, verdict.reason].append(verdict)
    for (status, reason), verdicts in sorted(by_reason.items(), key=lambda entry: entry[0][0], reverse=True):
        yield "\n".join([f"{status.upper()}: {reason}", *wrapped(titles(verdicts))])


def _unlocked(skipped: list[Verdict], added: set[str]) -> int:
    return sum(all(any(way <= added for way in ways) for ways in verdict.lacks) for verdict in skipped)


def _both(actions: list[str]) -> str:
    verb = actions[0].split()[0]
    return " and ".join([actions[0], *(action.removeprefix(f"{verb} ") for action in actions[1:])])


def _additions(key: str, skipped: list[Verdict]) -> Iterator[tuple[int, str]]:
    """Each field or pair of fields that this variant could add, with the number of laws that it unlocks."""
    function = FUNCTIONS[skipped[0].function]
    named = {name for verdict in skipped for ways in verdict.lacks for way in ways for name in way}
    actions = {name: f"take `{name}`" for name in function.controls if name in named}
    actions |= {name: f"return `{name}`" for name in function.outputs if name in named}
    for added in [*combinations(actions, 1), *combinations(actions, 2)]:
        yield _unlocked(skipped, set(added)), f"have {key} {_both([actions[name] for name in added])}"


def unlock_text(report: Results) -> str:
    """The one or two things that are most worth adding."""
    skipped = {key: [v for v in verdicts if v.lacks] for key, verdicts in report.by_variant.items()}
    found = [addition for key, own in skipped.items() if own for addition in _additions(key, own)]
    count, action = max(found, key=lambda addition: addition[0], default=(0, ""))
    if not count or report.audit:
        return ""
    return (
        f"To check {count} more law{'s' * (count > 1)}, {action}. Add -v to see what each skipped law needs."
    )


def heading(report: Results) -> str:
    versions = ", ".join(f"{name} {version}" for name, version in report.versions.items())
    return report.subject + (f" ({versions})" if versions else "")


def settings(report: Results) -> str:
    """What it takes to get the same report again."""
    drawn_by = f", Hypothesis {report.hypothesis}" if report.hypothesis else ""
    return "" if report.audit else f", {report.options.profile} profile, seed {report.options.seed}{drawn_by}"


def conclusion(report: Results) -> str:
    word = CONCLUSIONS[report.exit_code]
    strict = " under --strict" if report.exit_code == 1 and report.options.strict else ""
    gate = f", {len(report.regressions)} against the baseline" if report.regressions else ""
    counts, gaps = counts_text(report.laws) or "nothing checked", sum(map(len, report.gaps.values()))
    counts += f", {gaps} gap{'s' * (gaps > 1)}" if gaps else ""
    return f"{word}{strict}: {counts}{gate} in {report.total_seconds:.1f} s"


def _failures(report: Results, verbose: bool) -> Iterator[str]:
    failing = {verdict.key for verdict in report.laws if verdict.status == "failed"}
    # Beside a real fault, a break on extreme data is nearly always more of the same.
    beside = [verdict for verdict in report.laws if verdict.status == "fragile" and verdict.key in failing]
    laws = [verdict for verdict in report.laws if verdict.status != "fragile" or verdict.key not in failing]
    for status in ("failed", "fragile", "known"):
        whole = (
            verbose or report.audit or status == "failed" or (status == "fragile" and report.options.strict)
        )
        yield from (failure_text(first, rest, brief=not whole) for first, *rest in causes(laws, status))
    yield "\n".join(
        wrapped(
            f"Also fragile (broken only on extreme data, or by a tiny amount): {titles(beside)}"
            * bool(beside),
            0,
        )
    )
    if report.regressions:
        advice = "If that is meant, run: unsupcheck accept --baseline"
        yield "\n  ".join(["FAILED against the baseline in the known file", *report.regressions, advice])


def _note(note: str) -> list[str]:
    """A command stays on one line, so that it can be pasted."""
    return [note] if ": unsupcheck " in note else wrapped(note, 0)


def report_text(report: Results, *, verbose: bool = False) -> str:
    listed = verbose or (len(report.laws) <= _MOST_LISTED and not report.causes)
    groups = report.by_variant.items()
    blocks = [
        "\n".join([heading(report) + settings(report), *wrapped(report.data or "", 0)]),
        "\n".join(line for group in groups for line in _graded(report, *group)),
        *_failures(report, verbose),
        *(
            f"FIXED {v.title} now holds on its known case, which was accepted because: {why}"
            for v in report.laws
            for why in v.fixed
        ),
        *(f"WARNING: {warning}" for warning in report.warnings),
        "\n".join(line for note in report.inferred for line in _note(note)),
        "\n".join(line for group in groups for line in _checked(report, *group, listed)),
        "\n".join(() if listed else _unchecked(report)),
        "\n".join(wrapped(unlock_text(report), 0)),
    ]
    return printable("\n\n".join([*filter(None, blocks), conclusion(report)]))
