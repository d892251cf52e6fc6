"""The laws on the oracle, with Hypothesis's element-wise arrays in place of the families."""

from collections import Counter

from benchmarks.running import each, share, table
from tests.corpus.raw_arrays import judged
from unsupcheck.properties.catalogue import FUNCTIONS


def _counted(task):
    return Counter(verdict.id if verdict.failure else bool(verdict.decided) for verdict in judged(*task))


def measure(count, jobs):
    counts = sum(each("raw arrays", _counted, [(name, count) for name in FUNCTIONS], jobs), Counter())
    decided, broken = counts.pop(True), {law: n for law, n in counts.items() if law}
    yield table(
        ("The oracle on raw arrays", "Measured"),
        (f"Judgments broken, on {count} arrays", share(sum(broken.values()), decided + sum(broken.values()))),
        *((f"`{law}`", n) for law, n in broken.items()),
    )
