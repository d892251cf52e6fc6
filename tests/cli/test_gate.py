import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.project import (
    CASE,
    CHOOSY,
    HALVED,
    KNOWN,
    LAW,
    PCA,
    SINGLETONS,
    SLIGHT,
    check,
    cli,
    configure,
    edit,
    read,
    write_subject,
)
from unsupcheck._files import REPORT, write_json
from unsupcheck._messages import UsageError

pytestmark = pytest.mark.usefixtures("project")

LOG = "print(X.tolist(), file=open('calls', 'a'))"


def accept(fault):
    write_subject(fault)
    check()
    assert cli("accept", LAW, "--reason", "until the rewrite").code == 0


def verdict(*words):
    result = check(*words)
    return result.code, result.laws[LAW]["status"]


def logged_calls():
    Path("calls").write_text("")
    check()
    return [json.loads(line) for line in Path("calls").read_text().splitlines()]


def test_a_bare_check_is_the_whole_step_and_flags_override_it():
    write_subject(SLIGHT)
    configure(f"subject='subject.py'\nonly=['{LAW}']\nprofile='quick'\nstrict=true\njson='report.json'")
    result = cli("check")
    assert result.code == 1 and list(result.laws) == [LAW]
    result = cli("check", "--no-strict", "--cases", 30)
    assert result.code == 0 and result.laws[LAW]["decided"] == 30


def test_the_configured_selection_does_not_carry_over_to_another_subject():
    Path("other.py").write_text(PCA)
    configure(f'subject = "subject.py"\nonly = "{LAW}"\nprofile = "quick"')
    assert cli("check", "other.py").code == 0


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("profil = 'quick'", "unknown key 'profil'. Did you mean 'profile'?"),
        ("profile = 'fast'", "invalid choice: 'fast'"),
        ("cases = 'many'", "invalid int value"),
        ("seed = [1, 2]", "takes one value"),
        ("subject = 3", "subject must be a string"),
        ("subject = ", "cannot read pyproject.toml"),
    ],
)
def test_a_wrong_configuration_is_an_error(table, message):
    configure(table)
    result = cli("check", "subject.py")
    assert result.refused(message), result


def test_an_accepted_failure_is_known_then_fixed_then_dropped():
    accept(HALVED)
    [entry] = read(KNOWN)["failures"]
    assert (entry["reason"], entry["case"]) == ("until the rewrite", read(CASE)["case"])
    assert verdict("--strict") == (0, "known")

    write_subject()
    result = check()
    assert result.code == 0 and f"FIXED {LAW}" in result.out
    assert result.laws[LAW].items() >= {"status": "passed", "fixed": ["until the rewrite"]}.items()

    cli("accept", "--baseline")
    assert read(KNOWN)["failures"] == []
    write_subject(HALVED)
    assert verdict() == (1, "failed")


def test_a_known_failure_costs_one_replay_and_no_shrinking():
    write_subject(LOG)
    clean = logged_calls()
    accept(f"{LOG}; {HALVED}")
    calls = logged_calls()
    calls.remove(read(KNOWN)["failures"][0]["case"]["X"])
    assert calls == clean


def test_a_known_case_that_is_now_declined_is_not_called_fixed():
    accept(HALVED)
    write_subject(f"if X.tolist() == {read(CASE)['case']['X']}: raise NotImplementedError")
    assert check().laws[LAW]["fixed"] == []


def test_accepting_degenerate_data_does_not_hide_a_fault_on_ordinary_data():
    accept(SINGLETONS)
    assert read(KNOWN)["failures"][0]["tier"] == "degenerate"
    assert verdict() == (0, "known")
    write_subject(f"{SINGLETONS}; {HALVED}")
    result = check()
    assert result.code == 1 and result.laws[LAW].items() >= {"status": "failed", "tier": "ordinary"}.items()


@pytest.mark.parametrize(
    ("accepted", "new"),
    [(SLIGHT, HALVED), (SINGLETONS, "if (own == 1).any(): raise KeyError")],
    ids=["fragile to wrong", "wrong to raising"],
)
def test_a_known_case_that_goes_wrong_in_another_way_fails(accepted, new):
    accept(accepted)
    write_subject(new)
    assert verdict() == (1, "failed")


def test_a_variant_that_always_crashes_can_be_accepted():
    accept("os._exit(9)")
    assert verdict() == (0, "known")


def test_only_a_failure_of_the_last_run_can_be_accepted():
    write_subject()
    check()
    assert cli("accept", LAW, "--reason", "why").refused("Nothing failed in it.")
    assert not KNOWN.exists()


def test_a_known_file_can_be_named():
    write_subject(HALVED)
    assert "does not exist yet" in check("--known", "ci/known.json").out
    cli("accept", "silhouette.*", "--reason", "why")
    assert verdict("--known", "ci/known.json") == (0, "known")
    assert verdict() == (1, "failed")


def test_the_default_known_file_excuses_no_other_subject():
    accept(HALVED)
    write_subject(HALVED, name="other.py")
    result = check(subject="other.py")
    assert result.code == 1 and "is for subject.py" in result.out
    assert cli("accept", LAW, "--reason", "why").refused("belongs to subject.py")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (', "variances": singular[:k] ** 2 / len(X)', "", "pca.variances was checked before and is now skip"),
        ("/ len(X)", "/ (len(X) - 1)", "ddof of pca changed from 0 to 1"),
        ("Vt[:k]", "Vt[:k].astype('float32')", "dtype of pca changed from 'float64' to 'float32'"),
        ("def pca", "CONVENTIONS = {'pca': {'approximate': True}}\ndef pca", "approximate of pca changed"),
        ("def pca", "def _pca", "pca was checked before, and the subject no longer defines it"),
    ],
    ids=["skipped", "divisor", "float32", "declared", "gone"],
)
@pytest.mark.one_in(2)
def test_falling_under_the_baseline_fails_until_it_is_accepted(old, new, message):
    write_subject(more=PCA)
    assert check("--cases", 4, only=None).code == 0
    cli("accept", "--baseline")
    write_subject(more=PCA.replace(old, new))
    result = check("--cases", 4, only=None)
    assert result.code == 1 and message in result.out
    assert any(message in line for line in result.report["regressions"])
    cli("accept", "--baseline")
    assert check("--cases", 4, only=None).code == 0


def test_a_law_that_became_undecided_fails_the_gate():
    accept(HALVED)
    write_subject(CHOOSY)
    assert verdict() == (1, "undecided")


def test_neither_a_narrower_selection_nor_a_retired_law_is_a_lapse():
    write_subject()
    check(only=None)
    cli("accept", "--baseline")
    edit(KNOWN, checked=[*read(KNOWN)["checked"], "silhouette.retired"])
    assert check().code == check(only=None).code == 0


def test_a_saved_case_runs_first_and_catches_what_generation_would_miss():
    write_subject(HALVED)
    check()
    X = read(CASE)["case"]["X"]
    write_subject(f"{LOG}\n    if X.tolist() == {X}: {HALVED}")
    assert verdict("--generated-only") == (0, "passed")
    assert check(subject="./subject.py").code == 1
    with_saved = logged_calls()
    Path(CASE).unlink()
    first = next(one for one, other in zip(with_saved, logged_calls()) if one != other)
    assert first == X


def test_a_second_run_reports_what_the_first_did():
    write_subject(HALVED)
    assert check(only=None).laws == check(only=None).laws


def test_a_damaged_saved_case_is_only_a_warning():
    write_subject(HALVED)
    check()
    Path(CASE).write_text("{")
    write_subject()
    result = check()
    assert result.code == 0 and "a saved case was not run" in result.out


def test_a_saved_case_that_no_longer_fits_does_not_stop_the_run():
    Path("subject.py").write_text("import os\ndef ica(X, k): os._exit(9)")
    assert check(only="ica.recovery").code == 1
    Path("subject.py").write_text("def ica(X, k): return {'sources': X[:, :k]}")
    assert cli("replay", ".unsupcheck/ica.recovery.json").refused("does not fit ica.recovery")
    assert check(only="ica.recovery").laws["ica.recovery"]["decided"] > 1


def test_parallel_writers_never_leave_half_a_file(project):
    path = project / "shared.json"

    def write_and_read(number):
        write_json(path, {"format": 1, "reports": [number] * 20_000}, REPORT)
        return len(set(read(path)["reports"]))

    with ThreadPoolExecutor(4) as threads:
        assert set(threads.map(write_and_read, range(40))) == {1}
    assert list(project.iterdir()) == [path]


def test_a_failed_write_keeps_the_old_file(project, monkeypatch):
    def full_disk(*_):
        raise OSError(28, "No space left on device")

    path = write_json(project / "kept.json", old := {"format": 1, "reports": []}, REPORT)
    monkeypatch.setattr("os.replace", full_disk)
    with pytest.raises(UsageError, match="No space left"):
        write_json(path, old | {"reports": [1]}, REPORT)
    assert read(path) == old and list(project.iterdir()) == [path]
