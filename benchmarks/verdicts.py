"""Record the verdicts on every correct subject, planted fault and built-in library, and compare two records.

Record them before a change that should alter no verdict, and again after it with `--against`.
"""

import argparse
import json
import os
import sys
import time
from pathlib import Path

import unsupcheck
from benchmarks.false_alarms import WRITTEN
from benchmarks.running import each
from tests.corpus.catalogue import CATCHES, EVERY_FAULT
from tests.corpus.running import elsewhere, module_from
from unsupcheck._settings import builtin_names

CORRECT = {path.stem: path for path in WRITTEN}
PARTS = {"libraries": builtin_names(), "correct": list(CORRECT), "faults": list(EVERY_FAULT)}
_DECIDED = ("passed", "fragile", "known", "failed")


def _subject(name):
    """With its settings. A fault is checked on the variant that is known to show it."""
    if name in CORRECT:
        return module_from(CORRECT[name].read_text(encoding="utf-8")), {}
    if name not in EVERY_FAULT:
        return name, {}
    fault, caught_by = EVERY_FAULT[name], json.loads(CATCHES.read_bytes())["faults"].get(name) or ""
    variant = "".join(caught_by.partition("[")[1:])
    return module_from(fault.source()), {"timeout": fault.timeout, "only": f"{fault.function}.*{variant}"}


def _record(task):
    name, profile, seed = task
    (subject, settings), started = _subject(name), time.perf_counter()
    with elsewhere():
        report = unsupcheck.check(subject, profile=profile, seed=seed, jobs=1, **settings)
    return {
        "exit_code": report.exit_code,
        "grades": report.grades,
        "laws": {law.title: law.status for law in report.laws},
        "causes": [cause[0].mistake or cause[0].title for cause in report.causes],
        "hints": sorted({law.mistake for law in report.laws if law.mistake and law.status == "failed"}),
        "seconds": round(time.perf_counter() - started, 1),
    }


def _worse(name, before, after):
    if before["exit_code"] != after["exit_code"]:
        yield f"exit code {before['exit_code']} is now {after['exit_code']}"
    for key, grade in before["grades"].items():
        if grade != (now := after["grades"].get(key)):
            yield f"{key}: {grade} is now {now}"
    if lost := set(before["hints"]) - set(after["hints"]):
        yield f"no longer names {', '.join(sorted(lost))}"
    for law, status in before["laws"].items() if name not in EVERY_FAULT else ():
        now = after["laws"].get(law, "gone")
        if (status in _DECIDED and now not in _DECIDED) or (now == "failed" != status):
            yield f"{law}: {status} is now {now}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("record", type=Path, help="the JSON file to write")
    parser.add_argument("--against", type=Path, help="an earlier record")
    parser.add_argument("--part", action="append", choices=list(PARTS), help="default: all")
    parser.add_argument("--match", default="", help="only the subjects whose name has this in it")
    parser.add_argument("--profile", default="quick")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("-j", "--jobs", type=int, default=os.cpu_count())
    given = parser.parse_args()
    names = [name for part in given.part or PARTS for name in PARTS[part] if given.match in name]
    tasks = [(name, given.profile, given.seed) for name in names]
    found = dict(zip(names, each("subjects", _record, tasks, given.jobs)))
    given.record.write_text(json.dumps(found, indent=1), encoding="utf-8")
    lines = [
        f"{name}: false alarm: {law}"
        for name in sorted(found.keys() - EVERY_FAULT.keys())
        for law, status in found[name]["laws"].items()
        if status == "failed"
    ]
    earlier = json.loads(given.against.read_bytes()) if given.against else {}
    lines += [f"{n}: {line}" for n in names if n in earlier for line in _worse(n, earlier[n], found[n])]
    print(*lines, f"{len(found)} subjects, {len(lines)} findings.", sep="\n")
    sys.exit(bool(lines))
