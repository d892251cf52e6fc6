"""The other values of a subject's options meet the same laws."""

from pathlib import Path

import pytest

from tests.library import ELKAN, line_of, write_library
from tests.project import QUICK, ROOT, SILHOUETTE, check, cli, read, run_pytest

pytestmark = pytest.mark.usefixtures("project")
LAW = "kmeans.nearest-center"
LAWS = ("--only", "kmeans.valid-outputs", "--only", LAW)
RETURN = "        return nearest\n"


def swept(*words, subject="lib:KMeans"):
    return check(*LAWS, "-j", "1", *words, subject=subject, only=None)


def options(result):
    return result.report["functions"]["kmeans"]["options"]


def test_right_code_passes_and_what_was_not_reached_is_named():
    write_library()
    result = check("-j", "1", subject="lib:KMeans", only=None)
    function = result.report["functions"]["kmeans"]
    assert (result.code, function["grade"]) == (0, "right")
    assert options(result)["algorithm"] == {"tried": ["lloyd", "elkan"], "left": []}
    assert options(result)["metric"]["tried"] == ["euclidean", "manhattan"]
    assert options(result)["device"] == {"tried": ["cpu"], "left": ["cuda"]}
    assert not Path("used-the-device").exists()
    assert function["unread"] == ["summary"]
    assert function["lines_not_run"] == {"lib.py": [line_of("used-the-device"), line_of("} clusters")]}
    assert "not reached: the options device=cuda, verbose=True; the method summary; lines" in result.out


def test_a_fault_behind_an_option_is_found_replayed_and_accepted():
    write_library(ELKAN)
    assert swept("--no-sweep").code == 0
    result = swept()
    (cause,) = result.report["causes"]
    assert (result.code, result.report["functions"]["kmeans"]["grade"]) == (1, "wrong")
    assert cause["options"] == {"algorithm": "elkan"} and "Only with algorithm='elkan'" in result.out
    assert cli("replay", cause["replay"]).code == 1
    assert cli("accept", LAW, "--reason", "to be fixed").code == 0
    assert swept().code == 0
    write_library()
    assert cli("replay", cause["replay"]).code == 0
    assert "FIXED" in swept().out


@pytest.mark.slow
def test_a_fault_of_the_defaults_names_no_option():
    write_library(("nearest = distances.argmin(axis=1)", "nearest = distances.argmax(axis=1)"))
    causes = swept().report["causes"]
    assert causes and all(cause["options"] == {} for cause in causes)


def test_a_fault_that_needs_two_options_names_those_two():
    write_library(("< 0.5 * apart", "< (9 if self.lean and len(X) > 200 else 0.5) * apart"))
    assert swept().code == 0
    result = swept("--profile", "standard", "--cases", "25")
    assert [cause["options"] for cause in result.report["causes"]] == [{"algorithm": "elkan", "lean": True}]


@pytest.mark.parametrize(
    ("under_lean", "code", "gap"),
    [
        ("return distances.argmax(axis=1)", 0, "seems to change the model"),
        ("raise ValueError('needs a plug-in')", 0, "needs a plug-in"),
        ("raise KeyError('lean')", 0, "KeyError"),
        ("return undefined_name", 1, None),
        ("nearest[200:] = 0", 1, None),  # right on easy data
    ],
)
@pytest.mark.one_in(2)
def test_an_option_of_unclear_kind_goes_by_its_behavior(under_lean, code, gap):
    write_library((RETURN, f"        if self.lean:\n            {under_lean}\n{RETURN}"))
    result = swept()
    assert result.code == code
    assert (options(result)["lean"]["left"] == [True]) == bool(gap)
    assert not gap or any(
        "lean=True" in one and gap in one for one in result.report["functions"]["kmeans"]["gaps"]
    )


def test_another_model_must_still_give_finite_outputs():
    overflow = (
        "        if self.metric == 'manhattan' and len(X) > 200:\n            centers = centers * np.nan\n"
    )
    write_library(("        self.cluster_centers_, self", f"{overflow}        self.cluster_centers_, self"))
    assert [cause["options"] for cause in swept().report["causes"]] == [{"metric": "manhattan"}]


def test_the_baseline_holds_the_options():
    text = SILHOUETTE.replace("labels):", "labels, lean=False):")
    Path("subject.py").write_text(text.format(fault=""))
    assert check(only=None).code == 0
    assert cli("accept", "--baseline").code == 0
    Path("subject.py").write_text(text.format(fault="s /= 1 + lean"))
    result = check(only=None)
    assert result.code == 1 and "the option lean=True" in result.report["regressions"][0]


WRAPPER = """\
import enum
from typing import Literal
import lib

Way = enum.Enum("Way", "lloyd elkan")
WAYS = {{"lloyd": "lloyd", "elkan": "elkan"}}
{top}

def kmeans(X, k, init=None, max_iter=300, {parameter}):
    '''{doc}'''
    model = lib.KMeans(k, init=init, max_iter=max_iter, random_state=0, algorithm={value}).fit(X)
    return {{"labels": model.labels_, "centers": model.cluster_centers_}}
"""


@pytest.mark.parametrize(
    "parts",
    [
        {"parameter": "algorithm: Literal['lloyd', 'elkan'] = 'lloyd'"},
        {"parameter": "algorithm=Way.lloyd", "value": "algorithm.name"},
        {"value": "WAYS[algorithm]"},
        {"value": "'elkan' if algorithm.lower() in ('elkan',) else 'lloyd'"},
        {"doc": 'algorithm : {"lloyd", "elkan"}, default="lloyd"'},
        {"top": "OPTIONS = {'kmeans': {'algorithm': ['elkan']}}"},
    ],
)
@pytest.mark.one_in(3)
def test_a_wrapper_names_its_options(parts):
    write_library(ELKAN)
    usual = {"top": "", "parameter": "algorithm='lloyd'", "doc": "", "value": "algorithm"}
    Path("subject.py").write_text(WRAPPER.format(**usual | parts))
    assert [cause["options"] for cause in swept(subject="subject.py").report["causes"]] == [
        {"algorithm": "elkan"}
    ]


def test_the_sweep_is_an_item_under_xdist():
    write_library(ELKAN)
    test = f"import unsupcheck\ntest_laws = unsupcheck.as_tests('lib:KMeans', only={LAW!r}, profile='quick')"
    Path("test_laws.py").write_text(test)
    _, items = run_pytest("-n", "2")
    assert items[f"test_laws[{LAW}]"][0] == "passed"
    outcome, text = items["test_laws[options[kmeans]]"]
    assert outcome == "failure" and "algorithm='elkan'" in text


def test_compare_sweeps_the_options_of_both():
    write_library()
    Path("lib.py").rename("old.py")
    write_library(ELKAN)
    assert cli("compare", "old:KMeans", "lib:KMeans", *QUICK, "--cases", "8", "--json", "c.json").code == 1
    different = [pair["new"] for pair in read("c.json")["pairs"] if pair["verdict"] == "different"]
    assert different == ["kmeans__algorithm=elkan"]


def test_a_value_that_promises_maximum_likelihood_is_held_to_it():
    minres = (ROOT / "tests/corpus/correct/factor_analysis_minres.py").read_text()
    minres = minres.replace("def factor_analysis(", "def _minres(")
    ignoring = "def factor_analysis(X, k, max_iter=300, estimator='uls'):\n    estimator == 'ml'\n"
    Path("subject.py").write_text(f"{minres}\n{ignoring}    return _minres(X, k)\n")
    result = check("-j", "1", only="factor_analysis.converged")
    assert [cause["options"] for cause in result.report["causes"]] == [{"estimator": "ml"}]
