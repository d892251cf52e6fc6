"""The control `metric`, for the functions that work on distances between rows."""

from functools import cached_property

import numpy as np

from unsupcheck.oracle._distances import METRICS, cdist
from unsupcheck.oracle._inputs import Array
from unsupcheck.oracle.linkage import SQUARED
from unsupcheck.properties.fields import Option
from unsupcheck.properties.observation import Observation


def as_distances(X: Array) -> Array:
    """A case holds points, so that it can be shrunk. Their city-block distances are whole if they are."""
    if X.shape[0] == X.shape[1] and (X == X.T).all() and not X.diagonal().any() and X.min() >= 0:
        return X
    return cdist(X, X, "cityblock").astype(X.dtype)


METRIC = Option(
    METRICS,
    about="each is a variant. For `precomputed`, X is (m,m), and a counterexample shows points with those "
    "city-block distances",
    default=lambda values: METRICS[0],
    audited=True,
    suits=lambda metric, method: method not in SQUARED,
    sent=lambda metric, X: as_distances(X) if metric == "precomputed" else X,
)


class WithMetric(Observation):
    @property
    def metric(self) -> str:
        return self.arguments.get("metric", METRICS[0])

    @cached_property
    def measured(self) -> Array:
        """X, as the oracle takes it under this metric."""
        return METRIC.sent(self.metric, self.arguments["X"]).astype(float)

    @property
    def lacks_a_direction(self) -> bool:
        return self.metric == "cosine" and not self.X.any(axis=1).all()

    @property
    def distance_error(self) -> float:
        """Under another metric than the Euclidean. A cosine is rounded before it is taken from 1."""
        return self.eps * (self.d + 2) * (2 if self.metric == "cosine" else float(np.sum(self.top)))
