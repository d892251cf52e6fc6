"""The planted faults again, behind the least that a user may have: no start, no seed, one output."""

from benchmarks.differing import differs
from benchmarks.running import each, share, table
from tests.corpus.catalogue import BASES
from tests.corpus.running import CUTS, cut_down, first_catch


def _fate(fault):
    if first_catch(cut_down(fault.function, fault.source()), "fragile", timeout=fault.timeout):
        return "caught"
    base = (BASES / f"{fault.function}.py").read_text(encoding="utf-8")
    changed = differs(cut_down(fault.function, fault.source()), cut_down(fault.function, base))
    return "missed" if changed else "unchanged"


def _alarm(function):
    return first_catch(cut_down(function, (BASES / f"{function}.py").read_text(encoding="utf-8")), "fragile")


def measure(faults, jobs):
    fates = each("weakest interfaces", _fate, faults, jobs)
    alarms = each("their correct bases", _alarm, CUTS, jobs)
    yield table(
        ("Weakest interface", "Measured"),
        (
            "Faults caught, of those that still change the output",
            share(fates.count("caught"), len(fates) - fates.count("unchanged")),
        ),
        ("Correct bases with any broken law", share(sum(map(bool, alarms)), len(alarms))),
    )
    yield from (f"- missed: {fault.name}" for fault, fate in zip(faults, fates) if fate == "missed")
