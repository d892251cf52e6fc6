"""Certificates on a single PCA result. Vectors are never compared where eigenvalues leave them free."""

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.fixtures.draw import Draw
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.evidence import LIMIT, Findings, at_least, compare, either
from unsupcheck.properties.law import Experiment, law
from unsupcheck.properties.pca.run import PCARun
from unsupcheck.properties.shared import sometimes, well_behaved


def both(name: str) -> str:
    return f"pca.{name} standardized_pca.{name}"


def cases(draw: Draw) -> Values:
    X = draw.data()
    k = min(X.shape) if draw.chance(0.3) else draw.between(1, min(X.shape))
    return {"X": X, "k": k} | sometimes(draw, X_new=(0.9, draw.new_rows(X)))


fit = Experiment("fit", cases, climbs=True, stressed=0.25)
well_behaved("pca", fit)
well_behaved("standardized_pca", fit)


@law(both("orthonormal"), on=fit, needs="components")
def orthonormal(run: PCARun) -> Findings:
    """The components have unit length and are at right angles."""
    V, growth = run.components, np.minimum(run.dual_growth, 1 / np.sqrt(100 * LIMIT * run.u))
    yield compare("components @ components.T", V @ V.T, np.eye(run.k), run.u * np.outer(growth, growth))


@law(both("eigenvectors"), on=fit, needs="components exact")
def eigenvectors(run: PCARun) -> Findings:
    """C v = lambda v for each component v, with the k largest eigenvalues of the covariance C in
    falling order."""
    V, values = run.components, run.spectrum[0][: run.k, None]
    yield compare("C v", V @ run.C, values * V, run.u * run.total * run.dual_growth[:, None])
    yield compare(
        "variance along each component", ((V @ run.C) * V).sum(axis=1), values[:, 0], run.u * run.total
    )


@law(both("variances"), on=fit, needs="variances|ratios exact")
def variances(run: PCARun) -> Findings:
    """The variances are the k largest eigenvalues of the covariance, and the ratios divide them by the
    variance of all d columns."""
    values = run.spectrum[0][: run.k]
    if "variances" in run:
        yield compare("variances", run.variances, values * run.divisor, run.u * run.total * run.divisor)
    if "ratios" in run:
        yield compare("ratios", run.ratios, values / run.total, run.u)


def centered_scores(run: PCARun) -> Array:
    return run.scores if run.conventions.get("centered", True) else run.scores - run.scores.mean(axis=0)


def _sketched(run: PCARun) -> Findings:
    """A randomized SVD returns U S, which only approximates Z V. What it has exactly is U^T Z = S V^T."""
    variances = (run.scores**2).mean(axis=0)[:, None]
    yield compare(
        "s^T Z / m",
        run.scores.T @ run.Z / run.m,
        variances * run.components,
        run.score_error * np.sqrt(run.total),
    )
    yield at_least("variance of the scores", variances[0], run.spectrum[0][0] / 2, run.u * run.total)


@law(both("scores"), on=fit, needs="scores components|exact")
def scores(run: PCARun) -> Findings:
    """The scores are the centered rows projected on the components. Alone, they are centered, uncorrelated
    eigenvectors of the Gram matrix whose variances are the k largest eigenvalues."""
    unit = run.score_error * run.dual_growth
    if "components" in run:
        projected = [compare("scores", run.scores, run.prepared() @ run.components.T, unit)]
        yield from projected if run.exact else either(projected, _sketched(run))
        return
    S, values, root = centered_scores(run), run.spectrum[0][: run.k], np.sqrt(run.total)
    yield compare("mean of the scores", S.mean(axis=0), np.zeros(run.k), unit)
    yield compare("covariance of the scores", S.T @ S / run.m, np.diag(values), run.score_error * root)
    yield compare("Z Z^T s / m", run.Z @ (run.Z.T @ S) / run.m, values * S, unit * run.total * np.sqrt(run.m))


def signed_like(got: Array, expected: Array) -> Array:
    """The expected columns, each with the sign that the subject chose."""
    return expected * np.where((got * expected).sum(axis=0) < 0, -1, 1)


@law(both("new-rows"), on=fit, needs="X_new transformed components|exact")
def new_rows(run: PCARun) -> Findings:
    """New rows are centered and scaled as the training rows were, and projected on the same components."""
    if "X_new" not in run:
        return
    rows = run.prepared(run.X_new)
    length = np.linalg.norm(rows, axis=1).max()
    unit = run.score_error + run.u * length
    if "components" in run:
        yield compare("transformed", run.transformed, rows @ run.components.T, unit)
        return
    alone = [(axes[0], error) for axes, error in run.eigenspaces if len(axes) == 1]
    if alone:
        columns, errors = map(np.array, zip(*alone))
        axes, got = run.spectrum[1][columns], run.transformed[:, columns]
        expected = signed_like(got, rows @ axes.T)
        if "scores" in run:  # they settle the sign, unless the component has no variance
            overlap = (centered_scores(run)[:, columns] * (run.Z @ axes.T)).mean(axis=0)
            sure = np.abs(overlap) > 100 * LIMIT * run.u * run.total
            expected = np.where(sure, np.sign(overlap) * (rows @ axes.T), expected)
        yield compare("transformed", got, expected, unit + errors * length)


def same_eigenspaces(run: PCARun, what: str, got: Array, expected: Array, length: float) -> Findings:
    """Columns, one for each axis, that agree up to sign and up to a rotation within each eigenspace."""
    aligned, unit = got.copy(), np.full(run.k, np.inf)
    for axes, error in run.eigenspaces:
        if len(axes) == 1:
            aligned[:, axes] = signed_like(got[:, axes], expected[:, axes])
        else:
            left, _, right = np.linalg.svd(expected[:, axes].T @ got[:, axes])
            aligned[:, axes] = expected[:, axes] @ left @ right
        unit[axes] = 2 * length * (error + run.u * run.dual_growth[axes])
    if run.eigenspaces:
        yield (
            compare(what, got.T, aligned.T, unit[:, None])
            if what == "components"
            else compare(what, got, aligned, unit)
        )


@law("standardized_pca.matches-reference", on=fit, needs="components|variances|ratios|scores exact")
def matches_reference(run: PCARun) -> Findings:
    """Up to signs, the result is that of the four steps: standardize, covariance, eigenvectors by falling
    eigenvalue, project."""
    axes = run.spectrum[1][: run.k]
    yield from variances(run)
    if "components" in run:
        yield from same_eigenspaces(run, "components", run.components.T, axes.T, 1)
    if "scores" in run:
        yield from same_eigenspaces(run, "scores", run.scores, run.prepared() @ axes.T, run.extent)
