"""The statistical law for PCA, which holds for approximate methods too."""

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.fixtures.draw import Draw
from unsupcheck.fixtures.planted import rotations
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.allowances import APPROXIMATION
from unsupcheck.properties.pca.observation import PCAFit
from unsupcheck.properties.trials import in_most_trials, planned_trials

_ROWS, _RATE = 60, 0.2
WIDE = 40  # columns: enough for the noise to crowd the axes out of a small sketch
_SKETCH_LOSS = 0.05  # of one variance. With two spare vectors and two power steps, it is about 0.001


def clear_axes(draw: Draw) -> Values:
    """k strong directions over noise. In few columns, each has well under the variance of the one before."""
    k, d = draw.setting
    trials = planned_trials(draw, _RATE)
    deviations = np.r_[np.geomspace(8, 8 / min(2 ** (k - 1), 8), k), np.full(d - k, 0.1)]
    if d >= WIDE:
        deviations = np.r_[np.geomspace(8, 6, k), np.full(d - k, 2)]
    X = (draw.rng.normal(size=(trials, _ROWS, d)) * deviations) @ rotations(draw.rng, trials, d) + 5
    return {"X": X.round(2), "k": k, "seed": draw.seed()}


def close_axes(draw: Draw) -> Values:
    """Two directions come close behind the first k, so a sketch without room for them mixes them in."""
    k, d = draw.setting
    trials = planned_trials(draw, _RATE)
    deviations = np.sqrt(np.r_[np.geomspace(2, 1, k), 0.75, 0.75, np.full(d - k - 2, 0.1)])
    noise = draw.rng.normal(size=(trials, _ROWS, d))
    uncorrelated = np.linalg.qr(noise - noise.mean(axis=1, keepdims=True))[0]
    X = (50 * uncorrelated * deviations) @ rotations(draw.rng, trials, d)
    return {"X": X.round(2), "k": k, "seed": draw.seed()}


def _shares(fit: PCAFit) -> list[Array]:
    """Each output's account of the share of the variance along each component."""
    found = [fit.ratios] if "ratios" in fit else []
    if "variances" in fit:
        found.append(fit.variances / fit.divisor / fit.total)
    if "singular_values" in fit:
        found.append(fit.singular_values**2 / fit.m / fit.total)
    if "scores" in fit:
        found.append(fit.scores.var(axis=0) / fit.total)
    if "components" in fit:
        found.append(fit.along / fit.total)
    return found


@in_most_trials(
    "pca.recovery",
    "trials far from the principal axes",
    cases=clear_axes,
    settings=((1, 3), (2, 4), (3, 8), (5, 6), (8, 12), (5, WIDE)),  # components and columns
    rate=lambda values: _RATE,
    needs="components|scores|variances|ratios",
)
def recovery(fit: PCAFit, planted: Array) -> bool:
    """Where the principal axes stand out clearly, the first j components hold the share of the variance that
    the first j axes do, within 0.1, or 0.02 for a lone axis. None holds under half its share. That is so in
    80% of the trials."""
    right = fit.spectrum[0][: fit.k] / fit.total
    within = 0.02 if fit.k == 1 else APPROXIMATION
    return any(
        np.abs(np.cumsum(shares - right)).max() > within or (shares < right / 2).any()
        for shares in _shares(fit)
    )


@in_most_trials(
    "pca.sketch-size",
    "trials in which the sketch lost variance",
    cases=close_axes,
    settings=((8, WIDE),),  # components and columns
    rate=lambda values: _RATE,
    needs="components|scores|variances|ratios randomized",
)
def sketch_size(fit: PCAFit, planted: Array) -> bool:
    """Where two more axes come close behind the first k, each component of a randomized solver holds 95% of
    the variance of its axis, in 80% of the trials."""
    right = fit.spectrum[0][: fit.k] / fit.total
    return any((shares < (1 - _SKETCH_LOSS) * right).any() for shares in _shares(fit))
