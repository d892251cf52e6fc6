"""The laws on the oracle, with Hypothesis's element-wise arrays in place of the families."""

from collections import Counter
from contextlib import closing

import hypothesis
import numpy as np
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from benchmarks.running import each, share, table
from unsupcheck._engine.cases import Supply
from unsupcheck._engine.engine import Bench, without_calls
from unsupcheck._engine.judging import examine
from unsupcheck._engine.variants import variants
from unsupcheck._model.options import Options
from unsupcheck.properties.catalogue import FUNCTIONS
from unsupcheck.subjects import oracle

_ELEMENTS = st.floats(-100, 100).map(lambda x: x * (abs(x) >= 1e-30))  # smaller values underflow when squared
_ARRAYS = arrays(np.float64, st.tuples(st.integers(4, 30), st.integers(2, 5)), elements=_ELEMENTS)


def tables(count, seed):
    drawn = []
    settings = hypothesis.settings(
        max_examples=count, database=None, deadline=None, suppress_health_check=list(hypothesis.HealthCheck)
    )
    hypothesis.seed(seed)(settings(hypothesis.given(_ARRAYS)(lambda X: drawn.append(X))))()
    return drawn


def outcomes(function, count, seed=0):
    """(law, outcome) for one case of each experiment on each array."""
    with closing(Bench(oracle, Options())) as bench:
        drawn = tables(count, seed)
        for variant in (v for v in variants(bench.hello(), {}) if v.function.name == function):
            probed = bench.probe(variant)[0]
            laws = [law for law in variant.laws() if not law.on.planted and not without_calls(probed, law)]
            for experiment in {law.on.name: law.on for law in laws}.values():
                own, caller = [law for law in laws if law.on is experiment], probed.caller(bench.line)
                for place, X in enumerate(drawn):
                    case = Supply(caller, experiment, Options(seed=seed, table=X)).one(place)
                    yield from zip(own, examine(caller, own, case))


def _counted(task):
    return Counter(law.id if outcome.failure else bool(outcome.trials) for law, outcome in outcomes(*task))


def measure(count, jobs):
    counts = sum(each("raw arrays", _counted, [(name, count) for name in FUNCTIONS], jobs), Counter())
    decided, broken = counts.pop(True), {law: n for law, n in counts.items() if law}
    yield table(
        ("The oracle on raw arrays", "Measured"),
        (f"Judgments broken, on {count} arrays", share(sum(broken.values()), decided + sum(broken.values()))),
        *((f"`{law}`", n) for law, n in broken.items()),
    )
