"""One PCA call, and the reference spectrum that its laws share."""

from functools import cached_property
from itertools import pairwise

import numpy as np

from unsupcheck.fixtures.case import rank
from unsupcheck.oracle import pca
from unsupcheck.oracle._inputs import Array, Labels
from unsupcheck.properties.evidence import LIMIT, Undecided
from unsupcheck.properties.observation import Observation

_RESIDUALS = 10  # the factor is at most about 4, for a lone spike among a million columns


class PCAFit(Observation):
    nothing_to_divide = "there is no variance to divide up"

    def undefined(self) -> bool:
        return self.spread <= LIMIT * self.terms * self.eps * self.magnitude

    @property
    def above_the_rank(self) -> bool:
        return self.k > rank(self.X, np.sqrt(LIMIT * self.eps))

    def excuse(self) -> str | None:
        if "chunks" in self and self.chunks[0] < self.k:
            return "a first chunk of fewer than k rows"
        return "k above the rank" if self.above_the_rank else None

    @property
    def whitened(self) -> bool:
        return bool(self.arguments.get("whiten") or self.conventions.get("whitened"))

    def _tidy(self) -> None:
        """Whitened scores get their variances back."""
        if not self.whitened:
            return
        if self.undefined() or self.above_the_rank:
            raise Undecided("a component without variance cannot be whitened")
        own = not self.exact and "variances" in self
        variances = self.variances / self.divisor if own else self.spectrum[0][: self.k]
        for name in {"scores", "transformed"} & self.outputs.keys():
            self.outputs[name] = self.outputs[name] * np.sqrt(variances * self.whitening_divisor)

    @property
    def whitening_divisor(self) -> float:
        return self.m / (self.m - self.conventions.get("whiten_ddof", 0))

    @property
    def whitening_error(self) -> Array | float:
        """Of each column of scores, as a share of its values: that of the variance that divided it."""
        return self.u * self.dual_growth**2 if self.whitened else 0.0

    def as_if_exact(self) -> "PCAFit":
        exact = type(self)(
            self.fields,
            self.arguments,
            {**self.conventions, "approximate": False, "solver": None},
            self.controls,
            raw=self.raw,
        )
        exact.accept(self.returned)
        return exact

    @cached_property
    def origin(self) -> Array:
        """Where scores of 0 lie in the data's space."""
        return self.X[0] - self.prepared()[0] * self.scale

    @property
    def mean_is_zero(self) -> bool:
        return True

    @cached_property
    def scale(self) -> Array:
        """What each centered column is divided by."""
        return np.ones(self.d)

    def prepared(self, rows: Array | None = None) -> Array:
        """Rows as they are projected."""
        if self.conventions.get("centered", True):
            return pca.center(self.X, rows) / self.scale if rows is not None else self.Z
        return (self.X if rows is None else rows) / self.scale

    def projected(self, rows: slice) -> Array:
        """The rows that `by_rows` names, along the subject's components."""
        return self.prepared() @ self.components.T

    @property
    def left_out(self) -> Array | float:
        """How much of the variance along each component a sketch may have missed.

        After two or more power steps that is under the residual of the component, times a small factor.
        """
        if self.conventions.get("solver") != "randomized":
            return np.inf
        V, CV = self.components, self.components @ self.C
        return _RESIDUALS * np.linalg.norm(CV - (CV * V).sum(axis=1, keepdims=True) * V, axis=1)

    @property
    def centered_scores(self) -> Array:
        return (
            self.scores if self.conventions.get("centered", True) else self.scores - self.scores.mean(axis=0)
        )

    @cached_property
    def Z(self) -> Array:
        if self.undefined():
            raise Undecided(self.nothing_to_divide)
        return pca.center(self.X) / self.scale

    @cached_property
    def C(self) -> Array:
        return pca.covariance(self.Z)

    @cached_property
    def spectrum(self) -> tuple[Array, Array]:
        return pca.principal_axes(self.C)

    @cached_property
    def total(self) -> float:
        return float(np.trace(self.C))

    @property
    def divisor(self) -> float:
        """What turns an eigenvalue of C into a reported variance."""
        ddof = self.conventions.get("ddof", 0)
        return self.m if ddof is None else self.m / (self.m - ddof)

    @cached_property
    def extent(self) -> float:
        """M, in the units of Z."""
        return float(np.linalg.norm(self.top / self.scale))

    @property
    def row_terms(self) -> float:
        """The roundings in a sum along one row."""
        return self.d

    @cached_property
    def u(self) -> float:
        """The rounding error of C, as a share of its trace."""
        offset = self.extent**2 / self.total
        growth = (
            offset
            if self.raw
            else np.sqrt(offset) / (self.terms + self.row_terms) + self.terms * self.eps * offset
        )
        u = self.eps * (self.terms + self.row_terms) * (1 + growth)
        if not LIMIT * u < (0.3 if self.half else 0.1):
            raise Undecided("rounding could give any covariance")
        return float(u)

    @cached_property
    def score_error(self) -> float:
        return self.eps * (self.terms + self.row_terms) * self.extent + self.u * np.sqrt(self.total)

    @cached_property
    def dual_growth(self) -> Array:
        """sqrt(trace / eigenvalue): working from the Gram matrix divides by each singular value."""
        return np.sqrt(self.total / np.maximum(self.spectrum[0][: self.k], self.u * self.total))

    @cached_property
    def eigenspaces(self) -> list[tuple[Labels, float]]:
        """The groups among the first k axes that a gap sets apart, each with its projector's error."""
        values = np.r_[np.inf, self.spectrum[0] / self.total, -np.inf]
        gaps = values[:-1] - values[1:]
        edges = np.flatnonzero(gaps[: self.k + 1] > 100 * LIMIT * self.u)
        return [
            (np.arange(low, high), self.u / min(gaps[low], gaps[high], 1)) for low, high in pairwise(edges)
        ]
