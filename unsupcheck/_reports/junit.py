"""A report as JUnit XML, with only the elements that GitHub, GitLab and Jenkins all read."""

from collections.abc import Iterator
from xml.etree import ElementTree as ET

from unsupcheck._model.results import Results
from unsupcheck._model.text import printable
from unsupcheck._model.verdict import Verdict
from unsupcheck._reports.failure import failure_text, fragility

_COUNTS = {"failures": "failure", "errors": "error", "skipped": "skipped"}


def _case(group: str, name: str, outcome: str | None = None, message: str = "", text: str = "") -> ET.Element:
    case = ET.Element("testcase", classname=printable(group), name=printable(name), time="0")
    if outcome:
        ET.SubElement(case, outcome, message=printable(message)).text = printable(text or message)
    return case


def _law(report: Results, verdict: Verdict) -> ET.Element:
    """JUnit has no word for fragile, known or undecided. They are skips, so that none reads as a pass."""
    outcome = {"passed": None, "error": "error"}.get(verdict.status, "skipped")
    if verdict.fails(report.options):
        outcome = "failure"
    reason = fragility(verdict) if verdict.status == "fragile" else verdict.reason
    message = f"{verdict.status}: {reason or verdict.hint or verdict.statement}"
    text = failure_text(verdict) if verdict.failure else ""
    return _case(f"unsupcheck.{verdict.function}", verdict.title, outcome, message, text)


def _cases(report: Results) -> Iterator[ET.Element]:
    yield from (_law(report, verdict) for verdict in report.laws)
    for key, gaps in report.gaps.items():
        outcome = "failure" if key in report.failing_gaps else "skipped"
        yield _case("unsupcheck", f"gaps[{key}]", outcome, f"gap: {gaps[0]}", "\n".join(gaps))
    if report.regressions:
        yield _case("unsupcheck", "baseline", "failure", report.regressions[0], "\n".join(report.regressions))
    if report.exit_code == 2:
        yield _case("unsupcheck", "run", "error", report.error or "the run did not finish")


def junit_xml(*reports: Results) -> str:
    root = ET.Element("testsuites", name="unsupcheck")
    for report in reports:
        suite = ET.SubElement(root, "testsuite", name=printable(report.subject or "unsupcheck"))
        suite.extend(list(_cases(report)))
        for case in suite if report.options.among_many else ():  # some readers merge cases of the same name
            case.set("classname", f"{suite.get('name')}.{case.get('classname')}")
        totals = {name: str(len(suite.findall(f"testcase/{tag}"))) for name, tag in _COUNTS.items()}
        suite.attrib |= {"tests": str(len(suite)), **totals, "time": f"{report.total_seconds:.3f}"}
    ET.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ET.tostring(root, encoding="unicode")}\n'
