"""The laws of PCA."""

from collections.abc import Iterator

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
from unsupcheck.properties.evidence import (
    LIMIT,
    Evidence,
    Findings,
    Undecided,
    at_least,
    compare,
    either,
)
from unsupcheck.properties.fit import APPROXIMATION
from unsupcheck.properties.function import as_returned, fixed_signs
from unsupcheck.properties.law import Experiment, Law, Subject, law
from unsupcheck.properties.pca import laws
from unsupcheck.properties.pca.model import PCAFit
from unsupcheck.properties.quantity import Range

# ---- Certificates on a single PCA result. Vectors are never compared where eigenvalues leave them free.


def cases(draw: Draw) -> Values:
    X = draw.data()
    k = min(X.shape) if draw.chance(0.3) else draw.between(1, min(X.shape))
    return {"X": X, "k": draw.given_k or k} | sometimes(draw, X_new=(0.9, draw.new_rows(X)))


single = Experiment("fit", cases, grows=True, stressed=0.25)


@law("pca.orthonormal", on=single, needs="components")
def orthonormal(fit: PCAFit) -> Findings:
    """The components have unit length and are at right angles."""
    V, growth = fit.components, np.minimum(fit.dual_growth, max(1, 1 / np.sqrt(100 * LIMIT * fit.u)))
    yield compare("components @ components.T", V @ V.T, np.eye(fit.k), fit.u * np.outer(growth, growth))


@law("pca.eigenvectors", on=single, needs="components exact")
def eigenvectors(fit: PCAFit) -> Findings:
    """C v = lambda v for each component v, with the k largest eigenvalues of the covariance C in
    falling order."""
    V, values = fit.components, fit.spectrum[0][: fit.k, None]
    yield compare("C v", V @ fit.C, values * V, fit.residual_errors).sized(fit.cross_sizes)
    yield compare("variance along each component", fit.along, values[:, 0], fit.variance_errors).sized(
        fit.sizes
    )


@law("pca.variances", on=single, needs="variances|ratios exact")
def variances(fit: PCAFit) -> Findings:
    """The variances are the k largest eigenvalues of the covariance, and the ratios divide them by the
    variance of all d columns."""
    values = fit.spectrum[0][: fit.k]
    if "variances" in fit:
        unit = fit.variance_errors * fit.divisor
        yield compare("variances", fit.variances, values * fit.divisor, unit).sized(fit.sizes * fit.divisor)
    if "ratios" in fit:
        yield _ratios(fit, values)


def _ratios(fit: PCAFit, variances: Array) -> Evidence:
    unit = (fit.variance_errors + fit.u * np.abs(variances)) / fit.total
    return compare("ratios", fit.ratios, variances / fit.total, unit).sized(fit.sizes / fit.total)


def kept_by_a_sketch(fit: PCAFit, what: str, got: Array) -> Evidence:
    """`got` are variances with divisor m."""
    return compare(what, got, fit.along, fit.variance_errors, Range(fit.left_out, over=0)).sized(fit.sizes)


@law("pca.sketched-axes", on=single, needs="components randomized")
def sketched_axes(fit: PCAFit) -> Findings:
    """The j-th component of a randomized solver holds at least a quarter of the j-th largest eigenvalue."""
    least = fit.spectrum[0][: fit.k] / 4  # two power steps favor its axis a thousandfold over so weak a one
    yield at_least("variance along each component", fit.along, least, fit.variance_errors).sized(fit.sizes)


@law("pca.sketched-variances", on=single, needs="variances|ratios components sketched")
def sketched_variances(fit: PCAFit) -> Findings:
    """A randomized or incremental solver reports no more than the variance along each component, and a
    randomized one little less. The ratios divide that by the variance of all d columns."""
    variances = fit.variances / fit.divisor if "variances" in fit else fit.ratios * fit.total
    yield kept_by_a_sketch(fit, "variance kept", variances)
    if fit.has("variances", "ratios"):
        yield _ratios(fit, variances)


def _sketched(fit: PCAFit) -> Findings:
    """A randomized SVD returns U S, which only approximates Z V. What it has exactly is U^T Z = S V^T."""
    variances = (fit.scores**2).mean(axis=0, dtype=float)
    yield compare(
        "s^T Z / m",
        fit.scores.T @ fit.Z / fit.m,
        variances[:, None] * fit.components,
        fit.score_error * np.sqrt(fit.total),
    ).sized(fit.cross_sizes)
    least = fit.along / 4  # or else a column of zeros would do
    least[0] = fit.spectrum[0][0] / 2
    yield at_least("variance of the scores", variances, least, fit.variance_errors).sized(fit.sizes)


@law("pca.scores", on=single, needs="scores components|exact")
def scores(fit: PCAFit) -> Findings:
    """The scores are the centered rows projected on the components. Alone, they are centered, uncorrelated
    eigenvectors of the Gram matrix whose variances are the k largest eigenvalues."""
    largest = np.maximum(fit.scores.max(axis=0), -fit.scores.min(axis=0))
    unit, sizes = fit.score_errors + fit.whitening_error * largest, np.sqrt(fit.sizes)
    if "components" in fit:
        found = fit.by_rows(lambda rows: compare("scores", fit.scores[rows], fit.projected(rows), unit))
        projected = [found.sized(np.maximum(sizes, largest))]
        yield from projected if fit.exact else either(projected, _sketched(fit))
        return
    S, values = fit.centered_scores.astype(float, copy=False), fit.spectrum[0][: fit.k]
    if fit.mean_is_zero:
        yield compare("mean of the scores", S.mean(axis=0), np.zeros(fit.k), unit).sized(sizes)
    deviations, errors = np.sqrt(values + fit.variance_errors), np.sqrt(fit.variance_errors)
    spoiled = np.outer(errors, errors) + np.outer(unit, deviations) + np.outer(deviations, unit)
    at_worst = fit.score_error * np.sqrt(fit.total) * (1 + fit.whitened * fit.dual_growth.max())
    yield compare(
        "covariance of the scores", S.T @ S / fit.m, np.diag(values), np.minimum(spoiled, at_worst)
    ).sized(np.outer(sizes, sizes))
    yield compare("Z Z^T s / m", fit.Z @ (fit.Z.T @ S) / fit.m, values * S, unit * fit.total * np.sqrt(fit.m))


def signed_like(got: Array, expected: Array) -> Array:
    """The expected columns, each with the sign that the subject chose."""
    return expected * np.where((got * expected).sum(axis=0) < 0, -1, 1)


@law("pca.new-rows", on=single, needs="X_new transformed components|exact")
def new_rows(fit: PCAFit) -> Findings:
    """New rows are centered and scaled as the training rows were, and projected on the same components."""
    if "X_new" not in fit:
        return
    rows = fit.prepared(fit.X_new)
    length = np.linalg.norm(rows, axis=1).max()
    unit = fit.score_error + fit.u * length
    whitening = fit.whitening_error * np.abs(fit.transformed).max(axis=0)
    if "components" in fit:
        expected = rows @ fit.components.T
        unit = np.minimum(unit, fit.projection_errors(abs(fit.X_new).max(axis=0)) + fit.score_errors)
        sizes = np.maximum(np.sqrt(fit.sizes), np.abs(expected).max(axis=0))
        yield compare("transformed", fit.transformed, expected, unit + whitening).sized(sizes)
        return
    alone = [(axes[0], error) for axes, error in fit.eigenspaces if len(axes) == 1]
    if alone:
        columns, errors = map(np.array, zip(*alone))
        axes, got = fit.spectrum[1][columns], fit.transformed[:, columns]
        expected = signed_like(got, rows @ axes.T)
        if "scores" in fit:  # they settle the sign, unless the component has no variance
            overlap = (fit.centered_scores[:, columns] * (fit.Z @ axes.T)).mean(axis=0)
            sure = np.abs(overlap) > 100 * LIMIT * fit.u * fit.total
            expected = np.where(sure, np.sign(overlap) * (rows @ axes.T), expected)
        unit = unit + errors * length + whitening[columns]
        yield compare("transformed", got, expected, unit).sized(
            np.abs(expected).max(axis=0) + np.sqrt(fit.sizes[columns])
        )


def same_eigenspaces(fit: PCAFit, what: str, got: Array, expected: Array, length: float) -> Findings:
    """Columns, one for each axis, that agree up to sign and up to a rotation within each eigenspace."""
    aligned, unit = got.copy(), np.full(fit.k, np.inf)
    for axes, error in fit.eigenspaces:
        if len(axes) == 1:
            aligned[:, axes] = signed_like(got[:, axes], expected[:, axes])
        else:
            left, _, right = np.linalg.svd(expected[:, axes].T @ got[:, axes])
            aligned[:, axes] = expected[:, axes] @ left @ right
        unit[axes] = 2 * length * (error + fit.u * fit.dual_growth[axes] ** (1 + fit.whitened))
    if fit.eigenspaces:
        yield (
            compare(what, got.T, aligned.T, unit[:, None])
            if what == "components"
            else compare(what, got, aligned, unit)
        )


# ---- Laws that relate two PCA calls.

Pair = tuple[PCAFit, PCAFit]
RESULT = "components|variances|ratios|scores"


def without_new_rows(draw: Draw) -> Values:
    return without(cases(draw), "X_new")


def unchanged(first: PCAFit, second: PCAFit, stretch: float = 1, turn: Array | None = None) -> Findings:
    """The second call saw the rows in reverse, with columns that `turn` and `stretch` take from the
    first's."""
    rougher = first if first.u >= second.u else second
    if "ratios" in first:
        yield compare("ratios after the change", second.ratios, first.ratios, 2 * rougher.u)
    if "variances" in first:
        unit = 2 * rougher.u * second.total * second.divisor
        yield compare("variances after the change", second.variances, stretch**2 * first.variances, unit)
    if "components" in first:
        expected = first.components if turn is None else first.components @ turn
        yield from same_eigenspaces(
            rougher, "components after the change", second.components.T, expected.T, 1
        )
    if "scores" in first:
        got, expected = second.centered_scores[::-1], stretch * first.centered_scores
        yield from same_eigenspaces(
            rougher, "scores after the change", got, expected, max(first.extent, second.extent)
        )


def _mirrored(subject: Subject, values: Values) -> Pair:
    return subject(values), subject(values, X=-values["X"][::-1])


mirror = Experiment("mirror", without_new_rows, _mirrored)


@law("pca.sign-invariance", on=mirror, needs=f"{RESULT} exact")
def sign_invariance(fits: Pair) -> Findings:
    """Under reordered rows and X -> -X, the projector on each separated eigenspace is unchanged, and
    each score column carries its component's sign. The signs themselves are free."""
    yield from unchanged(*fits)
    for fit in fits:
        if fit.has("components", "scores"):
            overlap = (fit.centered_scores * (fit.Z @ fit.components.T)).mean(axis=0)
            yield at_least(
                "scores . (Z v) / m", overlap, np.zeros(fit.k), fit.score_error * np.sqrt(fit.total)
            )


@law("pca.invariance", on=Experiment("motion", without_new_rows, as_is_and_turned), needs=f"{RESULT} exact")
def invariance(fits: Pair) -> Findings:
    """Turning the data turns the components, stretching it stretches the scores, and a shift changes
    nothing."""
    return unchanged(*fits, stretch=STRETCH, turn=reflection(fits[0].d))


def with_fixed_signs(fit: PCAFit) -> Values:
    if fit.undefined() or fit.above_the_rank:
        raise Undecided("components past the rank are free")
    outputs = as_returned(fit)
    columns = [
        outputs[n].T if n == "components" else outputs[n]
        for n in ("components", "scores", "transformed")
        if n in outputs
    ]
    signs = fixed_signs(columns[0]) if columns else np.ones(fit.k)
    turned = {"components": signs[:, None], "scores": signs, "transformed": signs}
    return {name: value * turned.get(name, 1) for name, value in outputs.items()}


# ---- Laws on what a PCA offers past its components: whitening, reconstruction, the noise, and chunks.


def _axes(fit: PCAFit) -> tuple[Array, float]:
    """The subject's components or else the oracle's, and the error of the space that they span."""
    if "components" in fit:
        return fit.components, fit.u * float(fit.dual_growth.max())
    if not fit.exact or not fit.eigenspaces or fit.eigenspaces[-1][0][-1] < fit.k - 1:
        raise Undecided("the k-th variance ties with the next, so the components are not settled")
    return fit.spectrum[1][: fit.k], fit.eigenspaces[-1][1] + fit.u * float(fit.dual_growth.max())


@law("pca.reconstruction", on=laws.single, needs="reconstructed components|exact")
def reconstruction(fit: PCAFit) -> Findings:
    """The reconstructed rows are the scores times the components, back in the data's own units."""
    (V, error), rows = _axes(fit), fit.prepared()
    scores = fit.scores if fit.has("scores", "components") and not fit.exact else rows @ V.T
    unit = fit.score_error + (error + np.max(fit.whitening_error)) * np.linalg.norm(rows, axis=1).max()
    if "components" in fit:  # a column takes in the error of each score by its loading
        of_scores = fit.score_errors + fit.whitening_error * np.abs(scores).max(axis=0)
        own = (fit.eps * (fit.terms + fit.k) + fit.scale_error) * fit.top / fit.scale
        unit = np.minimum(unit, of_scores @ np.abs(V) + own + fit.score_errors.min())
    expected, sizes = scores @ V * fit.scale + fit.origin, np.where(fit.top > 0, fit.top, fit.magnitude)
    yield compare("reconstructed", fit.reconstructed, expected, unit * fit.scale).sized(sizes)


def _noise_levels(fit: PCAFit) -> Iterator[float]:
    """With fewer rows than columns, the mean may leave out the directions that no m rows could reach."""
    for count in dict.fromkeys((fit.d, min(fit.m, fit.d))):
        yield pca.noise(fit.spectrum[0][:count], fit.k) * fit.divisor


@law("pca.noise", on=laws.single, needs="noise exact")
def noise(fit: PCAFit) -> Findings:
    """The noise is the mean of the eigenvalues after the first k, and 0 if none is left."""
    unit = fit.u * fit.total * fit.divisor
    expected = min(_noise_levels(fit), key=lambda level: abs(level - fit.noise))
    yield compare("noise", fit.noise, expected, unit).sized(
        expected if fit.k < fit.unit_free_rank else fit.total
    )


@law("pca.model-covariance", on=laws.single, needs="covariance exact")
def model_covariance(fit: PCAFit) -> Findings:
    """The model's covariance has each component's variance along it, and the noise in other directions."""
    (V, error), variances = _axes(fit), fit.spectrum[0][: fit.k] * fit.divisor
    models = (pca.model_covariance(V, variances, level) for level in _noise_levels(fit))
    unit = (fit.u + error) * fit.total * fit.divisor
    least = fit.total * (fit.unit_free_rank < fit.d)  # past the rank, a variance has no size of its own

    def held_to(model: Array) -> Findings:
        deviations = np.sqrt(np.maximum(np.diag(model), least))
        yield compare("covariance", fit.covariance, model, unit).sized(np.outer(deviations, deviations))

    return either(*map(held_to, models))


def _held_to(fit: PCAFit, *others: Law) -> Findings:
    traits = frozenset({*fit.outputs, *fit.arguments, *["exact"] * fit.exact})
    for other in others:
        if not other.lacks(traits):
            yield from other(fit)


def _whitened_cases(draw: Draw) -> Values:
    values = laws.cases(draw)
    return values | {"k": max(1, min(values["k"], rank(values["X"]))), "whiten": True}


whitened = Experiment("whitened", _whitened_cases, stressed=0)


@law("pca.whitening", on=whitened, needs="whiten scores|transformed")
def whitening(fit: PCAFit) -> Findings:
    """With `whiten`, each column of scores is divided by its standard deviation. New rows are divided by the
    same, and the components stay as they are."""
    if "scores" in fit and fit.exact:
        got = fit.returned["scores"].reshape(fit.m, -1).astype(float).var(axis=0) * fit.whitening_divisor
        yield compare("variance of the whitened scores", got, np.ones(fit.k), 2 * fit.whitening_error)
    yield from _held_to(fit, laws.orthonormal, laws.variances, laws.scores, laws.new_rows)


@law("pca.whitened-model", on=whitened, needs="whiten reconstructed|covariance+exact")
def whitened_model(fit: PCAFit) -> Findings:
    """Whitening changes neither the reconstructed rows nor the model's covariance."""
    return _held_to(fit, reconstruction, model_covariance)


def _chunked_cases(draw: Draw) -> Values:
    """Nothing is cut off between the chunks: k is the rank. The rows are often sorted."""
    X = draw.data(rows=6)
    X = X[X[:, 0].argsort()] if draw.chance(0.5) else X
    k = max(1, rank(X))
    return {"X": X, "k": k, "chunks": draw.chunks(len(X), first=max(k, 2)), "X_new": draw.new_rows(X)}


@law("pca.chunks", on=Experiment("chunked", _chunked_cases, stressed=0), needs="chunks", audited=True)
def chunks(fit: PCAFit) -> Findings:
    """Fed in chunks, a PCA that keeps as many components as the data's rank gives the result of one batch."""
    if len(fit.chunks) == 1 or fit.k >= rank(fit.X, fit.eps):
        yield from _held_to(fit.as_if_exact(), laws.eigenvectors, laws.variances, laws.scores, laws.new_rows)


# ---- The statistical law for PCA, which holds for approximate methods too.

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
    needs="components|scores|variances|ratios",
)
def recovery(fit: PCAFit, planted: Array) -> bool:
    """Where the principal axes stand out clearly, the first j components hold the share of the variance that
    the first j axes do, within 0.1, or 0.02 for a lone axis. None holds under half its share. That is so in
    80% of the trials."""
    right = fit.spectrum[0][: fit.k] / fit.total
    within = 0.02 if fit.k == 1 else APPROXIMATION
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
    needs="components|scores|variances|ratios randomized",
)
def sketch_size(fit: PCAFit, planted: Array) -> bool:
    """Where two more axes come close behind the first k, each component of a randomized solver holds 95% of
    the variance of its axis, in 80% of the trials."""
    right = fit.spectrum[0][: fit.k] / fit.total
    return any((shares < (1 - _SKETCH_LOSS) * right).any() for shares in _shares(fit))
