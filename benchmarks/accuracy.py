"""False alarms, catches, hints, mutants and baselines: the figures of docs/accuracy.md."""

import argparse
import os

from benchmarks import baselines, false_alarms, mutants, planted, raw_arrays, weakest
from tests.corpus.catalogue import FAULTS, escapes, fresh

_ON_WHOLE_BASES = [
    fault for fault in FAULTS if fault not in escapes.FAULTS
]  # those have wrappers of their own


def _unseen(count):
    """The laws have been fitted to the first few seeds, which the tests use, and to 100."""
    return range(101, 101 + count)


PARTS = {
    "correct": lambda a: false_alarms.measure(_unseen(a.seeds), _unseen(a.builtin_seeds), a.jobs),
    "raw": lambda a: raw_arrays.measure(100, a.jobs),
    "catalogue": lambda a: planted.measure("The catalogue", FAULTS, range(a.fault_seeds), a.jobs),
    "fresh": lambda a: planted.measure("The second batch", fresh.FAULTS, range(5), a.jobs),
    "weakest": lambda a: weakest.measure(_ON_WHOLE_BASES, a.jobs),
    "mutants": lambda a: mutants.measure(a.jobs),
    "baselines": lambda a: baselines.measure(_ON_WHOLE_BASES, a.jobs),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", action="append", choices=list(PARTS), help="default: all")
    parser.add_argument("--seeds", type=int, default=100, help="for the correct subjects under tests/")
    parser.add_argument("--builtin-seeds", type=int, default=100, help="for the built-in subjects")
    parser.add_argument("--fault-seeds", type=int, default=20, help="for the catalogue")
    parser.add_argument("-j", "--jobs", type=int, default=os.cpu_count())
    arguments = parser.parse_args()
    for part in arguments.part or PARTS:
        for block in PARTS[part](arguments):
            print(block, end="\n" if block.startswith("- ") else "\n\n", flush=True)
