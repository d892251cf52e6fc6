"""Laws on what a PCA offers past its components: whitening, reconstruction, the noise, and chunks."""

from collections.abc import Iterator

import numpy as np

from unsupcheck.fixtures.case import Values, rank
from unsupcheck.fixtures.draw import Draw
from unsupcheck.oracle import pca
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.evidence import Findings, Undecided, compare, either
from unsupcheck.properties.law import Experiment, Law, law
from unsupcheck.properties.pca import laws
from unsupcheck.properties.pca.observation import PCAFit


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
