"""Laws on what a fitted mixture offers: densities, criteria for choosing k, and samples."""

import numpy as np
from scipy.special import logsumexp, ndtr

from unsupcheck.fixtures.case import Values
from unsupcheck.fixtures.draw import Draw
from unsupcheck.fixtures.planted import Groups
from unsupcheck.oracle import gmm
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.common_fields import UNCAPPED
from unsupcheck.properties.evidence import (
    FALSE_ALARM,
    LIMIT,
    Evidence,
    Findings,
    Range,
    compare,
    either,
    exactly,
)
from unsupcheck.properties.gmm.allowances import last_step_of_likelihood
from unsupcheck.properties.gmm.laws import single
from unsupcheck.properties.gmm.observation import PARAMETERS, MixtureFit
from unsupcheck.properties.law import Experiment, law

_SAMPLES = 20_000


def _summed(fit: MixtureFit) -> Findings:
    end, allowance = fit.at_end, last_step_of_likelihood(fit)
    yield compare(
        "sum of the log-densities", fit.log_densities.sum(), end.likelihood, end.likelihood_error, allowance
    )


@law("gmm.log-densities", on=single, needs=f"log_densities {PARAMETERS}")
def log_densities(fit: MixtureFit) -> Findings:
    """Each row's log-density is that of the returned mixture, weights included."""

    def of_the_mixture(rows: slice) -> Evidence:
        end = fit.at_end_on(rows)
        return compare(
            "log_densities", fit.log_densities[rows], logsumexp(end.joint, axis=1), end.density_error
        )

    now = [fit.by_rows(of_the_mixture)]
    a_step_behind = "responsibilities" in fit and not fit.assignments_are_final and not fit.objective_is_final
    return either(now, _summed(fit)) if a_step_behind else iter(now)


@law("gmm.criteria", on=single, needs=f"bic|aic {PARAMETERS}")
def criteria(fit: MixtureFit) -> Findings:
    """BIC = p log(m) - 2 L and AIC = 2 p - 2 L, where p counts the free parameters of the covariance type."""
    end, count = fit.at_end, gmm.free_parameters(fit.k, fit.d, fit.kind)
    likelihoods = [(end.likelihood, Range(0, 0))]
    if "log_likelihood" in fit:  # it may be a step behind, and has a law of its own
        likelihoods.append((fit.total_likelihood, Range(0, 0)))
    elif not fit.objective_is_final:
        likelihoods.append((end.likelihood, last_step_of_likelihood(fit)))
    for name in (name for name in ("bic", "aic") if name in fit):
        readings = (
            (gmm.criteria(L, count, fit.m)[name], Range(2 * off.over, 2 * off.under))
            for L, off in likelihoods
        )
        got = getattr(fit, name)
        yield from either(
            *(
                [compare(name, got, right, 2 * end.likelihood_error + fit.eps * abs(right), off)]
                for right, off in readings
            )
        )


def _to_sample_from(draw: Draw) -> Values:
    X, steps = draw.setting.draw(draw.rng, 1)[0][0], UNCAPPED if draw.setting.k == 2 else 20
    return {"X": X, "k": draw.setting.k, "max_iter": steps, "seed": draw.seed(), "n_samples": _SAMPLES + 1}


sampling = Experiment(
    "sampling",
    _to_sample_from,
    planted=True,
    repeated=True,
    settings=(
        Groups(1, 3, 60, width=0.1, scale=5),
        Groups(2, 2, 40, apart=6, unequal=True, width=0.2, scale=4),
        Groups(3, 1, 30, unequal=True, scale=0.25),
    ),
)


def _largest_gap(fit: MixtureFit, direction: Array) -> float:
    """Between the share of the samples below a point and the mixture's probability, along a line."""
    seen, deviations = np.sort(fit.samples @ direction), np.sqrt(fit.covariances @ direction @ direction)
    rounding = LIMIT * fit.eps * np.abs(fit.samples).max() * fit.d
    low, high = (
        ndtr((seen[:, None] + shift - fit.means @ direction) / deviations) @ fit.weights
        for shift in (-rounding, rounding)
    )
    below = np.arange(len(seen)) / len(seen)
    return float(max((low - below).max(), (below + 1 / len(seen) - high).max()))


@law("gmm.samples", on=sampling, needs=f"n_samples samples {PARAMETERS}", audited=True)
def samples(fit: MixtureFit) -> Findings:
    """The samples follow the returned mixture: along each column, and along each component's axes, their
    distribution is as near to the mixture's as all but one in a billion such samples would be."""
    directions = np.vstack([np.eye(fit.d), *np.linalg.eigh(fit.covariances)[1].mT])
    # The inequality of Dvoretzky, Kiefer and Wolfowitz.
    bound = np.sqrt(np.log(2 * len(directions) / FALSE_ALARM) / (2 * len(fit.samples)))
    # A factor of the covariance is off by its condition times eps, which must not move a deviation by 1%.
    if bound < 0.25 and LIMIT * fit.eps * np.linalg.cond(fit.covariances).max() < 0.01:
        gap = max(_largest_gap(fit, direction) for direction in directions)
        yield exactly(
            "largest gap between the distributions", round(gap, 3), round(bound, 3), gap <= bound, "<="
        )
