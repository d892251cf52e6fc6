"""The contracts of `pca` and `standardized_pca`, and the probes for their divisors."""

from dataclasses import replace

from unsupcheck.fixtures.case import Values
from unsupcheck.properties.law import Function, Subject
from unsupcheck.properties.pca.fit import centered_scores
from unsupcheck.properties.pca.run import PCARun, StandardizedRun
from unsupcheck.properties.probing import nearest, sample
from unsupcheck.properties.shared import SOLVER_DEFAULTS


def _samples() -> list[Values]:
    shapes = ((7, 4, 2), (9, 2, 1), (8, 3, 3))
    return [{"X": sample(m, d), "k": k, "X_new": sample(5, d, 1)} for m, d, k in shapes]


def _scale_ddof(subject: Subject, runs: list[StandardizedRun]) -> Values:
    run = runs[0]
    shrunk, top = (run.m - 1) / run.m, run.spectrum[0][0]
    if "scores" in run:
        share = (centered_scores(run)[:, 0] ** 2).mean() / top
    elif "transformed" in run:
        share = (run.transformed[:, 0] ** 2).sum() / (
            (run.prepared(run.X_new) @ run.spectrum[1][0]) ** 2
        ).sum()
    elif "variances" in run:  # only the two divisors' quotient shows
        share = min(1, run.variances[0] / (top * (run.divisor if "ddof" in run.conventions else 1)))
    else:
        return {}
    return {"scale_ddof": nearest(share, {0: 1, 1: shrunk})}


def _ddof(subject: Subject, runs: list[PCARun]) -> Values:
    run = runs[0]
    if "variances" not in run:
        return {}
    return {"ddof": nearest(run.variances[0] / run.spectrum[0][0], {1: run.m / (run.m - 1), 0: 1})}


PCA = Function(
    "pca",
    PCARun,
    arguments=("X", "k"),
    controls=("X_new",),
    samples=_samples,
    probes=(_ddof,),
    conventions=("ddof", "centered"),
    defaults=SOLVER_DEFAULTS,
    most_k=min,
)
STANDARDIZED_PCA = replace(
    PCA,
    name="standardized_pca",
    run=StandardizedRun,
    probes=(_scale_ddof, _ddof),
    conventions=("ddof", "scale_ddof", "centered"),
)
