"""Laws that watch EM move: one step, consecutive steps, related starts, and the k-means limit."""

import numpy as np

from unsupcheck.fixtures.case import Values, distinct_rows
from unsupcheck.fixtures.draw import Draw
from unsupcheck.oracle import gmm, kmeans
from unsupcheck.properties.evidence import Findings, at_least, compare, either, exactly, first_seen
from unsupcheck.properties.gmm.cases import controls, data_and_k, start
from unsupcheck.properties.gmm.fit import likeliest, same_parameters
from unsupcheck.properties.gmm.posterior import Posterior, m_step_errors, posterior
from unsupcheck.properties.gmm.run import EMPTY, MODEST_GAIN, MOST_RIDGE, PARAMETERS, MixtureRun
from unsupcheck.properties.law import Experiment, Subject, law
from unsupcheck.properties.limit import Limit, hard_limit
from unsupcheck.properties.run import Undecided
from unsupcheck.properties.shared import TINY_TOL, UNCAPPED, consecutive, sometimes

Pair = tuple[MixtureRun, MixtureRun]
RESULT = "weights|means|covariances|responsibilities|labels|log_likelihood"


def _started(draw: Draw) -> Values:
    X, k = data_and_k(draw)
    init = start(draw, X, k, narrow=0.15)
    return {"X": X, "k": k, "init": init, "max_iter": 1, "tol": TINY_TOL, **controls(draw, X)}


def _expected_step(run: MixtureRun, before: Posterior) -> tuple[gmm.Mixture, gmm.Mixture]:
    if before.counts.min() < EMPTY:
        raise Undecided("a component is empty")
    expected = run.step(before.responsibilities)
    return expected, m_step_errors(run, before.responsibilities, before.responsibility_error, expected)


def _same_posterior(run: MixtureRun, name: str, at: Posterior, growth: float, other: Posterior) -> Findings:
    """`other` is the same posterior under the largest ridge that may be hidden in the subject."""
    if name == "log_likelihood":
        slack = abs(other.likelihood - at.likelihood)
        yield compare(
            "log-likelihood", run.total_likelihood, at.likelihood, growth * at.likelihood_error, slack
        )
    elif name == "labels":
        yield likeliest("labels", run.labels, at, 2 * np.abs(other.joint - at.joint).max(axis=1))
    else:
        slack = 2 * np.abs(other.responsibilities - at.responsibilities).max(axis=1, keepdims=True)
        yield compare(
            name, run.responsibilities, at.responsibilities, growth * at.responsibility_error, slack
        )


def _is_the_step(run: MixtureRun, origin: gmm.Mixture, before: Posterior) -> Findings:
    """The run's outputs are one EM step on from `origin`."""
    expected, errors = _expected_step(run, before)
    stayed = "means" in run and np.abs(run.means - origin.means).max() <= run.eps * run.magnitude
    if stayed and run.may_stop(origin, expected, posterior(run, expected).likelihood - before.likelihood):
        return  # it broke out before storing a small step
    yield from same_parameters(run, expected, errors)
    if run.has_mixture:  # the laws on a single fit tie the other outputs to these
        if "log_likelihood" in run and run.conventions.get("objective_at") == "previous":
            yield from either(
                *(_same_posterior(run, "log_likelihood", at, 1, at) for at in (before, run.at_end))
            )
        return
    for name in ("responsibilities", "labels", "log_likelihood"):
        if name in run:
            after = posterior(run, expected)
            ridged = expected._replace(covariances=expected.covariances + MOST_RIDGE * np.eye(run.d))
            other = after if run.known_ridge else posterior(run, ridged)
            growth = (
                run.m + (errors.covariances.ravel() * after.inverse_traces).max() / after.joint_error.min()
            )
            yield from either(
                _same_posterior(run, name, after, growth, other),
                _same_posterior(run, name, before, 1, before),
            )


step = Experiment("step", _started, climbs=True, stressed=0.25)


@law("gmm.one-step", on=step, needs=f"init max_iter {RESULT} textbook")
def one_step(run: MixtureRun) -> Findings:
    """One step from a given start is the E-step and then the M-step, with the ridge added."""
    return _is_the_step(run, run.start, run.at_start)


def _prefix_cases(draw: Draw) -> Values:
    X, k = data_and_k(draw)
    values = {"X": X, "k": k, "init": start(draw, X, k), "max_iter": draw.pick((1, 1, 2, 4))}
    return values | {"tol": TINY_TOL, "n_init": 1, **controls(draw, X)}


prefix = Experiment("prefix", _prefix_cases, consecutive)


def _rise(run: MixtureRun, before: Posterior, after: Posterior) -> tuple[float, float]:
    """The least that L rises in a step, which a ridge makes negative, and the error of that rise."""
    bound = float(run.ridge / 2 * before.counts @ (after.inverse_traces - before.inverse_traces))
    if "init" not in run or not run.textbook:  # hidden restarts may return another start's components
        bound = -max(run.ridge_loss(before), run.ridge_loss(after))
    return min(bound, 0), before.likelihood_error + after.likelihood_error


@law(
    "gmm.monotone-likelihood", on=prefix, needs=f"max_iter {PARAMETERS}|log_likelihood init|repeatable exact"
)
def monotone_likelihood(runs: Pair) -> Findings:
    """The log-likelihood never falls from one EM step to the next, by more than the ridge can account for:
    L1 - L0 >= (ridge / 2) sum_j N_j (tr inv(S1_j) - tr inv(S0_j))."""
    first, second = runs
    if first.undefined() if "init" in first else first.k > distinct_rows(first.X):
        return
    trace = np.array([first.likelihood, second.likelihood])
    if not first.has_mixture:
        # The bound is unknown, but a step that a ridge turns downward is no longer than one near convergence.
        if first.ridge <= MOST_RIDGE and not first.singular(
            first.step(np.ones((first.m, 1))).covariances, 1e-6
        ):
            unit = first.eps * first.m * (first.m + np.abs(trace).max())
            yield at_least("log-likelihood by step", trace, trace[[0, 0]], unit, 10 * MODEST_GAIN * first.m)
    elif min(first.at_end.counts.min(), first.weights.min() * first.m) >= EMPTY:
        bound, unit = _rise(first, first.at_end, second.at_end)
        yield at_least("log-likelihood by step", trace, trace[0] + np.array([0, bound]), unit)


@law("gmm.next-step", on=prefix, needs=f"init max_iter {PARAMETERS} textbook")
def next_step(runs: Pair) -> Findings:
    """With max_iter one higher the result is one more EM step, unless the shorter fit had converged."""
    first, second = runs
    if first.undefined():
        return
    stayed = np.array_equal(first.means, second.means) and np.array_equal(
        first.covariances, second.covariances
    )
    if "converged" in first and first.converged and not stayed:
        # It may notice convergence on its last step and, given room, take the step that it had prepared.
        gain = second.at_end.likelihood - first.at_end.likelihood
        yield exactly("converged", True, False, first.may_stop(first.mixture, second.mixture, gain / 10))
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
            yield compare("means", second.means, ahead.means, first.eps * first.m * first.magnitude)


def _mirrored(subject: Subject, values: Values) -> Pair:
    X, init = values["X"], values["init"]
    shift = X.std(axis=0).astype(np.result_type(X, np.float32))
    other = {
        "weights": init["weights"][::-1],
        "means": (shift - init["means"])[::-1, ::-1],
        "covariances": init["covariances"][::-1, ::-1, ::-1],
    }
    return subject(values), subject(values, X=(shift - X)[::-1, ::-1], init=other)


@law("gmm.invariance", on=Experiment("mirror", _started, _mirrored), needs="init max_iter means textbook")
def invariance(runs: Pair) -> Findings:
    """Reordering the rows, columns and components, and mirroring and shifting the data, does the same
    to a step."""
    first, second = runs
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


def _narrowed(subject: Subject, values: Values) -> tuple[MixtureRun, Limit]:
    init = values["init"]
    limit = hard_limit(subject.unanswered(values), init["means"], init["weights"], values["sharpness"])
    return subject(values, init=limit.mixture._asdict()), limit


narrow = Experiment("narrow", _limit_cases, _narrowed)


@law("gmm.kmeans-limit", on=narrow, needs="init max_iter means textbook")
def kmeans_limit(observed: tuple[MixtureRun, Limit]) -> Findings:
    """With equal variances going to 0, one EM step moves the means as one k-means step moves the centers."""
    run, (mixture, labels, leak) = observed
    if leak < 0.5 and not np.array_equal(run.means, mixture.means):
        centers = kmeans.update(run.X, labels, mixture.means)
        order = kmeans.assign(run.means, centers)
        bound = 2 * run.radius * leak / (np.bincount(labels).min() - leak)
        expected = centers[order] if len(set(order)) == run.k else centers
        yield compare("means", run.means, expected, run.eps * (run.m + 10) * run.magnitude, bound)


def _three_groups(draw: Draw) -> Values:
    """A start that puts one component on any one of three far groups is a local optimum."""
    corners = 400 * np.array([[0, 0], [1, 0.2], [0.3, 1]])  # so far that a broad component draws no row away
    X = (draw.rng.normal(size=(24, 2)) + corners[np.arange(24) % 3]).round(2)
    alone = (np.arange(24) % 3 == draw.between(0, 2)).astype(int)
    values = {"X": X, "k": 2, "init": gmm.m_step(X, np.eye(2)[alone])._asdict(), "seed": draw.seed()}
    return values | sometimes(draw, max_iter=(0.5, UNCAPPED))


optimum = Experiment("optimum", _three_groups, planted=True)


@law("gmm.start-honored", on=optimum, needs=f"init labels|responsibilities|{PARAMETERS} exact")
def start_honored(run: MixtureRun) -> Findings:
    """Started at one of several local optima, EM stays there."""
    r = gmm.e_step(run.X, run.start)
    if r.max(axis=1).min() > 0.999:  # else the covariance type lets a row drift to the other side
        yield exactly("labels", first_seen(run.partition), first_seen(r.argmax(axis=1)))
