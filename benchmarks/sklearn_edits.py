"""Random single edits to scikit-learn's arithmetic: how many the quick gate stops, and its own tests."""

import argparse
import ast
import fcntl
import json
import os
import random
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import sklearn

from benchmarks.mutating import arithmetic_edits
from benchmarks.running import each, table
from tests.project import ROOT

_PACKAGE = Path(sklearn.__file__).parent
_CLASSES = {  # the subpackage, the files that implement the class, and its tests
    "KMeans": ("cluster", ["_kmeans.py"], "test_k_means.py"),
    "GaussianMixture": ("mixture", ["_gaussian_mixture.py", "_base.py"], "test_gaussian_mixture.py"),
    "PCA": ("decomposition", ["_pca.py", "_base.py"], "test_pca.py"),
    "FactorAnalysis": ("decomposition", ["_factor_analysis.py"], "test_factor_analysis.py"),
    "FastICA": ("decomposition", ["_fastica.py"], "test_fastica.py"),
}
_SEED, _EDITS_PER_CLASS, _MOST_SECONDS = 0, 20, 900
_PYTEST = ("pytest", "-x", "-q", "-p", "no:cacheprovider", "-p", "no:unsupcheck", "-k", "not minibatch")


def _implementation(name, sources):
    """The names of the class and of all that it reaches at the top level of these files."""
    nodes = [node for source in sources for node in ast.parse(source).body]
    defined = {node.name: node for node in nodes if isinstance(node, ast.ClassDef | ast.FunctionDef)}
    defined |= {ast.unparse(node.targets[0]): node for node in nodes if isinstance(node, ast.Assign)}
    reached = [name]
    for user in reached:
        used = {node.id for node in ast.walk(defined[user]) if isinstance(node, ast.Name)}
        reached += used & defined.keys() - set(reached)
    return reached


def drawn(name):
    folder, files, _ = _CLASSES[name]
    sources = {f"{folder}/{file}": (_PACKAGE / folder / file).read_text(encoding="utf-8") for file in files}
    within = _implementation(name, sources.values())
    edits = [edit for file, source in sources.items() for edit in arithmetic_edits(file, source, within)]
    return random.Random(f"{_SEED} {name}").sample(edits, _EDITS_PER_CLASS)


@contextmanager
def _overlay(edit=None):
    """A folder that holds scikit-learn as links, but for the edited file."""
    with TemporaryDirectory() as folder:
        for part in (_PACKAGE, *_PACKAGE.parent.glob("scikit_learn.libs")):
            shutil.copytree(part, Path(folder, part.name), copy_function=os.symlink)
        if edit:
            file = Path(folder, "sklearn", edit.name.partition(":")[0])
            file.unlink()  # or the edit would be written through the link
            file.write_text(edit.source, encoding="utf-8")
        yield folder


def _run(folder, *command):
    """The exit status of a module, which is 124 after a time-out, and the end of its stderr."""
    env = os.environ | {"PYTHONPATH": f"{folder}{os.pathsep}{ROOT}", "OMP_NUM_THREADS": "1"}
    command = ("timeout", "-k", "10", str(_MOST_SECONDS), sys.executable, "-m", *command)
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    return done.returncode, done.stderr.strip()[-200:]


def _set_up(side, name, known):
    """The command of one side, once it has passed with no edit."""
    subpackage, _, tests = _CLASSES[name]
    command = (*_PYTEST, f"sklearn/{subpackage}/tests/{tests}")
    with _overlay() as folder:
        if side == "gate":
            command = ("unsupcheck", "check", f"sklearn.{subpackage}:{name}", "--profile", "quick", "-j", "1")
            failures = ("*", "--reason", "Fails with no edit") if _run(folder, *command)[0] else ()
            _run(folder, "unsupcheck", "accept", *failures, "--baseline", "--known", known)
            command = ("benchmarks.first_failure", command[2], known)
        status, why = _run(folder, *command)
        if status:
            sys.exit(f"With no edit, exit status {status} from: {' '.join(command)}\n{why}")
    print(f"{name}, {side}: green with no edit", file=sys.stderr)
    return command


def _read(cache):
    return json.loads(cache.read_bytes() or "{}") if cache.exists() else {}


def _try(cache, side, command, edit):
    with _overlay(edit) as folder:
        start = time.monotonic()
        status, why = _run(folder, *command)
        result = {"exit": status, "why": why, "seconds": round(time.monotonic() - start, 1)}
    with cache.open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        results = _read(cache)
        results.setdefault(edit.name, {})[side] = result
        cache.write_text(json.dumps(results, indent=1))


def measure(cache, side, name, edits, jobs):
    if left := [edit for edit in edits if side not in _read(cache).get(edit.name, {})]:
        with TemporaryDirectory() as folder:
            command = _set_up(side, name, f"{folder}/known.json")
            each(f"{name}, {side}", partial(_try, cache, side, command), left, jobs)


def _row(title, results):
    sides = ([r[side]["exit"] != 0 for r in results if side in r] for side in ("gate", "tests"))
    stops = [bool(r["gate"]["exit"]) + bool(r["tests"]["exit"]) for r in results if len(r) == 2]
    return title, *(f"{sum(side)} of {len(side)}" for side in sides), stops.count(2), stops.count(0)


def report(results, edits, verbose):
    found = {name: [results.get(edit.name, {}) for edit in some] for name, some in edits.items()}
    found["Total"] = [result for some in found.values() for result in some]
    print(table(("Class", "Gate", "Own tests", "Both", "Neither"), *map(_row, found, found.values())))
    for name in sorted(edit.name for some in edits.values() for edit in some) if verbose else ():
        stopping = [side for side, result in results.get(name, {}).items() if result["exit"]]
        if len(stopping) == 1 and len(results[name]) == 2:
            print(f"Only the {stopping[0]}: {name}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cache", type=Path, help="a JSON file of results, from which a run resumes")
    parser.add_argument("--side", choices=("tests", "gate"), action="append")
    parser.add_argument("--class", choices=_CLASSES, action="append", dest="classes")
    parser.add_argument("-j", "--jobs", type=int, default=1)
    parser.add_argument("--verbose", action="store_true", help="list the edits that only one side stopped")
    args = parser.parse_args()
    edits = {name: drawn(name) for name in args.classes or _CLASSES}
    for side in args.side or ("tests", "gate"):
        for name, some in edits.items():
            measure(args.cache, side, name, some, args.jobs)
    report(_read(args.cache), edits, args.verbose)
