"""How often correct code with a plain random start misses in the statistical laws, beside what they allow."""

import os
from contextlib import closing
from types import SimpleNamespace

import numpy as np

from benchmarks.running import each, table
from unsupcheck import oracle
from unsupcheck._run.cases import Cases
from unsupcheck._run.driver import Engine
from unsupcheck._run.judge import observe
from unsupcheck._settings import Options
from unsupcheck.properties.common import Trials

_SEEDS = range(100, 110)


def _rows(X, k, rng):
    return X[rng.choice(len(X), k, replace=False)]


def _rows_with_replacement(X, k, rng):
    return X[rng.integers(len(X), size=k)]


def _random_partition(X, k, rng):
    labels = rng.permutation(len(X)) % k
    return np.array([X[labels == j].mean(axis=0) for j in range(k)])


def _bounding_box(X, k, rng):
    return rng.uniform(X.min(axis=0), X.max(axis=0), size=(k, X.shape[1]))


def _normal(X, k, rng):
    return X.mean(axis=0) + X.std(axis=0) * rng.normal(size=(k, X.shape[1]))


def _kmeans_from(start):
    def kmeans(X, k, seed):
        fit = oracle.kmeans.lloyd(X, start(X, k, np.random.default_rng(seed)))
        return {"labels": fit.labels, "centers": fit.centers}

    return {"kmeans": kmeans}


def _gmm_from(start, kind):
    def gmm(X, k, seed):
        weights, spread = np.full(k, 1 / k), np.tile(np.atleast_2d(np.cov(X.T)), (k, 1, 1))
        means = start(X, k, np.random.default_rng(seed))
        mixture = oracle.gmm.Mixture(weights, means, oracle.gmm.constrain(spread, weights, kind))
        fit = oracle.gmm.em(X, mixture, covariance_type=kind, ridge=1e-6, max_iter=100, tol=1e-4)
        return fit.mixture._asdict()

    return {"gmm": gmm}


_STARTS = (_rows, _rows_with_replacement, _random_partition, _bounding_box, _normal)
SUBJECTS = {f"kmeans{start.__name__}": _kmeans_from(start) for start in _STARTS} | {
    f"gmm{start.__name__}": _gmm_from(start, "full") for start in (_rows, _random_partition, _bounding_box)
}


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
