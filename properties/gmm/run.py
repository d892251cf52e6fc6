"""One mixture fit, and what its laws share."""

from collections.abc import Iterator
from functools import cached_property
from typing import ClassVar

import numpy as np

from unsupcheck.fixtures.case import distinct_rows
from unsupcheck.oracle import gmm
from unsupcheck.oracle._inputs import Array, Labels
from unsupcheck.properties.evidence import LIMIT
from unsupcheck.properties.gmm.posterior import Posterior, posterior
from unsupcheck.properties.run import Run

PARAMETERS = "weights+means+covariances"
MOST_RIDGE = 1e-4  # the largest that counts as a convention
MODEST_GAIN = 0.01  # per row: a stopping tolerance on the log-likelihood is taken to be no looser
EMPTY = 0.5  # rows: a component with less may be restarted or dropped


class MixtureRun(Run):
    shapes: ClassVar = {
        "weights": "k",
        "means": "k d",
        "covariances": "k d d",
        "log_likelihood": "",
        "responsibilities": "m k",
        "labels": "m",
        "n_iter": "",
        "converged": "",
        "predicted": "new",
    }

    def _slip(self, name: str, got: tuple[int, ...], wanted: tuple[int, ...]) -> str:
        if name == "covariances" and got in (
            (self.k, self.d),
            (self.d, self.d),
            (self.k,),
            (self.d, self.d, self.k),
        ):
            return "Return one full (d, d) matrix for each component, whatever the covariance type."
        if name == "log_likelihood" and len(got) == 1:
            return "Return one number: the sum or the mean over the rows, after the last step."
        return super()._slip(name, got, wanted)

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

    def singular(self, covariances: Array, cutoff: float = 0.0) -> bool:
        """Whether an eigenvalue is lost in the rounding of a scatter, or is under `cutoff` of the
        variance."""
        squares = self.magnitude**2 if self.raw else self.radius**2 + self.m * self.eps * self.magnitude**2
        lost = LIMIT * self.m * self.eps * squares + cutoff * self.radius**2
        return bool(np.linalg.eigvalsh(covariances).min() <= lost)

    def _trouble(self, cutoff: float) -> str | None:
        if self.k > distinct_rows(self.X):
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
    def one_step_on(self) -> Posterior:
        return posterior(self, self.step(self.at_end.responsibilities))

    @property
    def total_likelihood(self) -> float:
        """The reported log-likelihood, as a sum over the rows."""
        return float(self.log_likelihood * (self.m if self.conventions.get("objective") == "mean" else 1))

    @property
    def likelihood(self) -> float:
        return self.at_end.likelihood if self.has_mixture else self.total_likelihood

    @property
    def loss(self) -> float:
        """What restarts compete on."""
        return -(self.total_likelihood if "log_likelihood" in self else self.likelihood)

    @property
    def partition(self) -> Labels:
        if "labels" in self:
            return self.labels
        if "responsibilities" in self:
            return self.responsibilities.argmax(axis=1)
        return gmm.log_joint(self.X, self.mixture).argmax(axis=1)

    @property
    def settled(self) -> bool:
        """Converged, far from a collapse: the last step was then no longer than a modest tolerance allows."""
        if not (self.uncapped and self.textbook and self.at_end.counts.min() >= 2 * self.d + 2):
            return False
        roomy = self.ridge * self.at_end.inverse_traces.max() < 0.01
        return bool(roomy and self.at_end.inverse_traces.max() * self.spread**2 < 1e4)

    def ridge_loss(self, at: Posterior) -> float:
        """The most that adding the ridge to these covariances can have cost the log-likelihood."""
        return float((self.ridge if self.known_ridge else MOST_RIDGE) / 2 * at.counts @ at.inverse_traces)

    def may_stop(self, before: gmm.Mixture, after: gmm.Mixture, gain: float) -> bool:
        """Whether a modest tolerance, on the log-likelihood or on the means, could end the loop here."""
        return gain <= MODEST_GAIN * self.m or bool(
            np.abs(after.means - before.means).max() <= self.small_move
        )
