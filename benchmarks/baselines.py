"""What `check_estimator` and the obvious suite make of the planted faults that they can take.

A check counts as a catch only if it is green on the correct base.
"""

import json
import warnings

from benchmarks import estimators, obvious
from benchmarks.running import each, share, table
from tests.corpus.catalogue import BASES, CATCHES
from tests.corpus.running import first_catch, module_from
from unsupcheck.subjects import sklearn


def _red(task):
    """The checks of each baseline that are red, or None where it has none for the function."""
    function, source = task
    with warnings.catch_warnings(action="ignore"):
        own = [prop for prop, functions in obvious.PROPERTIES.items() if function in functions]
        properties = {prop.__name__ for prop in own if obvious.red_examples(prop, module_from(source))}
        checks = estimators.failed_checks(function, source) if function in estimators.TAKEN else None
    return {"`check_estimator`": checks, "The obvious suite": properties if own else None}


def _ours(task):
    fault, lead = task
    return bool(first_catch(module_from(fault.source()), fault.expected, lead=lead))


def measure(faults, jobs):
    faults = [fault for fault in faults if "endless" not in fault.name]  # neither baseline would return
    bases = {fault.function: (BASES / f"{fault.function}.py").read_text(encoding="utf-8") for fault in faults}
    on_bases = dict(zip(bases, each("baselines on correct code", _red, bases.items(), jobs)))
    on_faults = each("baselines", _red, [(fault.function, fault.source()) for fault in faults], jobs)
    leads = json.loads(CATCHES.read_bytes())["faults"]
    ours, rows = each("the same faults here", _ours, [(f, leads[f.name]) for f in faults], jobs), []
    for name in on_faults[0]:
        taken = [
            (bool(red[name] - on_bases[fault.function][name]), caught)
            for fault, red, caught in zip(faults, on_faults, ours)
            if red[name] is not None
        ]
        rows.append((name, *(share(sum(column), len(taken)) for column in zip(*taken))))
    yield table(("Baseline", "Faults that it catches", "unsupcheck on the same faults"), *rows)
    with warnings.catch_warnings(action="ignore"):
        alarms = sum(bool(obvious.red_examples(prop, sklearn)) for prop in obvious.PROPERTIES)
    yield f"On scikit-learn, {alarms} of the obvious suite's {len(obvious.PROPERTIES)} properties are red."
