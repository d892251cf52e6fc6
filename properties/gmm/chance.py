"""Statistical laws for mixtures: each case holds all its trials."""

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.fixtures.draw import Draw
from unsupcheck.fixtures.planted import Groups
from unsupcheck.oracle import gmm, kmeans
from unsupcheck.oracle._inputs import Array, Labels
from unsupcheck.properties.allowances import MODEST_GAIN
from unsupcheck.properties.common_fields import UNCAPPED
from unsupcheck.properties.common_laws import (
    one_start_and_six,
    uniform_trials,
)
from unsupcheck.properties.evidence import Findings, Undecided, decided, first_seen, rarely
from unsupcheck.properties.gmm.observation import PARAMETERS, MixtureFit
from unsupcheck.properties.law import Experiment, law
from unsupcheck.properties.trials import groups_told_apart, in_most_trials, planned_trials, planted_groups


def slow_cases(draw: Draw) -> Values:
    return uniform_trials(draw, 80, 2) | {"k": 4, "longer": 3, "n_init": 1, "tol": 1e-12}


def uneven_trials(draw: Draw) -> Values:
    """Where the start decides how good the fit gets."""
    X, _ = Groups(4, 2, 15, apart=8, unequal=True).draw(draw.rng, draw.trials)
    return {"X": X, "k": 4, "seed": draw.seed()}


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


def _slanted_groups(draw: Draw) -> Values:
    """A broad majority and a tight minority, slanted across each other, so that weights and covariances
    both move the border. A far third group tells the likeliest component from the least likely."""
    group = draw.rng.permutation(np.repeat([0, 1, 2], [60, 20, 10]))
    shapes = np.array([[[2, 2], [0, 0.6]], [[0.5, -0.5], [0, 0.25]], [[1, 0], [0, 1]]])
    noise = draw.rng.normal(size=(planned_trials(draw, 0.3), 90, 1, 2))
    X = (noise @ shapes[group])[:, :, 0] + np.array([[20, 10], [23, 8], [5, 25]])[group]
    return {"X": X.round(2) * draw.setting, "k": 3, "max_iter": UNCAPPED, "seed": draw.seed(), "n_init": 1}


def _next_gain(fit: MixtureFit) -> float:
    return (fit.one_step_on.likelihood - fit.at_end.likelihood) / fit.m


def _restless(fit: MixtureFit) -> bool:
    if fit.has_mixture:
        return _next_gain(fit) > MODEST_GAIN / 2
    if "responsibilities" in fit:
        r = fit.responsibilities
        return bool(np.abs(gmm.e_step(fit.X, fit.step(r)) - r).mean() > 0.02)
    start = gmm.m_step(fit.X, np.eye(fit.k)[fit.labels], fit.kind, 1e-6)
    rest = gmm.em(fit.X, start, covariance_type=fit.kind, max_iter=10, tol=1e-3).mixture
    return bool((gmm.e_step(fit.X, rest).argmax(axis=1) != fit.labels).sum() > 1)


# A constrained covariance can stall on a plateau, which labels alone do not tell from stopping too soon.
@in_most_trials(
    "gmm.fixed-point",
    "trials that stopped short of a fixed point",
    cases=_slanted_groups,
    settings=(1, 1000),  # scales
    rate=lambda values: 0.3,
    needs=f"{PARAMETERS}|responsibilities|labels+full exact",
    refusal_misses=False,
)
def fixed_point(fit: MixtureFit, planted: Array) -> bool:
    """At convergence more EM changes little: the log-likelihood by 0.005 a row, the responsibilities by
    0.02, or one label. That holds in at least 70% of the trials."""
    return _restless(fit)


def _to_the_end(draw: Draw, rate: float) -> Values:
    return planted_groups(draw, rate) | {"max_iter": UNCAPPED, "tol": 1e-6, "n_init": 1}


@in_most_trials(
    "gmm.stationary",
    "trials that ended away from a stationary point",
    cases=lambda draw: _to_the_end(draw, 0.3),
    settings=(
        Groups(2, 1, 60, apart=1, unequal=True),
        Groups(2, 2, 50, apart=2, width=0.25, scale=0.3),
        Groups(3, 2, 40, apart=2.5, width=0.08, scale=1000),
        Groups(3, 4, 40, apart=2, unequal=True, width=0.08, scale=100),
        Groups(5, 2, 40, apart=1.5),
    ),
    rate=lambda values: 0.3,
    needs=f"{PARAMETERS} exact",
    refusal_misses=False,
)
def stationary(fit: MixtureFit, planted: Array) -> bool:
    """On groups that overlap, at any scale, the parameters are at a stationary point of the likelihood: one
    more EM step gains under 0.01 a row, or 0.002 with a tiny `tol`, in at least 70% of the trials."""
    return _next_gain(fit) > MODEST_GAIN / (5 if "tol" in fit else 1)


@in_most_trials(
    "gmm.convergence-noticed",
    "trials that came to rest and say that they did not converge",
    cases=lambda draw: _to_the_end(draw, 0.5) | {"tol": 1e-3},
    settings=(Groups(2, 2, 15),),
    rate=lambda values: 0.5,
    needs=f"converged {PARAMETERS}",
    refusal_misses=False,
)
def convergence_noticed(fit: MixtureFit, planted: Array) -> bool:
    """On two far groups, a fit that has come to rest says that it converged, in at least half of the
    trials."""
    return not fit.converged and _next_gain(fit) < 1e-6


def _recovery_rate(values: Values) -> float:
    return 0.75 if values["k"] == 2 else 0.9


def _partition(fit: MixtureFit) -> Labels:
    if "labels" in fit or "responsibilities" in fit or fit.has_mixture:
        return fit.partition
    return kmeans.assign(fit.X, fit.means)


@in_most_trials(
    "gmm.recovery",
    "trials that missed the groups",
    cases=lambda draw: _to_the_end(draw, _recovery_rate(draw.setting._asdict())),
    settings=(
        Groups(2, 2, 15),
        Groups(2, 2, 15, unequal=True, scale=50),
        Groups(3, 2, 15, unequal=True, width=0.25),
        Groups(4, 4, 25),
        Groups(5, 3, 20, unequal=True, scale=10),
        Groups(8, 2, 15),
    ),
    rate=_recovery_rate,
    needs="labels|responsibilities|means|log_likelihood own-start",
)
def recovery(fit: MixtureFit, planted: Array) -> bool:
    """Two groups that lie far apart are found in at least a quarter of the trials. Of 3 to 8 such groups,
    two thirds and no fewer than three are told apart in at least a tenth of the trials."""
    if not {"labels", "responsibilities", "means"} & fit.outputs.keys():
        if fit.k > 2:
            raise Undecided("the log-likelihood alone does not say which groups were found")
        truth = gmm.log_likelihood(fit.X, fit.step(np.eye(2)[planted.astype(int)]))
        return abs(fit.total_likelihood - truth) >= MODEST_GAIN * fit.m
    if fit.k == 2:
        return bool((first_seen(_partition(fit)) != first_seen(planted)).any())
    return groups_told_apart(_partition(fit), planted) < max(3, 2 * fit.k / 3)


@in_most_trials(
    "gmm.components-used",
    "trials with a component that is a copy of another, or has no rows",
    cases=lambda draw: _to_the_end(draw, 0.9) | {"max_iter": 30},
    settings=(Groups(3, 2, 15), Groups(4, 3, 15), Groups(5, 6, 20), Groups(8, 3, 15)),
    rate=lambda values: 0.9,
    needs="labels|responsibilities|means own-start",
)
def components_used(fit: MixtureFit, planted: Array) -> bool:
    """On k far groups, each component is the likeliest for some row in at least a tenth of the trials."""
    return len(set(_partition(fit))) < fit.k
