"""What CI services read: the log, JUnit XML and the step summary."""

import json
import os
from pathlib import Path
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from tests.project import CHOOSY, HALVED, LAW, PCA, SLIGHT, check, cli, outcomes, python, write_subject

pytestmark = pytest.mark.usefixtures("project")

SUMMARY = Path("summary.md")
UNRULY = "\x1b[2J\x00\r\ud800]]></failure><img src=x>\n```\n</details>\n# title\n::error::no\n##[error]no"


def reported(*words, **options):
    os.environ["GITHUB_STEP_SUMMARY"] = str(SUMMARY)
    return check("--junit", "junit.xml", *words, **options)


def tags():
    return {name: tag for name, (tag, _) in outcomes("junit.xml").items()}


def test_junit_has_one_case_a_law_and_totals_that_agree():
    write_subject(HALVED, more=PCA)
    laws = reported("--cases", 5, only=None).laws
    expected = {"passed": "passed", "failed": "failure", "skipped": "skipped"}
    assert tags() == {name: expected[law["status"]] for name, law in laws.items()}
    assert set(tags().values()) == set(expected.values())
    [suite] = ElementTree.parse("junit.xml").getroot()
    totals = [int(suite.get(name)) for name in ("tests", "failures", "skipped", "errors")]
    assert totals == [len(laws), *map(list(tags().values()).count, ("failure", "skipped")), 0]
    assert all(case.attrib.keys() == {"classname", "name", "time"} for case in suite)
    assert "Replay: unsupcheck replay" in outcomes("junit.xml")[LAW][1]


@pytest.mark.parametrize("fault", [SLIGHT, CHOOSY])
@pytest.mark.parametrize(("flag", "tag"), [("--no-strict", "skipped"), ("--strict", "failure")])
def test_junit_shows_neither_fragile_nor_undecided_as_passed(fault, flag, tag):
    write_subject(fault)
    reported(flag)
    assert tags()[LAW] == tag


def test_junit_is_red_when_only_the_baseline_is():
    write_subject()
    check()
    cli("accept", "--baseline")
    write_subject("s = s.astype('float32')")
    assert reported().code == 1
    assert tags() == {LAW: "passed", "baseline": "failure"}


def test_a_run_that_could_not_start_is_an_error_in_every_report():
    assert not reported(subject="missing.py").report["complete"]
    assert tags() == {"run": "error"}
    assert "INCOMPLETE" in SUMMARY.read_text() and "no such file" in SUMMARY.read_text()


def test_the_summary_is_appended_to_the_steps_own():
    SUMMARY.write_text("earlier")
    write_subject(HALVED)
    reported()
    text = SUMMARY.read_text()
    assert text.startswith("earlier\n### unsupcheck NOT OK: 1 failed")
    assert "| `silhouette` | 1 |" in text and "Replay: unsupcheck replay" in text


@pytest.mark.skipif(not os.path.exists("/dev/stdout"), reason="needs /dev/stdout")
def test_a_report_can_go_down_a_pipe():
    result = python("-m", "unsupcheck", "check", "missing.py", "--json", "/dev/stdout")
    assert json.loads(result.out)["exit_code"] == 2


def test_the_verdict_is_shown_even_if_a_report_cannot_be_written():
    write_subject(HALVED)
    result = check("--junit", "subject.py/junit.xml")
    assert result.code == 2 and f"FAILED {LAW}" in result.out and "cannot write" in result.err


@pytest.mark.parametrize(
    "subject",
    [
        {"fault": f"print({UNRULY!r}, file=sys.stderr); raise RuntimeError({UNRULY!r})"},
        {"more": f"raise RuntimeError({UNRULY!r})"},
        {"fault": HALVED, "more": f"VERSIONS = {{{UNRULY!r}: {UNRULY!r}}}"},
    ],
    ids=["in a call", "at import", "as a version"],
)
def test_a_subjects_text_stays_text(subject):
    write_subject(**subject)
    result = reported()
    log = result.out + result.err
    for text in (log, SUMMARY.read_text(), Path("junit.xml").read_text()):
        assert all(character == "\n" or character.isprintable() for character in text)
    assert "\\x1b[2J" in log and "##[" not in log
    assert not any(line.lstrip().startswith("::") for line in log.splitlines())
    assert tags()[LAW if result.code == 1 else "run"] in ("failure", "error")
    page = MarkdownIt().render(SUMMARY.read_text())
    assert "&lt;img src=x&gt;" in page and "<img" not in page and "<h1>" not in page
