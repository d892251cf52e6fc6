"""The laws of Gaussian mixtures."""

import numpy as np
from scipy.special import logsumexp, ndtr

from unsupcheck.fixtures.case import Values, distinct_rows
from unsupcheck.fixtures.draw import Draw
from unsupcheck.fixtures.families import Groups
from unsupcheck.oracle import gmm, kmeans
from unsupcheck.oracle._inputs import Array, Labels
from unsupcheck.properties.common import (
    STEP_BACK,
    Limit,
    as_is_and_mirrored,
    consecutive,
    first_step,
    groups_told_apart,
    hard_limit,
    in_most_trials,
    one_start_and_six,
    planned_trials,
    planted_groups,
    sometimes,
    steps_within_cap,
    uniform_trials,
)
from unsupcheck.properties.evidence import (
    FALSE_ALARM,
    LIMIT,
    UNDECIDABLE,
    Evidence,
    Findings,
    Undecided,
    at_least,
    at_most,
    choice,
    compare,
    decided,
    either,
    exactly,
    first_seen,
    rarely,
    worst,
)
from unsupcheck.properties.fields import TINY_TOL, UNCAPPED
from unsupcheck.properties.fit import MODEST_GAIN, MOST_RIDGE
from unsupcheck.properties.gmm.model import (
    EMPTY,
    PARAMETERS,
    MixtureFit,
    Posterior,
    controls,
    data_and_k,
    gain_once_converged,
    last_step_of_densities,
    last_step_of_likelihood,
    m_step_errors,
    may_be_floored,
    posterior,
    ridge_loss,
    settled,
    start,
)
from unsupcheck.properties.law import Experiment, Subject, law
from unsupcheck.properties.quantity import Range

# ---- Certificates on a single mixture.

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


# ---- Laws that watch EM move: one step, consecutive steps, related starts, and the k-means limit.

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


# ---- Laws on what a fitted mixture offers: densities, criteria for choosing k, and samples.

_SAMPLES = 20_000


def _summed(fit: MixtureFit) -> Findings:
    end, allowance = fit.at_end, last_step_of_likelihood(fit)
    yield compare(
        "sum of the log-densities", fit.log_densities.sum(), end.likelihood, end.likelihood_error, allowance
    )


@law("gmm.log-densities", on=single, needs=f"log_densities {PARAMETERS}")
def log_densities(fit: MixtureFit) -> Findings:
    """Each row's log-density is that of the returned mixture, weights included."""

    def of_the_mixture(rows: slice) -> Evidence:
        end = fit.at_end_on(rows)
        return compare(
            "log_densities", fit.log_densities[rows], logsumexp(end.joint, axis=1), end.density_error
        )

    now = [fit.by_rows(of_the_mixture)]
    a_step_behind = "responsibilities" in fit and not fit.assignments_are_final and not fit.objective_is_final
    return either(now, _summed(fit)) if a_step_behind else iter(now)


@law("gmm.criteria", on=single, needs=f"bic|aic {PARAMETERS}")
def criteria(fit: MixtureFit) -> Findings:
    """BIC = p log(m) - 2 L and AIC = 2 p - 2 L, where p counts the free parameters of the covariance type."""
    end, count = fit.at_end, gmm.free_parameters(fit.k, fit.d, fit.kind)
    likelihoods = [(end.likelihood, Range(0, 0))]
    if "log_likelihood" in fit:  # it may be a step behind, and has a law of its own
        likelihoods.append((fit.total_likelihood, Range(0, 0)))
    elif not fit.objective_is_final:
        likelihoods.append((end.likelihood, last_step_of_likelihood(fit)))
    for name in (name for name in ("bic", "aic") if name in fit):
        readings = (
            (gmm.criteria(L, count, fit.m)[name], Range(2 * off.over, 2 * off.under))
            for L, off in likelihoods
        )
        got = getattr(fit, name)
        yield from either(
            *(
                [compare(name, got, right, 2 * end.likelihood_error + fit.eps * abs(right), off)]
                for right, off in readings
            )
        )


def _to_sample_from(draw: Draw) -> Values:
    X, steps = draw.setting.draw(draw.rng, 1)[0][0], UNCAPPED if draw.setting.k == 2 else 20
    return {"X": X, "k": draw.setting.k, "max_iter": steps, "seed": draw.seed(), "n_samples": _SAMPLES + 1}


sampling = Experiment(
    "sampling",
    _to_sample_from,
    planted=True,
    repeated=True,
    settings=(
        Groups(1, 3, 60, width=0.1, scale=5),
        Groups(2, 2, 40, apart=6, unequal=True, width=0.2, scale=4),
        Groups(3, 1, 30, unequal=True, scale=0.25),
    ),
)


def _largest_gap(fit: MixtureFit, direction: Array) -> float:
    """Between the share of the samples below a point and the mixture's probability, along a line."""
    seen, deviations = np.sort(fit.samples @ direction), np.sqrt(fit.covariances @ direction @ direction)
    rounding = LIMIT * fit.eps * np.abs(fit.samples).max() * fit.d
    low, high = (
        ndtr((seen[:, None] + shift - fit.means @ direction) / deviations) @ fit.weights
        for shift in (-rounding, rounding)
    )
    below = np.arange(len(seen)) / len(seen)
    return float(max((low - below).max(), (below + 1 / len(seen) - high).max()))


@law("gmm.samples", on=sampling, needs=f"n_samples samples {PARAMETERS}", audited=True)
def samples(fit: MixtureFit) -> Findings:
    """The samples follow the returned mixture: along each column, and along each component's axes, their
    distribution is as near to the mixture's as all but one in a billion such samples would be."""
    directions = np.vstack([np.eye(fit.d), *np.linalg.eigh(fit.covariances)[1].mT])
    # The inequality of Dvoretzky, Kiefer and Wolfowitz.
    bound = np.sqrt(np.log(2 * len(directions) / FALSE_ALARM) / (2 * len(fit.samples)))
    # A factor of the covariance is off by its condition times eps, which must not move a deviation by 1%.
    if bound < 0.25 and LIMIT * fit.eps * np.linalg.cond(fit.covariances).max() < 0.01:
        gap = max(_largest_gap(fit, direction) for direction in directions)
        yield exactly(
            "largest gap between the distributions", round(gap, 3), round(bound, 3), gap <= bound, "<="
        )


# ---- Statistical laws for mixtures: each case holds all its trials.


def slow_cases(draw: Draw) -> Values:
    return uniform_trials(draw, 80, 2) | {"k": 4, "longer": 3, "n_init": 1, "tol": 1e-12}


def uneven_trials(draw: Draw) -> Values:
    """Where the start decides how good the fit gets."""
    X, _ = Groups(4, 2, 15, apart=8, unequal=True).draw(draw.rng, draw.trials)
    return {"X": X, "k": 4, "seed": draw.seed()}


def _restart_cases(draw: Draw) -> Values:
    return uniform_trials(draw, 24, 2) | {"k": 5, "max_iter": 2, "ridge": 10.0}


restarts = Experiment("restarts", _restart_cases, one_start_and_six, planted=True, repeated=True)


@law("gmm.restarts", on=restarts, needs=f"n_init own-start log_likelihood|{PARAMETERS} exact")
def restarts_keep_the_best(fits: list[tuple[MixtureFit, MixtureFit]]) -> Findings:
    """The best of six starts is worse than a seventh start in at most one trial of five."""

    def worse(pair: tuple[MixtureFit, MixtureFit]) -> bool:
        one, six = pair
        return six.loss > one.loss + 1e-3 * one.m

    # One in seven by symmetry, and more when the best is chosen by the likelihood before the last step.
    yield from rarely("trials where six starts did worse than one", decided(worse, fits), rate=0.2)


def _slanted_groups(draw: Draw) -> Values:
    """A broad majority and a tight minority, slanted across each other, so that weights and covariances
    both move the border. A far third group tells the likeliest component from the least likely."""
    group = draw.rng.permutation(np.repeat([0, 1, 2], [60, 20, 10]))
    shapes = np.array([[[2, 2], [0, 0.6]], [[0.5, -0.5], [0, 0.25]], [[1, 0], [0, 1]]])
    noise = draw.rng.normal(size=(planned_trials(draw, 0.3), 90, 1, 2))
    X = (noise @ shapes[group])[:, :, 0] + np.array([[20, 10], [23, 8], [5, 25]])[group]
    return {"X": X.round(2) * draw.setting, "k": 3, "max_iter": UNCAPPED, "seed": draw.seed(), "n_init": 1}


def _next_gain(fit: MixtureFit) -> float:
    return (fit.one_step_on.likelihood - fit.at_end.likelihood) / fit.m


def _restless(fit: MixtureFit) -> bool:
    if fit.has_mixture:
        return _next_gain(fit) > MODEST_GAIN / 2
    if "responsibilities" in fit:
        r = fit.responsibilities
        return bool(np.abs(gmm.e_step(fit.X, fit.step(r)) - r).mean() > 0.02)
    start = gmm.m_step(fit.X, np.eye(fit.k)[fit.labels], fit.kind, 1e-6)
    rest = gmm.em(fit.X, start, covariance_type=fit.kind, max_iter=10, tol=1e-3).mixture
    return bool((gmm.e_step(fit.X, rest).argmax(axis=1) != fit.labels).sum() > 1)


# A constrained covariance can stall on a plateau, which labels alone do not tell from stopping too soon.
@in_most_trials(
    "gmm.fixed-point",
    "trials that stopped short of a fixed point",
    cases=_slanted_groups,
    settings=(1, 1000),  # scales
    rate=lambda values: 0.3,
    needs=f"{PARAMETERS}|responsibilities|labels+full exact",
    refusal_misses=False,
)
def fixed_point(fit: MixtureFit, planted: Array) -> bool:
    """At convergence more EM changes little: the log-likelihood by 0.005 a row, the responsibilities by
    0.02, or one label. That holds in at least 70% of the trials."""
    return _restless(fit)


def _to_the_end(draw: Draw, rate: float) -> Values:
    return planted_groups(draw, rate) | {"max_iter": UNCAPPED, "tol": 1e-6, "n_init": 1}


@in_most_trials(
    "gmm.stationary",
    "trials that ended away from a stationary point",
    cases=lambda draw: _to_the_end(draw, 0.3),
    settings=(
        Groups(2, 1, 60, apart=1, unequal=True),
        Groups(2, 2, 50, apart=2, width=0.25, scale=0.3),
        Groups(3, 2, 40, apart=2.5, width=0.08, scale=1000),
        Groups(3, 4, 40, apart=2, unequal=True, width=0.08, scale=100),
        Groups(5, 2, 40, apart=1.5),
    ),
    rate=lambda values: 0.3,
    needs=f"{PARAMETERS} exact",
    refusal_misses=False,
)
def stationary(fit: MixtureFit, planted: Array) -> bool:
    """On groups that overlap, at any scale, the parameters are at a stationary point of the likelihood: one
    more EM step gains under 0.01 a row, or 0.002 with a tiny `tol`, in at least 70% of the trials."""
    return _next_gain(fit) > MODEST_GAIN / (5 if "tol" in fit else 1)


@in_most_trials(
    "gmm.convergence-noticed",
    "trials that came to rest and say that they did not converge",
    cases=lambda draw: _to_the_end(draw, 0.5) | {"tol": 1e-3},
    settings=(Groups(2, 2, 15),),
    rate=lambda values: 0.5,
    needs=f"converged {PARAMETERS}",
    refusal_misses=False,
)
def convergence_noticed(fit: MixtureFit, planted: Array) -> bool:
    """On two far groups, a fit that has come to rest says that it converged, in at least half of the
    trials."""
    return not fit.converged and _next_gain(fit) < 1e-6


def _recovery_rate(values: Values) -> float:
    return 0.75 if values["k"] == 2 else 0.9


def _partition(fit: MixtureFit) -> Labels:
    if "labels" in fit or "responsibilities" in fit or fit.has_mixture:
        return fit.partition
    return kmeans.assign(fit.X, fit.means)


@in_most_trials(
    "gmm.recovery",
    "trials that missed the groups",
    cases=lambda draw: _to_the_end(draw, _recovery_rate(draw.setting._asdict())),
    settings=(
        Groups(2, 2, 15),
        Groups(2, 2, 15, unequal=True, scale=50),
        Groups(3, 2, 15, unequal=True, width=0.25),
        Groups(4, 4, 25),
        Groups(5, 3, 20, unequal=True, scale=10),
        Groups(8, 2, 15),
    ),
    rate=_recovery_rate,
    needs="labels|responsibilities|means|log_likelihood own-start",
)
def recovery(fit: MixtureFit, planted: Array) -> bool:
    """Two groups that lie far apart are found in at least a quarter of the trials. Of 3 to 8 such groups,
    two thirds and no fewer than three are told apart in at least a tenth of the trials."""
    if not {"labels", "responsibilities", "means"} & fit.outputs.keys():
        if fit.k > 2:
            raise Undecided("the log-likelihood alone does not say which groups were found")
        truth = gmm.log_likelihood(fit.X, fit.step(np.eye(2)[planted.astype(int)]))
        return abs(fit.total_likelihood - truth) >= MODEST_GAIN * fit.m
    if fit.k == 2:
        return bool((first_seen(_partition(fit)) != first_seen(planted)).any())
    return groups_told_apart(_partition(fit), planted) < max(3, 2 * fit.k / 3)


@in_most_trials(
    "gmm.components-used",
    "trials with a component that is a copy of another, or has no rows",
    cases=lambda draw: _to_the_end(draw, 0.9) | {"max_iter": 30},
    settings=(Groups(3, 2, 15), Groups(4, 3, 15), Groups(5, 6, 20), Groups(8, 3, 15)),
    rate=lambda values: 0.9,
    needs="labels|responsibilities|means own-start",
)
def components_used(fit: MixtureFit, planted: Array) -> bool:
    """On k far groups, each component is the likeliest for some row in at least a tenth of the trials."""
    return len(set(_partition(fit))) < fit.k
