"""A user's folder with a tiny subject in it, and the ways they would run unsupcheck there."""

import json
import os
import subprocess
import sys
import time
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from io import StringIO
from pathlib import Path
from xml.etree import ElementTree

import pytest

from unsupcheck._cli import main

ROOT = Path(__file__).parent.parent
LAW = "silhouette.matches-definition"
CASE = f".unsupcheck/{LAW}.json"
KNOWN = Path("unsupcheck-known.json")
QUICK = ("--profile", "quick")

SILHOUETTE = """\
import ctypes, os, sys, time
import numpy as np

def silhouette(X, labels):
    member = labels[:, None] == np.unique(labels)
    sizes = member.sum(axis=0)
    own = member @ sizes
    if len(sizes) in (1, len(X)):
        raise ValueError("needs 2 to m - 1 clusters")
    sums = np.sqrt(((X[:, None] - X) ** 2.0).sum(axis=2)) @ member
    a = sums[member] / np.maximum(own - 1, 1)
    b = np.where(member, np.inf, sums / sizes).min(axis=1)
    s = np.where((own > 1) & (a != b), (b - a) / np.maximum(a, b), 0)
    {fault}
    return s
"""
HALVED = "s /= 2"  # wrong on ordinary data
SINGLETONS = "s[own == 1] = 1"  # wrong on degenerate data only
SLIGHT = "s *= 1 - 1e-10"  # fragile
CHOOSY = "if globals().setdefault('first', X) is not X: raise NotImplementedError"  # undecided

PCA = """
import numpy as np

def pca(X, k):
    _, singular, Vt = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)
    return {"components": Vt[:k], "variances": singular[:k] ** 2 / len(X)}
"""


def mostly_slow(values, quick):
    """Parameters, of which only those that are `quick` are in the usual run."""
    rows = (value if isinstance(value, tuple) else (value,) for value in values)
    return [pytest.param(*row, marks=() if quick(*row) else pytest.mark.slow) for row in rows]


def write_subject(fault="", *, more="", name="subject.py"):
    """A silhouette that runs the line `fault` before it returns `s`."""
    Path(name).write_text(SILHOUETTE.format(fault=fault) + more)


def configure(table):
    Path("pyproject.toml").write_text(f"[tool.unsupcheck]\n{table}\n")


def read(path):
    def reject(constant):
        raise ValueError(f"{constant} is not strict JSON")

    return json.loads(Path(path).read_text(), parse_constant=reject)


def edit(path, **changes):
    Path(path).write_text(json.dumps(read(path) | changes))


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def report(self):
        return read("report.json")

    @property
    def laws(self):
        return {law["id"]: law for law in self.report["laws"]}

    def refused(self, words):
        """Whether it exited 2 with nothing but one line that has these words."""
        one_line = self.err.startswith("error: ") and self.err.count("\n") == 1
        return self.code == 2 and not self.out and one_line and words in self.err


def cli(*words):
    """The command line in this process, which saves a second of imports."""
    with redirect_stdout(StringIO()) as out, redirect_stderr(StringIO()) as err:
        code = main([str(word) for word in words])
    return Result(code, out.getvalue(), err.getvalue())


def check(*words, subject="subject.py", only=LAW):
    quick = () if "--profile" in words else QUICK
    return cli("check", subject, *quick, "--json", "report.json", *(("--only", only) if only else ()), *words)


def spawn(*command, stdin="", **variables):
    done = subprocess.run(
        [str(word) for word in command],
        input=stdin,
        capture_output=True,
        text=True,
        env=os.environ | variables,
        timeout=300,
    )
    return Result(done.returncode, done.stdout, done.stderr)


def python(*words, **options):
    return spawn(sys.executable, *words, **options)


def run_pytest(*words, **variables):
    """The result, and each item's outcome and text."""
    result = python("-m", "pytest", "-p", "no:cacheprovider", "--junitxml=items.xml", *words, **variables)
    return result, outcomes("items.xml")


def outcomes(junit):
    cases = ElementTree.parse(junit).iter("testcase")
    return {
        case.get("name"): next(((child.tag, child.text) for child in case), ("passed", None))
        for case in cases
    }


def eventually(condition):
    deadline = time.monotonic() + 120
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()
