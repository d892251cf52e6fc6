"""Write catches.json of the catalogue, which lets the tests go straight to a law and a fault that meet."""

import argparse
import json
import os

from benchmarks.running import each
from tests.corpus.catalogue import CATCHES, EVERY_FAULT
from tests.corpus.running import catch, wanted_of
from unsupcheck.properties.catalogue import FUNCTIONS, LAWS


def _law_for(task):
    fault, before = task
    return catch(fault, fault.expected, lead=before)


def _fault_for(task):
    law, likely = task
    own = [name for name, fault in EVERY_FAULT.items() if fault.function == LAWS[law].function]
    for name in sorted(own, key=lambda name: name not in likely):
        if "endless" not in name and catch(EVERY_FAULT[name], wanted_of(law), only=(law,)):
            return name
    return None


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("functions", nargs="*", default=list(FUNCTIONS), help="default: all")
    functions = parser.parse_args().functions
    before, jobs = json.loads(CATCHES.read_bytes()), os.cpu_count()
    faults = {name: before["faults"].get(name) for name in EVERY_FAULT}
    names = [name for name, fault in EVERY_FAULT.items() if fault.function in functions]
    faults.update(zip(names, each("faults", _law_for, [(EVERY_FAULT[n], faults[n]) for n in names], jobs)))
    laws = {law: before["laws"].get(law) for law in LAWS}
    ids = [law for law in LAWS if LAWS[law].function in functions]
    leads = [(law, {laws[law]} - {None} or {n for n in faults if law in str(faults[n])}) for law in ids]
    laws.update(zip(ids, each("laws", _fault_for, leads, jobs)))
    CATCHES.write_text(json.dumps({"faults": faults, "laws": laws}, indent=1) + "\n", encoding="utf-8")
    print(*(f"{law} catches {laws[law]}" for law in ids), f"Wrote {CATCHES.name}.", sep="\n")
    print("Not caught:", [name for name, law in faults.items() if not law])
    print("Laws that catch nothing:", [law for law, name in laws.items() if not name])
