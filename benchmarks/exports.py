"""How many planted faults export as a test that fails on the fault and passes on its base.

python -m benchmarks.exports [START] [STOP]     a slice of the faults, which are shuffled once
"""

import inspect
import json
import random
import sys
from collections import Counter
from pathlib import Path

import unsupcheck
from tests.corpus.catalogue import CATCHES, EVERY_FAULT, Fault
from tests.corpus.running import elsewhere, module_from
from tests.project import cli, python

RUN = "import runpy; [f() for name, f in runpy.run_path('test_it.py').items() if name.startswith('test_')]"


def has_a_base(fault: Fault) -> bool:
    """Some faults also give the base a new function, or new arguments."""
    faulty, base = (
        getattr(module_from(text), fault.function, None) for text in (fault.source(), fault.correct_source())
    )
    return bool(faulty and base) and inspect.signature(faulty) == inspect.signature(base)


def outcome(fault: Fault, law: str) -> str:
    subject = Path("subject.py")
    subject.write_text(fault.source(), encoding="utf-8")
    report = unsupcheck.check(subject, only=law, profile="quick", timeout=fault.timeout, jobs=1, max_time=20)
    if not (cases := [verdict.replay for verdict in report.laws if verdict.replay]):
        return "no case"
    result = cli("export", cases[0], "--timeout", fault.timeout, "-o", "test_it.py")
    if result.code:
        return "statistical" if "statistical" in result.err else f"refused: {result.err.strip()}"
    if not python("-B", "-c", RUN).code:
        return "passes on the fault"
    subject.write_text(fault.correct_source(), encoding="utf-8")
    return "fails on the base" if python("-B", "-c", RUN).code else "right"


def main() -> None:
    laws = json.loads(CATCHES.read_text(encoding="utf-8"))["faults"]
    names, counts = sorted(laws.keys() & EVERY_FAULT.keys()), Counter[str]()
    random.Random(0).shuffle(names)
    for name in names[slice(*map(int, sys.argv[1:]), *[None] * (3 - len(sys.argv)))]:
        with elsewhere():
            found = outcome(EVERY_FAULT[name], laws[name]) if has_a_base(EVERY_FAULT[name]) else "no base"
        counts[found.partition(":")[0]] += 1
        print(name, laws[name], found, flush=True)
    print(dict(counts))


if __name__ == "__main__":
    main()
