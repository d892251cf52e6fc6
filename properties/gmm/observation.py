"""One mixture fit, and what its laws share."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from unsupcheck.fixtures.case import distinct_rows
from unsupcheck.oracle import gmm
from unsupcheck.oracle._inputs import Array, Labels
from unsupcheck.properties.allowances import MODEST_GAIN, MOST_RIDGE, small_move
from unsupcheck.properties.evidence import LIMIT
from unsupcheck.properties.gmm.posterior import Posterior, posterior
from unsupcheck.properties.likelihood import LikelihoodFit

PARAMETERS = "weights+means+covariances"
EMPTY = 0.5  # rows: a component with less may be restarted or dropped


class MixtureFit(LikelihoodFit):
    def flaws(self) -> Iterator[str]:
        for name in ("weights", "responsibilities"):
            if name in self and getattr(self, name).min() < -LIMIT * self.eps:
                yield f"{name} holds a negative value"

    @property
    def kind(self) -> str:
        return self.arguments.get("covariance_type", "full")

    @property
    def known_ridge(self) -> bool:
        return "ridge" in self.arguments or "ridge" in self.conventions

    @property
    def ridge(self) -> float:
        return self.arguments.get("ridge", self.conventions.get("ridge", 0.0))

    @property
    def hidden_ridge(self) -> float:
        """Where no probe could measure the ridge, any small one may have been added."""
        return 0.0 if self.known_ridge else MOST_RIDGE + self.relative_ridge

    @property
    def relative_ridge(self) -> float:
        """The most that a ridge comes to which is a share of some variance, with or without m - 1."""
        return 0.0 if self.known_ridge else 2 * self.conventions.get("relative_ridge", 0.0) * self.radius**2

    def with_hidden_ridge(self, mixture: gmm.Mixture) -> gmm.Mixture:
        return mixture._replace(covariances=mixture.covariances + self.hidden_ridge * np.eye(self.d))

    def singular(self, covariances: Array, cutoff: float = 0.0) -> bool:
        """Whether an eigenvalue is lost in the rounding of a scatter, or is under `cutoff` of the
        variance."""
        squares = (
            self.magnitude**2 if self.raw else self.radius**2 + self.terms * self.eps * self.magnitude**2
        )
        lost = LIMIT * self.terms * self.eps * squares + cutoff * self.radius**2
        return bool(np.linalg.eigvalsh(covariances).min() <= lost)

    def _trouble(self, cutoff: float) -> str | None:
        if self.too_few_rows:
            return "k above the distinct rows"
        if "init" not in self:
            # Any component may close in on a few rows, unless it is the only one.
            worst = self.ridge * np.eye(self.d) if self.k > 1 else self.step(np.ones((self.m, 1))).covariances
            return "a singular or collapsing covariance" if self.singular(worst, cutoff) else None
        mixture = self.start
        for _ in range(1 + min(self.arguments.get("max_iter", 300), 300)):
            if self.singular(mixture.covariances, cutoff):
                return "a singular or collapsing covariance"
            r = gmm.e_step(self.X, mixture)
            if r.sum(axis=0).min() < EMPTY:
                return "a start that empties a cluster"
            previous, mixture = mixture, self.step(r)
            if np.abs(previous.covariances - mixture.covariances).max() <= 1e-9 * mixture.covariances.max():
                break
        return None

    def excuse(self) -> str | None:
        return self._trouble(cutoff=1e-9)  # SciPy's own density refuses a condition past about 1e9

    def undefined(self) -> bool:
        return self._trouble(cutoff=0) is not None

    def step(self, responsibilities: Array) -> gmm.Mixture:
        if responsibilities.size * self.d <= 10**7:
            return gmm.m_step(self.X, responsibilities, self.kind, self.ridge)
        # One component at a time, since all at once takes m k d numbers.
        parts = [gmm.m_step(self.X, column[:, None], ridge=self.ridge) for column in responsibilities.T]
        weights, means, scatters = map(np.concatenate, zip(*parts))
        return gmm.Mixture(weights, means, gmm.constrain(scatters, weights, self.kind))

    @cached_property
    def start(self) -> gmm.Mixture:
        return gmm.Mixture(*(np.asarray(self.init[name], dtype=float) for name in gmm.Mixture._fields))

    @cached_property
    def at_start(self) -> Posterior:
        return posterior(self, self.start)

    @property
    def has_mixture(self) -> bool:
        return self.has(*gmm.Mixture._fields)

    @property
    def mixture(self) -> gmm.Mixture:
        return gmm.Mixture(self.weights, self.means, self.covariances)

    @cached_property
    def at_end(self) -> Posterior:
        return posterior(self, self.mixture)

    @cached_property
    def next_step(self) -> gmm.Mixture:
        return self.step(self.at_end.responsibilities)

    @cached_property
    def one_step_on(self) -> Posterior:
        return posterior(self, self.next_step)

    def at_end_on(self, rows: slice) -> Posterior:
        """For the rows that `by_rows` names."""
        return self.at_end

    def one_step_on_for(self, rows: slice) -> Posterior:
        return self.one_step_on

    @cached_property
    def too_few_rows(self) -> bool:
        return self.k > distinct_rows(self.X)

    @property
    def likelihood(self) -> float:
        return self.at_end.likelihood if self.has_mixture else self.total_likelihood

    @cached_property
    def share_error(self) -> float:
        """Of a sum of responsibilities. As exp(a - logsumexp(a)), each carries the rounding of a."""
        largest = self.terms * self.d  # of a log-density under fitted parameters
        if "init" in self:
            largest += np.abs(gmm.log_joint(self.X, self.start).max(axis=1)).max()
        return self.eps * (largest + 10 * self.k + 20 * self.d)

    @cached_property
    def scatter_errors(self) -> Array:
        """(d, d): each entry of a covariance feels the rounding of its own two columns."""
        tops, radii = np.outer(self.top, self.top), (self.box[1] - self.box[0]) / 2
        products = (
            (self.d + 2) * np.outer(radii, radii) + np.outer(self.top, radii) + np.outer(radii, self.top)
        )
        squares = (self.d + 2) * tops if self.raw else products + self.eps * tops
        errors = self.eps * ((self.terms + 10 * self.k) * squares + self.terms * self.ridge)
        errors += self.share_error * (np.outer(radii, radii) + self.ridge)
        if self.kind == "spherical":
            return np.full_like(errors, errors.max())
        # A matrix that is rebuilt from its eigenvectors has the rounding of its trace in every entry.
        # A result that was saved is of no use where that is 1% of a variance.
        rebuilt = self.eps * self.d * self.radius**2
        useless = 0.01 / LIMIT * np.outer(self.deviations, self.deviations) if self.recorded else np.inf
        return errors + np.minimum(rebuilt, useless)

    @cached_property
    def emptied(self) -> bool:
        """Whether a component may have been restarted or dropped."""
        if self.too_few_rows or ("weights" in self and self.weights.min() * self.m < EMPTY):
            return True
        return "init" in self and gmm.e_step(self.X, self.start).sum(axis=0).min() < EMPTY

    @property
    def partition(self) -> Labels:
        if "labels" in self:
            return self.labels
        if "responsibilities" in self:
            return self.responsibilities.argmax(axis=1)
        return gmm.log_joint(self.X, self.mixture).argmax(axis=1)

    def may_stop(self, before: gmm.Mixture, after: gmm.Mixture, gain: float) -> bool:
        """Whether a modest tolerance, on the log-likelihood or on the means, could end the loop here."""
        return gain <= MODEST_GAIN * self.m or bool(
            np.abs(after.means - before.means).max() <= small_move(self)
        )
