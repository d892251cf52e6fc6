"""Mistakes in PCA, plain and standardized."""

from typing import Any

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.oracle import pca
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.mistakes.mistake import MISBEHAVIOR, alike, instead, mistake
from unsupcheck.properties.pca.run import PCARun

_BOTH = "pca standardized_pca"
_AXES = ("C v", "variance along each component", "components")
_SCORES = ("scores", "mean of the scores", "covariance of the scores", "Z Z^T s / m")
_SPECTRUM = (*_AXES, *_SCORES, "variances", "ratios")


def _stretches(run: PCARun) -> list[float]:
    """What the choices of m or m - 1, in the scale and in the covariance, can do to a variance."""
    return [(run.m / (run.m - 1)) ** power for power in (0, 1, -1, 2, -2)]


def _decomposes(run: PCARun, Z: Array) -> bool:
    """Whether the outputs are those of Z^T Z / m, and not those of the right covariance."""
    (values, axes), (right_values, right_axes), k = pca.principal_axes(pca.covariance(Z)), run.spectrum, run.k
    if "ratios" in run and instead(run.ratios, values[:k] / values.sum(), right_values[:k] / run.total):
        return True
    if "components" in run and instead(*(np.abs(V[0]) for V in (run.components, axes, right_axes))):
        return True
    if "variances" in run:
        got, right = run.variances, right_values[:k] * run.divisor
    elif "scores" in run:
        got, right = (run.scores**2).mean(axis=0), right_values[:k]
    else:
        return False
    return any(instead(got, values[:k] * stretch, right) for stretch in _stretches(run)) and not any(
        alike(run, values[:k] * stretch, right) for stretch in _stretches(run)
    )


def _scaled(run: PCARun, scale: Any) -> bool:
    return _decomposes(run, pca.center(run.X) / scale)


def _projected(run: PCARun, training: Array | None, new: Array | None) -> Values:
    """The scores of these rows, on the subject's components or else up to sign on the oracle's."""
    found: Values = {}
    for name, whats, rows in (("scores", _SCORES, training), ("transformed", ("transformed",), new)):
        if rows is not None and "components" in run:
            found |= {whats[0]: rows @ run.components.T}
        elif rows is not None and name in run:
            same = alike(run, np.abs(getattr(run, name)[:, 0]), np.abs(rows @ run.spectrum[1][0]))
            right = run.prepared(None if name == "scores" else run.X_new)
            found |= dict.fromkeys(whats, same and not alike(run, rows, right))
    return found


@mistake(_BOTH, MISBEHAVIOR)
def wide_data(run: PCARun) -> bool:
    """data with no more rows than columns is not handled. `eig` turns complex there; use `eigh` or `svd`."""
    return run.m <= run.d


@mistake(_BOTH, *_SPECTRUM)
def unsorted(run: PCARun) -> bool | None:
    """the eigenvectors are not sorted by falling eigenvalue."""
    if "components" in run:
        got = ((run.components @ run.C) * run.components).sum(axis=1)
    elif "scores" in run or "variances" in run:
        got = run.scores.var(axis=0) if "scores" in run else run.variances / run.divisor
    else:
        got = run.ratios * run.total
    values = run.spectrum[0]
    return instead(got, values[np.abs(got[:, None] - values).argmin(axis=1)], values[: run.k]) and not alike(
        run, got, values[: run.k]
    )


@mistake(_BOTH, *_AXES)
def rows_for_columns(run: PCARun) -> bool:
    """the rows of the eigenvector matrix are taken for the eigenvectors, which are its columns."""
    first = np.abs(run.components[0])
    transposed = (np.sort(np.abs(column)) for column in run.spectrum[1].T)
    return (run.d > 2 and any(alike(run, np.sort(first), column) for column in transposed)) or (
        run.d == 2 and alike(run, first, np.abs(run.spectrum[1][0]))
    )


@mistake(_BOTH, *_SCORES, "transformed", declare={"centered": False})
def scores_uncentered(run: PCARun) -> Values:
    """the rows are projected without being centered."""
    return _projected(run, run.X / run.scale, run.X_new / run.scale if "X_new" in run else None)


@mistake(_BOTH, *_SPECTRUM)
def covariance_uncentered(run: PCARun) -> bool:
    """the data is not centered before it is decomposed."""
    return _decomposes(run, run.X / run.scale)


@mistake(_BOTH, "transformed")
def new_rows_own_mean(run: PCARun) -> Values:
    """new rows are centered on their own mean instead of the training mean."""
    return _projected(run, None, pca.center(run.X_new) / run.scale)


@mistake("standardized_pca", "transformed")
def new_rows_own_scale(run: PCARun) -> Values:
    """new rows are standardized by their own mean and deviation instead of the training rows'."""
    return _projected(run, None, pca.standardize(run.X_new))


@mistake("standardized_pca", *_SPECTRUM)
def never_scaled(run: PCARun) -> bool:
    """the columns are not each divided by their own deviation."""
    return _scaled(run, 1)


@mistake("standardized_pca", *_SPECTRUM)
def divided_by_variance(run: PCARun) -> bool:
    """the columns are divided by their variances instead of their deviations."""
    return _scaled(run, run.X.var(axis=0))


@mistake("standardized_pca", *_SPECTRUM)
def divided_by_range(run: PCARun) -> bool:
    """the columns are divided by their ranges instead of their deviations."""
    return _scaled(run, np.ptp(run.X, axis=0))


@mistake("standardized_pca", "scores", "transformed")
def projected_unscaled(run: PCARun) -> Values:
    """rows are centered but not scaled before they are projected."""
    return _projected(run, pca.center(run.X), pca.center(run.X, run.X_new) if "X_new" in run else None)


@mistake("pca", *_SPECTRUM)
def standardized(run: PCARun) -> bool:
    """the columns are standardized. If that is meant, name the function standardized_pca."""
    return _decomposes(run, pca.standardize(run.X))


@mistake(_BOTH, "variances", declare={"ddof": None})
def no_divisor(run: PCARun) -> Array:
    """the variances are sums of squares, not divided by m or m - 1."""
    return run.spectrum[0][: run.k] * run.m


@mistake(_BOTH, "variances", "ratios")
def singular_values_unsquared(run: PCARun) -> Values:
    """the singular values are not squared."""
    roots = np.sqrt(run.spectrum[0] * run.m)
    divisors = (1, run.m, run.m - 1, np.sqrt(run.m), np.sqrt(run.m - 1))
    return {
        "variances": [roots[: run.k] / divisor for divisor in divisors],
        "ratios": roots[: run.k] / roots.sum(),
    }


@mistake(_BOTH, "variances", "ratios")
def eigenvalues_squared(run: PCARun) -> Values:
    """the eigenvalues are squared, as if they were singular values."""
    squares = (run.spectrum[0] * run.divisor) ** 2
    return {"variances": squares[: run.k], "ratios": squares[: run.k] / squares.sum()}


@mistake(_BOTH, "ratios")
def ratios_of_the_kept(run: PCARun) -> Array:
    """the ratios divide by the variance of the k kept components instead of all d columns."""
    return run.spectrum[0][: run.k] / run.spectrum[0][: run.k].sum()


@mistake(_BOTH, "ratios")
def ratios_mix_divisors(run: PCARun) -> list[Array]:
    """the ratios mix the divisors m and m - 1."""
    return [run.spectrum[0][: run.k] / run.total * stretch for stretch in _stretches(run)[1:3]]


@mistake(_BOTH, "ratios")
def ratios_cumulative(run: PCARun) -> Array:
    """the ratios are cumulative."""
    return run.spectrum[0][: run.k].cumsum() / run.total


@mistake(_BOTH, "scores", "transformed")
def signs_changed_later(run: PCARun) -> Values:
    """the signs of the components and of the scores are chosen separately."""
    rows = {"scores": run.prepared()} | ({"transformed": run.prepared(run.X_new)} if "X_new" in run else {})
    right = {name: rows[name] @ run.components.T for name in rows if name in run}
    return {
        name: scores * np.sign((scores * getattr(run, name)).sum(axis=0)) for name, scores in right.items()
    }


@mistake(_BOTH, *_SCORES)
def scores_whitened(run: PCARun) -> bool:
    """the scores are whitened, or lack their singular values."""
    variances = run.scores.var(axis=0)
    return any(
        alike(run, variances, np.full(run.k, value)) for value in (1, 1 - 1 / run.m, 1 / run.m)
    ) and not alike(run, variances, run.spectrum[0][: run.k])


@mistake(_BOTH, *_SCORES)
def scores_scaled_again(run: PCARun) -> bool:
    """each column of scores is scaled by an eigenvalue or a singular value too many."""
    values, got = run.spectrum[0][: run.k], run.scores.var(axis=0)
    sizes = (1, run.m, run.m - 1, run.m / (run.m - 1))
    candidates = (values * (values * size) ** power for size in sizes for power in (1, 2))
    of_unit_vectors = ((values * size) ** 2 / run.m for size in sizes)
    return any(instead(got, candidate, values) for candidate in (*candidates, *of_unit_vectors))
