"""The declaration of `gmm`: its fields, its conventions, and how other code is read."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.fixtures.extremes import Size
from unsupcheck.oracle import gmm
from unsupcheck.oracle._inputs import Array, Labels
from unsupcheck.oracle.gmm import COVARIANCE_TYPES
from unsupcheck.properties.auditing import Auditing, Timing, Unsaid
from unsupcheck.properties.common import capped, seeded, well_behaved
from unsupcheck.properties.conventions import (
    ALGORITHM,
    ASSIGNMENTS_AT,
    LABEL_BASE,
    N_ITER_EXTRA,
    OBJECTIVE,
    OBJECTIVE_AT,
    Convention,
)
from unsupcheck.properties.derived import SCORE, ByInverse, density_fields, score_probe, without_inverses
from unsupcheck.properties.evidence import LIMIT
from unsupcheck.properties.fields import (
    DATA,
    MAX_ITER,
    N_INIT,
    N_ITER,
    SEED,
    TOL,
    X_NEW,
    Choice,
    Clusters,
    Edit,
    Group,
    K,
    Limit,
    Motion,
    Numbers,
    Points,
    Setting,
    Trace,
    Whole,
    log_likelihood,
    one_digit,
    predicted,
)
from unsupcheck.properties.fit import MODEST_GAIN, MOST_RIDGE
from unsupcheck.properties.function import Comparing, Function, in_a_fixed_order
from unsupcheck.properties.gmm import laws, mistakes
from unsupcheck.properties.gmm.laws import likeliest
from unsupcheck.properties.gmm.model import FULL, MixtureFit
from unsupcheck.properties.law import Law, Subject, declared_in
from unsupcheck.properties.likelihood import (
    STEP_BACK,
    constant_term,
    likelihood_conventions,
    likelihood_negated,
    one_step_lower,
)
from unsupcheck.properties.mistake import FOR_RESTARTS, Mistake, Step, cap_ignored, works_in_place
from unsupcheck.properties.names import (
    CLUSTERS,
    FITTING,
    LABELS,
    LOG_LIKELIHOOD,
    PREDICTED,
    RESTART_NAMES,
    STEP_NAMES,
    STEPS_TAKEN,
    Given,
    Names,
    Output,
    nearest_centers,
    number_of,
    off_the_means,
    starting,
)
from unsupcheck.properties.probes import attempt, close, sample, step_count, timing

_ROWS = 50  # of the probes' fits that are stopped early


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


def conforming(values: Values) -> Values:
    """The arguments with the start's covariances of the type that is asked for."""
    if "init" not in values:
        return values
    init = values["init"]
    covariances = gmm.constrain(init["covariances"], init["weights"], values.get("covariance_type", "full"))
    return values | {"init": init | {"covariances": covariances}}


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


# The probes for conventions.


def samples() -> list[Values]:
    """Two groups with ample rows, so that a subject without a ridge does not collapse."""
    datasets = [sample(47, d, seed) + 6 * (np.arange(47)[:, None] % 2) for seed, d in enumerate((3, 2, 2))]
    return [{"X": X, "k": 2, "X_new": X[:5] + 0.5, "max_iter": 300, "seed": 1} for X in datasets]


def _measured_ridge(subject: Subject, X: Array, k: int) -> float | None:
    """What the mixture's variance has beyond the data's, in as few digits as rounding allows."""
    fit = attempt(subject, {"X": X, "k": k, "max_iter": 300, "seed": 1})
    if fit is None or not (k == 1 or fit.has_mixture):
        return None
    between = 0 if k == 1 else fit.weights @ ((fit.means - X.mean(axis=0)) ** 2).sum(axis=1)
    traces = np.trace(fit.covariances, axis1=1, axis2=2)
    ridge = (np.average(traces, weights=fit.outputs.get("weights")) + between - fit.spread**2) / fit.d
    noise = LIMIT * fit.eps * fit.magnitude**2 / 10
    digits = (float(f"{ridge:.{n}g}") for n in range(1, 18))
    return next(value for value in digits if abs(value - ridge) <= noise) if noise < ridge else 0.0


def _ridge(subject: Subject, fits: list[MixtureFit]) -> Values:
    """A ridge that grows with the data is a share of its variance."""
    if "covariances" not in subject.traits or "ridge" in fits[0].arguments or fits[0].recorded:
        return {}
    for k, X in ((1, sample(31, 2)), (2, fits[0].X)):
        if (ridge := _measured_ridge(subject, X / 8, k)) is not None:
            larger = _measured_ridge(subject, 64 * X, k) or 0.0
            share = float(f"{larger / (64 * X).var(axis=0).mean():.1g}")
            if larger > 10 * ridge > 0 and share <= MOST_RIDGE:
                return {"relative_ridge": share}
            return {"ridge": ridge if ridge <= MOST_RIDGE else 0.0}
    return {}


def _stopped_after(subject: Subject, steps: int) -> list[MixtureFit]:
    calls = [
        {"X": sample(_ROWS, 2, seed), "k": 3, "max_iter": steps, "seed": 1, "n_init": 1} for seed in range(6)
    ]
    return [fit for values in calls if (fit := attempt(subject, values, init=default_start(values)))]


def _far_from_rest(subject: Subject, steps: int) -> list[MixtureFit]:
    """Fits whose previous parameters differ from the final ones."""
    fits = (fit for fit in _stopped_after(subject, steps) if fit.has_mixture)
    regular = (fit for fit in fits if not fit.singular(fit.covariances, 1e-4))
    return [fit for fit in regular if not close(fit, fit.at_end.next_mixture.means, fit.means)]


def _assignments_are_final(fit: MixtureFit) -> bool:
    if "responsibilities" in fit and not close(
        fit, fit.responsibilities, fit.at_end.all_rows.responsibilities.value
    ):
        return False
    return "labels" not in fit or likeliest("labels", fit.labels, fit.at_end.all_rows).ratio <= LIMIT


def _assignments_are_previous(fit: MixtureFit) -> bool:
    if "responsibilities" in fit and close(fit, fit.step(fit.responsibilities).means, fit.means):
        return True
    if "responsibilities" in fit and not close(
        fit, fit.responsibilities, fit.at_end.all_rows.responsibilities.value
    ):
        return False
    return "init" not in fit or likeliest("labels", fit.labels, fit.at_start.all_rows).ratio <= LIMIT


def _labels_are_near_final(subject: Subject) -> bool:
    """A third step relabels few rows, so labels that are one step old are mostly right."""
    fits = [fit for fit in _far_from_rest(subject, 3) if "labels" in fit]
    right = [likeliest("labels", fit.labels, fit.at_end.all_rows).ratios <= LIMIT for fit in fits]
    return not right or bool(np.mean(right) > 0.6)


def _assignments(subject: Subject, fits: list[MixtureFit]) -> Values:
    visible = "max_iter" in subject.traits and {"labels", "responsibilities"} & subject.traits
    if not (stopped := _far_from_rest(subject, 1) if visible else []):
        return {}
    found = timing(stopped, _assignments_are_final, _assignments_are_previous)
    return {"assignments_at": found if found == "final" or _labels_are_near_final(subject) else "final"}


def _likelihood(subject: Subject, fits: list[MixtureFit]) -> Values:
    if "log_likelihood" not in subject.traits:
        return {}
    fit = fits[0]
    rough = fit.L.value if fit.has_mixture else gmm.log_likelihood(fit.X, fit.step(np.ones((fit.m, 1))))
    found = likelihood_conventions(
        fit, rough, _far_from_rest(subject, 1) if "max_iter" in subject.traits else []
    )
    if found.get("objective_at") == "previous":  # then it is behind by what a third step gains, and no more
        rows = _ROWS if found["objective"] == "mean" else 1
        behind = [fit.at_end.likelihood - rows * fit.log_likelihood for fit in _far_from_rest(subject, 3)]
        found["objective_at"] = (
            "previous" if min(behind, default=0) < STEP_BACK * MODEST_GAIN * _ROWS else "final"
        )
    return found


def _step_count(subject: Subject, fits: list[MixtureFit]) -> Values:
    return step_count(_stopped_after(subject, 1)) if {"n_iter", "max_iter"} <= subject.traits else {}


def _off_the_variance(covariances: Array, found: Values) -> float:
    """With the spread of the means, they add up to the data's variance. And they are symmetric."""
    if "means" not in found or covariances.ndim != 3:
        return np.inf
    X, means = found["X"], found["means"]
    weights = found.get("weights", np.bincount(nearest_centers(means, X), minlength=len(means)) / len(X))
    within = X.var(axis=0).sum() - weights @ ((means - X.mean(axis=0)) ** 2).sum(axis=1)
    gap = weights @ np.trace(covariances, axis1=1, axis2=2) - within
    return float(10 * (abs(gap) + np.abs(covariances - covariances.mT).max()) / abs(within))


def _kind(values: Values, outputs: Values) -> str:
    """Equal covariances that do not add up are a fault, and no simpler type."""
    S = outputs["covariances"]
    if S.ndim != 3 or ((S[0] == S).all() and not _off_the_variance(S, values | outputs) < 0.1):
        return ""
    kind = _covariance_type(values, outputs)["covariance_type"]
    return "" if kind == "full" else kind


_WEIGHTS = "(mixing|mixture|mix)?(weights?|coeff?(icient)?s?|proportions?)|(pi|π|phi|prior|alpha|w)s?"
_MEANS = "(mean|mu|miu|μ|center|centroid)s?"
_COVARIANCES = "(cov|covar|covariance|sigma|\u03c3|var|variance)s?(matrices)?"
_PARTS = ('init["means"]', 'init["covariances"]', 'init["weights"]')
_GIVEN = {
    "weights": Given(starting(_WEIGHTS), [_PARTS[2]]),
    "means": Given(starting(_MEANS), [_PARTS[0], f"{_PARTS[0]}.T"]),
    "covariances": Given(
        starting(_COVARIANCES),
        [_PARTS[1], f"{_PARTS[1]}.diagonal(0, 1, 2).copy()", f"{_PARTS[1]}[:, 0, 0]", f"{_PARTS[1]}.T"],
    ),
    "init": Given(
        starting("theta|params|parameters|gmm|mixture|gmmparams"),
        [
            'list(zip(init["weights"], init["means"][:, :, None], init["covariances"]))',
            *(f"[{', '.join(order)}]" for order in permutations(_PARTS)),
        ],
    ),
}
_OWN_START = (
    '{"weights": np.full(k, 1 / k), "means": np.random.permutation(np.unique(X, axis=0))[:k].astype(float), '
    '"covariances": np.array([np.diag(X.var(axis=0))] * k)}'
)
_DIAGONAL = "np.reshape({}, (k, -1, 1)) * np.eye(X.shape[1], dtype=bool)"
_DEVIATIONS = _DIAGONAL.format("np.square({})")

NAMES = Names(
    "gmm|gaussianmix|mixture(of)?gauss|^mog$|^em$|expectationmax",
    mentions="gmm|gaussian mixture|mixture of gauss",
    other_models="bayes|variational|hmm|bernoulli|1d|univariate|supervised",
    arguments={
        "k": f"{CLUSTERS}|{number_of('component|comp|gaussian|mixture')}",
        **STEP_NAMES,
        "ridge": "ridge|reg(covar|cov)?|regularization",
        "n_init": RESTART_NAMES,
        "covariance_type": "cov(ariance)?type",
    },
    outputs={
        "weights": Output(
            _WEIGHTS,
            usual="weights_",
            looks=lambda weights: abs(weights.sum() - 1) < 1e-3,
            by_shape=True,
            misfit=lambda weights, found: float(np.ptp(weights) == 0),  # as they start
            firm=True,
        ),
        "means": Output(_MEANS, usual="means_", by_shape=True, misfit=off_the_means, needed=True, firm=True),
        "covariances": Output(
            _COVARIANCES,
            usual="covariances_",
            looks=lambda S: S.ndim != 3 or np.tril(S, -1).any() == np.triu(S, 1).any(),  # no Cholesky factor
            by_shape=True,
            misfit=_off_the_variance,
            layouts={
                "k d d": "np.linalg.inv({})",
                "d d k": "np.moveaxis({}, 2, 0)",
                "d d": "np.array([{}] * k)",
                **dict.fromkeys(("k d", "k"), (_DIAGONAL, _DEVIATIONS)),
                "d k": _DIAGONAL.format("np.transpose({})"),
            },
            needed=True,
        ),
        "log_likelihood": LOG_LIKELIHOOD,
        "responsibilities": Output(
            "resps?|responsibilit(y|ies)|posteriors?|gammas?",
            methods="predictproba|resp|responsibilit(y|ies)",
            doubtful="r|w|weights",
            looks=lambda shares: np.abs(shares.sum(axis=1) - 1).max() < 1e-3,
            by_shape=True,
        ),
        "labels": LABELS,
        "n_iter": STEPS_TAKEN,
        "converged": Output("converged", usual="converged_"),
        "predicted": PREDICTED,
        "log_densities": Output(
            methods="scoresamples|logpdf",
            other_sense=lambda method, value, outputs: value.ndim == 2 and "pdf" in method,  # by component
        ),
        "bic": Output("bic", methods="bic"),
        "aic": Output("aic", methods="aic"),
        "samples": Output(),
    },
    training=FITTING,
    declaring={"ridge": "ridge"},
    unlike=("weights", "responsibilities", "labels"),
    given=_GIVEN,
    own_start=_OWN_START,
    kind=_kind,
)


# What it takes to judge a saved mixture.

MOST_RESPONSIBILITIES = 10_000_000
_SMALL_SHIFT = 0.01  # of a responsibility, by the last step of a fit that has all but converged


def _too_large(arguments: Values) -> str | None:
    m, k = len(arguments["X"]), arguments["k"]
    if m * k <= MOST_RESPONSIBILITIES:
        return None
    return f"{m:,} rows times {k:,} components is past the limit of {MOST_RESPONSIBILITIES:,} for a mixture."


def _covariance_type(arguments: Values, outputs: Values) -> Values:
    """The narrowest that the covariances have."""
    if "covariances" not in outputs:
        return {}
    k, d = arguments["k"], arguments["X"].shape[1]
    S = outputs["covariances"].reshape(k, d, d).astype(float)
    if d == 1:
        return {"covariance_type": "tied" if k > 1 and np.ptp(S) == 0 else "full"}
    for kind in ("spherical", "diag", "tied") if k > 1 else ("spherical", "diag"):
        # Averaging equal numbers rounds them, so they are compared to 12 digits.
        if (np.abs(gmm.constrain(S, np.full(k, 1 / k), kind) - S) <= 1e-12 * np.abs(S)).all():
            return {"covariance_type": kind}
    return {"covariance_type": "full"}


def _saved_ridge(fit: MixtureFit) -> Values:
    """What the mixture's variance has beyond the data's, where rounding leaves that visible."""
    if not fit.has_mixture or fit.known_ridge:
        return {}
    between = (fit.centered(fit.means) ** 2).sum(axis=1)
    total = fit.weights @ (np.trace(fit.covariances, axis1=1, axis2=2) + between)
    ridge, noise = (total - (fit.deviations**2).sum()) / fit.d, LIMIT * fit.eps * fit.magnitude**2
    rounded = (float(f"{ridge:.{digits}g}") for digits in (1, 2, 3))
    shortest = next((value for value in rounded if abs(value - ridge) <= noise), 0)
    return {"ridge": shortest} if 10 * noise < shortest <= MOST_RIDGE else {}


def _sum_or_mean(fit: MixtureFit) -> Values:
    """The usual probe gives up on data without full rank."""
    return likelihood_conventions(fit, fit.at_end.likelihood, [])


def _from_these_responsibilities(fit: MixtureFit) -> bool:
    """The means are nearer to theirs than to the next step's: rounding could hide one wrong row of many."""
    r = fit.responsibilities
    shifts = (np.abs(r[rows] - fit.at_end.on(rows).responsibilities.value).max() for rows in fit.row_blocks())
    if max(shifts) <= _SMALL_SHIFT:
        return True
    return bool(
        4 * np.abs(fit.step(r).means - fit.means).max()
        < np.abs(fit.at_end.next_mixture.means - fit.means).max()
    )


AUDITING = Auditing(
    implied=_covariance_type,
    probes=[_saved_ridge, _sum_or_mean],
    parameters=("weights", "means", "covariances"),
    timings=[
        Timing("assignments_at", "responsibilities", _from_these_responsibilities),
        Timing("assignments_at", "labels", lambda fit: "responsibilities" not in fit),
        Timing("objective_at", "reported-likelihood", one_step_lower),
    ],
    too_large=_too_large,
    may_be_undefined=False,  # any mixture may collapse, but one that did is no result to keep
    advice=[
        Unsaid(
            "ridge",
            ("moments", "responsibilities", "reported-likelihood"),
            "if the job added more than 1e-4 to the covariances' diagonals",
        )
    ],
    on_convergence=("reported-likelihood",),
)


_FULL_MATRICES = "Return one full (d, d) matrix for each component, whatever the covariance type."
_MIXTURE = {
    "weights": Shares("k"),
    "means": Points("k d"),
    "covariances": Covariances(
        "k d d",
        about="full matrices, whatever the type",
        slips=dict.fromkeys(("k d", "d d", "k", "d d k"), _FULL_MATRICES),
    ),
}

FUNCTION = Function(
    "gmm",
    arguments={"X": DATA, "k": K},
    controls={
        "init": Group(_MIXTURE, about="the starting mixture", default=default_start, spare="in one call"),
        "max_iter": MAX_ITER,
        "tol": TOL,
        "ridge": Ridge(
            about="added to the diagonal of each covariance",
            default=lambda values: 1e-6,
            in_place_of_zero=1e-6,
            spare="in one call",
            audited=True,
        ),
        "seed": SEED,
        "n_init": N_INIT,
        "covariance_type": Choice(COVARIANCE_TYPES, about="each is a variant", audited=True),
        "X_new": X_NEW,
        "n_samples": Limit(
            plainest=1,
            about="how many rows to draw from the fitted mixture",
            default=lambda values: 7,
            trial=lambda values: 7,
            spare="in one call",
            audited=True,
        ),
    },
    outputs={
        **_MIXTURE,
        "log_likelihood": log_likelihood(*_MIXTURE),
        "responsibilities": Numbers("m k", about="each row's posterior", follows=tuple(_MIXTURE)),
        "labels": Clusters("m", about="each row's likeliest component", follows=tuple(_MIXTURE)),
        "n_iter": N_ITER,
        "converged": Whole(about="whether the fit stopped before its cap"),
        "predicted": predicted(*_MIXTURE),
        "log_densities": Numbers("m", about="of each row", follows=tuple(_MIXTURE)),
        "bic": Numbers(about="lower is better", follows=tuple(_MIXTURE)),
        "aic": Numbers(about="lower is better", follows=tuple(_MIXTURE)),
        "samples": Points("n_samples d", about="drawn from the mixture", answers="n_samples"),
        "precisions": ByInverse("k d d", about="the inverses of the covariances", follows=("covariances",)),
        "precision_factors": ByInverse("k d d", about="their Cholesky factors", follows=("covariances",)),
        **density_fields(*_MIXTURE),
    },
    quantities={"sum of the responsibilities": Numbers("m"), "log-likelihood by step": Trace()},
    observation=MixtureFit,
    samples=samples,
    probes=(_ridge, _assignments, _likelihood, _step_count, score_probe(MixtureFit.of_new_rows)),
    conventions=[
        LABEL_BASE,
        ASSIGNMENTS_AT,
        OBJECTIVE_AT,
        OBJECTIVE,
        N_ITER_EXTRA,
        SCORE,
        Convention(
            "ridge", (), "What is added to the covariances' diagonals unasked. Up to 1e-4 is detected."
        ),
        Convention("relative_ridge", (), "The same for a ridge that is this share of the data's variance."),
        ALGORITHM,
    ],
    refusals=(
        "k above the distinct rows; a singular or collapsing covariance; a given start that empties a cluster"
    ),
    traits=[FULL],
    names=NAMES,
    comparing=Comparing(lambda fit: without_inverses(fit, in_a_fixed_order(fit)), laws.uneven_trials),
    laws=[
        *well_behaved("gmm", laws.single),
        seeded("gmm", laws.short_cases),
        *declared_in(Law, laws),
        capped("gmm", laws.slow_cases),
    ],
    steps=[
        Step("the E-step", "responsibilities labels new-rows reported-likelihood"),
        Step("the M-step", "moments valid-parameters"),
        Step("the M-step", "one-step", "responsibilities reported-likelihood"),
        Step("the stopping rule", "next-step fixed-point stationary", "one-step"),
    ],
    mistakes=[
        *declared_in(Mistake, mistakes),
        constant_term,
        likelihood_negated,
        works_in_place,
        cap_ignored,
        *FOR_RESTARTS,
    ],
    auditing=AUDITING,
    conform=conforming,
    resized=resized,
)
