"""A mixture on data too large for the oracle to keep a number for each row and component."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from unsupcheck.fixtures.case import distinct_rows
from unsupcheck.oracle import gmm
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.gmm.observation import MixtureFit
from unsupcheck.properties.gmm.posterior import Posterior, posterior
from unsupcheck.properties.large import InBlocks
from unsupcheck.properties.progress import blocks


class Totals(NamedTuple):
    """The parts of a `Posterior` that are sums over the rows."""

    likelihood: float
    likelihood_error: float
    counts: Array
    inverse_traces: Array


class LargeMixtureFit(InBlocks, MixtureFit):
    def row_blocks(self) -> Any:
        return blocks(self.m, max(64, min(8192, 2**19 // (self.d * self.k))))

    def _posterior(self, mixture: gmm.Mixture, rows: slice) -> Posterior:
        return posterior(self, mixture, self.X[rows].astype(float))

    def _totals(self, mixture: gmm.Mixture) -> Totals:
        likelihood, error, counts = 0.0, 0.0, np.zeros(self.k)
        for rows in self.row_blocks():
            at = self._posterior(mixture, rows)
            likelihood, error, counts = (
                likelihood + at.likelihood,
                error + at.likelihood_error,
                counts + at.counts,
            )
        return Totals(likelihood, error + self.eps * self.terms * abs(likelihood), counts, at.inverse_traces)

    def _step_from(self, responsibilities: Callable[[slice], Array]) -> gmm.Mixture:
        """Each block's M-step is merged into that of the blocks before it."""
        counts, means, scatters = (
            np.zeros(self.k),
            np.zeros((self.k, self.d)),
            np.zeros((self.k, self.d, self.d)),
        )
        for rows in self.row_blocks():
            part = gmm.m_step(self.X[rows], responsibilities(rows))
            counts = counts + (added := part.weights * (rows.stop - rows.start))
            share, gap = (added / np.maximum(counts, 1e-300))[:, None, None], (part.means - means)[:, None]
            scatters = (1 - share) * (scatters + share * gap.mT @ gap) + share * part.covariances
            means = means + (share * gap)[:, 0]
        covariances = gmm.constrain(scatters, counts / self.m, self.kind) + self.ridge * np.eye(self.d)
        return gmm.Mixture(counts / self.m, means, covariances)

    def step(self, responsibilities: Array) -> gmm.Mixture:
        return self._step_from(lambda rows: responsibilities[rows])

    @cached_property
    def next_step(self) -> gmm.Mixture:
        return self._step_from(lambda rows: gmm.e_step(self.X[rows], self.mixture))

    @cached_property
    def at_end(self) -> Any:
        return self._totals(self.mixture)

    @cached_property
    def one_step_on(self) -> Any:
        return self._totals(self.next_step)

    def at_end_on(self, rows: slice) -> Posterior:
        return self._posterior(self.mixture, rows)

    def one_step_on_for(self, rows: slice) -> Posterior:
        return self._posterior(self.next_step, rows)

    @cached_property
    def too_few_rows(self) -> bool:
        return self.k > distinct_rows(self.X[:10_000]) and self.k > len(np.unique(self.X, axis=0))

    def _trouble(self, cutoff: float) -> str | None:
        if self.too_few_rows:
            return "k above the distinct rows"
        worst = self.ridge * np.eye(self.d) + (self.data_covariance if self.k == 1 else 0)
        return "a singular or collapsing covariance" if self.singular(worst, cutoff) else None
