"""One mixture fit: the quantities that its laws compare, and what those laws assume and allow."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr

from unsupcheck.fixtures.case import distinct_rows
from unsupcheck.oracle import gmm
from unsupcheck.oracle._distances import cdist
from unsupcheck.oracle._inputs import Array, Labels
from unsupcheck.properties.conventions import Trait
from unsupcheck.properties.evidence import LIMIT, Undecided
from unsupcheck.properties.fit import MODEST_GAIN, MOST_RIDGE, blocks, small_move
from unsupcheck.properties.law import has
from unsupcheck.properties.likelihood import STEP_BACK, LikelihoodFit, Limit, last_gain
from unsupcheck.properties.quantity import Quantity, Range, allowance, quantity

PARAMETERS = has.weights & has.means & has.covariances
FULL = Trait(
    "full",
    "Its `covariance_type` is `full`.",
    lambda facts: facts.chosen.get("covariance_type", "full") == "full",
    wanted="full covariances",
)

EMPTY = 0.5  # rows: a component with less may be restarted or dropped
_FAINT_RIDGE = 0.01  # of the smallest variance: a larger one steers EM, which then need not climb
_NARROWEST = 1e-4  # of the data's variance: a narrower component may be collapsing
_BORDER_STEP_BACK = 1000  # a row on a border slows EM, so the last step may be this many of the next
_MOST_BORDER_SHIFT = 0.5  # in log-density, whatever that comes to
_CLEAR_MAJORITY = 0.5  # of a responsibility


class MixtureFit(LikelihoodFit):
    takes_large = True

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

    def row_blocks(self) -> Iterator[slice]:
        """A step takes k d numbers for each row."""
        return blocks(self.m, max(64, min(8192, 2**19 // (self.d * self.k))))

    # The mixtures that it started and ended at, and the oracle's steps from them.

    @cached_property
    def start(self) -> gmm.Mixture:
        return gmm.Mixture(*(np.asarray(self.init[name], dtype=float) for name in gmm.Mixture._fields))

    @cached_property
    def at_start(self) -> "Posterior":
        return Posterior(self, self.start)

    @property
    def has_mixture(self) -> bool:
        return self.has(*gmm.Mixture._fields)

    @property
    def mixture(self) -> gmm.Mixture:
        return gmm.Mixture(self.weights, self.means, self.covariances)

    @cached_property
    def at_end(self) -> "Posterior":
        return Posterior(self, self.mixture)

    @property
    def partition(self) -> Labels:
        if "labels" in self:
            return self.labels
        if "responsibilities" in self:
            return self.responsibilities.argmax(axis=1)
        return gmm.log_joint(self.X, self.mixture).argmax(axis=1)

    def of_its_type(self, scatters: Array, weights: Array) -> Array:
        """The covariances that an M-step makes of these scatters."""
        return gmm.constrain(scatters, weights, self.kind) + self.ridge * np.eye(self.d)

    def step(self, responsibilities: Array | Callable[[slice], Array]) -> gmm.Mixture:
        """The M-step. The responsibilities may come as a function of a block of rows."""
        of = responsibilities if callable(responsibilities) else responsibilities.__getitem__
        parts = ((rows.stop - rows.start, gmm.m_step(self.X[rows], of(rows))) for rows in self.row_blocks())
        _, whole = reduce(_pooled, parts)
        return whole._replace(covariances=self.of_its_type(whole.covariances, whole.weights))

    def estimate(self, responsibilities: Quantity) -> "Estimate":
        """The M-step with its errors: the responsibilities' own, and those of summing."""
        r, r_error, eps = responsibilities.value, responsibilities.error, self.eps
        result, counts = self.step(r), r.sum(axis=0, dtype=float)
        squares = cdist(self.X, result.means, "sqeuclidean")
        traces = np.trace(result.covariances, axis1=1, axis2=2) + (r * squares).sum(axis=0) / counts
        summing = eps * (self.terms + 10 / counts)
        means = (r_error * np.sqrt(squares)).sum(axis=0) / counts + summing * self.magnitude
        covariances = (
            (r_error * (squares + traces)).sum(axis=0) / counts + summing * traces + LIMIT * means**2
        )
        covariances += summing * self.magnitude**2 if self.raw else eps * self.magnitude * np.sqrt(traces)
        if self.kind == "tied":
            covariances = np.full(self.k, covariances @ counts / self.m)
        return Estimate(
            Quantity(result.weights, (r_error.sum(axis=0) + summing * counts) / self.m),
            Quantity(result.means, means[:, None]),
            Quantity(result.covariances, covariances[:, None, None]),
        )

    def in_its_order(self, expected: "Estimate") -> "Estimate":
        """The order of the components is free, so each is matched to the nearest expected mean."""
        means, order = expected.means, np.arange(self.k)
        if "means" in self and np.abs(self.means - means.value).max() > LIMIT * means.error.max():
            nearest = ((self.means[:, None] - means.value) ** 2).sum(axis=2).argmin(axis=1)
            order = nearest if len(set(nearest)) == self.k else order
        elif "means" not in self and "weights" in self:
            order = expected.weights.value.argsort()[self.weights.argsort().argsort()]
        return Estimate(*(part[order] for part in expected))

    def ridged_densities(self, mixture: gmm.Mixture) -> "Densities":
        """Under the largest ridge that may be hidden in the subject."""
        ridged = mixture.covariances + self.hidden_ridge * np.eye(self.d)
        return densities(self, mixture._replace(covariances=ridged), self.X)

    # Where EM has no answer, or may leave the textbook's path.

    def singular(self, covariances: Array, cutoff: float = 0.0) -> bool:
        """Whether an eigenvalue is lost in the rounding of a scatter, or is under `cutoff` of the
        variance."""
        squares = (
            self.magnitude**2 if self.raw else self.radius**2 + self.terms * self.eps * self.magnitude**2
        )
        lost = LIMIT * self.terms * self.eps * squares + cutoff * self.radius**2
        return bool(np.linalg.eigvalsh(covariances).min() <= lost)

    @cached_property
    def too_few_rows(self) -> bool:
        return self.k > distinct_rows(self.X[:10_000]) and self.k > distinct_rows(self.X)

    @cached_property
    def emptied(self) -> bool:
        """Whether a component may have been restarted or dropped."""
        if self.too_few_rows or ("weights" in self and self.weights.min() * self.m < EMPTY):
            return True
        return "init" in self and gmm.e_step(self.X, self.start).sum(axis=0).min() < EMPTY

    @cached_property
    def may_be_floored(self) -> bool:
        """Code that adds no ridge may instead raise a variance that falls under a small floor."""
        return self.ridge == 0 and self.singular(self.covariances - MOST_RIDGE * np.eye(self.d))

    def _trouble(self, cutoff: float) -> str | None:
        if self.too_few_rows:
            return "k above the distinct rows"
        if "init" not in self:
            # Any component may close in on a few rows, unless it is the only one.
            worst = self.ridge * np.eye(self.d) if self.k > 1 else self.covariance(self.data_covariance).value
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

    @cached_property
    def faint_ridge(self) -> bool:
        return bool((self.ridge + self.relative_ridge) * self.at_end.inverse_traces.max() < _FAINT_RIDGE)

    @cached_property
    def settled(self) -> bool:
        """Converged, far from a collapse: the last step was then no longer than a modest tolerance allows."""
        if not (self.uncapped and self.textbook and self.at_end.counts.min() >= 2 * self.d + 2):
            return False
        return self.faint_ridge and bool(self.at_end.inverse_traces.max() * self.spread**2 < 1 / _NARROWEST)

    # Quantities.

    @property
    def L(self) -> Quantity:
        """The log-likelihood of the returned parameters, or else the reported one."""
        return self.at_end.L if self.has_mixture else self.reported_L

    @cached_property
    def _share_error(self) -> float:
        """Of a sum of responsibilities. As exp(a - logsumexp(a)), each carries the rounding of a."""
        largest = self.terms * self.d  # of a log-density under fitted parameters
        if "init" in self:
            largest += np.abs(gmm.log_joint(self.X, self.start).max(axis=1)).max()
        return self.eps * (largest + 10 * self.k + 20 * self.d)

    @cached_property
    def _scatter_errors(self) -> Array:
        """(d, d): each entry of a covariance feels the rounding of its own two columns."""
        tops, radii = np.outer(self.top, self.top), (self.box[1] - self.box[0]) / 2
        products = (
            (self.d + 2) * np.outer(radii, radii) + np.outer(self.top, radii) + np.outer(radii, self.top)
        )
        squares = (self.d + 2) * tops if self.raw else products + self.eps * tops
        errors = self.eps * ((self.terms + 10 * self.k) * squares + self.terms * self.ridge)
        errors += self._share_error * (np.outer(radii, radii) + self.ridge)
        if self.kind == "spherical":
            return np.full_like(errors, errors.max())
        # A matrix that is rebuilt from its eigenvectors has the rounding of its trace in every entry.
        # A result that was saved is of no use where that is 1% of a variance.
        rebuilt = self.eps * self.d * self.radius**2
        useless = 0.01 / LIMIT * np.outer(self.deviations, self.deviations) if self.recorded else np.inf
        return errors + np.minimum(rebuilt, useless)

    def share(self, value: Any) -> Quantity:
        """A sum of weights, or of one row's responsibilities."""
        return Quantity(value, self._share_error)

    def share_lost(self, rows: slice) -> Quantity:
        """How much less responsibility each row's label has than its likeliest component."""
        r = self.responsibilities[rows]
        return Quantity(r.max(axis=1) - r[np.arange(len(r)), self.labels[rows]], self._share_error, size=1)

    def mean(self, value: Array) -> Quantity:
        """A mean of all rows, weighted by sums of responsibilities."""
        summing = self.eps * (self.terms + 10 * self.k) * self.top
        return Quantity(value, self._share_error * (self.box[1] - self.box[0]) / 2 + summing)

    def centers(self, value: Array) -> Quantity:
        """Plain means of some of the rows."""
        return Quantity(value, self.eps * (self.terms + 10) * self.magnitude, size=self.radius)

    def points(self, value: Array) -> Quantity:
        """Sums over the rows, with weights that are taken as exact."""
        return Quantity(value, self.eps * self.terms * self.magnitude)

    def covariance(self, scatter: Array) -> Quantity:
        """What an M-step makes of one (d, d) scatter: it has the fit's type, and the ridge."""
        return Quantity(self.of_its_type(scatter[None], np.ones(1))[0], self._scatter_errors)

    @cached_property
    def S(self) -> Quantity:
        """The returned covariances."""
        deviations = np.sqrt(np.abs(np.diagonal(self.covariances, axis1=1, axis2=2)))[:, :, None]
        own = self.eps * self.terms * deviations * deviations.mT
        return Quantity(self.covariances, self._scatter_errors + own)

    @property
    def smallest_eigenvalues(self) -> Quantity:
        return Quantity(np.linalg.eigvalsh(self.covariances)[:, 0], np.trace(self.S.error, axis1=1, axis2=2))

    def of_new_rows(self) -> Quantity:
        """Their log-densities."""
        return densities(self, self.mixture, self.X_new).log_densities

    @cached_property
    def inverses(self) -> Quantity:
        """Of the covariances, each off by its condition."""
        A = gmm.whiteners(self.covariances)
        P = A.mT @ A
        error = self.eps * np.trace(P, axis1=1, axis2=2) * np.trace(self.covariances, axis1=1, axis2=2)
        if not LIMIT * error.max() < 0.01:
            raise Undecided("a covariance is too near singular for its inverse to be known")
        roots = np.sqrt(np.diagonal(P, axis1=1, axis2=2))[:, :, None]
        return Quantity(P, error[:, None, None] * roots * roots.mT)

    def rounded(self, exact: Any) -> Quantity:
        """With one more rounding."""
        exact = quantity(exact)
        return exact + Quantity(0, self.eps * np.abs(exact.value))

    def largest_gap(self, direction: Array) -> float:
        """Between the share of the samples below a point and the mixture's probability, along a line."""
        seen, deviations = (
            np.sort(self.samples @ direction),
            np.sqrt(self.covariances @ direction @ direction),
        )
        rounding = LIMIT * self.eps * np.abs(self.samples).max() * self.d
        low, high = (
            ndtr((seen[:, None] + shift - self.means @ direction) / deviations) @ self.weights
            for shift in (-rounding, rounding)
        )
        below = np.arange(len(seen)) / len(seen)
        return float(max((low - below).max(), (below + 1 / len(seen) - high).max()))


def _pooled(first: tuple[int, gmm.Mixture], second: tuple[int, gmm.Mixture]) -> tuple[int, gmm.Mixture]:
    """The M-step on two blocks of rows, from each block's length and its own M-step."""
    (m, a), (n, b) = first, second
    counts = m * a.weights + n * b.weights
    share, gap = (n * b.weights / np.maximum(counts, 1e-300))[:, None, None], (b.means - a.means)[:, None]
    scatters = (1 - share) * (a.covariances + share * gap.mT @ gap) + share * b.covariances
    return m + n, gmm.Mixture(counts / (m + n), a.means + (share * gap)[:, 0], scatters)


class Estimate(NamedTuple):
    """A mixture whose parameters carry their errors."""

    weights: Quantity
    means: Quantity
    covariances: Quantity


class Densities(NamedTuple):
    """The E-step on some rows."""

    joint: Quantity  # (rows, k): the logarithm of weight times density
    responsibilities: Quantity
    terms: Quantity  # each row's, in the log-likelihood

    @property
    def log_densities(self) -> Quantity:
        r = self.responsibilities
        return replace(self.terms, error=(r.value * self.joint.error + r.error).sum(axis=1))

    def regret(self, labels: Labels) -> Quantity:
        """How much less likely each row's label is than its likeliest component."""
        joint, rows = self.joint, np.arange(len(labels))
        lost = joint[rows, joint.value.argmax(axis=1)] - joint[rows, labels]
        return replace(lost, size=np.ptp(joint.value, axis=1))


def densities(fit: MixtureFit, mixture: gmm.Mixture, rows: Array) -> Densities:
    """A log-density is off by eps times its condition, its size and what the offset adds."""
    X = np.asarray(rows, dtype=float)
    unused = mixture.weights <= 0
    mixture = mixture._replace(weights=np.maximum(mixture.weights, 1e-300))
    A = gmm.whiteners(mixture.covariances)
    joint = np.concatenate([gmm.log_joint(X[part], mixture) for part in blocks(len(X), 4096)])
    if unused.any() and (joint[:, unused].max(axis=1) > joint.max(axis=1) - 50).any():
        raise Undecided("a weight is 0, and the floor that code puts under its logarithm decides the result")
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

    r, top = gmm.normalize(joint)[0], joint.max(axis=1, keepdims=True)
    weighted = np.exp(np.minimum(joint - top + LIMIT * error, 0)) * error  # by the most that r could be
    by_row = weighted.sum(axis=1, keepdims=True)
    if not LIMIT * by_row.max() < 0.1:
        raise Undecided("a covariance is too near singular for its densities to be known")
    terms = Quantity(top[:, 0] - np.log(r.max(axis=1)), by_row[:, 0])
    return Densities(Quantity(joint, error), Quantity(r, weighted + r * by_row + fit.eps), terms)


class Posterior:
    """The oracle's E-step on all of a fit's rows, and where EM goes from there."""

    def __init__(self, fit: MixtureFit, mixture: gmm.Mixture) -> None:
        self.fit, self.mixture = fit, mixture
        # Large data has no room for a number for each row and component, so each use works them out again.
        self._kept = None if fit.large else densities(fit, mixture, fit.X)
        total, self.counts = Quantity(0.0), np.zeros(fit.k)
        for part in [self._kept] if self._kept else map(self.on, fit.row_blocks()):
            total += part.terms.sum()
            self.counts += part.responsibilities.value.sum(axis=0)
        self.likelihood = float(total.value)
        self.L = total + Quantity(0, fit.eps * fit.terms * (fit.m + abs(self.likelihood)))

    def on(self, rows: slice) -> Densities:
        if self._kept:
            return Densities(*(part[rows] for part in self._kept))
        return densities(self.fit, self.mixture, self.fit.X[rows])

    @property
    def all_rows(self) -> Densities:
        return self._kept or self.on(slice(None))

    @cached_property
    def inverse_traces(self) -> Array:
        return (gmm.whiteners(self.mixture.covariances) ** 2).sum(axis=(1, 2))

    @property
    def ridge_loss(self) -> float:
        """The most that adding the ridge to these covariances can have cost the log-likelihood."""
        return float((self.fit.ridge + self.fit.hidden_ridge) / 2 * self.counts @ self.inverse_traces)

    @cached_property
    def next_mixture(self) -> gmm.Mixture:
        return self.fit.step(lambda rows: self.on(rows).responsibilities.value)

    @cached_property
    def next_estimate(self) -> Estimate:
        return self.fit.estimate(self.all_rows.responsibilities)

    @cached_property
    def next(self) -> "Posterior":
        return Posterior(self.fit, self.next_mixture)

    @property
    def next_gain(self) -> Quantity:
        return Quantity(self.next.likelihood - self.likelihood, 2 * self.L.error)

    def next_as_computed(self) -> tuple[Densities, Quantity]:
        """The next densities and L, with the errors of code that works them out from its own M-step."""
        at, L = self.next.all_rows, self.next.L
        from_step = (self.next_estimate.covariances.error.ravel() * self.next.inverse_traces).max()
        growth, r = self.fit.m + from_step / at.joint.error.min(), at.responsibilities
        rough = at._replace(responsibilities=Quantity(r.value, growth * r.error, size=1))
        return rough, replace(L, error=growth * L.error)

    def may_stop_at(self, after: "Posterior", slack: float = 1) -> bool:
        """Whether a modest tolerance, on the log-likelihood or on the means, could end the loop there."""
        if after.likelihood - self.likelihood <= slack * MODEST_GAIN * self.fit.m:
            return True
        return bool(np.abs(after.mixture.means - self.mixture.means).max() <= small_move(self.fit))


def mirrored_means(first: MixtureFit, second: MixtureFit) -> Quantity:
    """Where the first fit's means lie in the second's data, whose offset may cost more digits."""
    growth = 2 * (second.magnitude / first.magnitude + 1) ** 2 if first.magnitude else 1
    error = growth * first.at_start.next_estimate.means.error.max()
    return Quantity((first.X.std(axis=0) - first.means)[:, ::-1], error)


# Premises.


def well_posed(fit: MixtureFit) -> bool:
    """There are k distinct rows, and no component collapses or empties on the way from a given start."""
    return not (fit.undefined() if "init" in fit else fit.too_few_rows)


def no_empty_component(fit: MixtureFit) -> bool:
    """No component is empty."""
    return not fit.has_mixture or min(fit.at_end.counts.min(), fit.weights.min() * fit.m) >= EMPTY


def none_restarted(fit: MixtureFit) -> bool:
    """No component ran out of rows. Code may restart or drop one that does."""
    return not fit.emptied


def rows_for_each(before: Posterior) -> bool:
    """Each component has rows before the step."""
    return bool(before.counts.min() >= EMPTY)


def start_has_rows_for_each(fit: MixtureFit) -> bool:
    """Each component of the start has rows."""
    return rows_for_each(fit.at_start)


def start_was_left(fit: MixtureFit) -> bool:
    """The fit moved from its start."""
    return not ("init" in fit and np.array_equal(fit.means, fit.init["means"]))


def step_was_stored(before: Posterior, fit: MixtureFit) -> bool:
    """The loop did not end before it stored a small step."""
    stayed = "means" in fit and np.abs(fit.means - before.mixture.means).max() <= fit.eps * fit.magnitude
    return not (stayed and before.may_stop_at(before.next))


def ridge_is_bounded(fit: MixtureFit) -> bool:
    """The parameters are returned, or else the ridge is small and the data has full rank."""
    if fit.has_mixture:
        return True
    return fit.ridge <= MOST_RIDGE and not fit.singular(fit.covariance(fit.data_covariance).value, 1e-6)


def step_can_be_retraced(fit: MixtureFit) -> bool:
    """The M-step from the responsibilities is the textbook's, and no component is empty."""
    return fit.textbook and fit.responsibilities.sum(axis=0).min() >= EMPTY


def start_is_an_optimum(fit: MixtureFit) -> bool:
    """The start leaves no row in doubt. Under some covariance types a row may drift to the other side."""
    return bool(gmm.e_step(fit.X, fit.start).max(axis=1).min() > 0.999)


def nearly_hard(fit: MixtureFit, limit: Limit) -> bool:
    """Responsibilities for means other than the nearest total under half a row."""
    return limit.leak < 0.5


def new_rows_given(fit: MixtureFit) -> bool:
    """New rows were given."""
    return "X_new" in fit


def can_be_sampled(fit: MixtureFit) -> bool:
    """No covariance is nearly singular. Its factor is off by its condition times eps, which must not move a
    deviation by 1%."""
    return bool(LIMIT * fit.eps * np.linalg.cond(fit.covariances).max() < 0.01)


def groups_can_be_read(fit: MixtureFit) -> bool:
    """The outputs say which groups were found. The log-likelihood alone does so only for two."""
    return fit.k <= 2 or bool({"labels", "responsibilities", "means"} & fit.outputs.keys())


# Allowances.


@allowance
def raised_variances(fit: MixtureFit, expected: Quantity) -> Array:
    """A ridge that no probe could measure adds to every covariance, and a floor to those under it."""
    under = np.linalg.eigvalsh(expected.value)[:, :1, None] < MOST_RIDGE
    floor = MOST_RIDGE * under * (fit.ridge == 0 and not fit.recorded)
    return np.maximum(floor, fit.hidden_ridge * np.eye(fit.d))


@allowance
def floor_or_ridge(fit: MixtureFit) -> float:
    """A floor under the variances, or a ridge that no probe could measure, adds to a covariance."""
    return max(MOST_RIDGE * fit.may_be_floored, fit.hidden_ridge)


@allowance
def ridge_in_rows(plain: Quantity, ridged: Quantity, *, keepdims: bool = False) -> Array:
    """A hidden ridge may move two entries of a row in opposite ways."""
    return 2 * np.abs(ridged.value - plain.value).max(axis=1, keepdims=keepdims)


@allowance
def ridge_in_likelihood(plain: Densities, ridged: Densities) -> float:
    """A hidden ridge moves the log-likelihood."""
    return float(abs((ridged.terms.value - plain.terms.value).sum()))


@allowance
def ridge_dip(before: MixtureFit, after: MixtureFit) -> float:
    """The ridge moves the covariances off the M-step's maximum, so that
    L1 - L0 >= (ridge / 2) sum_j N_j (tr inv(S1_j) - tr inv(S0_j))."""
    if not before.has_mixture:
        # The bound is unknown, but a step that a ridge turns downward is no longer than one near convergence.
        return STEP_BACK * MODEST_GAIN * before.m
    old, new = before.at_end, after.at_end
    # Hidden restarts may return another start's components, and a relative ridge is only bounded.
    if "init" not in before or not before.textbook or before.relative_ridge:
        return max(old.ridge_loss, new.ridge_loss)
    return max(float(before.ridge / 2 * old.counts @ (old.inverse_traces - new.inverse_traces)), 0)


@allowance
def last_step_of_shares(fit: MixtureFit) -> float:
    """The last step of a converged fit overturns no clear lead."""
    return _CLEAR_MAJORITY * fit.uncapped


@allowance
def last_step_of_densities(fit: MixtureFit, rows: slice) -> Array:
    """The last step of a settled fit changed a row's log-densities much as the next one would."""
    change = np.ptp(fit.at_end.next.on(rows).joint.value - fit.at_end.on(rows).joint.value, axis=1)
    return min(_MOST_BORDER_SHIFT, _BORDER_STEP_BACK * change.max()) + STEP_BACK * change


@allowance
def last_step_of_likelihood(fit: MixtureFit) -> Range:
    """The reported log-likelihood may be from before the last M-step."""
    solved_at_once = fit.k == 1 and fit.uncapped and fit.textbook and "init" not in fit
    if fit.objective_is_final or solved_at_once:
        return Range(0, 0)
    if fit.settled:
        gain = last_gain(fit, fit.at_end.next_gain.value)
        return Range(under=gain, over=min(gain, fit.at_end.ridge_loss))
    if fit.exact and fit.faint_ridge and not fit.emptied:
        return Range(under=np.inf, over=fit.at_end.ridge_loss)
    raise Undecided("the log-likelihood may be one step old, and that step may have gone either way")


@allowance
def stopping_tolerance(fit: MixtureFit) -> float:
    """A tolerance is in the subject's own terms, such as a share of the likelihood, hence the factor."""
    per_row = 100 * fit.tol if "tol" in fit else STEP_BACK * MODEST_GAIN
    return per_row * fit.m + (0 if fit.known_ridge else fit.at_end.ridge_loss)


@allowance
def soft_assignments(fit: MixtureFit, limit: Limit) -> float:
    """The responsibility that leaks to other components pulls a mean across the data."""
    return 2 * fit.radius * limit.leak / (np.bincount(limit.labels).min() - limit.leak)
