"""The laws of ICA. The order, signs and scales of the sources are free, so there is no one right result."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from unsupcheck.fixtures.case import Values, rank
from unsupcheck.fixtures.draw import Draw
from unsupcheck.fixtures.families import rotations
from unsupcheck.oracle import pca
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.common import Missed, in_most_trials, planned_trials, sometimes
from unsupcheck.properties.evidence import (
    Declined,
    Findings,
    Misbehaved,
    Refused,
    Undecided,
    compare,
    either,
    exactly,
)
from unsupcheck.properties.ica.model import (
    ANY_TAILS,
    WHITE,
    ICAFit,
    can_be_whitened,
    magnified_rounding,
    new_rows_given,
)
from unsupcheck.properties.law import Experiment, Law, Need, Subject, assuming, has, law

RESULT = has.sources | has.unmixing | has.mixing


def cases(draw: Draw) -> Values:
    X = draw.data(rows=8, columns=draw.pick((1, 2, 2, 2)), family="correlated" if draw.large else None)
    most = min(max(1, rank(X)), 3 if draw.large else 5)
    k = most if draw.chance(0.6) else draw.between(1, most)
    values = {"X": X, "k": draw.given_k or k} | sometimes(draw, seed=(0.9, draw.seed()))
    return values | sometimes(draw, X_new=(0.9, draw.new_rows(X)))


single = Experiment("fit", cases, grows=True, stressed=0.25, effort=3)


@law("ica.unmixes", on=single, needs=[has.sources])
@assuming(can_be_whitened)
def unmixes(fit: ICAFit) -> Findings:
    """sources = (X - mean) @ unmixing.T. Without an unmixing, the sources are some linear map of X - mean."""
    if "unmixing" in fit:
        yield compare("sources", fit.sources, fit.as_unmixed(fit.Z @ fit.unmixing.T))
    else:
        yield compare("mean of the sources", fit.sources.mean(axis=0), fit.as_source_means(np.zeros(fit.k)))
        yield compare("sources", fit.sources, fit.nearest_linear_map)


@law("ica.mixing-inverts", on=single, needs=[has.mixing, has.unmixing | has.sources])
@assuming(can_be_whitened)
def mixing_inverts(fit: ICAFit) -> Findings:
    """unmixing @ mixing is the identity, and at k = d the mixing turns the sources back into X - mean. With
    fewer sources, the mixing is their least-squares fit to X - mean, or the unmixing's pseudo-inverse."""
    if "unmixing" in fit:
        yield compare("unmixing @ mixing", fit.unmixing @ fit.mixing, fit.identity)
    elif fit.k == fit.d:
        yield compare("sources @ mixing.T", fit.sources @ fit.mixing.T, fit.as_mixed(fit.Z))
    if fit.k < fit.d and fit.exact:  # the identity says little of a column that the unmixing barely reads
        W = fit.unmixing if "unmixing" in fit else np.linalg.lstsq(fit.Z, fit.sources)[0].T
        readings = np.linalg.lstsq(pca.center(fit.S), fit.Z)[0].T, np.linalg.pinv(W)
        yield from either(*([compare("mixing", fit.mixing, fit.as_mixing(A))] for A in readings))


@law("ica.whiteness", on=single, needs=[RESULT, WHITE])
@assuming(can_be_whitened)
def whiteness(fit: ICAFit) -> Findings:
    """The sources are uncorrelated and, unless their scale is free, have unit variance."""
    yield compare("correlations of the sources", fit.correlations, fit.as_source_moments(np.eye(fit.k)))
    if fit.unit_variance:
        yield compare("variances of the sources", fit.source_variances, fit.as_source_moments(np.ones(fit.k)))


@law("ica.distinct-sources", on=single, needs=[RESULT], minor=True)
@assuming(can_be_whitened)
def distinct_sources(fit: ICAFit) -> Findings:
    """No source is constant, or a combination of the others."""
    yield exactly("independent sources", fit.independent_sources, fit.k)


@law("ica.new-rows", on=single, needs=[has.X_new, has.transformed, has.unmixing], minor=True)
@assuming(new_rows_given, can_be_whitened)
def new_rows(fit: ICAFit) -> Findings:
    """New rows are centered on the mean of the training rows, and unmixed as those were."""
    yield compare("transformed", fit.transformed, fit.unmixed_new_rows)


@law("ica.reconstruction", on=single, needs=[has.reconstructed, has.sources, has.mixing], minor=True)
@assuming(can_be_whitened)
def reconstruction(fit: ICAFit) -> Findings:
    """The reconstructed rows are sources @ mixing.T + mean."""
    yield compare("reconstructed", fit.reconstructed, fit.remixed)


@law("ica.whitening", on=single, needs=[has.whitening, WHITE], minor=True)
@assuming(can_be_whitened)
def whitening(fit: ICAFit) -> Findings:
    """The whitening takes the centered rows to uncorrelated columns of equal variance."""
    yield compare(
        "covariance after the whitening", fit.whitened_moments, fit.as_source_moments(np.eye(fit.k))
    )


def _one_source_too_many(draw: Draw) -> Values:
    """As in signals that are measured against their own average, each row sums to 0."""
    X = (4 * draw.rng.laplace(size=(draw.between(12, 40), draw.between(2, 4)))).round() / 4
    return {"X": np.c_[X, -X.sum(axis=1)], "k": X.shape[1] + 1, "seed": draw.seed()}


def _answer_or_refusal(subject: Subject, values: Values) -> ICAFit | str:
    if not subject.unanswered(values).undefined():
        raise Undecided("k is not above the rank")
    try:
        return subject(values)
    except Refused as refusal:
        return refusal.how
    except Misbehaved as problem:  # fewer sources, or complex ones, do not pass for an answer
        if problem.kind != "invalid":
            raise
        return problem.how


@law(
    "ica.above-the-rank",
    on=Experiment("low-rank", _one_source_too_many, _answer_or_refusal, stressed=0),
    needs=[has.reconstructed | has.mixing & (has.sources | has.unmixing)],
    minor=True,
)
def above_the_rank(fit: ICAFit | str) -> Findings:
    """With k above the rank of the data, it refuses, or its sources mix back into the data."""
    if isinstance(fit, str):
        yield exactly("answer", fit, "a refusal", True)
    else:
        yield compare("sources @ mixing.T", fit.restored, fit.Z, allow=magnified_rounding(fit))


# Laws that hold in most trials.
#
# Correct code climbs one of many contrasts, and on a random sample each has an optimum of its own. On sources
# that are independent within the sample itself they all have the same one, so one certificate serves for all.

_ROWS = 1200
_SOURCES_AND_COLUMNS = ((4, 4), (2, 2), (3, 5), (5, 6), (8, 8))
_FAINT_NOISE = 0.02  # in the columns beyond k, so that the covariance has full rank
_LEVELS = 29  # that a source takes: a prime, and no fewer than the sources
SEPARATED = 0.25  # the most crosstalk in sources that count as found


class Design(NamedTuple):
    light: int  # sources with light tails
    heavy: int
    spare: int = 0  # columns beyond the sources


def _mixed(draw: Draw, sources: Array, d: int, digits: int) -> Values:
    """The sources have equal variances, and are turned so that the principal axes are of no help."""
    trials, m, k = sources.shape
    mixing = (
        rotations(draw.rng, trials, d)[:, :, :k] * np.linspace(1.5, 0.6, k) @ rotations(draw.rng, trials, k)
    )
    X = sources @ mixing.mT + 5
    if d > k:
        X += _FAINT_NOISE * draw.rng.normal(size=(trials, m, d))
    return {"X": X.round(digits), "k": k, "planted": mixing, "seed": draw.seed()}


def _rate(values: Values) -> float:
    return 0.15 if values["k"] == 4 else 0.5


def _laplace_mixtures(draw: Draw) -> Values:
    k, d = draw.setting
    trials = planned_trials(draw, _rate({"k": k}))
    return _mixed(draw, draw.rng.laplace(size=(trials, _ROWS, k)).round(2), d, digits=2)


def four_sources(draw: Draw) -> Values:
    draw.setting = (4, 4)
    return _laplace_mixtures(draw)


def independent_sources(rng: Generator, design: Design) -> Array:
    """Any two sources meet in each pair of their levels equally often, so E[g(s_i) s_j] = 0 for every g.

    Each row comes with both signs of the first source, which frees that one of all the others at once. It
    can then settle while they still move, the sooner as with light tails it has only two values.
    """
    even, k = np.linspace(-1, 1, _LEVELS), design.light + design.heavy
    levels = np.array([even] * design.light + [even**7 + even / 10] * design.heavy)
    if design.light:
        levels[0] = 1
    a, b = np.divmod(np.arange(_LEVELS**2), _LEVELS)
    half = np.take_along_axis(rng.permuted(levels, axis=1), (a + np.arange(k)[:, None] * b) % _LEVELS, 1).T
    sources = np.r_[half, half * np.r_[-1, np.ones(k - 1)]]
    rng.shuffle(sources)
    return pca.standardize(sources)


def _design_rate(values: Values) -> float:
    """Two sources can come apart by luck, and it takes many to show a loop that ends too soon."""
    return 0.5 if 2 < values["k"] < 8 else 0.15


def _independent_mixtures(draw: Draw) -> Values:
    design = draw.setting
    trials = planned_trials(draw, _design_rate({"k": design.light + design.heavy}))
    sources = np.array([independent_sources(draw.rng, design) for _ in range(trials)])
    return _mixed(draw, sources, sum(design), digits=6)  # with fewer, rounding ties the sources together


def separate(subject: Subject, values: Values, *, X: Array, **changes: Any) -> Any:
    try:
        return subject(values, X=X, **changes)
    except Declined:  # it may want fewer sources than columns
        return subject(values, X=np.c_[X, X.sum(axis=1) / 2], **changes)


def crosstalk(fit: ICAFit, mixing: Array) -> float:
    """The largest share of a wrong source in a found one, by amplitude; 1 unless each is found once."""
    truth = fit.Z[:, : len(mixing)] @ np.linalg.pinv(mixing).T
    shares = np.abs(np.linalg.lstsq(truth, pca.center(fit.S))[0].T)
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
    needs=[RESULT],
    call=separate,
)
def recovery(fit: ICAFit, mixing: Array) -> bool:
    """From 1,200 mixed rows, Laplace sources come back with under 25% crosstalk: four sources in at least
    85% of the trials, and 2 to 8 sources, from as many columns or more, in half of them."""
    return not crosstalk(fit, mixing) < SEPARATED


def _on_designs(law_id: str, designs: list[Design], *needs: Need) -> Callable[[Missed], Law]:
    return in_most_trials(
        law_id,
        "trials that ended away from the optimum",
        cases=_independent_mixtures,
        settings=designs,
        rate=_design_rate,
        needs=[RESULT, *needs],
        call=separate,
    )


def _off_the_optimum(fit: ICAFit, mixing: Array) -> bool:
    """A stopping tolerance of 0.001 on the cosine allows a last turn of 0.045. Sources that are not
    white may come from stochastic gradients, which never come to rest."""
    return not crosstalk(fit, mixing) < (SEPARATED if not fit.exact else 0.05 if fit.white else 0.15)


@_on_designs("ica.optimum", [Design(0, k, spare=k % 2) for k in range(2, 9)])
def optimum(fit: ICAFit, mixing: Array) -> bool:
    """Where heavy-tailed sources are independent within the sample itself, every contrast and likelihood has
    its optimum at them. The result is within 5% of that optimum (15% if not white, 25% if approximate). This
    holds in at least 85% of the trials with 2 or 8 sources, and in half of those with 3 to 7."""
    return _off_the_optimum(fit, mixing)


@_on_designs(
    "ica.light-tails",
    [*(Design(k, 0, spare=k % 2) for k in (*range(2, 8), 16)), Design(1, 1), Design(2, 3)],
    ANY_TAILS,
)
def light_tails(fit: ICAFit, mixing: Array) -> bool:
    """The optimum is reached as closely on light-tailed (sub-Gaussian) sources, alone or beside heavy-tailed
    ones: in at least 85% of the trials with 2 or 16 sources, and in half of those with 3 to 7."""
    return _off_the_optimum(fit, mixing)
