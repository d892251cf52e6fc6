"""The laws of PCA. Vectors are never compared where tied eigenvalues leave them free."""

import numpy as np

from unsupcheck.fixtures.case import Values, rank, without
from unsupcheck.fixtures.draw import Draw
from unsupcheck.fixtures.families import rotations
from unsupcheck.oracle import pca
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.common import (
    STRETCH,
    as_is_and_turned,
    in_most_trials,
    planned_trials,
    reflection,
    sometimes,
)
from unsupcheck.properties.conventions import EXACT
from unsupcheck.properties.derived import DENSITY
from unsupcheck.properties.evidence import Evidence, Findings, at_least, at_most, compare, either, exactly
from unsupcheck.properties.law import Experiment, Law, Subject, assuming, has, law
from unsupcheck.properties.pca.model import (
    RANDOMIZED,
    SKETCHED,
    PCAFit,
    has_new_rows,
    nothing_cut_off,
    some_axis_is_settled,
    span_is_settled,
    variance_outside_the_sketch,
)

RESULT = has.components | has.variances | has.ratios | has.scores
AXES = has.components | EXACT  # the subject's own, or else the oracle's

# Laws on one call.


def cases(draw: Draw) -> Values:
    X = draw.data()
    k = min(X.shape) if draw.chance(0.3) else draw.between(1, min(X.shape))
    return {"X": X, "k": draw.given_k or k} | sometimes(draw, X_new=(0.9, draw.new_rows(X)))


single = Experiment("fit", cases, grows=True, stressed=0.25)


@law("pca.orthonormal", on=single, needs=[has.components], minor=True)
def orthonormal(fit: PCAFit) -> Findings:
    """The components have unit length and are at right angles."""
    yield compare("components @ components.T", fit.components @ fit.components.T, fit.identity)


@law("pca.eigenvectors", on=single, needs=[has.components, EXACT])
def eigenvectors(fit: PCAFit) -> Findings:
    """C v = lambda v for each component v, with the k largest eigenvalues of the covariance C in
    falling order."""
    yield compare("C v", fit.Cv, fit.as_stretched_components(fit.top_values[:, None] * fit.components))
    yield compare("variance along each component", fit.along, fit.eigenvalues)


@law("pca.variances", on=single, needs=[has.variances | has.ratios | has.singular_values, EXACT])
def variances(fit: PCAFit) -> Findings:
    """The variances are the k largest eigenvalues of the covariance, and the ratios divide them by the
    variance of all d columns. The singular values are the roots of m times those eigenvalues."""
    if "singular_values" in fit:
        yield compare("singular_values", fit.singular_values, fit.as_singular_values(fit.top_values))
    if "variances" in fit:
        yield compare("variances", fit.variances, fit.eigenvalues * fit.divisor)
    if "ratios" in fit:
        yield compare("ratios", fit.ratios, fit.over_the_trace(fit.eigenvalues))


@law("pca.sketched-axes", on=single, needs=[has.components, RANDOMIZED])
def sketched_axes(fit: PCAFit) -> Findings:
    """The j-th component of a randomized solver holds at least a quarter of the j-th largest eigenvalue."""
    least = fit.top_values / 4  # two power steps favor its axis a thousandfold over so weak a one
    yield at_least("variance along each component", fit.along, fit.as_variances(least))


def kept_by_a_sketch(fit: PCAFit, what: str, kept: Array) -> Evidence:
    """`kept` are variances with divisor m."""
    return compare(what, kept, fit.as_variances(fit.along), allow=variance_outside_the_sketch(fit))


@law("pca.sketched-variances", on=single, needs=[has.variances | has.ratios, has.components, SKETCHED])
def sketched_variances(fit: PCAFit) -> Findings:
    """A randomized or incremental solver reports no more than the variance along each component, and a
    randomized one not much less. The ratios divide that by the variance of all d columns."""
    kept = fit.variances / fit.divisor if "variances" in fit else fit.ratios * fit.total
    yield kept_by_a_sketch(fit, "variance kept", kept)
    if fit.has("variances", "ratios"):
        yield compare("ratios", fit.ratios, fit.over_the_trace(fit.as_variances(kept)))
    if "singular_values" in fit:
        yield compare("singular_values", fit.singular_values, fit.as_singular_values(kept))


@law("pca.scores", on=single, needs=[has.scores, AXES])
def scores(fit: PCAFit) -> Findings:
    """The scores are the centered rows projected on the components. If no components are returned, they are
    centered, uncorrelated eigenvectors of the Gram matrix whose variances are the k largest eigenvalues."""
    if "components" not in fit:
        return _scores_alone(fit)
    return _projections(fit) if fit.exact else either(_projections(fit), _scores_of_a_sketch(fit))


def _projections(fit: PCAFit) -> Findings:
    yield fit.by_rows(lambda rows: compare("scores", fit.scores[rows], fit.as_scores(fit.projected(rows))))


def _scores_alone(fit: PCAFit) -> Findings:
    S, values = fit.centered_scores.astype(float, copy=False), fit.top_values
    if fit.about_the_mean:
        yield compare("mean of the scores", S.mean(axis=0), fit.as_score_means(np.zeros(fit.k)))
    yield compare("covariance of the scores", S.T @ S / fit.m, fit.as_score_covariance(np.diag(values)))
    yield compare("Z Z^T s / m", fit.Z_times(fit.times_Z(S.T).T) / fit.m, fit.as_stretched_scores(values * S))


def _scores_of_a_sketch(fit: PCAFit) -> Findings:
    """A randomized SVD returns U S, which only approximates Z V. What it has exactly is U^T Z = S V^T."""
    kept = (fit.scores**2).mean(axis=0, dtype=float)
    expected = fit.as_covariances_with_columns(kept[:, None] * fit.components)
    yield compare("s^T Z / m", fit.times_Z(fit.scores.T) / fit.m, expected)
    least = np.r_[fit.top_values[0] / 2, fit.along[1:] / 4]  # or else a column of zeros would do
    yield at_least("variance of the scores", kept, fit.as_variances(least))


@law("pca.new-rows", on=single, needs=[has.X_new, has.transformed, AXES], minor=True)
@assuming(has_new_rows, some_axis_is_settled)
def new_rows(fit: PCAFit) -> Findings:
    """New rows are centered and scaled as the training rows were, and projected on the same components."""
    got = fit.transformed
    expected: Array = fit.prepared(fit.X_new) @ fit.axes.T
    if "components" not in fit:
        lone = list(fit.lone_axes)
        got, expected = got[:, lone], fit.signed_new_scores(expected)[:, lone]
    yield compare("transformed", got, fit.as_new_scores(expected))


@law("pca.reconstruction", on=single, needs=[has.reconstructed, AXES])
@assuming(span_is_settled)
def reconstruction(fit: PCAFit) -> Findings:
    """The reconstructed rows are the scores times the components, back in the data's own units."""
    own = fit.has("scores", "components") and not fit.exact  # a sketch's scores are not quite projections
    S = fit.scores if own else fit.prepared(fit.X) @ fit.axes.T
    yield compare("reconstructed", fit.reconstructed, fit.times_axes(S) * fit.scale + fit.origin)


def _noise_levels(fit: PCAFit) -> list[float]:
    """With fewer rows than columns, the mean may leave out the directions that no m rows could reach."""
    counts = dict.fromkeys((fit.d, min(fit.m, fit.d)))
    return [pca.noise(fit.spectrum[0][:count], fit.k) * fit.divisor for count in counts]


@law("pca.noise", on=single, needs=[has.noise, EXACT])
def noise(fit: PCAFit) -> Findings:
    """The noise is the mean of the eigenvalues after the first k, and 0 if none is left."""
    expected = min(_noise_levels(fit), key=lambda level: abs(level - fit.noise))
    yield compare("noise", fit.noise, fit.as_noise(expected))


MODEL = has.components & has.variances & has.noise


@law("pca.model-covariance", on=single, needs=[has.covariance, EXACT | MODEL])
@assuming(span_is_settled)
def model_covariance(fit: PCAFit) -> Findings:
    """The model's covariance has each component's variance along it, and the noise in other directions."""
    if not fit.exact:
        return iter([compare("covariance", fit.covariance, fit.as_model_covariance(fit.own_covariance))])
    models = (pca.model_covariance(fit.axes, fit.top_values * fit.divisor, n) for n in _noise_levels(fit))
    return either(*([compare("covariance", fit.covariance, fit.as_model_covariance(C))] for C in models))


@law("pca.density", on=single, needs=[has.precision | DENSITY, has.covariance | MODEL], minor=True)
def density(fit: PCAFit) -> Findings:
    """The precision is the inverse of the model's covariance. The log-densities of new rows and their score
    are those of the Gaussian with that covariance and the data's mean."""
    return fit.gaussian.held_to()


# Laws that relate two calls.


def without_new_rows(draw: Draw) -> Values:
    return without(cases(draw), "X_new")


def unchanged(first: PCAFit, second: PCAFit, stretch: float = 1, turn: Array | None = None) -> Findings:
    """The second call saw the first one's rows in reverse, turned and stretched."""
    rougher = max(first, second, key=lambda fit: fit.u)
    if "ratios" in first:
        yield compare("ratios after the change", second.ratios, rougher.in_two_calls(first.ratios, whole=1))
    if "variances" in first:
        expected = rougher.in_two_calls(stretch**2 * first.variances, whole=second.total * second.divisor)
        yield compare("variances after the change", second.variances, expected)
    if "components" in first and rougher.eigenspaces:
        got, V = second.components, first.components if turn is None else first.components @ turn
        yield compare("components after the change", got, rougher.components_turned_like(got, V))
    if "scores" in first and rougher.eigenspaces:
        got, S = second.centered_scores[::-1], stretch * first.centered_scores
        expected = rougher.scores_turned_like(got, S, max(first.extent, second.extent))
        yield compare("scores after the change", got, expected)


def _as_is_and_negated(subject: Subject, values: Values) -> tuple[PCAFit, PCAFit]:
    return subject(values), subject(values, X=-values["X"][::-1])


mirror = Experiment("mirror", without_new_rows, _as_is_and_negated)


@law("pca.sign-invariance", on=mirror, needs=[RESULT, EXACT])
def sign_invariance(first: PCAFit, negated: PCAFit) -> Findings:
    """Negating the data and reordering its rows changes only the signs of the components, or turns those
    whose eigenvalues tie. Each column of scores has the sign of its component."""
    yield from unchanged(first, negated)
    for fit in (first, negated):
        if fit.has("components", "scores"):
            yield at_least("scores . (Z v) / m", fit.overlap(fit.components), np.zeros(fit.k))


@law("pca.invariance", on=Experiment("motion", without_new_rows, as_is_and_turned), needs=[RESULT, EXACT])
def invariance(first: PCAFit, moved: PCAFit) -> Findings:
    """Turning the data turns the components, stretching it stretches the scores, and a shift changes
    nothing."""
    return unchanged(first, moved, stretch=STRETCH, turn=reflection(first.d))


# Whitening and chunks, under which the laws on one call must still hold.


def _held_to(fit: PCAFit, *others: Law) -> Findings:
    traits = frozenset({*fit.outputs, *fit.arguments, *[EXACT.name] * fit.exact})
    for other in others:
        if not other.lacks(traits):
            yield from other(fit)


def _whitened_cases(draw: Draw) -> Values:
    """Now and then the last component is a constant column, which has no variance to divide by."""
    values = cases(draw)
    (m, d), constant = values["X"].shape, draw.recipe.seed % 4 == 1
    if constant and m > d > 1 and draw.table is None:
        return values | {"X": np.c_[values["X"][:, 1:], np.ones(m)], "k": d, "whiten": True}
    return values | {"k": max(1, min(values["k"], rank(values["X"]))), "whiten": True}


whitened = Experiment("whitened", _whitened_cases, stressed=0)


@law("pca.whitening", on=whitened, needs=[has.whiten, has.scores | has.transformed])
def whitening(fit: PCAFit) -> Findings:
    """With `whiten`, each column of scores is divided by its standard deviation. New rows are divided by the
    same, the components stay as they are, and the densities still follow from the model's covariance."""
    if "scores" in fit and fit.exact:
        got = fit.as_returned("scores").reshape(fit.m, -1).astype(float).var(axis=0) * fit.whitening_divisor
        yield compare("variance of the whitened scores", got, fit.unit_variances)
    yield from _held_to(fit, orthonormal, variances, scores, new_rows, density)


@law("pca.whitened-model", on=whitened, needs=[has.whiten, has.reconstructed | (has.covariance & EXACT)])
def whitened_model(fit: PCAFit) -> Findings:
    """Whitening changes neither the reconstructed rows nor the model's covariance."""
    return _held_to(fit, reconstruction, model_covariance)


def _chunked_cases(draw: Draw) -> Values:
    """Nothing is cut off between the chunks: k is the rank. The rows are often sorted."""
    X = draw.data(rows=6)
    X = X[X[:, 0].argsort()] if draw.chance(0.5) else X
    k = max(1, rank(X))
    return {"X": X, "k": k, "chunks": draw.chunks(len(X), first=max(k, 2)), "X_new": draw.new_rows(X)}


@law("pca.chunks", on=Experiment("chunked", _chunked_cases, stressed=0), needs=[has.chunks], audited=True)
@assuming(nothing_cut_off)
def chunks(fit: PCAFit) -> Findings:
    """Fed in chunks, a PCA that keeps as many components as the data's rank gives the result of one batch."""
    return _held_to(fit.as_if_exact(), eigenvectors, variances, scores, new_rows, model_covariance)


# Where the subject chooses k.


def _shares_to_keep(draw: Draw) -> Values:
    return {"X": draw.data(columns=2), "k": 1, "share": draw.pick((0.5, 0.8, 0.9, 0.95, 0.99, 0.25))}


def _at_a_share_and_a_tie(subject: Subject, values: Values) -> list[PCAFit]:
    """The second call asks for exactly the share that the first one reported."""
    first = subject(values)
    reported = float(np.cumsum(first.ratios)[-1]) if "ratios" in first else 1
    return [first, subject(values, share=reported)] if 0 < reported < 0.999 else [first]


by_share = Experiment("share", _shares_to_keep, _at_a_share_and_a_tie, stressed=0)


@law("pca.share", on=by_share, needs=[has.share, RESULT, EXACT])
def share(fits: list[PCAFit]) -> Findings:
    """Given a share in place of k, it keeps the fewest components that explain that share of the variance. If
    the share is declared `exceeded`, to meet it exactly is not enough."""
    for fit in fits:
        yield at_least(f"share explained by its {fit.k} components", fit.explained(fit.k), fit.share)
        yield at_most("share explained by one component fewer", fit.explained(fit.k - 1), fit.share)
        if fit.must_exceed_the_share:
            reported = np.cumsum(fit.ratios)[-1]
            yield exactly("sum of the ratios", f"{reported:g}", f"over {fit.share:g}", reported > fit.share)
        yield from _held_to(fit, variances, noise)


def _close_calls(draw: Draw) -> Values:
    """One variance is within 1% of the size at which its axis starts to count, so that every term tells."""
    d = draw.between(3, 7)
    m, strong = draw.between(d + 3, 12 * d), draw.between(1, d - 2)
    spectrum = np.r_[np.geomspace(90, 60, strong), 0, np.geomspace(1, 0.8, d - strong - 1)]
    low, high = 1.05, 50.0
    while high > 1.004 * low:
        spectrum[strong] = middle = np.sqrt(low * high)
        low, high = (low, middle) if pca.likeliest_k(spectrum, m) > strong else (middle, high)
    spectrum[strong] = draw.pick((low / 1.004, high * 1.004))
    uncorrelated = np.linalg.qr(pca.center(draw.rng.normal(size=(m, d))))[0]
    X = uncorrelated * np.sqrt(m * spectrum) @ rotations(draw.rng, 1, d)[0] * draw.pick((1, 0.1, 10))
    return {"X": X.round(6), "k": 1, "mle": True}


@law("pca.mle", on=Experiment("mle", _close_calls, planted=True), needs=[has.mle, RESULT, EXACT])
def mle(fit: PCAFit) -> Findings:
    """With `mle`, it keeps the number of components from 1 to d - 1 that has the most evidence by Minka's
    criterion."""
    best = pca.likeliest_k(fit.spectrum[0], fit.m)
    yield exactly("components kept", fit.k, fit.d - 1, fit.k < fit.d, "<=")
    if fit.k < fit.d:
        yield at_least(f"evidence for {fit.k} components, against {best}", *map(fit.evidence, (fit.k, best)))


# Laws that hold in most trials, for approximate methods too.

_ROWS, _RATE = 60, 0.2
WIDE = 40  # columns: enough for the noise to crowd the axes out of a small sketch
_SKETCH_LOSS = 0.05  # of one variance. With two spare vectors and two power steps, it is about 0.001


def clear_axes(draw: Draw) -> Values:
    """k strong directions over noise. In few columns, each has well under the variance of the one before."""
    k, d = draw.setting
    trials = planned_trials(draw, _RATE)
    deviations = np.r_[np.geomspace(8, 8 / min(2 ** (k - 1), 8), k), np.full(d - k, 0.1)]
    if d >= WIDE:
        deviations = np.r_[np.geomspace(8, 6, k), np.full(d - k, 2)]
    X = (draw.rng.normal(size=(trials, _ROWS, d)) * deviations) @ rotations(draw.rng, trials, d) + 5
    return {"X": X.round(2), "k": k, "seed": draw.seed()}


def close_axes(draw: Draw) -> Values:
    """Two directions come close behind the first k, so a sketch without room for them mixes them in."""
    k, d = draw.setting
    trials = planned_trials(draw, _RATE)
    deviations = np.sqrt(np.r_[np.geomspace(2, 1, k), 0.75, 0.75, np.full(d - k - 2, 0.1)])
    noise = draw.rng.normal(size=(trials, _ROWS, d))
    uncorrelated = np.linalg.qr(noise - noise.mean(axis=1, keepdims=True))[0]
    X = (50 * uncorrelated * deviations) @ rotations(draw.rng, trials, d)
    return {"X": X.round(2), "k": k, "seed": draw.seed()}


def _shares(fit: PCAFit) -> list[Array]:
    """Each output's account of the share of the variance along each component."""
    found = [fit.ratios] if "ratios" in fit else []
    if "variances" in fit:
        found.append(fit.variances / fit.divisor / fit.total)
    if "singular_values" in fit:
        found.append(fit.singular_values**2 / fit.m / fit.total)
    if "scores" in fit:
        found.append(fit.scores.var(axis=0) / fit.total)
    if "components" in fit:
        found.append(fit.along / fit.total)
    return found


@in_most_trials(
    "pca.recovery",
    "trials far from the principal axes",
    cases=clear_axes,
    settings=((1, 3), (2, 4), (3, 8), (5, 6), (8, 12), (5, WIDE)),  # components and columns
    rate=lambda values: _RATE,
    needs=[RESULT],
)
def recovery(fit: PCAFit, planted: Array) -> bool:
    """Where the principal axes stand out clearly, the first j components explain the same share of the
    variance as the first j true axes, within 0.1 (0.02 if k = 1). None explains under half its share. This
    holds in 80% of the trials."""
    right = fit.top_values / fit.total
    within = 0.02 if fit.k == 1 else 0.1
    return any(
        np.abs(np.cumsum(shares - right)).max() > within or (shares < right / 2).any()
        for shares in _shares(fit)
    )


@in_most_trials(
    "pca.sketch-size",
    "trials in which the sketch lost variance",
    cases=close_axes,
    settings=((8, WIDE),),  # components and columns
    rate=lambda values: _RATE,
    needs=[RESULT, RANDOMIZED],
)
def sketch_size(fit: PCAFit, planted: Array) -> bool:
    """Where two more axes come close behind the first k, each component of a randomized solver holds 95% of
    the variance of its axis, in 80% of the trials."""
    right = fit.top_values / fit.total
    return any((shares < (1 - _SKETCH_LOSS) * right).any() for shares in _shares(fit))
