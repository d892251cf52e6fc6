"""The oracle's E-step and M-step on a fit's data, each with its rounding error."""

from typing import NamedTuple

import numpy as np

from unsupcheck.oracle import gmm
from unsupcheck.oracle._distances import cdist
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.evidence import LIMIT, Undecided
from unsupcheck.properties.observation import Observation
from unsupcheck.properties.progress import blocks


class Posterior(NamedTuple):
    joint: Array  # (m, k) log-densities
    joint_error: Array
    responsibilities: Array
    responsibility_error: Array
    likelihood: float
    likelihood_error: float
    inverse_traces: Array  # (k,)

    @property
    def density_error(self) -> Array:
        return (self.responsibilities * self.joint_error).sum(axis=1) + self.responsibility_error.sum(axis=1)

    @property
    def counts(self) -> Array:
        return self.responsibilities.sum(axis=0)


def posterior(fit: Observation, mixture: gmm.Mixture, rows: Array | None = None) -> Posterior:
    """A log-density is off by eps times its condition, its size and what the offset adds."""
    X = fit.X if rows is None else rows
    mixture = mixture._replace(weights=np.maximum(mixture.weights, 1e-300))
    A = gmm.whiteners(mixture.covariances)
    joint = np.concatenate([gmm.log_joint(X[part], mixture) for part in blocks(len(X), 4096)])
    logs = np.log(np.diagonal(A, axis1=1, axis2=2))
    precisions, variances = (A**2).sum(axis=1), np.diagonal(mixture.covariances, axis1=1, axis2=2)
    # An eigendecomposition feels the columns' units; Cholesky's does not.
    condition = (
        precisions.sum(axis=1) * variances.sum(axis=1) if fit.raw else (precisions * variances).sum(axis=1)
    )
    q = np.abs(2 * (np.log(mixture.weights) + logs.sum(axis=1) - joint) - fit.d * np.log(2 * np.pi))
    offset = X**2 @ precisions.T + (mixture.means**2 * precisions).sum(axis=1)
    from_offset = fit.d * offset if fit.raw else np.sqrt(offset * q) + fit.terms * fit.eps * offset
    constants = np.abs(logs).sum(axis=1) - np.log(mixture.weights)
    error = fit.eps * (condition * (fit.d + q) + constants + from_offset)

    r, likelihood = gmm.normalize(joint)
    behind = joint - joint.max(axis=1, keepdims=True)
    weighted = np.exp(np.minimum(behind + LIMIT * error, 0)) * error  # by the most that r could be
    by_row = weighted.sum(axis=1, keepdims=True)
    if not LIMIT * by_row.max() < 0.1:
        raise Undecided("a covariance is too near singular for its densities to be known")
    likelihood_error = float(
        by_row.sum() + fit.eps * len(X) * (fit.terms + abs(likelihood) * fit.terms / fit.m)
    )
    return Posterior(
        joint, error, r, weighted + r * by_row + fit.eps, likelihood, likelihood_error, precisions.sum(axis=1)
    )


def m_step_errors(fit: Observation, r: Array, r_error: Array, result: gmm.Mixture) -> gmm.Mixture:
    """The errors of the weights, means and covariances: the responsibilities' own, and those of summing."""
    counts = r.sum(axis=0)
    squares = cdist(fit.X, result.means, "sqeuclidean")
    traces = np.trace(result.covariances, axis1=1, axis2=2) + (r * squares).sum(axis=0) / counts
    summing = fit.eps * (fit.terms + 10 / counts)
    means = (r_error * np.sqrt(squares)).sum(axis=0) / counts + summing * fit.magnitude
    covariances = (r_error * (squares + traces)).sum(axis=0) / counts + summing * traces + LIMIT * means**2
    covariances = covariances + (
        summing * fit.magnitude**2 if fit.raw else fit.eps * fit.magnitude * np.sqrt(traces)
    )
    if fit.arguments.get("covariance_type") == "tied":
        covariances = np.full(len(counts), covariances @ counts / fit.m)
    return gmm.Mixture(
        (r_error.sum(axis=0) + summing * counts) / fit.m, means[:, None], covariances[:, None, None]
    )
