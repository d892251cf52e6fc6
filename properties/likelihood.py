"""What the models that are fitted by maximum likelihood share."""

from typing import Any, NamedTuple

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.oracle import gmm, kmeans
from unsupcheck.oracle._inputs import Array, Labels
from unsupcheck.properties.derived import Scored
from unsupcheck.properties.evidence import (
    LIMIT,
    Undecided,
)
from unsupcheck.properties.fit import MODEST_GAIN, Observation
from unsupcheck.properties.mistake import mistake
from unsupcheck.properties.probes import close, timing
from unsupcheck.properties.quantity import Quantity

# The last step gains a few times what the next one would, and EM that slows faster than this has converged.
STEP_BACK = 10


class LikelihoodFit(Scored):
    """A subclass has `at_start` and `at_end`, each with the oracle's `likelihood` there."""

    @property
    def total_likelihood(self) -> float:
        """The reported log-likelihood, as a sum over the rows."""
        return float(self.log_likelihood * (self.m if self.conventions.get("objective") == "mean" else 1))

    @property
    def reported_L(self) -> Quantity:
        """The same, with half the error of a difference between two such sums."""
        total = self.total_likelihood
        return Quantity(total, self.eps * self.terms * (self.m + abs(total)) / 2)

    @property
    def loss(self) -> float:
        """What restarts compete on."""
        return -(self.total_likelihood if "log_likelihood" in self else self.at_end.likelihood)


def by_step(before: Quantity, after: Quantity) -> Quantity:
    """Two log-likelihoods as a trace, which a report can draw."""
    return Quantity(np.array([before.value, after.value]), np.array([before.error, after.error]))


def last_gain(fit: LikelihoodFit, next_gain: float) -> float:
    """The most that the last step of a converged fit can have gained."""
    return MODEST_GAIN * fit.m + STEP_BACK * abs(next_gain)


def one_step_lower(fit: LikelihoodFit) -> bool:
    """Whether a recorded log-likelihood could be that of one step earlier."""
    behind = abs(fit.at_end.likelihood - fit.total_likelihood)
    return not fit.uncapped or behind <= STEP_BACK * MODEST_GAIN * fit.m


def likelihood_conventions(fit: Any, rough_total: float, stopped: list[Any]) -> Values:
    """Sum or mean, which differ m-fold; and, from capped fits, whose likelihood is reported."""
    mean = abs(fit.log_likelihood * fit.m - rough_total) < abs(fit.log_likelihood - rough_total)
    found = {"objective": "mean" if mean else "sum"}

    def total(fit: Any) -> float:
        return fit.log_likelihood * (fit.m if mean else 1)

    def is_final(fit: Any) -> bool:
        return close(fit, total(fit), fit.at_end.likelihood)

    def is_previous(fit: Any) -> bool:
        if "init" in fit:
            return close(fit, total(fit), fit.at_start.likelihood)
        return bool(total(fit) < fit.at_end.likelihood + 1e-3 * fit.m)

    return found | ({"objective_at": timing(stopped, is_final, is_previous)} if stopped else {})


@mistake("log-likelihood")
def constant_term(fit: LikelihoodFit) -> list[float]:
    """the log-likelihood's constant is not d log(2 pi) / 2 a row."""
    return [
        fit.at_end.likelihood + fit.m * (fit.d - kept) * np.log(2 * np.pi) / 2
        for kept in (0, 1, 2 * fit.d, fit.k)
    ]


@mistake("log-likelihood")
def likelihood_negated(fit: LikelihoodFit) -> list[float]:
    """the reported log-likelihood has the wrong sign."""
    return [-fit.at_end.likelihood * rows for rows in (1, fit.m, 1 / fit.m)]


# How close one EM step comes to one k-means step when the components are narrow.


class Limit(NamedTuple):
    mixture: gmm.Mixture  # equal spherical components on the centers
    labels: Labels
    leak: float  # the most responsibility that can go to other than the nearest centers


def hard_limit(fit: Observation, centers: Array, weights: Array, sharpness: float) -> Limit:
    """With g the smallest gap between a row's two nearest squared distances, sigma^2 = g / (2 sharpness)."""
    table = kmeans.squared_distances(fit.X, centers)
    labels, (k, d) = table.argmin(axis=1), centers.shape
    ordered = np.sort(table, axis=1)
    gap = (ordered[:, 1] - ordered[:, 0]).min() if k > 1 else fit.radius**2
    # A density expands its square whatever the budget, once it is this narrow.
    rounding = LIMIT * fit.eps * (d + 2) * (fit.magnitude + fit.reach(centers)) ** 2
    if not gap > 10 * rounding or len(set(labels)) < k:
        raise Undecided("a tie, or an empty cluster")
    variance = gap / (2 * sharpness)
    leak = fit.m * (k - 1) * weights.max() / weights.min() * np.exp(-(gap - rounding) / (2 * variance))
    return Limit(gmm.Mixture(weights, centers, np.tile(variance * np.eye(d), (k, 1, 1))), labels, float(leak))
