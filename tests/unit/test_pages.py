"""The HTML reports: what they say, what they plot, and how a browser shows them."""

import io
import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.image import imread

from tests.corpus.catalogue import FAULTS
from unsupcheck._explore import explore
from unsupcheck._report import plots as counterexample_plot
from unsupcheck._report.pages import check_page, explore_page
from unsupcheck._report.plots import MOST_DRAWN
from unsupcheck._report.rendering import BLUE, RED
from unsupcheck._report.report import Report
from unsupcheck._run.verdict import Explanation, Failure, Place, Verdict
from unsupcheck._settings import Options
from unsupcheck._tables import Table
from unsupcheck.fixtures.case import Case
from unsupcheck.properties.evidence import at_least, at_most, compare, exactly, rarely

CHROMIUM = shutil.which("chromium")
MARKUP = '<img src=x onerror="alert(1)"></pre><script>alert(2)</script>\x1b[31m{{ 7 * 7 }}'
X = np.array([[0.0, 0], [1, 3], [4, 1], [5, 5]])
LABELS, WRONG = np.array([0, 0, 1, 1]), np.array([0, 1, 1, 1])
TRACE = np.array([9.0, 4, 6])


def failed(law="kmeans.nearest-center", message="", **fields):
    evidence = () if message else (exactly("labels", WRONG, LABELS),)
    failure = Failure(Case({"X": X, "k": 2}), "raised" if message else "wrong", evidence, message, message)
    return Verdict(law, None, "failed", decided=5, broken=1, failure=failure, **fields)


def page_of(*laws, **fields):
    return check_page(Report("subject.py", Options(), list(laws), complete=True, **fields))


def drawn(values, evidence, **more):
    """Under a law of a function that has the start and the quantity in question."""
    quantity = evidence.quantity if evidence else ""
    mixture = quantity in ("means", "covariances", "log-likelihood by step") or isinstance(
        values.get("init"), dict
    )
    law = (
        "gmm.one-step"
        if mixture
        else "pca.subspace"
        if quantity in ("components", "C v")
        else "kmeans.one-step"
    )
    failure = Failure(Case(values), "wrong", (evidence,) if evidence else (), **more)
    figure, caption = counterexample_plot._drawing(law, values, failure)
    figure.savefig(io.BytesIO(), dpi=20)
    return figure.axes, caption


def test_verdicts_come_first_and_a_cause_is_shown_once():
    second = replace(failed("kmeans.one-step"), explanation=Explanation(same_calls_break=[failed().id]))
    page = page_of(failed(), second, Verdict("kmeans.restarts", None, "passed", 30))
    assert page.index("NOT OK: 2 failed, 1 passed") < page.index("<img") < page.index(">restarts<")
    assert (page.count("<img"), page.count('href="#cause-1"'), page.count('id="cause-1"')) == (2, 2, 1)
    assert "Also broken: kmeans.one-step" in page


def test_a_trace_is_plotted_even_under_another_law():
    rising = at_most("J by step", TRACE, TRACE[[0, 0, 1]], 1e-15)
    failure = Failure(Case({"X": X}), "wrong", (rising,))
    rises = Verdict(
        "kmeans.monotone-distortion",
        None,
        "failed",
        failure=failure,
        explanation=Explanation(same_calls_break=[failed().id]),
    )
    page = page_of(failed(), rises)
    assert (page.count("<section"), page.count("<img")) == (1, 4) and "The red step" in page


def test_a_run_that_did_not_finish_says_why():
    page = check_page(Report("absent.py", Options(), error="absent.py does not exist"))
    assert "INCOMPLETE" in page and "absent.py does not exist" in page and "<img" not in page


def test_subject_text_stays_text_and_the_page_is_self_contained():
    skipped = Verdict("kmeans.restarts", None, "skipped", reason=MARKUP)
    page = page_of(failed(message=MARKUP), skipped, data=MARKUP, warnings=[MARKUP], versions={MARKUP: "1"})
    assert "&lt;script&gt;" in page and "{{ 7 * 7 }}" in page
    assert "<script" not in page and "\x1b" not in page and page.count("<img") == 1
    assert set(re.findall(r'(?:src|href)="(#|\w*)', page)) == {"data", "#"}


PLOTS = {
    "labels": ({}, exactly("labels", WRONG, LABELS), ["labels: expected", "labels: got"]),
    "new rows": (
        {"X_new": X[:2] + 1},
        exactly("predicted", WRONG[:2], LABELS[:2]),
        ["predicted: expected", "predicted: got"],
    ),
    "some labels": ({}, exactly("labels", WRONG[:3], LABELS[:3]), ["input", "labels"]),
    "centers": ({}, compare("centers", X[:2], X[2:], 1e-15), ["centers: expected", "centers: got"]),
    "one column": (
        {"X": X[:, :1]},
        compare("means", X[:2, :1], X[2:, :1], 1e-15),
        ["means: expected", "means: got"],
    ),
    "components": (
        {"X": np.tile(X, 20)},
        compare("components", np.eye(40)[:2], np.eye(40)[2:4], 1e-15),
        ["components: expected", "components: got"],
    ),
    "too close to see": (
        {"init": X[:2]},
        compare("centers", X[:2] + 1e-9, X[:2], 1e-15),
        ["input", "centers"],
    ),
    "given labels": (
        {"labels": LABELS * 7 - 3},
        compare("silhouette", X[:, 0], X[:, 1], 1e-15),
        ["input", "silhouette"],
    ),
    "a number": ({"X": X.astype(int)}, at_most("J", 5.0, 4.0, 1e-15), ["input", "J"]),
    "stacked": (
        {"X": np.stack([X] * 40)},
        next(rarely("misses", [True] * 40, 0.1)),
        ["input", "misses, of 40"],
    ),
    "words": ({}, exactly("overwritten", "X", "nothing", False), ["input"]),
    "crash on one row": ({"X": np.ones((1, 3)), "init": {"means": np.ones((1, 3))}}, None, ["input"]),
    "crash on an offset": ({"X": X * 1e-3 + 1e12}, None, ["input"]),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("values", "evidence", "titles"), PLOTS.values(), ids=PLOTS)
@pytest.mark.one_in(3)
def test_each_kind_of_evidence_has_its_plot(values, evidence, titles):
    panels, _ = drawn({"X": X} | values, evidence)
    assert [axes.get_title() for axes in panels] == titles


def test_the_source_is_shown_as_text_around_the_faulty_line():
    around = [(7, "def f():"), (8, f"    {MARKUP}"), (9, "    return")]
    place = Place(MARKUP, 8, MARKUP, MARKUP, MARKUP, MARKUP, f"{MARKUP} + 1", around)
    page = page_of(failed(explanation=Explanation(source=place)))
    rows = re.findall(r'<tr class="(\w*)"><th>(.*)</th><td>( *)', page)
    assert rows == [("", "7", ""), ("faulty", "8", "    "), ("mended", "+", "    "), ("", "9", "    ")]
    assert "<script" not in page and "\x1b" not in page and page.count("<img") == 2
    page = page_of(failed(explanation=Explanation(source=Place("own.py", 0, "fit"))))
    assert "<b>own.py, in fit</b>" in page and "<tr class" not in page


def test_wrong_labels_are_drawn_with_the_returned_centers():
    (_, got), _ = drawn({"X": X}, exactly("labels", WRONG, LABELS), returned={"centers": X[:2] + 0.5})
    assert got.collections[0].get_offsets().tolist() == (X[:2] + 0.5).tolist()


def test_a_covariance_is_drawn_two_standard_deviations_around_its_mean():
    right, wrong = np.diag([1.0, 4])[None], np.diag([9.0, 4])[None]
    sides, _ = drawn({"X": X}, compare("covariances", wrong, right, 1e-15), model={"means": X[1:2]})
    reached = [axes.lines[0].get_xydata().max(axis=0) for axes in sides]
    assert np.allclose(reached, [[3, 7], [7, 7]], atol=0.01)


def test_wrong_components_are_drawn_beside_the_right_ones():
    models = {"model": {"components": np.eye(2)[:1]}, "right_model": {"components": np.eye(2)[1:]}}
    sides, _ = drawn({"X": X}, compare("C v", X[1:2], X[2:3], 1e-15), **models)
    arrows = [(axes.get_title(), axes.collections[1].U[0] > axes.collections[1].V[0]) for axes in sides]
    assert arrows == [("components: expected", False), ("components: got", True)]


def test_expected_and_got_share_one_view():
    (expected, got), _ = drawn({"X": X}, compare("centers", X[:2] + 9, X[:2], 1e-15))
    assert expected.dataLim.bounds == got.dataLim.bounds == (0, 0, 10, 12)


@pytest.mark.parametrize(
    ("evidence", "step", "legend"),
    [
        (at_most("J by step", TRACE, TRACE[[0, 0, 1]], 1e-15), [[1, 4], [2, 6]], "J rises by 2"),
        (
            at_least("log-likelihood by step", TRACE[:2], TRACE[[0, 0]], 1e-15),
            [[0, 9], [1, 4]],
            "log-likelihood falls by 5",
        ),
    ],
)
def test_the_bad_step_is_marked(evidence, step, legend):
    (_, axes), _ = drawn({"X": X}, evidence)
    (marked,) = (line for line in axes.lines if line.get_color() == RED)
    assert (marked.get_xydata().tolist(), marked.get_label()) == (step, legend)


def test_one_wrong_row_in_a_million_is_in_the_sample():
    rows, labels = np.random.default_rng(0).random((1_000_000, 2)), np.zeros(1_000_000, int)
    wrong = labels + (np.arange(len(rows)) == 654_321)
    (_, got), caption = drawn({"X": rows}, exactly("labels", wrong, labels))
    points, _, rings = (collection.get_offsets().tolist() for collection in got.collections)
    assert rings == [rows[654_321].tolist()] and rings[0] in points and len(points) <= MOST_DRAWN + 1
    assert got.texts[0].get_text() == "row 654321" and "of the 1,000,000 rows" in caption


@pytest.fixture
def browse(tmp_path):
    if not CHROMIUM:
        pytest.skip("chromium is not on PATH")

    def browse(page):
        """The document as Chromium parsed it, and its screenshot."""
        path, shot = tmp_path / "page.html", tmp_path / "page.png"
        path.write_text(page, encoding="utf-8")
        flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
        flags += " --disable-component-update --disable-sync --window-size=1100,1400 --dump-dom"
        flags += " --no-sandbox" if os.name == "posix" and os.geteuid() == 0 else ""
        places = [f"--user-data-dir={tmp_path / 'profile'}", f"--screenshot={shot}", path.as_uri()]
        done = subprocess.run(
            [CHROMIUM, *flags.split(), *places], capture_output=True, timeout=90, check=True
        )
        return done.stdout.decode(), imread(shot)

    return browse


def pixels(screenshot, color):
    wanted = np.array(list(bytes.fromhex(color[1:]))) / 255
    return (np.abs(screenshot[..., :3] - wanted).max(axis=2) < 0.02).sum()


def test_a_browser_shows_a_real_failure(browse, tmp_path):
    fault = next(fault for fault in FAULTS if fault.name == "silhouette/own-point-counted")
    (tmp_path / "subject.py").write_text(fault.source())
    command = "-m unsupcheck check subject.py --profile quick --only *.matches-definition --html out.html"
    assert subprocess.run([sys.executable, *command.split()], cwd=tmp_path).returncode == 1
    document, screenshot = browse((tmp_path / "out.html").read_text(encoding="utf-8"))
    assert "<h1>NOT OK: 1 failed" in document and "unsupcheck replay" in document
    assert pixels(screenshot, "#ff7f0e") > 20  # the second cluster's color, which only the plot has


def test_a_browser_shows_an_exploration_with_names_as_text(browse):
    document, screenshot = browse(explore_page(explore(Table(X * [99, 1], [MARKUP, "b"], None, MARKUP))))
    assert document.count("<img") == 4 and "<script" not in document and "&lt;script&gt;" in document
    assert pixels(screenshot, BLUE) > 5000  # only the plots have it
