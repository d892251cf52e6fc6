"""Mistakes in EM for Gaussian mixtures."""

from collections.abc import Callable

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.oracle import gmm
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.evidence import Undecided
from unsupcheck.properties.gmm.model import MixtureFit
from unsupcheck.properties.mistake import MISBEHAVIOR, instead, mistake

Joint = Callable[[Array, gmm.Mixture], Array]
_PARAMETERS = ("weights", "means", "covariances")
_FROM_DENSITIES = (*_PARAMETERS, "responsibilities", "labels", "predicted", "log-likelihood")


def _one_step(fit: MixtureFit) -> bool:
    return "init" in fit and fit.arguments.get("max_iter") == 1


def _with_joint(fit: MixtureFit, joint: Joint) -> Values:
    """Every output, had the log-joint densities been these."""
    found: Values = fit.step(gmm.normalize(joint(fit.X, fit.start))[0])._asdict() if _one_step(fit) else {}
    if fit.has_mixture:
        found["responsibilities"], likelihood = gmm.normalize(joint(fit.X, fit.mixture))
        found["labels"] = found["responsibilities"].argmax(axis=1)
        found["predicted"] = joint(fit.X_new, fit.mixture).argmax(axis=1) if "X_new" in fit else None
        found["log-likelihood"] = [likelihood, likelihood * fit.m]
    return found


def _with_exponent(fit: MixtureFit, matrices: Callable[[Array], Array]) -> Values:
    """The densities with (x - mu)^T M (x - mu) in the exponent, for another M than the inverse covariance."""

    def joint(X: Array, mixture: gmm.Mixture) -> Array:
        deviations = X - mixture.means[:, None]
        change = matrices(mixture.covariances) - np.linalg.inv(mixture.covariances)
        return gmm.log_joint(X, mixture) - (deviations @ change * deviations).sum(axis=2).T / 2

    return _with_joint(fit, joint)


def _first_step(fit: MixtureFit) -> tuple[Array, gmm.Mixture]:
    if not _one_step(fit):
        raise Undecided("only a single step can be retraced")
    return fit.at_start.all_rows.responsibilities.value, fit.at_start.next_mixture


def _scatters(fit: MixtureFit, shares: Array, means: Array) -> Array:
    """Each component's covariance from these shares of the rows, in the form that its type asks for."""
    deviations = fit.X - means[:, None]
    scatters = (shares.T[:, :, None] * deviations).mT @ deviations
    return fit.of_its_type(scatters, fit.at_start.counts / fit.m)


@mistake(MISBEHAVIOR)
def densities_underflow(fit: MixtureFit) -> bool | None:
    """the densities underflow to 0 far from every mean. Subtract the largest log-density first."""
    return bool(gmm.log_joint(fit.X, fit.start).max(axis=1).min() < -700) if _one_step(fit) else None


@mistake("weights")
def weights_not_updated(fit: MixtureFit) -> Array | None:
    """the weights are never updated."""
    return fit.start.weights if _one_step(fit) and not np.array_equal(fit.means, fit.start.means) else None


@mistake("weights", "sum of the weights")
def weights_are_counts(fit: MixtureFit) -> Values:
    """the weights are not divided by the number of rows."""
    return {"sum of the weights": float(fit.m), "weights": fit.at_start.counts if _one_step(fit) else None}


@mistake(*_FROM_DENSITIES)
def weights_left_out(fit: MixtureFit) -> Values:
    """the mixture's weights are left out here, as if all components were equally likely."""
    return _with_joint(
        fit, lambda X, mixture: gmm.log_joint(X, mixture) - np.log(len(mixture.weights) * mixture.weights)
    )


@mistake(*_FROM_DENSITIES)
def covariance_for_its_inverse(fit: MixtureFit) -> Values:
    """the density's exponent uses the covariance in place of its inverse."""
    return _with_exponent(fit, lambda covariances: covariances)


@mistake(*_FROM_DENSITIES)
def exponent_not_halved(fit: MixtureFit) -> Values:
    """the density's exponent lacks its factor of 1/2."""
    return _with_exponent(fit, lambda covariances: 2 * np.linalg.inv(covariances))


@mistake(*_FROM_DENSITIES)
def cholesky_transposed(fit: MixtureFit) -> Values:
    """the Cholesky factor is applied transposed."""

    def wrong_order(covariances: Array) -> Array:
        inverse = np.linalg.inv(np.linalg.cholesky(covariances))
        return inverse @ inverse.mT

    return _with_exponent(fit, wrong_order)


@mistake(*_FROM_DENSITIES)
def correlations_ignored(fit: MixtureFit) -> Values:
    """the densities use only the diagonal of each covariance."""
    return _with_joint(
        fit,
        lambda X, mixture: gmm.log_joint(
            X, mixture._replace(covariances=mixture.covariances * np.eye(X.shape[1]))
        ),
    )


def _with_determinant(fit: MixtureFit, power: float) -> Values:
    return _with_joint(
        fit,
        lambda X, mixture: (
            gmm.log_joint(X, mixture) + (0.5 - power) * np.linalg.slogdet(mixture.covariances)[1]
        ),
    )


@mistake(*_FROM_DENSITIES)
def determinant_left_out(fit: MixtureFit) -> Values:
    """the density is not divided by the root of the covariance's determinant."""
    return _with_determinant(fit, 0)


@mistake(*_FROM_DENSITIES)
def determinant_of_the_factor(fit: MixtureFit) -> Values:
    """the log-determinant is half of what it should be, as when it is that of the Cholesky factor."""
    return _with_determinant(fit, 0.25)


@mistake(*_FROM_DENSITIES)
def determinant_without_root(fit: MixtureFit) -> Values:
    """the density is divided by the covariance's determinant instead of its root."""
    return _with_determinant(fit, 1)


@mistake("log-likelihood")
def likeliest_component_only(fit: MixtureFit) -> float | None:
    """the log-likelihood takes each row's likeliest component instead of the sum over all."""
    return float(fit.at_end.all_rows.joint.value.max(axis=1).sum()) if fit.has_mixture else None


@mistake(*_PARAMETERS)
def hard_assignments(fit: MixtureFit) -> Values:
    """the M-step uses each row's likeliest component instead of its responsibilities."""
    return fit.step(np.eye(fit.k)[_first_step(fit)[0].argmax(axis=1)])._asdict()


@mistake(*_PARAMETERS)
def one_step_too_many(fit: MixtureFit) -> Values:
    """the loop takes one step more than max_iter."""
    return fit.step(gmm.e_step(fit.X, _first_step(fit)[1]))._asdict()


@mistake("covariances")
def covariances_not_updated(fit: MixtureFit) -> Array | None:
    """the covariances are never updated."""
    return fit.start.covariances if _one_step(fit) else None


@mistake("covariances")
def covariance_about_old_mean(fit: MixtureFit) -> Array:
    """the covariances are taken about the means from before the step."""
    r, _ = _first_step(fit)
    return _scatters(fit, r / r.sum(axis=0), fit.start.means)


@mistake("covariances")
def responsibilities_squared(fit: MixtureFit) -> Array:
    """both factors of the covariance are weighted by the responsibility, which squares it."""
    r, right = _first_step(fit)
    return _scatters(fit, r**2 / r.sum(axis=0), right.means)


@mistake("covariances")
def covariance_divisor(fit: MixtureFit) -> list[Array]:
    """a covariance is not divided by its component's total responsibility."""
    r, right = _first_step(fit)
    counts = r.sum(axis=0)
    divisors = (fit.m, counts - 1, counts - (r**2).sum(axis=0) / counts, counts * (1 - 1 / fit.m), 1)
    return [_scatters(fit, r / divisor, right.means) for divisor in divisors]


@mistake("covariances")
def type_ignored(fit: MixtureFit) -> Array:
    """covariance_type is ignored."""
    return gmm.m_step(fit.X, _first_step(fit)[0], "full", fit.ridge).covariances


@mistake("covariances")
def tied_ignores_sizes(fit: MixtureFit) -> Array:
    """the tied covariance is the plain mean of the components' covariances, not weighted by their sizes."""
    own = gmm.m_step(fit.X, _first_step(fit)[0], "full", fit.ridge).covariances
    return np.tile(own.mean(axis=0), (fit.k, 1, 1))


@mistake("covariances")
def spherical_sums_variances(fit: MixtureFit) -> Array:
    """the spherical variance is the sum of the columns' variances instead of their mean."""
    ridge = fit.ridge * np.eye(fit.d)
    return (_first_step(fit)[1].covariances - ridge) * fit.d + ridge


@mistake("covariances")
def ridge_off_the_diagonal(fit: MixtureFit) -> Array:
    """the ridge is added to every entry instead of the diagonal."""
    return _first_step(fit)[1].covariances + fit.ridge * (1 - np.eye(fit.d))


@mistake("covariances")
def ridge_ignored(fit: MixtureFit) -> bool:
    """the ridge that was asked for is not the one that is added."""
    right = _first_step(fit)[1].covariances
    excess = (fit.covariances - right)[0, 0, 0]
    return (
        fit.known_ridge
        and fit.k > 1
        and instead(fit.covariances, right + excess * np.eye(fit.d), right)
        and excess <= max(1e-4, fit.ridge * 1.001)
    )


@mistake("converged", of_several=True)
def always_converged(fits: tuple[MixtureFit, MixtureFit]) -> bool:
    """converged is true even when max_iter stopped the loop."""
    return all(fit.converged for fit in fits)


@mistake("bic", "aic")
def parameters_of_another_type(fit: MixtureFit) -> Values:
    """the parameters are miscounted: as for another covariance type, with all k weights, or with both
    halves of a symmetric matrix."""
    k, d, right = fit.k, fit.d, gmm.free_parameters(fit.k, fit.d, fit.kind)
    counts = [gmm.free_parameters(k, d, kind) for kind in gmm.COVARIANCE_TYPES]
    counts += [right + 1, k - 1 + k * d + k * d * d, k + k * d + k * d * d]
    wrong = [gmm.criteria(fit.at_end.likelihood, count, fit.m) for count in counts]
    return {name: [one[name] for one in wrong] for name in ("bic", "aic")}


@mistake("bic", "aic")
def criteria_from_the_mean(fit: MixtureFit) -> Values:
    """the criterion uses the mean log-likelihood instead of the sum."""
    return gmm.criteria(fit.at_end.likelihood / fit.m, gmm.free_parameters(fit.k, fit.d, fit.kind), fit.m)


@mistake("bic", "aic")
def criteria_negated(fit: MixtureFit) -> Values:
    """the criterion has the sign under which higher is better. Negate it in the wrapper."""
    right = gmm.criteria(fit.at_end.likelihood, gmm.free_parameters(fit.k, fit.d, fit.kind), fit.m)
    return {name: [-value, -value / 2] for name, value in right.items()}


@mistake("log_densities")
def density_of_one_component(fit: MixtureFit) -> Array:
    """a row's density is that of its likeliest component alone, instead of the sum over all."""
    return fit.at_end.all_rows.joint.value.max(axis=1)


@mistake("log_densities")
def densities_without_weights(fit: MixtureFit) -> Array:
    """the rows' densities leave out the weights."""
    return gmm.log_densities(fit.X, fit.mixture._replace(weights=np.ones(fit.k)))
