"""Planted faults: how many are caught, on how many seeds, with which hint and how small a counterexample."""

import json
import re
from statistics import median

from benchmarks.running import each, share, table
from tests.corpus.catalogue import CATCHES, EVERY_FAULT
from tests.corpus.running import first_catch, module_from, seen


def _on_one_variant(task):
    """Every law, on the linkage method or covariance type where the fault shows.

    The standard profile takes six times as long, so it runs only where the quick one leaves something open.
    """
    fault, lead = task
    only = re.sub(r"\.[a-z-]+", ".*", lead or fault.function)
    quick = seen(fault, only=only, profile="quick")
    return quick if quick.status == fault.expected and quick.hints else seen(fault, only=only)


def _missed_seeds(task):
    fault, lead, seeds = task
    options = {"lead": lead, "timeout": fault.timeout}
    return [
        s for s in seeds if not first_catch(module_from(fault.source()), fault.expected, seed=s, **options)
    ]


def measure(title, faults, seeds, jobs):
    meetings = json.loads(CATCHES.read_bytes())["faults"]
    leads = [(fault, meetings.get(name)) for name, fault in EVERY_FAULT.items() if fault in faults]
    results = dict(zip(faults, each(title, _on_one_variant, leads, jobs)))
    tasks = [(fault, lead, seeds) for fault, lead in leads]
    missed = dict(zip(faults, each(f"{title}, seed by seed", _missed_seeds, tasks, jobs)))
    as_expected = [fault for fault, found in results.items() if found.status == fault.expected]
    wrong = {
        fault: hints for fault, found in results.items() if (hints := found.hints - set(fault.hints.split()))
    }
    named = [fault for fault, found in results.items() if found.hints and fault not in wrong]
    sizes = [found.rows for found in results.values() if found.rows]
    yield table(
        (title, "Measured"),
        ("Given the verdict that they deserve", share(len(as_expected), len(faults))),
        (
            f"Caught on each of {len(seeds)} seeds",
            share(sum(not m for m in missed.values()), len(faults)),
        ),
        ("Given a right hint", share(len(named), len(faults))),
        ("Given a wrong hint", share(len(wrong), len(faults))),
        ("Median rows of the counterexample", f"{median(sizes):g}"),
        (
            "Counterexamples in whole numbers",
            share(sum(found.whole_numbers for found in results.values()), len(sizes)),
        ),
    )
    for fault, found in results.items():
        notes = [f"{found.status or 'missed'}, not {fault.expected}"] * (fault not in as_expected)
        notes += [f"missed on seeds {missed[fault]}"] * bool(missed[fault])
        notes += [f"wrong hint {sorted(wrong.get(fault, ()))}"] * (fault in wrong) + ["no hint"] * (
            not found.hints
        )
        if notes:
            yield f"- {fault.name}: {'; '.join(notes)}"
