"""The laws of standardized PCA."""

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.properties.conventions import EXACT
from unsupcheck.properties.evidence import Findings, compare
from unsupcheck.properties.law import Experiment, Subject, law
from unsupcheck.properties.pca import laws
from unsupcheck.properties.pca.laws import RESULT, single, unchanged, without_new_rows
from unsupcheck.properties.pca.model import PCAFit


@law("standardized_pca.matches-reference", on=single, needs=[RESULT, EXACT])
def matches_reference(fit: PCAFit) -> Findings:
    """Up to signs, the result is that of the four steps: standardize, covariance, eigenvectors by falling
    eigenvalue, project."""
    axes = fit.spectrum[1][: fit.k]
    yield from laws.variances(fit)
    if "components" in fit and fit.eigenspaces:
        yield compare("components", fit.components, fit.components_turned_like(fit.components, axes))
    if "scores" in fit and fit.eigenspaces:
        expected = fit.prepared(fit.X) @ axes.T
        yield compare("scores", fit.scores, fit.scores_turned_like(fit.scores, expected, fit.extent))


def _in_other_units(subject: Subject, values: Values) -> tuple[PCAFit, PCAFit]:
    """The first column goes toward a spread of 10, so that ordinary data stays ordinary."""
    X = values["X"].astype(np.result_type(values["X"], np.float32))
    X[:, 0] *= 25.4 if X[:, 0].std() < 10 else 1 / 25.4
    return subject(values), subject(values, X=X[::-1])


units = Experiment("units", without_new_rows, _in_other_units)


@law("standardized_pca.unit-invariance", on=units, needs=[RESULT, EXACT])
def unit_invariance(first: PCAFit, rescaled: PCAFit) -> Findings:
    """A change of a column's unit changes nothing."""
    return unchanged(first, rescaled)
