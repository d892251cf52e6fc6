"""`check --data`, from the command line."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets

RECORDING = """
import numpy as np

def pca(X, k):
    with open("seen.txt", "a") as seen:
        print(len(X), X.shape[1], X.max(), file=seen)
    return {"components": np.linalg.svd(X - X.mean(axis=0), full_matrices=False)[2][:k]}
"""


def check(folder, subject, table, *options):
    table.to_csv(folder / "table.csv", index=False)
    command = [sys.executable, "-m", "unsupcheck", "check", subject, "--data", "table.csv", "--cases", "8"]
    done = subprocess.run([*command, "--json", "report.json", *options], cwd=folder, capture_output=True)
    report = json.loads((folder / "report.json").read_text())
    assert report["exit_code"] == done.returncode
    return report


def test_the_cases_are_the_table_and_parts_of_it(tmp_path):
    (tmp_path / "subject.py").write_text(RECORDING)
    wine = datasets.load_wine(as_frame=True).frame
    report = check(tmp_path, "subject.py", wine, "--only", "pca.eigenvectors")
    assert report["exit_code"] == 0 and "Left out target" in report["data"]
    seen = np.loadtxt(tmp_path / "seen.txt")
    own = seen[np.isin(seen[:, 2], wine["proline"])]
    assert set(own[:, 1]) == {13} and own[:, 0].min() < own[:, 0].max() == 178


@pytest.mark.parametrize(("subject", "status"), [("sklearn", "failed"), ("oracle", "passed")])
@pytest.mark.one_in(2)
def test_unix_times_turn_fragile_into_failed(tmp_path, subject, status):
    rng = np.random.default_rng(0)
    times = pd.DataFrame({"time": 1_700_000_000 + rng.integers(600, size=300), "load": rng.normal(size=300)})
    laws = ("--only", "silhouette.matches-definition[default]", "--only", "pca.variances[default]")
    report = check(tmp_path, subject, times, *laws)
    assert [law["status"] for law in report["laws"] if law["variant"] is None] == [status, status]


def test_an_empty_cell_stops_the_run(tmp_path):
    report = check(tmp_path, "oracle", pd.DataFrame({"a": [1.5, 2, 4], "b": [3, np.nan, 7]}))
    assert report["exit_code"] == 2 and "row 2 (line 3), column 'b' is empty" in report["error"]
