"""The figures of docs/speed.md. Run it on an idle machine."""

import argparse
import json
import subprocess
import sys
import warnings
from itertools import product
from pathlib import Path
from statistics import median
from time import perf_counter, sleep

import psutil

import unsupcheck
from benchmarks import obvious
from benchmarks.running import table
from tests.corpus.running import elsewhere
from tests.project import ROOT
from unsupcheck.fixtures import strategies
from unsupcheck.subjects import sklearn

_HEADLINE = (
    *("kmeans.monotone-distortion", "gmm.monotone-likelihood[full]", "silhouette.range"),
    *("pca.sign-invariance", "gmm.kmeans-limit[full]", "standardized_pca.matches-reference"),
)
_WRONG = (ROOT / "examples/buggy_kmeans.py").read_text(encoding="utf-8")
_RIGHT = _WRONG.replace("np.abs(X[:, None] - centers)", "((X[:, None] - centers) ** 2)")
_DEEP = ("pca", "standardized_pca")


def timed(*words, files=None):
    """Seconds, the peak memory of the command's own process, and its JSON report if it wrote one."""
    with elsewhere():
        for name, text in (files or {}).items():
            Path(name).write_text(text, encoding="utf-8")
        start, peak = perf_counter(), 0
        quiet = dict.fromkeys(("stdout", "stderr"), subprocess.DEVNULL)
        process = psutil.Popen([sys.executable, "-m", *words], **quiet)
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            sleep(0.01)
        seconds, report = perf_counter() - start, Path("report.json")
        if process.returncode not in (0, 1):
            raise RuntimeError(f"{words} exited with {process.returncode}")
        return seconds, peak / 1e6, json.loads(report.read_bytes()) if report.exists() else None


def check(*words, **options):
    return timed("unsupcheck", "check", *words, "--json", "report.json", **options)


def overhead():
    total, subject = check("sklearn", "-j", "1")[2]["seconds"].values()
    figure = f"{total / subject:.2f} ({total:.0f} s over {subject:.0f} s)"
    yield "Whole run over time inside the subject, `check sklearn`, serial", figure


def headline():
    defaults = {
        name: getattr(sklearn, name) for name in ("kmeans", "gmm", "silhouette", "pca", "standardized_pca")
    }
    strategies._batch.cache_clear()
    with elsewhere(), warnings.catch_warnings(action="ignore"):
        start = perf_counter()
        unsupcheck.check(defaults, only=_HEADLINE, cases=100)
        ours = perf_counter() - start
        for prop in obvious.PROPERTIES:
            obvious.red_examples(prop, sklearn)
        theirs = perf_counter() - start - ours
    figure = f"{theirs / ours:.1f} times ({ours:.1f} s against {theirs:.1f} s)"
    yield "The headline laws against the obvious suite, 100 cases each", figure


def everything():
    yield "`check sklearn -j 2`", f"{check('sklearn', '-j', '2')[0]:.0f} s"


def importing():
    start = perf_counter()
    subprocess.run([sys.executable, "-c", "import numpy, scipy.linalg, hypothesis"], check=True)
    return perf_counter() - start


def small_subject():
    """Times are also given as multiples of a bare import, which lets machines be compared."""
    for profile, jobs in product(("quick", "standard"), ((), ("-j", "1"))):
        outside, imports, right = [], [], []
        for _ in range(5):
            seconds, _, report = check(
                "subject.py", "--profile", profile, *jobs, files={"subject.py": _RIGHT}
            )
            right.append(seconds)
            outside.append(seconds - report["seconds"]["subject"])
            imports.append(importing())
        wrong = check("subject.py", "--profile", profile, *jobs, files={"subject.py": _WRONG})[0]
        name = f"A 20-line k-means, {profile} profile{', one job' * bool(jobs)}"
        yield name, f"{median(right):.1f} s right, {wrong:.1f} s wrong"
        figure = (
            f"{median(outside) / median(imports):.1f} ({median(outside):.2f} s over {median(imports):.2f} s)"
        )
        yield f"{name}: time outside the subject, over the import", figure


def two_workers():
    only = [word for name in _DEEP for word in ("--only", name)]
    test = f"import unsupcheck\ntest_laws = unsupcheck.as_tests('oracle', profile='deep', only={_DEEP})"
    runs = {
        "-j": lambda n: check("oracle", "--profile", "deep", *only, "-j", n),
        "-n": lambda n: timed("pytest", "-n", n, files={"test_laws.py": test}),
    }
    for flag, run in runs.items():
        one, two = run("1")[0], run("2")[0]
        figure = f"{one / two:.2f} times ({one:.0f} s to {two:.0f} s)"
        yield f"Two workers over one, deep profile, `{flag}`", figure


def ten_times():
    (few, low, _), (many, high, _) = (
        check("subject.py", "--cases", cases, files={"subject.py": _RIGHT}) for cases in ("100", "1000")
    )
    yield "Ten times the cases: time", f"{many / few:.1f} times"
    yield "Ten times the cases: memory", f"{low:.0f} MB to {high:.0f} MB"


def start_up():
    yield (
        "`unsupcheck --help`",
        f"{median(timed('unsupcheck', '--help')[0] for _ in range(5)):.2f} s",
    )


PARTS = {
    f.__name__: f for f in (overhead, headline, everything, small_subject, two_workers, ten_times, start_up)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", action="append", choices=list(PARTS), help="default: all")
    rows = [row for part in parser.parse_args().part or PARTS for row in PARTS[part]()]
    print(table(("Measure", "Measured"), *rows))
