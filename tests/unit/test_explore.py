import json
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn import datasets, metrics
from sklearn.decomposition import PCA

from unsupcheck._explore import MAX_ROWS, explore
from unsupcheck._messages import UsageError
from unsupcheck._report.pages import explore_page
from unsupcheck._report.rendering import images
from unsupcheck._tables import Table, read_table


def table(X, columns=None):
    X = np.array(X, float)
    columns = columns or [f"x{j}" for j in range(X.shape[1])]
    return Table(X, columns, None, f"Used {', '.join(columns)}.")


def saved(name, path):
    frame = getattr(datasets, f"load_{name}")(as_frame=True).frame
    frame.to_parquet(path) if path.suffix == ".parquet" else frame.to_csv(path)
    return read_table(path, label_column="target")


def strict_json(exploration):
    return json.loads(json.dumps(exploration.to_json(), allow_nan=False))


def test_worked_example(tmp_path):
    X = np.random.RandomState(0).randn(120, 3)
    X[60:] += 4
    np.save(tmp_path / "X.npy", X)
    exploration = explore(read_table(tmp_path / "X.npy"))
    for figure in ("1632.8", "344.3", "0.667", "0.8575", "0.0840", "0.0586", "agree: k = 2"):
        assert figure in exploration.text()
    report = strict_json(exploration)
    assert (report["format"], report["best_k"], report["elbow"], report["agree"]) == (1, 2, 2, True)
    assert (report["sample"], report["warnings"], len(report["table"])) == (None, [], 8)


def test_the_command_reads_with_its_options_and_writes_both_files(tmp_path):
    datasets.load_iris(as_frame=True).frame.to_csv(tmp_path / "iris.csv", sep=";", decimal=",")
    command = "-m unsupcheck explore iris.csv --decimal , --max-k 3 --json out.json --html out.html"
    printed = subprocess.check_output([sys.executable, *command.split()], cwd=tmp_path, text=True)
    assert "Left out column 1 (id); target (named like labels)." in printed and "681.4" in printed
    assert json.loads((tmp_path / "out.json").read_text())["best_k"] == 2
    assert (tmp_path / "out.html").read_text(encoding="utf-8").count("<img") == 4


def test_iris_scores_are_scikit_learns(tmp_path):
    iris = saved("iris", tmp_path / "iris.csv")
    exploration = explore(iris, max_k=4)
    assert exploration.best_k == 2
    assert exploration.rows[2].distortion == pytest.approx(78.85, abs=0.01)
    assert exploration.raw_ratios == pytest.approx(PCA().fit(iris.X).explained_variance_ratio_)
    for row in exploration.rows[1:]:
        assert row.silhouette == pytest.approx(metrics.silhouette_score(iris.X, row.labels))
        assert row.calinski_harabasz == pytest.approx(metrics.calinski_harabasz_score(iris.X, row.labels))


def test_wine_is_dominated_by_one_unit(tmp_path):
    text = explore(saved("wine", tmp_path / "wine.csv"), max_k=3).text()
    assert "'proline' dominates" in text


def test_digits_has_constant_columns(tmp_path):
    exploration = explore(saved("digits", tmp_path / "digits.parquet"), max_k=2)
    assert (len(exploration.raw_ratios), len(exploration.standardized_ratios)) == (64, 61)
    assert "standardized PCA: pixel_0_0, pixel_4_0, pixel_4_7." in exploration.text()
    assert "--max-k" in exploration.text()


def test_a_wide_table_has_the_same_ratios():
    X = np.random.default_rng(0).normal(size=(5, 40))
    assert explore(table(X), max_k=2).raw_ratios == pytest.approx(PCA().fit(X).explained_variance_ratio_)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("X", "best_k", "charts"),
    [
        ([[0], [1], [10], [11]], 2, 4),
        ([[0, 1], [2, 3]], None, 3),
        ([[0.1, 7]] * 5, None, 0),
        ([[0, 7]] * 20 + [[1, 7]] * 20, 2, 4),
    ],
    ids=["one column", "two rows", "equal rows", "two distinct rows"],
)
def test_degenerate_tables(X, best_k, charts):
    exploration = explore(table(X))
    assert strict_json(exploration)["best_k"] == best_k
    assert exploration.text().startswith(exploration.verdict())
    assert explore_page(exploration).count("<img") == charts


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        (np.zeros((MAX_ROWS + 1, 1)), {}, "10,001 rows.*--sample 10000"),
        ([[0], [1]], {"sample": MAX_ROWS + 1}, "--sample must be"),
        ([[0], [1]], {"max_k": 0}, "--max-k"),
        ([[0], [1]], {"seed": -1}, "--seed"),
        ([[0, 1]], {}, "one row"),
        ([[0, 1], [0, 1e200]], {}, "'x1' holds 1e"),
    ],
)
def test_refusals(X, options, message):
    with pytest.raises(UsageError, match=message):
        explore(table(X), **options)


def test_a_sample_is_seeded_and_labeled_everywhere():
    large = table(np.random.default_rng(0).normal(size=(MAX_ROWS + 1, 2)))
    first, again, other = (explore(large, max_k=2, sample=50, seed=seed) for seed in (3, 3, 4))
    assert first.to_json() == again.to_json()
    assert first.rows[0].distortion != other.rows[0].distortion
    assert first.to_json()["sample"] == {"rows": 50, "of": 10_001, "seed": 3}
    for output in (first.text(), explore_page(first)):
        assert "a sample: 50 of 10,001 rows, seed 3" in output


def test_progress_runs_to_its_total():
    calls = []
    explore(table([[0], [1], [5]]), progress=lambda _, done, total: calls.append((done, total)))
    assert calls == [(done, 4) for done in range(5)]


def test_names_stay_text_and_the_page_is_self_contained(tmp_path):
    names = ["<script>alert(1)</script>", "\x1b[31m{{ 7 * 7 }}"]
    pd.DataFrame([[100, 1], [300, 1], [900, 1]], columns=names).to_csv(tmp_path / "names.csv")
    exploration = explore(read_table(tmp_path / "names.csv"))
    page = explore_page(exploration)
    assert "&lt;script&gt;" in page and "<script" not in page and "{{ 7 * 7 }}" in page
    assert "\x1b" not in page + exploration.text()
    assert set(re.findall(r'(?:src|href)="(\w*)', page)) == {"data"}
    assert page.index(exploration.verdict()) < page.index("<img")


@pytest.mark.filterwarnings("error")
def test_plots_do_not_read_names_as_math():
    figure = Figure(figsize=(1, 1))
    figure.add_subplot(xlabel=r"$\nonsense{$ 身高").set_yticks([0], ["$^$"])
    assert images(figure)[0].startswith("data:image/png;base64,iVBOR")
