"""Files that a release with format 1 wrote. Later releases must read them, so never regenerate format1/."""

import shutil
from pathlib import Path

import pytest

from tests.project import CASE, KNOWN, LAW, SINGLETONS, check, cli, edit, read, write_subject

pytestmark = pytest.mark.usefixtures("project")

FROZEN = Path(__file__).parents[1] / "format1"


def shape(value):
    """Every key at any depth, with the type of its value where that is not null."""
    if isinstance(value, dict):
        return {(key, *rest) for key, item in value.items() for rest in ((), *shape(item))}
    if isinstance(value, list):
        return {rest for item in value for rest in shape(item)}
    return set() if value is None else {("number" if type(value) in (int, float) else type(value),)}


def test_a_frozen_case_replays():
    write_subject(SINGLETONS)
    assert cli("replay", FROZEN / "case.json").code == 1
    write_subject()
    assert cli("replay", FROZEN / "case.json").out.startswith("OK")


def test_a_frozen_known_file_excuses_its_failure_and_holds_its_baseline():
    write_subject(SINGLETONS)
    result = check("--known", FROZEN / "known.json")
    assert result.code == 0 and result.laws[LAW]["reason"] == "A cluster of one row scores 1."
    write_subject("s = s.astype('float32')")
    assert check("--known", FROZEN / "known.json").report["regressions"]


def test_what_is_written_today_keeps_every_frozen_key_and_type():
    write_subject(SINGLETONS)
    check()
    cli("accept", LAW, "--reason", "why")
    for frozen, written in {"case.json": CASE, "known.json": KNOWN, "report.json": "report.json"}.items():
        assert read(written)["format"] == 1
        assert shape(read(FROZEN / frozen)) <= shape(read(written))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format": 2}, "has format 2, and this release reads 1"),
        ({"law": "silhouette.rnage"}, "unknown law 'silhouette.rnage'"),
        ({"case": {"labels": [0, 1]}}, "holds a case without 'X'"),
        ({"case": {"X": [[0], [1, 2]], "labels": [0, 1]}}, "not valid"),
        ({"case": {"X": [[0], [1]], "labels": [0]}}, "one label for each row"),
        ({"case": {"X": "__import__('os')", "labels": [0]}}, "not valid"),
        ({"dtype": "object"}, "not valid"),
        ({"origin": {"exec": ["a", "list"]}}, "not valid"),
    ],
)
def test_a_case_that_cannot_be_read_gets_one_message(changes, message):
    edit(shutil.copy(FROZEN / "case.json", "."), **changes)
    result = cli("replay", "case.json")
    assert result.refused(message), result


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format": 2}, "has format 2"),
        ({"checked": "all"}, "must be lists"),
        ({"failures": [read(FROZEN / "case.json")]}, "has no reason"),
        ({"failures": [7]}, "not valid"),
    ],
)
def test_a_known_file_that_cannot_be_read_stops_the_gate(changes, message):
    edit(shutil.copy(FROZEN / "known.json", KNOWN), **changes)
    result = check()
    assert result.refused(message), result
