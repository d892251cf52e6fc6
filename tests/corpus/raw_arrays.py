"""The laws on the oracle, with Hypothesis's element-wise arrays in place of the families."""

from contextlib import closing

import hypothesis
import numpy as np
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from unsupcheck._run.cases import Cases
from unsupcheck._run.engine import Engine, OneCase, verdicts
from unsupcheck._settings import Options
from unsupcheck.fixtures.strategies import stream_of_choices
from unsupcheck.properties.law import by_experiment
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


def judged(function, count, seed=0):
    """The verdicts on one case of each experiment on each array."""
    with closing(Engine(oracle, Options())) as engine:
        drawn = tables(count, seed)
        for variant in (v for v in engine.variants() if v.function.name == function):
            subject = engine.subject(variant)
            for laws in by_experiment(law for law in variant.function.laws if not law.on.planted):
                for X, choices in zip(drawn, stream_of_choices(seed)):
                    case = Cases(subject.probed, laws[0].on, Options(table=X)).made_from(choices)
                    yield from verdicts(subject, laws, OneCase(case))
