"""Certificates on a single PCA result. Vectors are never compared where eigenvalues leave them free."""

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.fixtures.draw import Draw
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.common_laws import sometimes
from unsupcheck.properties.evidence import LIMIT, Evidence, Findings, Range, at_least, compare, either
from unsupcheck.properties.law import Experiment, law
from unsupcheck.properties.pca.observation import PCAFit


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
