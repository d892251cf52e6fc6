"""Certificates on a single mixture."""

import numpy as np

from unsupcheck.fixtures.case import Values, distinct_rows
from unsupcheck.fixtures.draw import Draw
from unsupcheck.oracle import gmm, pca
from unsupcheck.oracle._inputs import Array, Labels
from unsupcheck.properties.evidence import (
    LIMIT,
    Evidence,
    Findings,
    at_least,
    at_most,
    choice,
    compare,
    exactly,
)
from unsupcheck.properties.gmm.cases import controls, data_and_k, start
from unsupcheck.properties.gmm.posterior import Posterior, m_step_errors, posterior
from unsupcheck.properties.gmm.run import EMPTY, MODEST_GAIN, MOST_RIDGE, PARAMETERS, MixtureRun
from unsupcheck.properties.law import Experiment, law
from unsupcheck.properties.shared import UNCAPPED, seeded, sometimes, steps_within_cap, well_behaved


def cases(draw: Draw) -> Values:
    X, k = data_and_k(draw)
    converge = draw.chance(0.4) and not draw.large
    if converge and draw.chance(0.25) and draw.table is None and not draw.stress:
        # Ample rows on the border of a small group and a large one, where the weights decide a label.
        X, k = (draw.rng.normal(size=(50, 1)) + 3.2 * (np.arange(50)[:, None] < 12)).round(2), 2
    init = sometimes(draw, init=(0.25, start(draw, X, k)))
    return {"X": X, "k": k, **init, **controls(draw, X)} | sometimes(
        draw,
        max_iter=(1 if draw.large else 0.95, UNCAPPED if converge else draw.between(1, 4)),
        n_init=(0 if init else 0.6, draw.pick((1, 1, 1, 2))),
        X_new=(0.9, draw.new_rows(X)),
    )


def _short_cases(draw: Draw) -> Values:
    X, k = data_and_k(draw)
    return {"X": X, "k": k, "max_iter": 1, "n_init": draw.pick((1, 1, 1, 2)), **controls(draw, X)}


fit = Experiment("fit", cases, climbs=True, stressed=0.25)
well_behaved("gmm", fit)
seeded("gmm", _short_cases)


@law("gmm.valid-parameters", on=fit, needs="weights|covariances|responsibilities")
def valid_parameters(run: MixtureRun) -> Findings:
    """The weights sum to 1, and so does each row's responsibilities. The covariances are symmetric, of
    the type asked for, and have no eigenvalue under the ridge."""
    if "weights" in run:
        yield compare("sum of the weights", run.weights.sum(), 1.0, _summing(run))
    if "responsibilities" in run:
        yield compare("sum of the responsibilities", run.responsibilities.sum(axis=1), 1.0, _summing(run))
    if "covariances" in run:
        S, unit = run.covariances, _scatter_error(run) + run.eps * run.m * np.abs(run.covariances).max()
        typed = gmm.constrain((S + S.mT) / 2, np.full(run.k, 1 / run.k), run.kind)
        yield compare("covariances by their type", S, typed, unit)
        if not _emptied(run):
            yield at_least("smallest eigenvalues", np.linalg.eigvalsh(S)[:, 0], run.ridge, unit)


def _summing(run: MixtureRun) -> float:
    """The error of a sum of responsibilities. As exp(a - logsumexp(a)), each carries the rounding of a."""
    largest = run.m * run.d  # of a log-density under fitted parameters
    if "init" in run:
        largest += np.abs(gmm.log_joint(run.X, run.start).max(axis=1)).max()
    return run.eps * (largest + 10 * run.k + 20 * run.d)


def _scatter_error(run: MixtureRun) -> float:
    return (run.m + 10 * run.k) * run.squared_distance_error() + run.eps * run.m * run.ridge


def _emptied(run: MixtureRun) -> bool:
    if run.k > distinct_rows(run.X) or ("weights" in run and run.weights.min() * run.m < EMPTY):
        return True
    return "init" in run and gmm.e_step(run.X, run.start).sum(axis=0).min() < EMPTY


@law("gmm.moments", on=fit, needs="weights means textbook")
def moments(run: MixtureRun) -> Findings:
    """After any M-step the mixture has the mean of the data, and its covariance plus the ridge."""
    if _emptied(run) or ("init" in run and np.array_equal(run.means, run.init["means"])):
        return
    offsets = pca.center(run.X, run.means)
    unit = _summing(run) * run.radius + run.eps * (run.m + 10 * run.k) * run.magnitude
    yield compare("mean of the mixture", run.weights @ offsets + run.X.mean(axis=0), run.X.mean(axis=0), unit)
    if "covariances" in run and not (
        run.ridge == 0 and run.singular(run.covariances - MOST_RIDGE * np.eye(run.d))
    ):
        inside = np.tensordot(run.weights, run.covariances, 1)
        left = pca.covariance(pca.center(run.X)) - (run.weights * offsets.T) @ offsets
        expected = gmm.constrain(left[None], np.ones(1), run.kind)[0] + run.ridge * np.eye(run.d)
        unit = _scatter_error(run) + _summing(run) * (run.radius**2 + run.ridge)
        yield compare("mean covariance", inside, expected, unit, 0 if run.known_ridge else MOST_RIDGE)


def same_parameters(run: MixtureRun, expected: gmm.Mixture, errors: gmm.Mixture) -> Findings:
    """The order of the components is free, so each is matched to the nearest expected mean."""
    order: Labels | slice = slice(None)
    if "means" in run and np.abs(run.means - expected.means).max() > LIMIT * errors.means.max():
        nearest = ((run.means[:, None] - expected.means) ** 2).sum(axis=2).argmin(axis=1)
        order = nearest if len(set(nearest)) == run.k else order
    elif "means" not in run and "weights" in run:
        order = expected.weights.argsort()[run.weights.argsort().argsort()]
    for name, value, error in zip(gmm.Mixture._fields, expected, errors):
        if name in run and not (name == "covariances" and run.singular(value)):
            yield compare(name, getattr(run, name), value[order], error[order])


@law("gmm.responsibilities", on=fit, needs=f"responsibilities {PARAMETERS}")
def responsibilities(run: MixtureRun) -> Findings:
    """The responsibilities are the posterior of the returned parameters. Those from before the last
    M-step have the parameters as their weighted shares, means and covariances instead."""
    r = run.responsibilities
    final = compare("responsibilities", r, run.at_end.responsibilities, run.at_end.responsibility_error)
    if run.final("assignments_at") or final.ratio <= LIMIT:
        yield final
    elif run.textbook and r.sum(axis=0).min() >= EMPTY:
        expected = run.step(r)
        previous = list(same_parameters(run, expected, m_step_errors(run, r, run.eps * r, expected)))
        holds = all(evidence.ratio <= LIMIT for evidence in previous)
        yield from previous if holds or run.conventions.get("assignments_at") else [final]


def likeliest(what: str, labels: Labels, at: Posterior, slack: Array | float = 0.0) -> Evidence:
    rows, best = np.arange(len(labels)), at.joint.argmax(axis=1)
    regret = at.joint[rows, best] - at.joint[rows, labels] - slack
    return choice(what, labels, best, regret, at.joint_error[rows, best] + at.joint_error[rows, labels])


@law("gmm.labels", on=fit, needs=f"labels responsibilities|{PARAMETERS}")
def labels(run: MixtureRun) -> Findings:
    """Each row has the label of its likeliest component."""
    readings = []
    if "responsibilities" in run:
        r = run.responsibilities
        regret = r.max(axis=1) - r[np.arange(run.m), run.labels]
        readings.append(choice("labels", run.labels, r.argmax(axis=1), regret, _summing(run)))
        if readings[0].ratio <= LIMIT or not run.has_mixture:
            # Without parameters, labels that were predicted afresh can only be held to a clear majority.
            yield (
                readings[0]
                if run.has_mixture
                else choice("labels", run.labels, r.argmax(axis=1), (regret - 0.5) * run.uncapped, run.eps)
            )
            return
    final = likeliest("labels", run.labels, run.at_end)
    if run.final("assignments_at") or final.ratio <= LIMIT or readings:
        yield final
    elif run.settled:
        # They may be one step behind. A row on a border slows EM, so that step is under 1,000 of the next.
        change = np.ptp(run.one_step_on.joint - run.at_end.joint, axis=1)
        yield likeliest("labels", run.labels, run.at_end, min(0.5, 1000 * change.max()) + 10 * change)


@law("gmm.new-rows", on=fit, needs=f"X_new predicted {PARAMETERS}")
def new_rows(run: MixtureRun) -> Findings:
    """Each new row gets the label of its likeliest component, weights included."""
    if "X_new" in run:
        yield likeliest(
            "predicted", run.predicted, posterior(run, run.mixture, np.asarray(run.X_new, dtype=float))
        )


@law("gmm.reported-likelihood", on=fit, needs=f"log_likelihood {PARAMETERS}")
def reported_likelihood(run: MixtureRun) -> Findings:
    """The reported log-likelihood is that of the returned parameters. One from before the last M-step is no
    higher, and at convergence nearly the same."""
    got, end = run.total_likelihood, run.at_end
    if run.final("objective_at") or (run.k == 1 and run.uncapped and run.textbook and "init" not in run):
        yield compare("log-likelihood", got, end.likelihood, end.likelihood_error)
    elif run.settled:
        slack = MODEST_GAIN * run.m + 10 * abs(run.one_step_on.likelihood - end.likelihood)
        yield at_most("log-likelihood", got, end.likelihood, end.likelihood_error, run.ridge_loss(end))
        yield compare("log-likelihood", got, end.likelihood, end.likelihood_error, slack)
    elif run.exact and run.ridge * end.inverse_traces.max() < 0.01 and not _emptied(run):
        yield at_most("log-likelihood", got, end.likelihood, end.likelihood_error, run.ridge_loss(end))


@law("gmm.reported-steps", on=fit, needs="n_iter|converged")
def reported_steps(run: MixtureRun) -> Findings:
    """n_iter is at most max_iter, and a fit that has not converged ran to its cap, give or take one step."""
    if "n_iter" in run:
        yield from steps_within_cap(run)
    if "converged" in run:
        yield exactly("converged", run.converged, "0 or 1", run.converged in (0, 1))
    if run.has("n_iter", "converged", "max_iter") and not run.converged and not run.undefined():
        yield exactly(
            "n_iter without convergence", run.n_iter, run.max_iter - 1, run.n_iter >= run.max_iter - 1, ">="
        )
