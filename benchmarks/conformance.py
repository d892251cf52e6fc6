"""Write docs/conformance.md: each built-in library by function, and its faults."""

import os
import sys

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

Each has a script that shows it without unsupcheck. Its subject lists it as `known`, or declares it."""
_OTHERS = """This library has no built-in subject:

| Fault | Input | Right | Got |
| --- | --- | --- | --- |
| [pyclustering 0.10.1.2](../examples/faults/others/pyclustering_average_link.py): average link joins the \
wrong pair. | 0, 9, 22, 23, 26, 30, k = 4 | 26 joins 22 and 23 | 26 joins 30 |"""
_LEGEND = """## Libraries

A law is skipped where the library lacks a control or an output. `unsupcheck check NAME` shows each function's
conventions, and where its fragile laws break."""


def _fault(path):
    summary = path.read_text(encoding="utf-8").splitlines()[0].strip('"/# ')
    return f"[{path.stem}](../examples/faults/{path.name}): {summary}", *reproduced(path).values()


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
    faults = table(("Fault", "Input", "Right", "Got"), *map(_fault, REPRODUCTIONS))
    libraries = each("libraries", _library, sorted(set(builtin_names()) - {"oracle"}), os.cpu_count())
    page = "\n\n".join(
        [_PREFACE, faults, _OTHERS, _LEGEND, table(("Library", "Functions", "Laws"), *libraries)]
    )
    (ROOT / "docs/conformance.md").write_text(page + "\n", encoding="utf-8")
