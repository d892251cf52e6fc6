"""What the laws of Gaussian mixtures share: one result, with its error units."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from unsupcheck.fixtures.case import Values, distinct_rows
from unsupcheck.fixtures.draw import Draw
from unsupcheck.fixtures.extremes import Size
from unsupcheck.oracle import gmm
from unsupcheck.oracle._distances import cdist
from unsupcheck.oracle._inputs import Array, Labels
from unsupcheck.properties.common import STEP_BACK, LikelihoodFit, last_gain, sometimes
from unsupcheck.properties.evidence import LIMIT, Undecided
from unsupcheck.properties.fields import Edit, Motion, Numbers, Setting, one_digit
from unsupcheck.properties.fit import MODEST_GAIN, MOST_RIDGE, InBlocks, Observation, blocks, small_move
from unsupcheck.properties.quantity import Range

# ---- The kinds of fields that only a mixture has.


@dataclass(frozen=True)
class Shares(Numbers):
    """They sum to 1."""

    def keeping(self, value: Array, size: str, kept: Labels) -> Array:
        return value[kept] / value[kept].sum() if size == "k" else value

    def plainer(self) -> Iterator[Edit]:
        yield _in_tenths
        yield lambda shares: np.full(len(shares), 1 / len(shares))


def _in_tenths(shares: Array) -> Array:
    tenths = np.maximum((10 * shares).round(), 1)
    return tenths / tenths.sum()


@dataclass(frozen=True)
class Covariances(Numbers):
    def moved(self, value: Array, motion: Motion) -> Array:
        return motion.matrix.T @ value @ motion.matrix

    def plainer(self) -> Iterator[Edit]:
        yield lambda S: one_digit(S * np.eye(S.shape[1]))
        yield lambda S: np.tile(np.eye(S.shape[1]), (len(S), 1, 1))


@dataclass(frozen=True)
class Ridge(Setting):
    """A variance, so it grows with the square of a stretch."""

    def moved(self, value: float, motion: Motion) -> float:
        return float(value * (motion.matrix**2).sum() / len(motion.matrix))

    def plainer(self) -> Iterator[Edit]:
        yield lambda ridge: 0.0
        yield lambda ridge: float(f"{ridge:.1g}")


# ---- The oracle's E-step and M-step on a fit's data, each with its rounding error.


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


# ---- One mixture fit, and what its laws share.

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


# ---- A mixture on data too large for the oracle to keep a number for each row and component.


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


# ---- What a correct mixture may differ by besides rounding.

_FAINT_RIDGE = 0.01  # of the smallest variance: a larger one steers EM, which then need not climb
_NARROWEST = 1e-4  # of the data's variance: a narrower component may be collapsing
_BORDER_STEP_BACK = 1000  # a row on a border slows EM, so the last step may be this many of the next
_MOST_BORDER_SHIFT = 0.5  # in log-density, whatever that comes to


def faint_ridge(fit: MixtureFit) -> bool:
    ridge = fit.ridge + fit.relative_ridge
    return bool(ridge * fit.at_end.inverse_traces.max() < _FAINT_RIDGE)


def settled(fit: MixtureFit) -> bool:
    """Converged, far from a collapse: the last step was then no longer than a modest tolerance allows."""
    if not (fit.uncapped and fit.textbook and fit.at_end.counts.min() >= 2 * fit.d + 2):
        return False
    return faint_ridge(fit) and bool(fit.at_end.inverse_traces.max() * fit.spread**2 < 1 / _NARROWEST)


def may_be_floored(fit: MixtureFit) -> bool:
    """Code that adds no ridge may instead raise a variance that falls under a small floor."""
    return fit.ridge == 0 and fit.singular(fit.covariances - MOST_RIDGE * np.eye(fit.d))


def ridge_loss(fit: MixtureFit, at: Posterior) -> float:
    """The most that adding the ridge to these covariances can have cost the log-likelihood."""
    return float((fit.ridge + fit.hidden_ridge) / 2 * at.counts @ at.inverse_traces)


def last_step_of_densities(fit: MixtureFit, rows: slice) -> Array:
    """How much the last step of a settled fit can have changed the gaps between each row's log-densities."""
    change = np.ptp(fit.one_step_on_for(rows).joint - fit.at_end_on(rows).joint, axis=1)
    return min(_MOST_BORDER_SHIFT, _BORDER_STEP_BACK * change.max()) + STEP_BACK * change


def gain_once_converged(fit: MixtureFit) -> float:
    """A tolerance is in the subject's own terms, such as a share of the likelihood, hence the factor."""
    per_row = 100 * fit.tol if "tol" in fit else STEP_BACK * MODEST_GAIN
    return per_row * fit.m + (0 if fit.known_ridge else ridge_loss(fit, fit.at_end))


def last_step_of_likelihood(fit: MixtureFit) -> Range:
    """How far the reported log-likelihood may lie from that of the returned parameters."""
    end = fit.at_end
    solved_at_once = fit.k == 1 and fit.uncapped and fit.textbook and "init" not in fit
    if fit.objective_is_final or solved_at_once:
        return Range(0, 0)
    if settled(fit):
        gain = last_gain(fit, fit.one_step_on.likelihood - end.likelihood)
        return Range(under=gain, over=min(gain, ridge_loss(fit, end)))
    if fit.exact and faint_ridge(fit) and not fit.emptied:
        return Range(under=np.inf, over=ridge_loss(fit, end))
    raise Undecided("the log-likelihood may be one step old, and that step may have gone either way")


# ---- Data, starts and controls for mixtures.


def data_and_k(draw: Draw) -> tuple[Array, int]:
    """Mostly with enough rows for each component to have a covariance of its own."""
    X = draw.data(rows=draw.pick((4, 14, 14)))
    if not draw.large and not draw.degenerate and draw.table is None and draw.chance(0.6):
        X = X[:, :2]
    if draw.given_k:
        return X, draw.given_k
    k = draw.k(X, most=3)
    return X, min(k, 4) if draw.degenerate else min(k, 4, max(2, len(X) // (2 * X.shape[1] + 2)))


def start(draw: Draw, X: Array, k: int, narrow: float = 0.0) -> Values:
    """Full covariances, which `conforming` cuts down to the variant's type. Narrow ones underflow a raw
    density."""
    d, deviations = X.shape[1], X.std(axis=0)
    deviations = np.where(deviations > 1e-9 * np.abs(X).max(), deviations, deviations.max() or 1)
    slant = draw.rng.normal(size=(k, d, 1)) / 2
    shapes = (np.eye(d) + slant * slant.mT) * draw.rng.uniform(0.2, 1.2, size=(k, 1, 1))
    weights = draw.rng.integers(1, 10, size=k)
    return {
        "weights": weights / weights.sum(),
        "means": draw.start(X, k),
        "covariances": shapes
        * np.outer(deviations, deviations)
        * (1e-3 if draw.chance(narrow) and not draw.given_k else 1),
    }


def conforming(values: Values) -> Values:
    """The arguments with the start's covariances of the type that is asked for."""
    if "init" not in values:
        return values
    init = values["init"]
    covariances = gmm.constrain(init["covariances"], init["weights"], values.get("covariance_type", "full"))
    return values | {"init": init | {"covariances": covariances}}


def controls(draw: Draw, X: Array) -> Values:
    variance = float(X.var(axis=0).mean()) or 1.0
    ridge = draw.pick((0.0, 1e-6, 1e-3 * variance, 0.1 * variance))
    return {"seed": draw.seed()} | sometimes(draw, ridge=(0.7, ridge))


def default_start(values: Values) -> Values:
    """Rows spread along the widest column, each with the columns' own variances."""
    X, k = values["X"].astype(float), values["k"]
    ordered = X[X[:, X.var(axis=0).argmax()].argsort()]
    means = ordered[((np.arange(k) + 0.5) * len(X) / k).astype(int)]
    variances = np.where(X.var(axis=0) > 0, X.var(axis=0), 1)
    return {
        "weights": np.full(k, 1 / k),
        "means": means,
        "covariances": np.tile(np.diag(variances), (k, 1, 1)),
    }


def resized(size: Size) -> Size:
    """With rows enough that no component starts empty. In many narrow columns a determinant underflows."""
    return size._replace(rows=max(size.rows, 10 * (size.k or 0)), scale=1 / 8 if size.columns >= 300 else 1)
