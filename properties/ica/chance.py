"""The statistical law for ICA."""

from typing import Any

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.fixtures.draw import Draw
from unsupcheck.fixtures.planted import rotations
from unsupcheck.oracle import pca
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.evidence import Declined
from unsupcheck.properties.ica.observation import ICAFit
from unsupcheck.properties.law import Subject
from unsupcheck.properties.trials import in_most_trials, planned_trials

_ROWS = 1200
_SOURCES_AND_COLUMNS = ((4, 4), (2, 2), (3, 5), (5, 6), (8, 8))
_FAINT_NOISE = 0.02  # in the columns beyond k, so that the covariance has full rank


def _rate(values: Values) -> float:
    return 0.15 if values["k"] == 4 else 0.5


def _laplace_mixtures(draw: Draw) -> Values:
    """Heavy-tailed sources of equal variance, turned so that the principal axes are of no help."""
    k, d = draw.setting
    trials = planned_trials(draw, _rate({"k": k}))
    sources = draw.rng.laplace(size=(trials, _ROWS, k)).round(2)
    mixing = (
        rotations(draw.rng, trials, d)[:, :, :k] * np.linspace(1.5, 0.6, k) @ rotations(draw.rng, trials, k)
    )
    X = sources @ mixing.mT + 5 + (d > k) * _FAINT_NOISE * draw.rng.normal(size=(trials, _ROWS, d))
    return {"X": X.round(2), "k": k, "planted": mixing, "seed": draw.seed()}


def four_sources(draw: Draw) -> Values:
    draw.setting = (4, 4)
    return _laplace_mixtures(draw)


def _separated(subject: Subject, values: Values, *, X: Array, **changes: Any) -> Any:
    try:
        return subject(values, X=X, **changes)
    except Declined:  # it may want fewer sources than columns
        return subject(values, X=np.c_[X, X.sum(axis=1) / 2], **changes)


def crosstalk(found: Array, truth: Array) -> float:
    """The largest share of a wrong source in a found one, by amplitude; 1 unless each is found once."""
    shares = np.abs(np.linalg.lstsq(pca.center(truth), pca.center(found))[0].T)
    if len(set(shares.argmax(axis=1))) < len(shares):
        return 1.0
    ordered = np.sort(shares, axis=1)
    return float((ordered[:, -2] / ordered[:, -1]).max())


@in_most_trials(
    "ica.recovery",
    "trials that left the sources mixed",
    cases=_laplace_mixtures,
    settings=_SOURCES_AND_COLUMNS,
    rate=_rate,
    needs="sources|unmixing|mixing",
    call=_separated,
)
def recovery(fit: ICAFit, mixing: Array) -> bool:
    """From 1,200 mixed rows, Laplace sources come back with under 25% crosstalk: four sources in at least
    85% of the trials, and 2 to 8 sources, from as many columns or more, in half of them."""
    truth = fit.X[:, : len(mixing)] @ np.linalg.pinv(mixing).T
    return not crosstalk(fit.S, truth) < 0.25
