"""Statistical laws for mixtures: each case holds all its trials."""

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.fixtures.draw import Draw
from unsupcheck.oracle import gmm, kmeans
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.allowances import MODEST_GAIN
from unsupcheck.properties.common_fields import UNCAPPED
from unsupcheck.properties.common_laws import (
    one_start_and_six,
    trials,
    trials_with_truth,
    two_far_groups,
    uniform_trials,
)
from unsupcheck.properties.evidence import Findings, decided, first_seen, rarely
from unsupcheck.properties.gmm.observation import PARAMETERS, MixtureFit
from unsupcheck.properties.law import Experiment, law


def slow_cases(draw: Draw) -> Values:
    return uniform_trials(draw, 80, 2) | {"k": 4, "longer": 3, "n_init": 1, "tol": 1e-12}


def _restart_cases(draw: Draw) -> Values:
    return uniform_trials(draw, 24, 2) | {"k": 5, "max_iter": 2, "ridge": 10.0}


restarts = Experiment("restarts", _restart_cases, one_start_and_six, planted=True, repeated=True)


@law("gmm.restarts", on=restarts, needs=f"n_init own-start log_likelihood|{PARAMETERS} exact")
def restarts_keep_the_best(fits: list[tuple[MixtureFit, MixtureFit]]) -> Findings:
    """The best of six starts is worse than a seventh start in at most one trial of five."""

    def worse(pair: tuple[MixtureFit, MixtureFit]) -> bool:
        one, six = pair
        return six.loss > one.loss + 1e-3 * one.m

    # One in seven by symmetry, and more when the best is chosen by the likelihood before the last step.
    yield from rarely("trials where six starts did worse than one", decided(worse, fits), rate=0.2)


def _overlapping_groups(draw: Draw) -> Values:
    """A broad majority and a tight minority, slanted across each other, so that weights and covariances
    both move the border. A far third group tells the likeliest component from the least likely."""
    group = draw.rng.permutation(np.repeat([0, 1, 2], [60, 20, 10]))
    shapes = np.array([[[2, 2], [0, 0.6]], [[0.5, -0.5], [0, 0.25]], [[1, 0], [0, 1]]])
    noise = draw.rng.normal(size=(draw.trials, 90, 1, 2))
    X = (noise @ shapes[group])[:, :, 0] + np.array([[20, 10], [23, 8], [5, 25]])[group]
    return {"X": X.round(2), "k": 3, "max_iter": UNCAPPED, "seed": draw.seed(), "n_init": 1}


overlap = Experiment("overlap", _overlapping_groups, trials, planted=True, repeated=True)


def _restless(fit: MixtureFit) -> bool:
    if fit.has_mixture:
        return fit.one_step_on.likelihood - fit.at_end.likelihood > MODEST_GAIN * fit.m / 2
    if "responsibilities" in fit:
        r = fit.responsibilities
        return bool(np.abs(gmm.e_step(fit.X, fit.step(r)) - r).mean() > 0.02)
    start = gmm.m_step(fit.X, np.eye(fit.k)[fit.labels], fit.kind, 1e-6)
    rest = gmm.em(fit.X, start, covariance_type=fit.kind, max_iter=10, tol=1e-3).mixture
    return bool((gmm.e_step(fit.X, rest).argmax(axis=1) != fit.labels).sum() > 1)


# A constrained covariance can stall on a plateau, which labels alone do not tell from stopping too soon.
@law("gmm.fixed-point", on=overlap, needs=f"{PARAMETERS}|responsibilities|labels+full exact")
def fixed_point(fits: list[MixtureFit | None]) -> Findings:
    """At convergence more EM changes little: the log-likelihood by 0.005 a row, the responsibilities by
    0.02, or one label. That holds in at least 70% of the trials."""
    misses = decided(_restless, [fit for fit in fits if fit is not None])
    yield from rarely("trials that stopped short of a fixed point", misses, rate=0.3)


def _easy_cases(draw: Draw) -> Values:
    return two_far_groups(draw, 30, 2) | {"max_iter": UNCAPPED, "tol": 1e-6, "n_init": 1}


easy = Experiment("easy", _easy_cases, trials_with_truth, planted=True, repeated=True, fewest_trials=80)


def _recovers(fit: MixtureFit, planted: Array) -> bool:
    if "labels" in fit or "responsibilities" in fit or fit.has_mixture:
        return bool((first_seen(fit.partition) == first_seen(planted)).all())
    if "means" in fit:
        return bool((first_seen(kmeans.assign(fit.X, fit.means)) == first_seen(planted)).all())
    truth = gmm.log_likelihood(fit.X, fit.step(np.eye(2)[planted.astype(int)]))
    return abs(fit.total_likelihood - truth) < MODEST_GAIN * fit.m


@law("gmm.recovery", on=easy, needs="labels|responsibilities|means|log_likelihood own-start")
def recovery(fits: list[tuple[MixtureFit | None, Array]]) -> Findings:
    """Two groups that lie far apart are found in at least a quarter of the trials."""
    misses = decided(lambda trial: trial[0] is None or not _recovers(trial[0], trial[1]), fits)
    yield from rarely("trials that missed the two groups", misses, rate=0.75)
