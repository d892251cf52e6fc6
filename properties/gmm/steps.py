"""Laws that watch EM move: one step, consecutive steps, related starts, and the k-means limit."""

import numpy as np

from unsupcheck.fixtures.case import Values, distinct_rows
from unsupcheck.fixtures.draw import Draw
from unsupcheck.oracle import gmm, kmeans
from unsupcheck.properties.allowances import MODEST_GAIN, MOST_RIDGE
from unsupcheck.properties.common_fields import TINY_TOL, UNCAPPED
from unsupcheck.properties.common_laws import as_is_and_mirrored, consecutive, first_step, sometimes
from unsupcheck.properties.evidence import (
    Findings,
    Undecided,
    at_least,
    at_most,
    compare,
    either,
    exactly,
    first_seen,
)
from unsupcheck.properties.gmm.allowances import gain_once_converged, may_be_floored, ridge_loss
from unsupcheck.properties.gmm.cases import controls, data_and_k, start
from unsupcheck.properties.gmm.laws import likeliest, same_parameters
from unsupcheck.properties.gmm.observation import EMPTY, PARAMETERS, MixtureFit
from unsupcheck.properties.gmm.posterior import Posterior, m_step_errors, posterior
from unsupcheck.properties.law import Experiment, Subject, law
from unsupcheck.properties.likelihood import STEP_BACK
from unsupcheck.properties.limit import Limit, hard_limit

Pair = tuple[MixtureFit, MixtureFit]
RESULT = "weights|means|covariances|responsibilities|labels|log_likelihood"


def _started(draw: Draw) -> Values:
    X, k = data_and_k(draw)
    init = start(draw, X, k, narrow=0.15)
    return {"X": X, "k": k, "init": init, "max_iter": 1, "tol": TINY_TOL, **controls(draw, X)}


def _expected_step(fit: MixtureFit, before: Posterior) -> tuple[gmm.Mixture, gmm.Mixture]:
    if before.counts.min() < EMPTY:
        raise Undecided("a component is empty")
    expected = fit.step(before.responsibilities)
    return expected, m_step_errors(fit, before.responsibilities, before.responsibility_error, expected)


def _same_posterior(fit: MixtureFit, name: str, at: Posterior, growth: float, other: Posterior) -> Findings:
    """`other` is the same posterior under the largest ridge that may be hidden in the subject."""
    if name == "log_likelihood":
        allowance = abs(other.likelihood - at.likelihood)
        yield compare(
            "log-likelihood", fit.total_likelihood, at.likelihood, growth * at.likelihood_error, allowance
        )
    elif name == "labels":
        yield likeliest("labels", fit.labels, at, 2 * np.abs(other.joint - at.joint).max(axis=1))
    else:
        allowance = 2 * np.abs(other.responsibilities - at.responsibilities).max(axis=1, keepdims=True)
        yield compare(
            name, fit.responsibilities, at.responsibilities, growth * at.responsibility_error, allowance, 1
        )


def _is_the_step(fit: MixtureFit, origin: gmm.Mixture, before: Posterior) -> Findings:
    """The fit's outputs are one EM step on from `origin`."""
    expected, errors = _expected_step(fit, before)
    stayed = "means" in fit and np.abs(fit.means - origin.means).max() <= fit.eps * fit.magnitude
    if stayed and fit.may_stop(origin, expected, posterior(fit, expected).likelihood - before.likelihood):
        return  # it broke out before storing a small step
    yield from same_parameters(fit, expected, errors)
    if fit.has_mixture:  # the laws on a single fit tie the other outputs to these
        if "log_likelihood" in fit and fit.objective_is_previous:
            yield from either(
                *(_same_posterior(fit, "log_likelihood", at, 1, at) for at in (before, fit.at_end))
            )
        return
    for name in ("responsibilities", "labels", "log_likelihood"):
        if name in fit:
            after = posterior(fit, expected)
            other = after if fit.known_ridge else posterior(fit, fit.with_hidden_ridge(expected))
            growth = (
                fit.m + (errors.covariances.ravel() * after.inverse_traces).max() / after.joint_error.min()
            )
            yield from either(
                _same_posterior(fit, name, after, growth, other),
                _same_posterior(fit, name, before, 1, before),
            )


step = Experiment("step", _started, grows=True, stressed=0.25, from_call=first_step)


@law("gmm.one-step", on=step, needs=f"init max_iter {RESULT} textbook")
def one_step(fit: MixtureFit) -> Findings:
    """One step from a given start is the E-step and then the M-step, with the ridge added."""
    return _is_the_step(fit, fit.start, fit.at_start)


def _prefix_cases(draw: Draw) -> Values:
    X, k = data_and_k(draw)
    values = {"X": X, "k": k, "init": start(draw, X, k), "max_iter": draw.pick((1, 1, 2, 4))}
    return values | {"tol": TINY_TOL, "n_init": 1, **controls(draw, X)}


prefix = Experiment("prefix", _prefix_cases, consecutive)


def _rise(fit: MixtureFit, before: Posterior, after: Posterior) -> tuple[float, float]:
    """The least that L rises in a step, which a ridge makes negative, and the error of that rise."""
    bound = float(fit.ridge / 2 * before.counts @ (after.inverse_traces - before.inverse_traces))
    # Hidden restarts may return another start's components, and a relative ridge is only bounded.
    if "init" not in fit or not fit.textbook or fit.relative_ridge:
        bound = -max(ridge_loss(fit, before), ridge_loss(fit, after))
    return min(bound, 0), before.likelihood_error + after.likelihood_error


@law(
    "gmm.monotone-likelihood", on=prefix, needs=f"max_iter {PARAMETERS}|log_likelihood init|repeatable exact"
)
def monotone_likelihood(fits: Pair) -> Findings:
    """The log-likelihood never falls from one EM step to the next, by more than the ridge can account for:
    L1 - L0 >= (ridge / 2) sum_j N_j (tr inv(S1_j) - tr inv(S0_j))."""
    first, second = fits
    if first.undefined() if "init" in first else first.k > distinct_rows(first.X):
        return
    trace = np.array([first.likelihood, second.likelihood])
    if not first.has_mixture:
        # The bound is unknown, but a step that a ridge turns downward is no longer than one near convergence.
        if first.ridge <= MOST_RIDGE and not first.singular(
            first.step(np.ones((first.m, 1))).covariances, 1e-6
        ):
            unit = first.eps * first.terms * (first.m + np.abs(trace).max())
            yield at_least(
                "log-likelihood by step", trace, trace[[0, 0]], unit, STEP_BACK * MODEST_GAIN * first.m
            )
    elif min(first.at_end.counts.min(), first.weights.min() * first.m) >= EMPTY:
        bound, unit = _rise(first, first.at_end, second.at_end)
        yield at_least("log-likelihood by step", trace, trace[0] + np.array([0, bound]), unit)


@law("gmm.next-step", on=prefix, needs=f"init max_iter {PARAMETERS} textbook")
def next_step(fits: Pair) -> Findings:
    """With max_iter one higher the result is one more EM step, unless the shorter fit had converged."""
    first, second = fits
    if first.undefined():
        return
    stayed = np.array_equal(first.means, second.means) and np.array_equal(
        first.covariances, second.covariances
    )
    if "converged" in first and first.converged and not stayed:
        # It may notice convergence on its last step and, given room, take the step that it had prepared.
        gain = second.at_end.likelihood - first.at_end.likelihood
        yield exactly(
            "converged", True, False, first.may_stop(first.mixture, second.mixture, gain / STEP_BACK)
        )
    if not stayed:
        yield from _is_the_step(second, first.mixture, first.at_end)
    elif first.max_iter == 1 and first.ridge <= MOST_RIDGE:
        ahead = first.step(first.at_end.responsibilities)
        small = first.may_stop(
            first.start, first.mixture, first.at_end.likelihood - first.at_start.likelihood
        )
        if not small and not first.may_stop(
            first.mixture, ahead, first.one_step_on.likelihood - first.at_end.likelihood
        ):
            yield compare("means", second.means, ahead.means, first.eps * first.terms * first.magnitude)


def _mirrored(subject: Subject, values: Values) -> Pair:
    return as_is_and_mirrored(subject, values, shift=values["X"].std(axis=0))


@law("gmm.invariance", on=Experiment("mirror", _started, _mirrored), needs="init max_iter means textbook")
def invariance(fits: Pair) -> Findings:
    """Reordering the rows, columns and components, and mirroring and shifting the data, does the same
    to a step."""
    first, second = fits
    _, errors = _expected_step(first, first.at_start)
    growth = 2 * (second.magnitude / first.magnitude + 1) ** 2 if first.magnitude else 1
    expected = (first.X.std(axis=0) - first.means)[:, ::-1]
    order = kmeans.assign(second.means, expected)
    yield compare("means after the change", second.means, expected[order], growth * errors.means.max())


def _limit_cases(draw: Draw) -> Values:
    X, k = data_and_k(draw)
    k = min(k, distinct_rows(X))
    values = {"X": X, "k": k, "init": start(draw, X, k), "max_iter": 1, "tol": TINY_TOL, "seed": draw.seed()}
    # The ridge leaves the first means alone, and spares the narrow components a collapse.
    return values | {
        "ridge": float(X.var(axis=0).mean()) or 1.0,
        "sharpness": draw.pick((12, 16, 32, 64, 1000, 1000)),
    }


def _narrowed(subject: Subject, values: Values) -> tuple[MixtureFit, Limit]:
    init = values["init"]
    limit = hard_limit(subject.unanswered(values), init["means"], init["weights"], values["sharpness"])
    return subject(values, init=limit.mixture._asdict()), limit


narrow = Experiment("narrow", _limit_cases, _narrowed)


@law("gmm.kmeans-limit", on=narrow, needs="init max_iter means textbook")
def kmeans_limit(observed: tuple[MixtureFit, Limit]) -> Findings:
    """With equal variances going to 0, one EM step moves the means as one k-means step moves the centers."""
    fit, (mixture, labels, leak) = observed
    if leak < 0.5 and not np.array_equal(fit.means, mixture.means):
        centers = kmeans.update(fit.X, labels, mixture.means)
        order = kmeans.assign(fit.means, centers)
        bound = 2 * fit.radius * leak / (np.bincount(labels).min() - leak)
        expected = centers[order] if len(set(order)) == fit.k else centers
        yield compare(
            "means", fit.means, expected, fit.eps * (fit.terms + 10) * fit.magnitude, bound, fit.radius
        )


def _three_groups(draw: Draw) -> Values:
    """A start that puts one component on any one of three far groups is a local optimum."""
    corners = 400 * np.array([[0, 0], [1, 0.2], [0.3, 1]])  # so far that a broad component draws no row away
    X = (draw.rng.normal(size=(24, 2)) + corners[np.arange(24) % 3]).round(2)
    alone = (np.arange(24) % 3 == draw.between(0, 2)).astype(int)
    values = {"X": X, "k": 2, "init": gmm.m_step(X, np.eye(2)[alone])._asdict(), "seed": draw.seed()}
    return values | sometimes(draw, max_iter=(0.5, UNCAPPED))


optimum = Experiment("optimum", _three_groups, planted=True)


@law("gmm.start-honored", on=optimum, needs=f"init labels|responsibilities|{PARAMETERS} exact")
def start_honored(fit: MixtureFit) -> Findings:
    """Started at one of several local optima, EM stays there."""
    r = gmm.e_step(fit.X, fit.start)
    if r.max(axis=1).min() > 0.999:  # else the covariance type lets a row drift to the other side
        yield exactly("labels", first_seen(fit.partition), first_seen(r.argmax(axis=1)))


def _racing_starts(draw: Draw) -> Values:
    """Few rows and a low cap, so that some starts converge in time and others do not."""
    X = draw.rng.uniform(0, 20, size=(draw.between(10, 18), 2)).round(1)
    controls = {"max_iter": draw.between(4, 8), "n_init": draw.pick((1, 4, 4, 4)), "tol": 1e-6}
    return {"X": X, "k": 3, "seed": draw.seed(), **controls}


@law(
    "gmm.converged",
    on=Experiment("race", _racing_starts, planted=True),
    needs=f"converged max_iter {PARAMETERS} exact",
)
def converged(fit: MixtureFit) -> Findings:
    """Where a fit says that it converged, one more EM step gains next to nothing."""
    if fit.converged and not (fit.emptied or may_be_floored(fit)):
        gain = fit.one_step_on.likelihood - fit.at_end.likelihood
        yield at_most(
            "gain of one more step", gain, 0.0, 2 * fit.at_end.likelihood_error, gain_once_converged(fit)
        )
    else:
        yield exactly("converged", fit.converged, "0 or 1", fit.converged in (0, 1))
