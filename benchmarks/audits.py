"""Audits of scikit-learn's and SciPy's results on four public tables, as they are and corrupted."""

import argparse
import os
from collections import Counter, defaultdict
from itertools import product

from benchmarks.running import each, table
from tests.corpus.saved_results import JOBS, PRECISIONS, TABLES, verdicts


def _row(title, counts):
    return (
        title,
        *(counts["right", code] for code in (0, 2, 1)),
        *(counts["corrupted", code] for code in (1, 2, 0)),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--job", action="append", choices=list(JOBS), help="default: all")
    tasks = list(product(parser.parse_args().job or JOBS, TABLES, (False, True), PRECISIONS))
    counts, misses = defaultdict(Counter), []
    for task, found in zip(tasks, each("audits", verdicts, tasks, os.cpu_count())):
        for kind, what, code in found:
            for group in (task[-1], "all"):
                counts[group][kind, code] += 1
            misses += [f"- {kind} {what}, exit {code}: {task}"] * (code != (kind == "corrupted"))
    head = ("Result", "Right: passed", "no verdict", "failed", "Corrupted: failed", "no verdict", "passed")
    print(table(head, *(_row(group, counts[group]) for group in (*PRECISIONS, "all"))), *misses, sep="\n")
