"""Whether two subjects give different outputs on any of many calls. It asks no law."""

from contextlib import closing
from itertools import chain, islice

import numpy as np

from unsupcheck._run.cases import Cases
from unsupcheck._run.engine import Engine
from unsupcheck._settings import Options
from unsupcheck.properties.evidence import first_seen

_CALLS = 150


def _same(name, got, expected):
    if got.shape != expected.shape or got.dtype.kind not in "biuf":
        return False
    if name == "labels":
        return (first_seen(got) == first_seen(expected)).all()
    return np.abs(got - expected.astype(float)).max() <= 1e-7 * max(np.abs(expected).max(), 1e-3)


def differs(subject, original, only=()):
    """On ordinary and degenerate calls that the original answers, by more than 1e-7 of an output's scale."""
    options = Options(seed=999, timeout=1, only=only)
    with closing(Engine(original, options)) as right, closing(Engine(subject, options)) as other:
        for variant in (v for v in right.variants() if v.laws(right.laws.values(), only)):
            probed = right.subject(variant)
            cases = Cases(probed.probed, variant.function.single, options)
            for case in chain(islice(cases.generated(), _CALLS), *map(cases.of_size, cases.sizes()[:2])):
                fit = probed.on(case).unanswered({"seed": 1} | case.values)
                expected, got = (
                    engine.connection.transport.call(variant.name, fit.arguments, seed=case.seed, timeout=1)
                    for engine in (right, other)
                )
                # A mixture without a start always has an excuse, so an answer on ordinary data counts anyway.
                answered = got.status == "ok" and case.classified().tier != "degenerate"
                if expected.status != "ok" or (not answered and fit.excuse()):
                    continue
                if got.status != "ok" or not all(
                    _same(n, got.outputs[n], v) for n, v in expected.outputs.items()
                ):
                    return True
    return False
