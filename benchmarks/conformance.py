"""Write docs/conformance.md: each built-in library by function, and its faults."""

import os
import sys
from pathlib import Path

import unsupcheck
from benchmarks.running import each, table
from tests.corpus.reproductions import REPRODUCTIONS, reproduced
from tests.corpus.running import elsewhere
from tests.project import ROOT
from unsupcheck._report.text import counts_text, heading
from unsupcheck._settings import builtin_names

_PREFACE = """# Conformance

`python -m benchmarks.conformance` writes this page from the quick profile at seed 0.
[Older releases](subjects.md#another-interpreter) have faults of their own.

## Faults

Each has a script that shows it without unsupcheck. A built-in subject lists it as `known`, or declares it."""
_OTHERS = {  # the libraries with no built-in subject: the release, the fault, an input, and both results
    "others/pyclustering_average_link.py": (
        "pyclustering 0.10.1.2",
        "Average link joins the wrong pair.",
        *("0, 9, 22, 23, 26, 30, k = 4", "26 joins 22 and 23", "26 joins 30"),
    ),
    "others/sklearnex_weighted_predict.py": (
        "scikit-learn-intelex 2026.2.0",
        "After a fit with unequal weights, KMeans.predict raises.",
        *("0, 1, 2 with the weights 2, 4, 2, k = 2", "a label", "AttributeError"),
    ),
    "others/dask_ml_unsquared_inertia.py": (
        "dask-ml 2025.1.0",
        "The inertia adds up distances if max_iter ends the fit, and otherwise their squares.",
        *("0, 6, k = 1, one step", "18, as with more steps", "6"),
    ),
}
_LEGEND = """## Libraries

A law is skipped where the library lacks a control or an output. `unsupcheck check NAME` shows each function's
conventions, and where its fragile laws break."""


def _described(script, title, summary):
    test = f"examples/faults/exported/test_{Path(script).stem}.py"
    exported = f" [Exported test](../{test})." * (ROOT / test).exists()
    return f"[{title}](../examples/faults/{script}): {summary}{exported}"


def _fault(path):
    summary = path.read_text(encoding="utf-8").splitlines()[0].strip('"/# ')
    return _described(path.name, path.stem, summary), *reproduced(path).values()


def _library(name):
    with elsewhere():
        report = unsupcheck.check(name, profile="quick", jobs=1)
    print(f"{name}: {report.total_seconds:.0f} s, {report.subject_seconds:.0f} s inside it", file=sys.stderr)
    print(
        *(f"  FAILED {law.title}\n" for law in report.laws if law.status == "failed"), end="", file=sys.stderr
    )
    functions = dict.fromkeys(f"`{law.function}`" for law in report.laws)
    return heading(report), ", ".join(functions), counts_text(report.laws)


if __name__ == "__main__":
    others = ((_described(script, *about[:2]), *about[2:]) for script, about in _OTHERS.items())
    faults = table(("Fault", "Input", "Right", "Got"), *map(_fault, REPRODUCTIONS), *others)
    libraries = each("libraries", _library, sorted(set(builtin_names()) - {"oracle"}), os.cpu_count())
    page = "\n\n".join([_PREFACE, faults, _LEGEND, table(("Library", "Functions", "Laws"), *libraries)])
    (ROOT / "docs/conformance.md").write_text(page + "\n", encoding="utf-8")
