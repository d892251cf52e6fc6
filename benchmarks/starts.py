"""How often correct code with a plain random start misses in the statistical laws, beside what they allow."""

import os
from contextlib import closing
from types import SimpleNamespace

from benchmarks.running import each, table
from tests.corpus.starts import SUBJECTS
from unsupcheck._run.cases import Cases
from unsupcheck._run.engine import Engine
from unsupcheck._run.judge import observe
from unsupcheck._settings import Options
from unsupcheck.properties.common import Trials

_SEEDS = range(100, 110)


def _rates(name):
    """For each law, the setting that comes nearest to failing."""
    with closing(Engine(SimpleNamespace(**SUBJECTS[name]), Options())) as engine:
        subject, worst = engine.subject(engine.variants()[0]), []
        for law in subject.function.laws:
            if law.on.settings and not law.lacks(subject.traits):
                cases = (Cases(subject.probed, law.on, Options(seed=seed)).generated() for seed in _SEEDS)
                seen = [[observe(subject, law.on, case) for case in same] for same in zip(*cases)]
                rates = [_rate(same) for same in seen if isinstance(same[0], Trials)]
                worst += [(name, law.id, *max(rates, key=lambda rate: rate[0] - rate[1]))] if rates else []
        return worst


def _rate(same):
    return sum(t.misses for t in same) / sum(t.misses + t.hits for t in same), same[0].rate


if __name__ == "__main__":
    rows = [row for found in each("starts", _rates, SUBJECTS, os.cpu_count()) for row in found]
    body = ((name, f"`{law}`", f"{got:.0%}", f"{allowed:.0%}") for name, law, got, allowed in rows)
    print(table(("Start", "Law", "Missed, at the hardest setting", "Allowed"), *body))
