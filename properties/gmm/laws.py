"""The laws of Gaussian mixtures."""

from dataclasses import replace

import numpy as np

from unsupcheck.fixtures.case import Values, distinct_rows
from unsupcheck.fixtures.draw import Draw
from unsupcheck.fixtures.families import Groups
from unsupcheck.oracle import gmm, kmeans
from unsupcheck.oracle._inputs import Array, Labels
from unsupcheck.properties.common import (
    as_is_and_mirrored,
    consecutive,
    first_step,
    groups_told_apart,
    in_most_trials,
    one_start_and_six,
    planned_trials,
    planted_groups,
    sometimes,
    steps_within_cap,
    uniform_trials,
)
from unsupcheck.properties.conventions import EXACT, OWN_START, REPEATABLE, TEXTBOOK
from unsupcheck.properties.derived import DENSITY, if_returned, same_densities
from unsupcheck.properties.evidence import (
    FALSE_ALARM,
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
)
from unsupcheck.properties.fields import TINY_TOL, UNCAPPED
from unsupcheck.properties.fit import MODEST_GAIN, MOST_RIDGE
from unsupcheck.properties.gmm.model import (
    FULL,
    PARAMETERS,
    Densities,
    Estimate,
    MixtureFit,
    Posterior,
    can_be_sampled,
    densities,
    floor_or_ridge,
    groups_can_be_read,
    last_step_of_densities,
    last_step_of_likelihood,
    last_step_of_shares,
    mirrored_means,
    nearly_hard,
    new_rows_given,
    no_empty_component,
    none_restarted,
    raised_variances,
    ridge_dip,
    ridge_in_likelihood,
    ridge_in_rows,
    ridge_is_bounded,
    rows_for_each,
    soft_assignments,
    start_has_rows_for_each,
    start_is_an_optimum,
    start_was_left,
    step_can_be_retraced,
    step_was_stored,
    stopping_tolerance,
    well_posed,
)
from unsupcheck.properties.law import Experiment, Subject, assuming, has, law
from unsupcheck.properties.likelihood import STEP_BACK, Limit, by_step, hard_limit
from unsupcheck.properties.quantity import Allowance, Quantity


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


def controls(draw: Draw, X: Array) -> Values:
    variance = float(X.var(axis=0).mean()) or 1.0
    ridge = draw.pick((0.0, 1e-6, 1e-3 * variance, 0.1 * variance))
    return {"seed": draw.seed()} | sometimes(draw, ridge=(0.7, ridge))


# Laws on a single fit.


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


@law(
    "gmm.valid-parameters",
    on=single,
    needs=[has.weights | has.covariances | has.responsibilities],
    minor=True,
)
def valid_parameters(fit: MixtureFit) -> Findings:
    """The weights sum to 1, and so does each row's responsibilities. The covariances are symmetric, of
    the type asked for, and have no eigenvalue under the ridge."""
    if "weights" in fit:
        yield compare("sum of the weights", fit.weights.sum(), fit.share(1.0))
    if "responsibilities" in fit:
        sums, ones = fit.responsibilities.sum(axis=1, dtype=float), fit.share(np.broadcast_to(1.0, fit.m))
        yield fit.by_rows(lambda rows: compare("sum of the responsibilities", sums[rows], ones[rows]))
    if "covariances" in fit:
        symmetric = (fit.covariances + fit.covariances.mT) / 2
        typed = gmm.constrain(symmetric, np.full(fit.k, 1 / fit.k), fit.kind)
        yield compare("covariances by their type", fit.S, typed)
        if not fit.emptied:
            yield at_least("smallest eigenvalues", fit.smallest_eigenvalues, fit.ridge)


@law("gmm.moments", on=single, needs=[has.weights, has.means, TEXTBOOK], minor=True)
@assuming(none_restarted, start_was_left)
def moments(fit: MixtureFit) -> Findings:
    """After any M-step the mixture has the data's mean, and the data's covariance plus the ridge."""
    weights, offsets = fit.weights, fit.centered(fit.means)
    yield compare("mean of the mixture", fit.data_mean + weights @ offsets, fit.mean(fit.data_mean))
    # In a check, code may also restart a component that collapsed. A result that was kept has none.
    if "covariances" in fit and (fit.recorded or not fit.may_be_floored):
        within, between = np.tensordot(weights, fit.covariances, 1), (weights * offsets.T) @ offsets
        expected = fit.covariance(fit.data_covariance - between)
        yield compare("mean covariance", within, expected, allow=floor_or_ridge(fit))


def _same_parameters(fit: MixtureFit, expected: Estimate) -> Findings:
    weights, means, covariances = fit.in_its_order(expected)
    if "weights" in fit:
        yield compare("weights", fit.weights, weights)
    if "means" in fit:
        yield compare("means", fit.means, means)
    if "covariances" in fit and not fit.singular(covariances.value):
        yield compare("covariances", fit.covariances, covariances, allow=raised_variances(fit, covariances))


@law("gmm.responsibilities", on=single, needs=[has.responsibilities, PARAMETERS])
def responsibilities(fit: MixtureFit) -> Findings:
    """The responsibilities are the posterior of the returned parameters. If they are from before the last
    M-step, an M-step on them gives the returned parameters instead."""
    r = fit.responsibilities

    def of_the_parameters(rows: slice) -> Evidence:
        return compare("responsibilities", r[rows], fit.at_end.on(rows).responsibilities)

    def behind_the_parameters() -> Findings:
        if step_can_be_retraced(fit):
            yield from _same_parameters(fit, fit.estimate(fit.rounded(r)))

    return fit.assignments(final=[fit.by_rows(of_the_parameters)], previous=behind_the_parameters())


def likeliest(what: str, labels: Labels, at: Densities, allow: Allowance | None = None) -> Evidence:
    return choice(what, labels, at.joint.value.argmax(axis=1), at.regret(labels), allow=allow)


def _likeliest_now(fit: MixtureFit) -> Findings:
    yield fit.by_rows(lambda rows: likeliest("labels", fit.labels[rows], fit.at_end.on(rows)))


def _likeliest_a_step_ago(fit: MixtureFit) -> Findings:
    def judge(rows: slice) -> Evidence:
        return likeliest("labels", fit.labels[rows], fit.at_end.on(rows), last_step_of_densities(fit, rows))

    if fit.settled:
        yield fit.by_rows(judge)


def _likeliest_a_step_on(fit: MixtureFit) -> Findings:
    if not step_can_be_retraced(fit):
        raise Undecided("the labels may be a step ahead, and that step cannot be retraced")
    ahead = fit.step(fit.responsibilities)
    at, ridged = densities(fit, ahead, fit.X), fit.ridged_densities(ahead)
    yield likeliest("labels", fit.labels, at, ridge_in_rows(at.joint, ridged.joint))


def _largest_share(fit: MixtureFit, allow: Allowance | None = None) -> Findings:
    def judge(rows: slice) -> Evidence:
        best = fit.responsibilities[rows].argmax(axis=1)
        return choice("labels", fit.labels[rows], best, fit.share_lost(rows), allow=allow)

    yield fit.by_rows(judge)


def _largest_share_or_the_next(fit: MixtureFit) -> Findings:
    """Labels that were predicted afresh are a step ahead of the responsibilities of the loop."""
    if fit.uncapped:
        return _largest_share(fit, last_step_of_shares(fit))
    return either(_largest_share(fit), _likeliest_a_step_on(fit))


@law("gmm.labels", on=single, needs=[has.labels, has.responsibilities | PARAMETERS], minor=True)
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


@law("gmm.new-rows", on=single, needs=[has.X_new, has.predicted, PARAMETERS])
@assuming(new_rows_given)
def new_rows(fit: MixtureFit) -> Findings:
    """Each new row gets the label of its likeliest component, weights included."""
    yield likeliest("predicted", fit.predicted, densities(fit, fit.mixture, fit.X_new))


@law("gmm.reported-likelihood", on=single, needs=[has.log_likelihood, PARAMETERS])
def reported_likelihood(fit: MixtureFit) -> Findings:
    """The reported log-likelihood is that of the returned parameters. If computed before the last M-step, it
    is no higher, and at convergence nearly the same."""
    yield compare("log-likelihood", fit.total_likelihood, fit.L, allow=last_step_of_likelihood(fit))


@law("gmm.reported-steps", on=single, needs=[has.n_iter | has.converged], minor=True)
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


@law("gmm.log-densities", on=single, needs=[has.log_densities, PARAMETERS])
def log_densities(fit: MixtureFit) -> Findings:
    """Each row's log-density is that of the returned mixture, weights included."""

    def of_the_mixture(rows: slice) -> Evidence:
        return compare("log_densities", fit.log_densities[rows], fit.at_end.on(rows).log_densities)

    def a_step_ago() -> Findings:
        total = fit.log_densities.sum()
        yield compare("sum of the log-densities", total, fit.L, allow=last_step_of_likelihood(fit))

    now = [fit.by_rows(of_the_mixture)]
    may_be_old = "responsibilities" in fit and not fit.assignments_are_final and not fit.objective_is_final
    return either(now, a_step_ago()) if may_be_old else iter(now)


@law("gmm.density", on=single, needs=[has.X_new, DENSITY, PARAMETERS], minor=True)
@assuming(new_rows_given)
def density(fit: MixtureFit) -> Findings:
    """The log-densities of new rows and their score are those of the returned mixture."""
    expected = fit.of_new_rows()
    return same_densities(fit, lambda: expected)


@law("gmm.precisions", on=single, needs=[has.precisions | has.precision_factors, has.covariances], minor=True)
def precisions(fit: MixtureFit) -> Findings:
    """Each precision is the inverse of its covariance, and is U U^T or U^T U for its factor U."""
    P = fit.inverses
    yield from if_returned(fit, "precisions", lambda: P)
    if "precision_factors" in fit:
        U = fit.precision_factors
        yield from either(*([compare("product of the factors", UU, P)] for UU in (U @ U.mT, U.mT @ U)))
    else:
        yield from if_returned(fit, "precision_factors", lambda: P)


@law("gmm.criteria", on=single, needs=[has.bic | has.aic, PARAMETERS])
def criteria(fit: MixtureFit) -> Findings:
    """BIC = p log(m) - 2 L and AIC = 2 p - 2 L, where p counts the free parameters of the covariance type."""
    p = gmm.free_parameters(fit.k, fit.d, fit.kind)
    if "log_likelihood" in fit:  # it may be a step behind, and has a law of its own
        behind, allow = replace(fit.L, value=fit.total_likelihood), None
    else:
        behind, allow = fit.L, -2 * last_step_of_likelihood(fit)
    for name, penalty in (("bic", p * np.log(fit.m)), ("aic", 2 * p)):
        if name in fit:
            got = getattr(fit, name)
            yield from either(
                [compare(name, got, fit.rounded(penalty - 2 * fit.L))],
                [compare(name, got, fit.rounded(penalty - 2 * behind), allow=allow)],
            )


# Laws that watch EM move: one step, consecutive steps, related starts, and the k-means limit.


def _started(draw: Draw) -> Values:
    X, k = data_and_k(draw)
    init = start(draw, X, k, narrow=0.15)
    return {"X": X, "k": k, "init": init, "max_iter": 1, "tol": TINY_TOL, **controls(draw, X)}


def _same_output(fit: MixtureFit, name: str, at: Densities, L: Quantity, ridged: Densities) -> Findings:
    if name == "log_likelihood":
        yield compare("log-likelihood", fit.total_likelihood, L, allow=ridge_in_likelihood(at, ridged))
    elif name == "labels":
        yield likeliest("labels", fit.labels, at, ridge_in_rows(at.joint, ridged.joint))
    else:
        allow = ridge_in_rows(at.responsibilities, ridged.responsibilities, keepdims=True)
        yield compare(name, fit.responsibilities, at.responsibilities, allow=allow)


@assuming(rows_for_each, step_was_stored)
def _is_the_step(before: Posterior, fit: MixtureFit) -> Findings:
    """The parameters are one EM step on. The other outputs belong to either end of that step."""
    yield from _same_parameters(fit, before.next_estimate)
    if fit.has_mixture:  # the laws on a single fit tie the other outputs to these
        if "log_likelihood" in fit and fit.objective_is_previous:
            yield from either(
                *([compare("log-likelihood", fit.total_likelihood, L)] for L in (before.L, fit.L))
            )
    elif names := [name for name in ("responsibilities", "labels", "log_likelihood") if name in fit]:
        old, (new, L) = before.all_rows, before.next_as_computed()
        ridged = new if fit.known_ridge else fit.ridged_densities(before.next_mixture)
        for name in names:
            yield from either(
                _same_output(fit, name, new, L, ridged), _same_output(fit, name, old, before.L, old)
            )


step = Experiment("step", _started, grows=True, stressed=0.25, from_call=first_step)
_RESULT = has.weights | has.means | has.covariances | has.responsibilities | has.labels | has.log_likelihood


@law("gmm.one-step", on=step, needs=[has.init, has.max_iter, _RESULT, TEXTBOOK])
def one_step(fit: MixtureFit) -> Findings:
    """One step from a given start is the E-step and then the M-step, with the ridge added."""
    return _is_the_step(fit.at_start, fit)


def _prefix_cases(draw: Draw) -> Values:
    X, k = data_and_k(draw)
    values = {"X": X, "k": k, "init": start(draw, X, k), "max_iter": draw.pick((1, 1, 2, 4))}
    return values | {"tol": TINY_TOL, "n_init": 1, **controls(draw, X)}


prefix = Experiment("prefix", _prefix_cases, consecutive)


@law(
    "gmm.monotone-likelihood",
    on=prefix,
    needs=[has.max_iter, PARAMETERS | has.log_likelihood, has.init | REPEATABLE, EXACT],
)
@assuming(well_posed, no_empty_component, ridge_is_bounded)
def monotone_likelihood(before: MixtureFit, after: MixtureFit) -> Findings:
    """An EM step never lowers the log-likelihood by more than the ridge can account for."""
    seen, level = by_step(before.L, after.L), by_step(before.L, before.L)
    yield at_least("log-likelihood by step", seen, level, allow=ridge_dip(before, after))


@law("gmm.next-step", on=prefix, needs=[has.init, has.max_iter, PARAMETERS, TEXTBOOK])
@assuming(well_posed)
def next_step(before: MixtureFit, after: MixtureFit) -> Findings:
    """With max_iter one higher the result is one more EM step, unless the shorter fit had converged."""
    if not (
        np.array_equal(before.means, after.means) and np.array_equal(before.covariances, after.covariances)
    ):
        if "converged" in before and before.converged:
            # It may notice convergence on its last step and, given room, take the step that it had prepared.
            yield exactly("converged", True, False, before.at_end.may_stop_at(after.at_end, STEP_BACK))
        yield from _is_the_step(before.at_end, after)
    elif before.max_iter == 1 and before.ridge <= MOST_RIDGE:
        end = before.at_end
        if not before.at_start.may_stop_at(end) and not end.may_stop_at(end.next):
            yield compare("means", after.means, before.points(end.next_mixture.means))


def _mirrored(subject: Subject, values: Values) -> tuple[MixtureFit, MixtureFit]:
    return as_is_and_mirrored(subject, values, shift=values["X"].std(axis=0))


mirror = Experiment("mirror", _started, _mirrored)


@law("gmm.invariance", on=mirror, needs=[has.init, has.max_iter, has.means, TEXTBOOK])
@assuming(start_has_rows_for_each)
def invariance(first: MixtureFit, second: MixtureFit) -> Findings:
    """Reordering the rows, columns and components, and mirroring and shifting the data, does the same
    to a step."""
    expected = mirrored_means(first, second)
    yield compare(
        "means after the change", second.means, expected[kmeans.assign(second.means, expected.value)]
    )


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


@law("gmm.kmeans-limit", on=narrow, needs=[has.init, has.max_iter, has.means, TEXTBOOK])
@assuming(nearly_hard, start_was_left)
def kmeans_limit(fit: MixtureFit, limit: Limit) -> Findings:
    """With equal variances going to 0, one EM step moves the means as one k-means step moves the centers."""
    centers = kmeans.update(fit.X, limit.labels, limit.mixture.means)
    order = kmeans.assign(fit.means, centers)
    expected = centers[order] if len(set(order)) == fit.k else centers
    yield compare("means", fit.means, fit.centers(expected), allow=soft_assignments(fit, limit))


def _three_groups(draw: Draw) -> Values:
    """A start that puts one component on any one of three far groups is a local optimum."""
    corners = 400 * np.array([[0, 0], [1, 0.2], [0.3, 1]])  # so far that a broad component draws no row away
    X = (draw.rng.normal(size=(24, 2)) + corners[np.arange(24) % 3]).round(2)
    alone = (np.arange(24) % 3 == draw.between(0, 2)).astype(int)
    values = {"X": X, "k": 2, "init": gmm.m_step(X, np.eye(2)[alone])._asdict(), "seed": draw.seed()}
    return values | sometimes(draw, max_iter=(0.5, UNCAPPED))


optimum = Experiment("optimum", _three_groups, planted=True)


@law("gmm.start-honored", on=optimum, needs=[has.init, has.labels | has.responsibilities | PARAMETERS, EXACT])
@assuming(start_is_an_optimum)
def start_honored(fit: MixtureFit) -> Findings:
    """Started at one of several local optima, EM stays there."""
    yield exactly(
        "labels", first_seen(fit.partition), first_seen(gmm.e_step(fit.X, fit.start).argmax(axis=1))
    )


def _racing_starts(draw: Draw) -> Values:
    """Few rows and a low cap, so that some starts converge in time and others do not."""
    X = draw.rng.uniform(0, 20, size=(draw.between(10, 18), 2)).round(1)
    controls = {"max_iter": draw.between(4, 8), "n_init": draw.pick((1, 4, 4, 4)), "tol": 1e-6}
    return {"X": X, "k": 3, "seed": draw.seed(), **controls}


race = Experiment("race", _racing_starts, planted=True)


@law("gmm.converged", on=race, needs=[has.converged, has.max_iter, PARAMETERS, EXACT])
def converged(fit: MixtureFit) -> Findings:
    """Where a fit says that it converged, one more EM step gains next to nothing."""
    if fit.converged and not (fit.emptied or fit.may_be_floored):
        yield at_most("gain of one more step", fit.at_end.next_gain, 0.0, allow=stopping_tolerance(fit))
    else:
        yield exactly("converged", fit.converged, "0 or 1", fit.converged in (0, 1))


# Statistical laws: each case holds all its trials.

_SAMPLES = 20_000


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
        Groups(3, 2, 30, unequal=True, width=0.3),
        Groups(3, 1, 30, unequal=True, scale=0.25),
    ),
)


@law("gmm.samples", on=sampling, needs=[has.n_samples, has.samples, PARAMETERS], audited=True)
@assuming(can_be_sampled)
def samples(fit: MixtureFit) -> Findings:
    """The samples follow the returned mixture: along each column, and along each component's axes, their
    distribution matches the mixture's. Correct samples fail this under once in a billion."""
    directions = np.vstack([np.eye(fit.d), *np.linalg.eigh(fit.covariances)[1].mT])
    # The inequality of Dvoretzky, Kiefer and Wolfowitz.
    bound = np.sqrt(np.log(2 * len(directions) / FALSE_ALARM) / (2 * len(fit.samples)))
    if bound < 0.25:  # with fewer samples, almost any would pass
        gap = max(map(fit.largest_gap, directions))
        yield exactly(
            "largest gap between the distributions", round(gap, 3), round(bound, 3), gap <= bound, "<="
        )


def slow_cases(draw: Draw) -> Values:
    return uniform_trials(draw, 80, 2) | {"k": 4, "longer": 3, "n_init": 1, "tol": 1e-12}


def uneven_trials(draw: Draw) -> Values:
    """Where the start decides how good the fit gets."""
    X, _ = Groups(4, 2, 15, apart=8, unequal=True).draw(draw.rng, draw.trials)
    return {"X": X, "k": 4, "seed": draw.seed()}


def _restart_cases(draw: Draw) -> Values:
    return uniform_trials(draw, 24, 2) | {"k": 5, "max_iter": 2, "ridge": 10.0}


restarts = Experiment("restarts", _restart_cases, one_start_and_six, planted=True, repeated=True)


@law("gmm.restarts", on=restarts, needs=[has.n_init, OWN_START, has.log_likelihood | PARAMETERS, EXACT])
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
    return fit.at_end.next_gain.value / fit.m


# A constrained covariance can stall on a plateau, which labels alone do not tell from stopping too soon.
@in_most_trials(
    "gmm.fixed-point",
    "trials that stopped short of a fixed point",
    cases=_slanted_groups,
    settings=(1, 1000),  # scales
    rate=lambda values: 0.3,
    needs=[PARAMETERS | has.responsibilities | (has.labels & FULL), EXACT],
    refusal_misses=False,
)
def fixed_point(fit: MixtureFit, planted: Array) -> bool:
    """At convergence more EM changes little: the log-likelihood by 0.005 a row, the responsibilities by
    0.02, or one label. That holds in at least 70% of the trials."""
    if fit.has_mixture:
        return _next_gain(fit) > MODEST_GAIN / 2
    if "responsibilities" in fit:
        r = fit.responsibilities
        return bool(np.abs(gmm.e_step(fit.X, fit.step(r)) - r).mean() > 0.02)
    start = gmm.m_step(fit.X, np.eye(fit.k)[fit.labels], fit.kind, 1e-6)
    rest = gmm.em(fit.X, start, covariance_type=fit.kind, max_iter=10, tol=1e-3).mixture
    return bool((gmm.e_step(fit.X, rest).argmax(axis=1) != fit.labels).sum() > 1)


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
    needs=[PARAMETERS, EXACT],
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
    needs=[has.converged, PARAMETERS],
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
    needs=[has.labels | has.responsibilities | has.means | has.log_likelihood, OWN_START],
)
@assuming(groups_can_be_read)
def recovery(fit: MixtureFit, planted: Array) -> bool:
    """Two groups that lie far apart are found in at least a quarter of the trials. Of 3 to 8 such groups, two
    thirds (at least three) are told apart in at least a tenth of the trials."""
    if not {"labels", "responsibilities", "means"} & fit.outputs.keys():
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
    needs=[has.labels | has.responsibilities | has.means, OWN_START],
)
def components_used(fit: MixtureFit, planted: Array) -> bool:
    """On k far groups, each component is the likeliest for some row in at least a tenth of the trials."""
    return len(set(_partition(fit))) < fit.k
