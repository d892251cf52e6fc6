"""Certificates on a single mixture."""

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.fixtures.draw import Draw
from unsupcheck.oracle import gmm
from unsupcheck.oracle._inputs import Array, Labels
from unsupcheck.properties.allowances import MOST_RIDGE
from unsupcheck.properties.common_fields import UNCAPPED
from unsupcheck.properties.common_laws import sometimes, steps_within_cap
from unsupcheck.properties.evidence import (
    LIMIT,
    UNDECIDABLE,
    Evidence,
    Findings,
    Undecided,
    at_least,
    choice,
    compare,
    either,
    exactly,
    worst,
)
from unsupcheck.properties.gmm.allowances import (
    last_step_of_densities,
    last_step_of_likelihood,
    may_be_floored,
    settled,
)
from unsupcheck.properties.gmm.cases import controls, data_and_k, start
from unsupcheck.properties.gmm.observation import EMPTY, PARAMETERS, MixtureFit
from unsupcheck.properties.gmm.posterior import Posterior, m_step_errors, posterior
from unsupcheck.properties.law import Experiment, law

_CLEAR_MAJORITY = 0.5  # of a responsibility: no last step of a converged fit overturns such a lead


def cases(draw: Draw) -> Values:
    X, k = data_and_k(draw)
    converge = draw.chance(0.4) and not draw.large
    if converge and draw.chance(0.25) and draw.table is None and not draw.stress:
        # Ample rows on the border of a small group and a large one, where the weights decide a label.
        X, k = (draw.rng.normal(size=(50, 1)) + 3.2 * (np.arange(50)[:, None] < 12)).round(2), 2
    init = sometimes(draw, init=(0.25, start(draw, X, k)))
    return (
        {"X": X, "k": k, **init, **controls(draw, X)}
        | sometimes(
            draw,
            max_iter=(1 if draw.large else 0.95, UNCAPPED if converge else draw.between(1, 4)),
            n_init=(0 if init else 0.6, draw.pick((1, 1, 1, 2))),
            X_new=(0.9, draw.new_rows(X)),
        )
        | {"n_samples": 1 + draw.recipe.seed % 23}
    )


def short_cases(draw: Draw) -> Values:
    X, k = data_and_k(draw)
    return {"X": X, "k": k, "max_iter": 1, "n_init": draw.pick((1, 1, 1, 2)), **controls(draw, X)}


single = Experiment("fit", cases, grows=True, stressed=0.25)


@law("gmm.valid-parameters", on=single, needs="weights|covariances|responsibilities")
def valid_parameters(fit: MixtureFit) -> Findings:
    """The weights sum to 1, and so does each row's responsibilities. The covariances are symmetric, of
    the type asked for, and have no eigenvalue under the ridge."""
    if "weights" in fit:
        yield compare("sum of the weights", fit.weights.sum(), 1.0, fit.share_error)
    if "responsibilities" in fit:
        sums, ones = fit.responsibilities.sum(axis=1, dtype=float), np.broadcast_to(1.0, fit.m)
        yield fit.by_rows(
            lambda rows: compare("sum of the responsibilities", sums[rows], ones[rows], fit.share_error)
        )
    if "covariances" in fit:
        S = fit.covariances
        deviations = np.sqrt(np.abs(np.diagonal(S, axis1=1, axis2=2)))[:, :, None]
        units = fit.scatter_errors + fit.eps * fit.terms * deviations * deviations.mT
        typed = gmm.constrain((S + S.mT) / 2, np.full(fit.k, 1 / fit.k), fit.kind)
        yield compare("covariances by their type", S, typed, units)
        if not fit.emptied:
            unit = np.trace(units, axis1=1, axis2=2)
            yield at_least("smallest eigenvalues", np.linalg.eigvalsh(S)[:, 0], fit.ridge, unit)


@law("gmm.moments", on=single, needs="weights means textbook")
def moments(fit: MixtureFit) -> Findings:
    """After any M-step the mixture has the mean of the data, and its covariance plus the ridge."""
    if fit.emptied or ("init" in fit and np.array_equal(fit.means, fit.init["means"])):
        return
    offsets = fit.centered(fit.means)
    unit = fit.share_error * (fit.box[1] - fit.box[0]) / 2 + fit.eps * (fit.terms + 10 * fit.k) * fit.top
    yield compare("mean of the mixture", fit.weights @ offsets + fit.data_mean, fit.data_mean, unit)
    floored = "covariances" in fit and may_be_floored(fit)
    # In a check, code may also restart a component that collapsed. A result that was kept has none.
    if "covariances" in fit and (fit.recorded or not floored):
        inside = np.tensordot(fit.weights, fit.covariances, 1)
        left = fit.data_covariance - (fit.weights * offsets.T) @ offsets
        expected = gmm.constrain(left[None], np.ones(1), fit.kind)[0] + fit.ridge * np.eye(fit.d)
        allowance = max(MOST_RIDGE * floored, fit.hidden_ridge)
        yield compare("mean covariance", inside, expected, fit.scatter_errors, allowance)


def same_parameters(fit: MixtureFit, expected: gmm.Mixture, errors: gmm.Mixture) -> Findings:
    """The order of the components is free, so each is matched to the nearest expected mean."""
    order: Labels | slice = slice(None)
    if "means" in fit and np.abs(fit.means - expected.means).max() > LIMIT * errors.means.max():
        nearest = ((fit.means[:, None] - expected.means) ** 2).sum(axis=2).argmin(axis=1)
        order = nearest if len(set(nearest)) == fit.k else order
    elif "means" not in fit and "weights" in fit:
        order = expected.weights.argsort()[fit.weights.argsort().argsort()]
    for name, value, error in zip(gmm.Mixture._fields, expected, errors):
        if name in fit and not (name == "covariances" and fit.singular(value)):
            allowance = fit.hidden_ridge * np.eye(fit.d) if name == "covariances" else 0.0
            yield compare(name, getattr(fit, name), value[order], error[order], allowance)


def _parameters_follow_from(fit: MixtureFit, r: Array) -> Findings:
    if fit.textbook and r.sum(axis=0).min() >= EMPTY:
        expected = fit.step(r)
        yield from same_parameters(fit, expected, m_step_errors(fit, r, fit.eps * r, expected))


@law("gmm.responsibilities", on=single, needs=f"responsibilities {PARAMETERS}")
def responsibilities(fit: MixtureFit) -> Findings:
    """The responsibilities are the posterior of the returned parameters. Those from before the last
    M-step have the parameters as their weighted shares, means and covariances instead."""
    r = fit.responsibilities

    def the_posterior(rows: slice) -> Evidence:
        end = fit.at_end_on(rows)
        return compare("responsibilities", r[rows], end.responsibilities, end.responsibility_error)

    return fit.assignments(final=[fit.by_rows(the_posterior)], previous=_parameters_follow_from(fit, r))


def likeliest(what: str, labels: Labels, at: Posterior, allowance: Array | float = 0.0) -> Evidence:
    rows, best = np.arange(len(labels)), at.joint.argmax(axis=1)
    regret, unit = at.joint[rows, best] - at.joint[rows, labels], at.joint_error[rows, best]
    return choice(
        what, labels, best, regret, unit + at.joint_error[rows, labels], allowance, np.ptp(at.joint, 1)
    )


def _largest_share(fit: MixtureFit, allowance: float = 0.0) -> Findings:
    def judge(rows: slice) -> Evidence:
        r, labels = fit.responsibilities[rows], fit.labels[rows]
        regret = r.max(axis=1) - r[np.arange(len(r)), labels]
        return choice("labels", labels, r.argmax(axis=1), regret, fit.share_error, allowance, 1)

    yield fit.by_rows(judge)


def _largest_share_or_the_next(fit: MixtureFit) -> Findings:
    """Labels that were predicted afresh are a step ahead of the responsibilities of the loop."""
    now = list(_largest_share(fit, _CLEAR_MAJORITY * fit.uncapped))
    if worst(now) <= LIMIT or fit.uncapped:
        return iter(now)
    if not fit.textbook or fit.responsibilities.sum(axis=0).min() < EMPTY:
        raise Undecided("the labels may be a step ahead, and that step cannot be retraced")
    ahead = fit.step(fit.responsibilities)
    at, ridged = posterior(fit, ahead), posterior(fit, fit.with_hidden_ridge(ahead))
    return either(now, [likeliest("labels", fit.labels, at, 2 * np.abs(ridged.joint - at.joint).max(axis=1))])


def _likeliest_now(fit: MixtureFit) -> Findings:
    yield fit.by_rows(lambda rows: likeliest("labels", fit.labels[rows], fit.at_end_on(rows)))


def _likeliest_a_step_ago(fit: MixtureFit) -> Findings:
    if settled(fit):
        yield fit.by_rows(
            lambda rows: likeliest(
                "labels", fit.labels[rows], fit.at_end_on(rows), last_step_of_densities(fit, rows)
            )
        )


@law("gmm.labels", on=single, needs=f"labels responsibilities|{PARAMETERS}")
def labels(fit: MixtureFit) -> Findings:
    """Each row has the label of its likeliest component."""
    if not fit.has_mixture:
        return _largest_share_or_the_next(fit)
    if "responsibilities" in fit:
        try:
            return either(_largest_share(fit), _likeliest_now(fit))
        except UNDECIDABLE:  # the densities are not known. A check has other cases, but an audit has not
            if not fit.recorded:
                raise
            return _largest_share(fit) if fit.assignments_are_final else _largest_share_or_the_next(fit)
    return fit.assignments(final=_likeliest_now(fit), previous=_likeliest_a_step_ago(fit))


@law("gmm.new-rows", on=single, needs=f"X_new predicted {PARAMETERS}")
def new_rows(fit: MixtureFit) -> Findings:
    """Each new row gets the label of its likeliest component, weights included."""
    if "X_new" in fit:
        yield likeliest(
            "predicted", fit.predicted, posterior(fit, fit.mixture, np.asarray(fit.X_new, dtype=float))
        )


@law("gmm.reported-likelihood", on=single, needs=f"log_likelihood {PARAMETERS}")
def reported_likelihood(fit: MixtureFit) -> Findings:
    """The reported log-likelihood is that of the returned parameters. One from before the last M-step is no
    higher, and at convergence nearly the same."""
    end, allowance = fit.at_end, last_step_of_likelihood(fit)
    yield compare("log-likelihood", fit.total_likelihood, end.likelihood, end.likelihood_error, allowance)


@law("gmm.reported-steps", on=single, needs="n_iter|converged")
def reported_steps(fit: MixtureFit) -> Findings:
    """n_iter is from 1 to max_iter, and a fit that has not converged ran to its cap, give or take a step."""
    if "n_iter" in fit:
        yield from steps_within_cap(fit, fewest=0 if "init" in fit else 1)
    if "converged" in fit:
        yield exactly("converged", fit.converged, "0 or 1", fit.converged in (0, 1))
    if fit.has("n_iter", "converged", "max_iter") and not fit.converged and not fit.undefined():
        yield exactly(
            "n_iter without convergence", fit.n_iter, fit.max_iter - 1, fit.n_iter >= fit.max_iter - 1, ">="
        )
