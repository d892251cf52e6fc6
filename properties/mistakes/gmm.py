"""Mistakes in EM for Gaussian mixtures."""

from collections.abc import Callable

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.oracle import gmm
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.factor_analysis.run import FactorRun
from unsupcheck.properties.gmm.run import MixtureRun
from unsupcheck.properties.mistakes.mistake import MISBEHAVIOR, instead, mistake
from unsupcheck.properties.run import Undecided

Joint = Callable[[Array, gmm.Mixture], Array]
_PARAMETERS = ("weights", "means", "covariances")
_FROM_DENSITIES = (*_PARAMETERS, "responsibilities", "labels", "predicted", "log-likelihood")


def _one_step(run: MixtureRun) -> bool:
    return "init" in run and run.arguments.get("max_iter") == 1


def _with_joint(run: MixtureRun, joint: Joint) -> Values:
    """Every output, had the log-joint densities been these."""
    found: Values = run.step(gmm.normalize(joint(run.X, run.start))[0])._asdict() if _one_step(run) else {}
    if run.has_mixture:
        found["responsibilities"], likelihood = gmm.normalize(joint(run.X, run.mixture))
        found["labels"] = found["responsibilities"].argmax(axis=1)
        found["predicted"] = joint(run.X_new, run.mixture).argmax(axis=1) if "X_new" in run else None
        found["log-likelihood"] = [likelihood, likelihood * run.m]
    return found


def _log_determinants(mixture: gmm.Mixture) -> Array:
    return np.linalg.slogdet(mixture.covariances)[1]


def _with_exponent(run: MixtureRun, matrices: Callable[[Array], Array]) -> Values:
    """The densities with (x - mu)^T M (x - mu) in the exponent, for another M than the inverse covariance."""

    def joint(X: Array, mixture: gmm.Mixture) -> Array:
        deviations = X - mixture.means[:, None]
        change = matrices(mixture.covariances) - np.linalg.inv(mixture.covariances)
        return gmm.log_joint(X, mixture) - (deviations @ change * deviations).sum(axis=2).T / 2

    return _with_joint(run, joint)


def _first_step(run: MixtureRun) -> tuple[Array, gmm.Mixture]:
    if not _one_step(run):
        raise Undecided("only a single step can be retraced")
    return run.at_start.responsibilities, run.step(run.at_start.responsibilities)


def _scatters(run: MixtureRun, shares: Array, means: Array) -> Array:
    """Each component's covariance from these shares of the rows, in the form that its type asks for."""
    deviations = run.X - means[:, None]
    scatters = (shares.T[:, :, None] * deviations).mT @ deviations
    weights = run.at_start.counts / run.m
    return gmm.constrain(scatters, weights, run.kind) + run.ridge * np.eye(run.d)


@mistake("gmm", MISBEHAVIOR)
def densities_underflow(run: MixtureRun) -> bool | None:
    """the densities underflow to 0 far from every mean. Subtract the largest log-density first."""
    return bool(gmm.log_joint(run.X, run.start).max(axis=1).min() < -700) if _one_step(run) else None


@mistake("gmm", "weights")
def weights_not_updated(run: MixtureRun) -> Array | None:
    """the weights are never updated."""
    return run.start.weights if _one_step(run) and not np.array_equal(run.means, run.start.means) else None


@mistake("gmm", "weights", "sum of the weights")
def weights_are_counts(run: MixtureRun) -> Values:
    """the weights are not divided by the number of rows."""
    return {"sum of the weights": float(run.m), "weights": run.at_start.counts if _one_step(run) else None}


@mistake("gmm", *_FROM_DENSITIES)
def weights_left_out(run: MixtureRun) -> Values:
    """the mixture's weights are left out here, as if all components were equally likely."""
    return _with_joint(
        run, lambda X, mixture: gmm.log_joint(X, mixture) - np.log(len(mixture.weights) * mixture.weights)
    )


@mistake("gmm", *_FROM_DENSITIES)
def covariance_for_its_inverse(run: MixtureRun) -> Values:
    """the density's exponent uses the covariance in place of its inverse."""
    return _with_exponent(run, lambda covariances: covariances)


@mistake("gmm", *_FROM_DENSITIES)
def exponent_not_halved(run: MixtureRun) -> Values:
    """the density's exponent lacks its factor of 1/2."""
    return _with_exponent(run, lambda covariances: 2 * np.linalg.inv(covariances))


@mistake("gmm", *_FROM_DENSITIES)
def cholesky_transposed(run: MixtureRun) -> Values:
    """the Cholesky factor is applied transposed."""

    def wrong_order(covariances: Array) -> Array:
        inverse = np.linalg.inv(np.linalg.cholesky(covariances))
        return inverse @ inverse.mT

    return _with_exponent(run, wrong_order)


@mistake("gmm", *_FROM_DENSITIES)
def correlations_ignored(run: MixtureRun) -> Values:
    """the densities use only the diagonal of each covariance."""
    return _with_joint(
        run,
        lambda X, mixture: gmm.log_joint(
            X, mixture._replace(covariances=mixture.covariances * np.eye(X.shape[1]))
        ),
    )


def _with_determinant(run: MixtureRun, power: float) -> Values:
    return _with_joint(
        run, lambda X, mixture: gmm.log_joint(X, mixture) + (0.5 - power) * _log_determinants(mixture)
    )


@mistake("gmm", *_FROM_DENSITIES)
def determinant_left_out(run: MixtureRun) -> Values:
    """the density is not divided by the root of the covariance's determinant."""
    return _with_determinant(run, 0)


@mistake("gmm", *_FROM_DENSITIES)
def determinant_of_the_factor(run: MixtureRun) -> Values:
    """the log-determinant is half of what it should be, as when it is that of the Cholesky factor."""
    return _with_determinant(run, 0.25)


@mistake("gmm", *_FROM_DENSITIES)
def determinant_without_root(run: MixtureRun) -> Values:
    """the density is divided by the covariance's determinant instead of its root."""
    return _with_determinant(run, 1)


@mistake("gmm factor_analysis", "log-likelihood")
def constant_term(run: MixtureRun | FactorRun) -> list[float]:
    """the log-likelihood's constant is not d log(2 pi) / 2 a row."""
    return [
        run.at_end.likelihood + run.m * (run.d - kept) * np.log(2 * np.pi) / 2
        for kept in (0, 1, 2 * run.d, run.k)
    ]


@mistake("gmm factor_analysis", "log-likelihood")
def likelihood_negated(run: MixtureRun | FactorRun) -> list[float]:
    """the reported log-likelihood has the wrong sign."""
    return [-run.at_end.likelihood * rows for rows in (1, run.m, 1 / run.m)]


@mistake("gmm", "log-likelihood")
def likeliest_component_only(run: MixtureRun) -> float | None:
    """the log-likelihood takes each row's likeliest component instead of the sum over all."""
    return float(run.at_end.joint.max(axis=1).sum()) if run.has_mixture else None


@mistake("gmm", *_PARAMETERS)
def hard_assignments(run: MixtureRun) -> Values:
    """the M-step uses each row's likeliest component instead of its responsibilities."""
    return run.step(np.eye(run.k)[_first_step(run)[0].argmax(axis=1)])._asdict()


@mistake("gmm", *_PARAMETERS)
def one_step_too_many(run: MixtureRun) -> Values:
    """the loop takes one step more than max_iter."""
    return run.step(gmm.e_step(run.X, _first_step(run)[1]))._asdict()


@mistake("gmm", "covariances")
def covariances_not_updated(run: MixtureRun) -> Array | None:
    """the covariances are never updated."""
    return run.start.covariances if _one_step(run) else None


@mistake("gmm", "covariances")
def covariance_about_old_mean(run: MixtureRun) -> Array:
    """the covariances are taken about the means from before the step."""
    r, _ = _first_step(run)
    return _scatters(run, r / r.sum(axis=0), run.start.means)


@mistake("gmm", "covariances")
def responsibilities_squared(run: MixtureRun) -> Array:
    """both factors of the covariance are weighted by the responsibility, which squares it."""
    r, right = _first_step(run)
    return _scatters(run, r**2 / r.sum(axis=0), right.means)


@mistake("gmm", "covariances")
def covariance_divisor(run: MixtureRun) -> list[Array]:
    """a covariance is not divided by its component's total responsibility."""
    r, right = _first_step(run)
    counts = r.sum(axis=0)
    divisors = (run.m, counts - 1, counts - (r**2).sum(axis=0) / counts, counts * (1 - 1 / run.m), 1)
    return [_scatters(run, r / divisor, right.means) for divisor in divisors]


@mistake("gmm", "covariances")
def type_ignored(run: MixtureRun) -> Array:
    """covariance_type is ignored."""
    return gmm.m_step(run.X, _first_step(run)[0], "full", run.ridge).covariances


@mistake("gmm", "covariances")
def tied_ignores_sizes(run: MixtureRun) -> Array:
    """the tied covariance is the plain mean of the components' covariances, not weighted by their sizes."""
    own = gmm.m_step(run.X, _first_step(run)[0], "full", run.ridge).covariances
    return np.tile(own.mean(axis=0), (run.k, 1, 1))


@mistake("gmm", "covariances")
def spherical_sums_variances(run: MixtureRun) -> Array:
    """the spherical variance is the sum of the columns' variances instead of their mean."""
    ridge = run.ridge * np.eye(run.d)
    return (_first_step(run)[1].covariances - ridge) * run.d + ridge


@mistake("gmm", "covariances")
def ridge_off_the_diagonal(run: MixtureRun) -> Array:
    """the ridge is added to every entry instead of the diagonal."""
    return _first_step(run)[1].covariances + run.ridge * (1 - np.eye(run.d))


@mistake("gmm", "covariances")
def ridge_ignored(run: MixtureRun) -> bool:
    """the ridge that was asked for is not the one that is added."""
    right = _first_step(run)[1].covariances
    excess = (run.covariances - right)[0, 0, 0]
    return (
        run.known_ridge
        and run.k > 1
        and instead(run.covariances, right + excess * np.eye(run.d), right)
        and excess <= max(1e-4, run.ridge * 1.001)
    )
