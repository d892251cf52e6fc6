"""`unsupcheck export`: a saved case as a pytest test that needs only NumPy and the subject."""

import os
import re
import subprocess
import sys
import textwrap
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from unsupcheck._export.body import Recording, body_of
from unsupcheck._export.reaching import Reach, reach
from unsupcheck._export.tracing import Untraceable, is_name
from unsupcheck._files import TEST_OPENING
from unsupcheck._messages import UsageError, printable
from unsupcheck._run.driver import Check
from unsupcheck._run.judge import examine
from unsupcheck._run.saved import Saved
from unsupcheck._run.verdict import title
from unsupcheck._settings import Source
from unsupcheck.fixtures.case import Case
from unsupcheck.properties.law import Law
from unsupcheck.properties.probes import may_vary
from unsupcheck.subjects import FOREIGN

_TRIES = 20  # for a subject with a generator of its own to go wrong
_WIDTH = 110
_MOST_ROWS = 30  # that get a line each
_MODULES = ("ast", "copy", "json", "pickle", "random", "re", "runpy", "sys", "threading", "types")
_IMPORTS = {
    **{f"{module}.": f"import {module}" for module in _MODULES},
    "suppress(": "from contextlib import suppress",
    "Path(": "from pathlib import Path",
    "np.": "import numpy as np",
    "pd.": "import pandas as pd",
}
_RUN = """\
import runpy, sys
sys.modules["unsupcheck"], test = None, {"__file__": sys.argv[2], "__name__": "__main__"}
exec(open(sys.argv[1], encoding="utf-8").read(), test)
print("\\nloaded", flush=True)
test[sys.argv[3]]()
"""


class Exported(NamedTuple):
    text: str
    copied: bool  # it holds a copy of the user's wrapper


def _record_failure(subject: Recording, law: Law, saved: Case) -> tuple[Case, bool]:
    """The case that fails in a fresh process, as the test will have, and whether it does so by chance."""
    for case in (saved, saved.after(2 * saved.X[::-1] + 1)):  # it may need the state that a call leaves
        subject.restart()
        for tried in range(_TRIES):
            subject.replies.clear()
            if failure := examine(subject, law, case).failure:
                again = (examine(replace(subject, replies=[]), law, case).failure for _ in range(5))
                return case, bool(tried) or may_vary(subject) or (failure.kind == "wrong" and not all(again))
    raise Untraceable("the law holds on this case now, so export it from the faulty code")


def _wrapped(line: str) -> list[str]:
    """A long array, with a row on each line."""
    parts = re.split(r"(?<=np\.array\(\[)(\[[^'\"()]*\])(?=\][,)])", line, maxsplit=1)
    if len(line) <= _WIDTH - 4 or len(parts) == 1:
        return [line]
    head, rows, tail = parts
    indent = " " * (len(line) - len(line.lstrip()))
    each = rows.replace("], [", "],\n[").split("\n")
    each = each if len(each) <= _MOST_ROWS else textwrap.wrap(rows, _WIDTH - 12, break_on_hyphens=False)
    return [head, *(f"{indent}    {row}" for row in each), indent + tail]


def _text(name: str, law: Law, body: list[str], code: Reach) -> str:
    about = textwrap.wrap(printable(law.statement), _WIDTH - 6, initial_indent="# ", subsequent_indent="# ")
    lines = [*about, *(part for line in body for part in _wrapped(line))]
    test = "\n".join([f"def {name}():", *(f"    {line}".rstrip() for line in lines)])
    used = "\n".join([*code.top, test, *code.helpers])
    imports = [line for use, line in _IMPORTS.items() if re.search(rf"(?<![\w.]){re.escape(use)}", used)]
    helpers = [
        "# What follows only sets the model's parameters or its start, and reads its attributes.",
        *code.helpers,
    ]
    text = f"{TEST_OPENING} {law.id}" + "\nfrom __future__ import annotations" * bool(code.helpers)
    for block in dict.fromkeys([*imports, *code.top, test, *helpers * bool(code.helpers)]):
        apart = "\n" in block.strip() or text.rpartition("\n")[2].startswith((" ", "}"))
        text += "\n" * (3 if apart else 2 if block == code.top[0] else 1) + block.strip()
    return text + "\n"


def _ending(problem: Exception | None) -> str:
    """The exception that the test should end in. A crash has none."""
    kind = getattr(problem, "kind", "invalid")
    if kind in ("invalid", "hung"):
        return "AssertionError"
    return "" if kind == "crashed" else str(problem).partition(":")[0]


def _require_failing(text: str, name: str, source: Source, path: Path, ending: str, seconds: float) -> None:
    """Run it where the subject runs, with unsupcheck out of reach."""
    with TemporaryDirectory() as folder, suppress(subprocess.TimeoutExpired):
        (draft := Path(folder, "draft.py")).write_text(text, encoding="utf-8")
        command = [os.path.expanduser(source.python or sys.executable), "-B", "-c", _RUN]
        command += [str(draft), str(path.absolute()), name]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=seconds)
        errors = done.stderr.decode(errors="replace")
        if not done.returncode:
            raise Untraceable("the fault does not show in a plain test")
        if b"\nloaded" not in done.stdout or ending not in errors:
            raise Untraceable(f"a plain test ends in {errors.strip().rpartition(chr(10))[2]}")
        return
    raise Untraceable("a plain test did not finish")


def name_for(saved: Saved) -> str:
    return "test_" + re.sub(r"[^0-9A-Za-z]", "_", saved.law)


def export(check: Check, saved: Saved, path: Path) -> Exported:
    """The text of a test that is to be at this path. It has been seen to fail."""
    source, law, options = check.subject, check.laws.get(saved.law), check.options
    if not law:
        raise UsageError(f"there is no law {saved.law!r} any more")
    name = name_for(saved)
    try:
        if source.command is not None or source.builtin in FOREIGN:
            raise Untraceable("the subject is not Python")
        if law.on.repeated and saved.case.X.ndim > 2:
            raise Untraceable(
                "the law is statistical: it counts misses over many datasets, and no one call is wrong"
            )
        with closing(check.engine) as engine:
            probed = engine.probe(engine.variant_for(saved), watch=False)[0]
            if probed.steps:
                raise Untraceable("the loop around its steps is unsupcheck's own, so export a step's failure")
            if not is_name(probed.variant.name):
                raise Untraceable("its function has no plain name")
            subject = Recording(probed, engine.connection)
            case, by_chance = _record_failure(subject, law, saved.case)
            body = body_of(subject, law, case)
        if by_chance:
            body = [
                f"for _ in range({_TRIES}):  # it does not fail every time",
                *(f"    {x}" for x in body),
            ]
        steering = any(re.search(r"\binit\b", line) for line in body)
        code = reach(source, probed.variant.name, path.resolve().parent, steering=steering)
        text = _text(name, law, body, code)
        ending = _ending(subject.replies[-1].problem)
        _require_failing(text, name, source, path, ending, options.start_timeout + 3 * options.timeout)
    except Untraceable as why:
        raise UsageError(
            f"no plain test can be written for {title(law.id, saved.variant)}: {why}. "
            "`unsupcheck replay` runs the case itself."
        ) from None
    return Exported(text, code.copied)
