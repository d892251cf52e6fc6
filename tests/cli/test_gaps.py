"""What a pass promises: each way out of a law is bounded, or shown as a gap or a warning."""

import runpy
import time
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import unsupcheck
from tests.corpus.catalogue import BASES, EVERY_FAULT
from tests.corpus.running import module_from
from tests.project import LAW, PCA, check, cli, outcomes, run_pytest, write_subject
from unsupcheck._run.engine import Engine
from unsupcheck._settings import Options
from unsupcheck.fixtures.case import Case
from unsupcheck.properties.catalogue import LAWS
from unsupcheck.properties.evidence import WrongType, compare

pytestmark = pytest.mark.usefixtures("project")

DECLINES_MANY = "if len(sizes) > 2 and len(X) > 14: raise NotImplementedError"
KMEANS = (BASES / "kmeans.py").read_text(encoding="utf-8")


def whole(*words):
    return check(*words, only=None)


def gaps(result):
    return result.report["functions"]["silhouette"]["gaps"]


def test_the_report_says_what_was_covered():
    Path("subject.py").write_text(PCA)
    result = whole("--strict", "--timeout", 100)
    assert result.report["functions"]["pca"]["covered"] == {"rows": 1100, "columns": 40, "k": 8}
    assert result.code == 0 and "covered: up to 1,100 rows, 40 columns, k = 8" in result.out


def test_the_standard_profile_meets_the_sizes_that_people_use():
    report = unsupcheck.check(module_from(PCA), only="pca.variances", cases=5, timeout=100)
    assert report.to_json()["functions"]["pca"]["covered"] == {"rows": 70_001, "columns": 301, "k": 300}


def test_what_was_declined_is_a_gap_that_fails_under_strict():
    write_subject(DECLINES_MANY)
    result = whole("--junit", "junit.xml")
    assert result.code == 0 and "GAP:" in result.out
    assert "the subject declined" in gaps(result)[0]
    assert outcomes("junit.xml")["gaps[silhouette]"][0] == "skipped"
    assert whole("--strict").code == 1


def test_the_baseline_holds_the_region():
    write_subject()
    whole()
    cli("accept", "--baseline")
    Path("test_it.py").write_text(
        "import unsupcheck\ntest = unsupcheck.as_tests('subject.py', profile='quick')"
    )
    write_subject(DECLINES_MANY)
    result = whole()
    assert result.code == 1 and "has a gap where it was checked before" in result.report["regressions"][0]
    assert run_pytest("test_it.py")[1]["test[gaps[silhouette]]"][0] == "failure"
    cli("accept", "--baseline")
    assert whole().code == 0


def test_a_librarys_own_not_implemented_error_is_no_decline():
    library = Path("site-packages/tensors.py")
    library.parent.mkdir()
    library.write_text("def bincount():\n    raise NotImplementedError('not for floats')")
    write_subject("if len(X) % 2: sys.path.append('site-packages'); import tensors; tensors.bincount()")
    result = whole()
    assert result.code == 1 and "NotImplementedError: not for floats" in result.out


def test_a_crash_does_not_pass_for_a_refusal_of_the_dtype():
    def silhouette(X, labels):
        raise ValueError("whatever the dtype")

    case = Case({"X": np.arange(6)[:, None], "labels": np.arange(6) % 2}, law=LAWS[LAW])
    with pytest.raises(AssertionError, match="whatever the dtype"):
        unsupcheck.verify(silhouette, case)


def test_a_slow_subject_stops_the_climb_with_a_gap():
    write_subject("time.sleep((len(X) > 50) * len(X) ** 2 / 20_000)")
    result = check()
    assert result.code == 0 and "too slow" in gaps(result)[0]


def test_a_jump_to_an_impossible_allocation_fails():
    write_subject("if len(X) > 55: np.ones(10**14)")
    result = check()
    assert result.code == 1 and "ran out of memory" in result.out


def test_max_time_ends_the_run_and_what_it_missed_is_a_gap():
    write_subject("time.sleep(0.1)")
    started = time.monotonic()
    result = whole("--max-time", 4, "--profile", "deep")
    assert time.monotonic() - started < 60  # the profile alone would take 10 minutes
    assert any("--max-time ran out" in gap for gap in gaps(result))
    assert result.laws[LAW]["status"] in ("passed", "undecided") and result.laws[LAW]["decided"] < 40


def test_a_nan_in_the_evidence_hides_no_other_entry():
    assert compare("x", np.array([1.0, 101]), np.array([np.nan, 1]), 1.0).ratio == pytest.approx(100)


@pytest.mark.parametrize(
    ("file", "text", "warning"),
    [
        ("subject.py", "from sklearn.metrics import silhouette_samples as pca", "pca is imported"),
        ("subject.py", "CONVENTION = {'silhouette': {}}", "Did you mean 'CONVENTIONS'?"),
        ("pyproject.toml", "[tool.unsupchek]", "Did you mean [tool.unsupcheck]?"),
    ],
)
@pytest.mark.one_in(2)
def test_a_near_miss_gets_a_warning(file, text, warning):
    write_subject()
    with open(file, "a") as opened:
        opened.write(f"{text}\n")
    assert any(warning in line for line in check().report["warnings"])


def test_starts_that_are_drawn_with_replacement_get_a_warning_with_the_rate():
    def kmeans(X, k):
        centers = X[np.random.randint(len(X), size=k)]
        for _ in range(20):
            labels = ((X[:, None] - centers) ** 2).sum(axis=2).argmin(axis=1)
            centers = np.array([X[labels == j].mean(axis=0) for j in np.unique(labels)])
        return {"labels": labels}

    report = unsupcheck.check(kmeans, only="kmeans.no-cluster-lost")
    assert report.ok and "fewer than k clusters in" in report.warnings[0]


@pytest.mark.parametrize(
    "name",
    [
        "kmeans/approximate-takes-no-mean",
        "pca/approximate-sorted-by-row",
        pytest.param("linkage/approximate-stale-pair", marks=pytest.mark.slow),
    ],
)
@pytest.mark.one_in(2)
def test_approximate_is_not_advised_for_a_real_bug(name):
    source = EVERY_FAULT[name].source().replace('{"approximate": True}', "{}")
    report = unsupcheck.check(module_from(source), profile="quick")
    assert not report.ok and "by design" not in str(report)


def accepted_then(before, after, law):
    """The exit code once the first edit of k-means has been accepted and the second has replaced it."""
    Path("subject.py").write_text(KMEANS.replace(*before))
    assert check(only=law).code == 1
    cli("accept", law, "--reason", "for now")
    assert check(only=law).code == 0
    Path("subject.py").write_text(KMEANS.replace(*after))
    return check(only=law).code


def test_a_known_entry_does_not_excuse_another_wrong_value():
    unsquared, scaled = (
        ("weights @ errors", new) for new in ("weights @ errors**0.5", "1e3 * weights @ errors")
    )
    assert accepted_then(unsquared, scaled, "kmeans.reported-distortion") == 1


def test_a_known_entry_does_not_excuse_another_exception():
    line = "    rng = np.random if"
    one_column = "    if X.shape[1] == 1: raise ValueError\n"
    edits = (line, one_column + line), (line, f"{one_column}    if k > 4: undefined\n{line}")
    assert accepted_then(*edits, "kmeans.valid-outputs") == 1


@pytest.mark.parametrize(
    ("law", "fault"),
    [
        ("ica.unmixes", 'fit["sources"] = fit["sources"] + 1'),
        ("ica.mixing-inverts", 'fit["mixing"] = fit["mixing"] * 2'),
        ("ica.whiteness", 'fit["sources"][:, 0] *= 1 + (len(X) < 41)'),
        ("ica.distinct-sources", 'fit["sources"][:, 0] = fit["sources"][:, -1]'),
        ("ica.valid-outputs", "assert k != 1"),
        ("ica.inputs-untouched", "X += 1"),
    ],
)
@pytest.mark.one_in(3)
def test_scikit_learns_known_fault_leaves_its_ica_gated(law, fault):
    Path("subject.py").write_text(
        "from unsupcheck.subjects import sklearn\n"
        f"def ica(X, k, seed):\n    fit = sklearn.ica(X, k, seed)\n    {fault}\n    return fit\n"
    )
    known = Path(unsupcheck.__file__).parent / "subjects/sklearn.known.json"
    spec = runpy.run_path("subject.py")
    report = unsupcheck.check({"ica": spec["ica"]}, known=known, only=law, profile="quick")
    assert report.laws[0].status == "failed"


def test_the_generators_of_loaded_array_libraries_are_seeded():
    Path("torch.py").write_text("def manual_seed(seed):\n    global state\n    state = seed")
    write_subject("assert torch.state >= 0", more="import torch")
    assert check().code == 0


def test_a_worker_that_aborts_on_most_cases_ends_the_search_early():
    write_subject("if len(X) not in (11, 13, 14): print(file=open('deaths', 'a'), flush=True); os.abort()")
    assert check("--cases", 500).code == 1
    assert len(Path("deaths").read_text()) < 30


def test_the_limit_on_starting_is_an_option():
    write_subject(more="time.sleep(30)")
    result = check("--start-timeout", 0.5)
    assert result.code == 2 and "raise --start-timeout" in result.err


def test_a_saved_case_of_a_law_that_is_now_skipped_is_left_alone():
    Path("subject.py").write_text(PCA.replace("/ len(X)", "* 3"))
    assert check(only="pca").code == 1
    Path("subject.py").write_text(PCA.replace(', "variances": singular[:k] ** 2 / len(X)', ""))
    assert check(only="pca").code == 0


@pytest.mark.slow
def test_a_hang_on_many_rows_is_not_waited_for_at_each_step_of_shrinking():
    write_subject("if len(X) > 50: print(file=open('hangs', 'a'), flush=True); time.sleep(60)")
    assert check().code == 1
    assert len(Path("hangs").read_text()) < 10


def test_a_dtype_can_be_refused_in_a_call_that_leaves_a_control_out():
    def kmeans(X, k, init=None):
        if X.dtype != float:
            raise TypeError("floats only")
        return {"centers": X[:k]}

    with closing(Engine(SimpleNamespace(kmeans=kmeans), Options())) as engine, pytest.raises(WrongType):
        engine.subject(engine.variants()[0])({"X": np.arange(6)[:, None], "k": 2}, init=None)
