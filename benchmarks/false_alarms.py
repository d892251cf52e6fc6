"""Correct subjects over many seeds: nothing may fail, and each law's worst ratio shows its margin."""

from collections import Counter, defaultdict

import unsupcheck
from benchmarks.running import each, share, table
from tests.corpus.running import elsewhere, module_from
from tests.project import ROOT
from unsupcheck._settings import builtin_names

WRITTEN = sorted(
    [*ROOT.glob("tests/corpus/correct/*.py"), *ROOT.glob("tests/corpus/catalogue/bases/fresh_*.py")]
)


def _rows(task):
    subject, seed = task
    target = subject if subject in builtin_names() else module_from(subject.read_text(encoding="utf-8"))
    with elsewhere():
        report = unsupcheck.check(target, seed=seed)
    name = getattr(subject, "stem", subject)
    return [(name, seed, v.id, v.title, v.status, v.decided, v.margin) for v in report.laws]


def measure(seeds, builtin_seeds, jobs):
    tasks = [(name, seed) for seed in builtin_seeds for name in builtin_names()]
    tasks += [(path, seed) for seed in seeds for path in WRITTEN]
    rows = [row for found in each("correct subjects", _rows, tasks, jobs) for row in found]
    counts = Counter(status for *_, status, _, _ in rows)
    alarms = [
        f"{name} seed {seed} {title}" for name, seed, _, title, status, *_ in rows if status == "failed"
    ]
    margins = defaultdict(lambda: (0.0, ""))
    for name, _, law, _, status, _, margin in rows:
        if status == "passed" and margin:
            margins[law] = max(margins[law], (margin, name))
    yield table(
        ("Correct code", "Measured"),
        (
            "Runs",
            f"{len(WRITTEN)} subjects on {len(seeds)} seeds, and the built-ins on {len(builtin_seeds)}",
        ),
        ("Cases decided", f"{sum(row[5] for row in rows):,}"),
        ("Verdicts `failed`", share(len(alarms), len(rows) - counts["skipped"])),
        ("Verdicts `undecided`", share(counts["undecided"], len(rows) - counts["skipped"])),
    )
    yield from (f"False alarm: {alarm}" for alarm in alarms)
    ranked = sorted(margins.items(), key=lambda entry: -entry[1][0])
    yield table(
        ("Law", "Worst ratio in a pass (limit 30)", "Subject"),
        *((f"`{law}`", f"{ratio:.2g}", name) for law, (ratio, name) in ranked),
    )
