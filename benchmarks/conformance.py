"""Write docs/conformance.md: each built-in library by function, and its faults."""

import os
import sys
from collections import defaultdict

import unsupcheck
from benchmarks.running import each, table
from tests.corpus.reproductions import REPRODUCTIONS, reproduced
from tests.corpus.running import elsewhere
from tests.project import ROOT
from unsupcheck._report.text import counts_text, heading
from unsupcheck._settings import builtin_names

_USUAL = {
    "dtype": "float64",
    "label_base": 0,
    "assignments_at": "final",
    "objective_at": "final",
    "objective": "sum",
    "n_iter_extra": 0,
}
_PREFACE = """# Conformance

`python -m benchmarks.conformance` writes this page from the standard profile at seed 0.
[Older releases](subjects.md#another-interpreter) have faults of their own.

## Faults

Each has a script that shows it without unsupcheck. Its subject lists it as `known`, or declares it."""
_OTHERS = """This library has no built-in subject:

| Fault | Input | Right | Got |
| --- | --- | --- | --- |
| [pyclustering 0.10.1.2](../examples/faults/others/pyclustering_average_link.py): average link joins the \
wrong pair. | 0, 9, 22, 23, 26, 30, k = 4 | 26 joins 22 and 23 | 26 joins 30 |"""
_LEGEND = """## Libraries

Conventions are listed where they are not float64, labels from 0, and a sum at the final parameters.
A law is skipped where the library lacks a control or an output."""


def _fault(path):
    summary = path.read_text(encoding="utf-8").splitlines()[0].strip('"/# ')
    return f"[{path.stem}](../examples/faults/{path.name}): {summary}", *reproduced(path).values()


def _library(name):
    with elsewhere():
        report = unsupcheck.check(name, jobs=1)
    print(f"{name}: {report.total_seconds:.0f} s, {report.subject_seconds:.0f} s inside it", file=sys.stderr)
    print(
        *(f"  FAILED {law.title}\n" for law in report.laws if law.status == "failed"), end="", file=sys.stderr
    )
    rows = defaultdict(list)
    for key, verdicts in report.by_variant.items():
        if key in report.conventions:
            unusual = (f"{c}={v}" for c, v in report.conventions[key].items() if _USUAL.get(c, ...) != v)
            point = next(
                (
                    v.explanation.breaking_point
                    for v in verdicts
                    if v.status == "fragile" and v.explanation.breaking_point
                ),
                "",
            )
            rows[verdicts[0].function, counts_text(verdicts), point, ", ".join(unusual)].append(f"`{key}`")
    body = ((", ".join(keys), *cells[1:]) for cells, keys in rows.items())
    return f"### {heading(report)}\n\n" + table(
        ("Function", "Laws", "First fragile law", "Conventions"), *body
    )


if __name__ == "__main__":
    faults = table(("Fault", "Input", "Right", "Got"), *map(_fault, REPRODUCTIONS))
    libraries = each("libraries", _library, sorted(set(builtin_names()) - {"oracle"}), os.cpu_count())
    page = "\n\n".join([_PREFACE, faults, _OTHERS, _LEGEND, *libraries])
    (ROOT / "docs/conformance.md").write_text(page + "\n", encoding="utf-8")
