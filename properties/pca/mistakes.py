"""Mistakes in PCA."""

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.oracle import pca
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.mistake import MISBEHAVIOR, alike, instead, mistake
from unsupcheck.properties.pca.model import PCAFit

_AXES = ("C v", "variance along each component", "components")
_SCORES = ("scores", "mean of the scores", "covariance of the scores", "Z Z^T s / m")
SPECTRUM = (*_AXES, *_SCORES, "variances", "ratios")


def _stretches(fit: PCAFit) -> list[float]:
    """What the choices of m or m - 1, in the scale and in the covariance, can do to a variance."""
    return [(fit.m / (fit.m - 1)) ** power for power in (0, 1, -1, 2, -2)]


def decomposes(fit: PCAFit, Z: Array) -> bool:
    """Whether the outputs are those of Z^T Z / m, and not those of the right covariance."""
    (values, axes), (right_values, right_axes), k = pca.principal_axes(pca.covariance(Z)), fit.spectrum, fit.k
    if "ratios" in fit and instead(fit.ratios, values[:k] / values.sum(), right_values[:k] / fit.total):
        return True
    if "components" in fit and instead(*(np.abs(V[0]) for V in (fit.components, axes, right_axes))):
        return True
    if "variances" in fit:
        got, right = fit.variances, right_values[:k] * fit.divisor
    elif "scores" in fit:
        got, right = (fit.scores**2).mean(axis=0), right_values[:k]
    else:
        return False
    return any(instead(got, values[:k] * stretch, right) for stretch in _stretches(fit)) and not any(
        alike(fit, values[:k] * stretch, right) for stretch in _stretches(fit)
    )


def projected(fit: PCAFit, training: Array | None, new: Array | None) -> Values:
    """The scores of these rows, on the subject's components or else up to sign on the oracle's."""
    found: Values = {}
    for name, whats, rows in (("scores", _SCORES, training), ("transformed", ("transformed",), new)):
        if rows is not None and "components" in fit:
            found |= {whats[0]: rows @ fit.components.T}
        elif rows is not None and name in fit:
            same = alike(fit, np.abs(getattr(fit, name)[:, 0]), np.abs(rows @ fit.spectrum[1][0]))
            right = fit.prepared(fit.X if name == "scores" else fit.X_new)
            found |= dict.fromkeys(whats, same and not alike(fit, rows, right))
    return found


@mistake(MISBEHAVIOR)
def wide_data(fit: PCAFit) -> bool:
    """data with no more rows than columns is not handled. `eig` turns complex there; use `eigh` or `svd`."""
    return fit.m <= fit.d


@mistake(*SPECTRUM)
def unsorted(fit: PCAFit) -> bool | None:
    """the eigenvectors are not sorted by falling eigenvalue."""
    if "components" in fit:
        got = fit.along
    elif "scores" in fit or "variances" in fit:
        got = fit.scores.var(axis=0) if "scores" in fit else fit.variances / fit.divisor
    else:
        got = fit.ratios * fit.total
    values = fit.spectrum[0]
    return instead(got, values[np.abs(got[:, None] - values).argmin(axis=1)], values[: fit.k]) and not alike(
        fit, got, values[: fit.k]
    )


@mistake(*_AXES)
def rows_sorted(fit: PCAFit) -> bool | None:
    """the rows of the eigenvector matrix are reordered instead of its columns."""
    if fit.d < 3:
        return None  # with two columns it looks like other mistakes
    first, axes = np.abs(fit.components[0]), np.abs(fit.spectrum[1])
    shuffled = (alike(fit, np.sort(first), np.sort(axis)) and not alike(fit, first, axis) for axis in axes)
    return any(shuffled)


@mistake(*_AXES)
def rows_for_columns(fit: PCAFit) -> bool:
    """the rows of the eigenvector matrix are taken for the eigenvectors, which are its columns."""
    first = np.abs(fit.components[0])
    transposed = (np.sort(np.abs(column)) for column in fit.spectrum[1].T)
    return (fit.d > 2 and any(alike(fit, np.sort(first), column) for column in transposed)) or (
        fit.d == 2 and alike(fit, first, np.abs(fit.spectrum[1][0]))
    )


@mistake(*_SCORES, "transformed", declare={"centered": False})
def scores_uncentered(fit: PCAFit) -> Values:
    """the rows are projected without being centered."""
    return projected(fit, fit.X / fit.scale, fit.X_new / fit.scale if "X_new" in fit else None)


@mistake(*SPECTRUM)
def covariance_uncentered(fit: PCAFit) -> bool:
    """the data is not centered before it is decomposed."""
    return decomposes(fit, fit.X / fit.scale)


@mistake("transformed")
def new_rows_own_mean(fit: PCAFit) -> Values:
    """new rows are centered on their own mean instead of the training mean."""
    return projected(fit, None, pca.center(fit.X_new) / fit.scale)


@mistake(*SPECTRUM)
def standardized(fit: PCAFit) -> bool:
    """the columns are standardized. If that is meant, name the function standardized_pca, or without
    a wrapper use --as standardized_pca."""
    return decomposes(fit, pca.standardize(fit.X))


@mistake("variances", declare={"ddof": None})
def no_divisor(fit: PCAFit) -> Array:
    """the variances are sums of squares, not divided by m or m - 1."""
    return fit.top_values * fit.m


@mistake("variances", "ratios")
def singular_values_unsquared(fit: PCAFit) -> Values:
    """the singular values are not squared."""
    roots = np.sqrt(fit.spectrum[0] * fit.m)
    divisors = (1, fit.m, fit.m - 1, np.sqrt(fit.m), np.sqrt(fit.m - 1))
    return {
        "variances": [roots[: fit.k] / divisor for divisor in divisors],
        "ratios": roots[: fit.k] / roots.sum(),
    }


@mistake("variances", "ratios")
def eigenvalues_squared(fit: PCAFit) -> Values:
    """the eigenvalues are squared, as if they were singular values."""
    squares = (fit.spectrum[0] * fit.divisor) ** 2
    return {"variances": squares[: fit.k], "ratios": squares[: fit.k] / squares.sum()}


@mistake("ratios")
def ratios_of_the_kept(fit: PCAFit) -> Array:
    """the ratios divide by the variance of the k kept components instead of all d columns."""
    return fit.top_values / fit.top_values.sum()


@mistake("ratios")
def ratios_mix_divisors(fit: PCAFit) -> list[Array]:
    """the ratios mix the divisors m and m - 1."""
    return [fit.top_values / fit.total * stretch for stretch in _stretches(fit)[1:3]]


@mistake("ratios")
def ratios_cumulative(fit: PCAFit) -> Array:
    """the ratios are cumulative."""
    return fit.top_values.cumsum() / fit.total


@mistake("scores", "transformed")
def signs_changed_later(fit: PCAFit) -> Values:
    """the signs of the components and of the scores are chosen separately."""
    rows = {"scores": fit.prepared(fit.X)} | (
        {"transformed": fit.prepared(fit.X_new)} if "X_new" in fit else {}
    )
    right = {name: rows[name] @ fit.components.T for name in rows if name in fit}
    return {
        name: scores * np.sign((scores * getattr(fit, name)).sum(axis=0)) for name, scores in right.items()
    }


@mistake(*_SCORES, declare={"whitened": True})
def scores_whitened(fit: PCAFit) -> bool:
    """the scores are whitened, or lack their singular values."""
    variances = fit.scores.var(axis=0)
    return any(
        alike(fit, variances, np.full(fit.k, value)) for value in (1, 1 - 1 / fit.m, 1 / fit.m)
    ) and not alike(fit, variances, fit.top_values)


@mistake(*_SCORES)
def scores_scaled_again(fit: PCAFit) -> bool:
    """each column of scores is scaled by an eigenvalue or a singular value too many."""
    values, got = fit.top_values, fit.scores.var(axis=0)
    sizes = (1, fit.m, fit.m - 1, fit.m / (fit.m - 1))
    candidates = (values * (values * size) ** power for size in sizes for power in (1, 2))
    of_unit_vectors = ((values * size) ** 2 / fit.m for size in sizes)
    return any(instead(got, candidate, values) for candidate in (*candidates, *of_unit_vectors))


@mistake("variance of the whitened scores")
def whitened_by_the_variance(fit: PCAFit) -> list[Array]:
    """whitening divides by the variance instead of its square root."""
    return [stretch / fit.top_values for stretch in _stretches(fit)]


@mistake("variance of the whitened scores")
def whitened_by_singular_values(fit: PCAFit) -> list[Array]:
    """whitening divides by the singular values, and leaves out the root of the number of rows."""
    return [np.full(fit.k, stretch / fit.m) for stretch in _stretches(fit)]


@mistake("variance of the whitened scores")
def whiten_ignored(fit: PCAFit) -> list[Array]:
    """whiten is ignored."""
    return [stretch * fit.top_values for stretch in _stretches(fit)]


@mistake("reconstructed")
def mean_not_added_back(fit: PCAFit) -> Array:
    """the reconstruction does not add the mean back."""
    return fit.prepared(fit.X) @ fit.components.T @ fit.components * fit.scale


@mistake("reconstructed")
def whitening_not_undone(fit: PCAFit) -> Array:
    """the reconstruction does not undo the whitening."""
    return fit.as_returned("scores") @ fit.components * fit.scale + fit.origin


@mistake("noise")
def noise_is_a_sum(fit: PCAFit) -> float:
    """the noise is the sum of the leftover variances instead of their mean."""
    return float(fit.spectrum[0][fit.k :].sum() * fit.divisor)


@mistake("covariance")
def noise_counted_twice(fit: PCAFit) -> Array:
    """the noise is added along the components too."""
    values = fit.spectrum[0] * fit.divisor
    noise = pca.noise(values, fit.k)
    return pca.model_covariance(fit.components, values[: fit.k] + noise, noise)


@mistake(*SPECTRUM)
def chunk_means_ignored(fit: PCAFit) -> bool | None:
    """each chunk is centered on its own mean, and the differences between those means are lost."""
    if "chunks" not in fit:
        return None
    parts = np.split(fit.decomposed(fit.X), np.cumsum(fit.chunks)[:-1])
    return decomposes(fit, np.vstack([part - part.mean(axis=0) for part in parts]))
