"""Whether two subjects give different outputs on any of many calls. It asks no law."""

from contextlib import closing
from itertools import chain, islice

import numpy as np

from unsupcheck._engine.cases import Supply
from unsupcheck._engine.engine import Bench
from unsupcheck._engine.variants import variants
from unsupcheck._model.options import Options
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
    with closing(Bench(original, options)) as right, closing(Bench(subject, options)) as other:
        for variant in (variant for variant in variants(right.hello(), {}) if variant.laws(only)):
            caller = right.probe(variant)[0].caller(right.line)
            supply = Supply(caller, variant.laws()[0].on, options)
            for case in chain(islice(supply.generated(), _CALLS), islice(supply.ladder(), 2)):
                arguments = caller.completed({"seed": 1} | case.values)
                arguments["X"] = np.asarray(arguments["X"], order=case.values.get("order", "C"))
                expected, got = (
                    bench.line.transport.call(variant.name, arguments, seed=case.seed, timeout=1)
                    for bench in (right, other)
                )
                # A mixture without a start always has an excuse, so an answer on ordinary data counts anyway.
                answered = got.status == "ok" and case.classified().tier != "degenerate"
                if expected.status != "ok" or (
                    not answered and caller.on(case).unanswered(case.values).excuse()
                ):
                    continue
                if got.status != "ok" or not all(
                    _same(n, got.outputs[n], v) for n, v in expected.outputs.items()
                ):
                    return True
    return False
