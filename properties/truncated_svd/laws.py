"""The laws of truncated SVD."""

from dataclasses import replace

from unsupcheck.fixtures.case import Values
from unsupcheck.fixtures.draw import Draw
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.common import in_most_trials
from unsupcheck.properties.conventions import EXACT
from unsupcheck.properties.evidence import Findings, compare, exactly
from unsupcheck.properties.law import Experiment, assuming, has, law
from unsupcheck.properties.pca import laws
from unsupcheck.properties.pca.laws import AXES
from unsupcheck.properties.pca.model import (
    RANDOMIZED,
    SKETCHED,
    has_new_rows,
    some_axis_is_settled,
    span_is_settled,
)
from unsupcheck.properties.truncated_svd.model import SVDFit


def cases(draw: Draw) -> Values:
    return laws.cases(draw) | {"seed": draw.seed()}


single = Experiment("fit", cases, grows=True, stressed=0.25)


@law("truncated_svd.singular-vectors", on=single, needs=[has.components])
def singular_vectors(fit: SVDFit) -> Findings:
    """The components are orthonormal. Unless the method is approximate, they are eigenvectors of
    C = X^T X / m for its k largest eigenvalues, in falling order."""
    yield from laws.orthonormal(fit)
    yield from laws.eigenvectors(fit) if fit.exact else ()


sketched_axes = replace(laws.sketched_axes, id="truncated_svd.sketched-axes", on=single)


@law("truncated_svd.singular-values", on=single, needs=[has.singular_values, EXACT])
def singular_values(fit: SVDFit) -> Findings:
    """The singular values are the roots of the k largest eigenvalues of X^T X."""
    smallest = fit.singular_values.min()
    yield exactly("smallest singular value", smallest, 0, smallest >= 0, ">=")
    yield compare("singular_values", fit.singular_values, fit.as_singular_values(fit.top_values))


@law("truncated_svd.sketched-values", on=single, needs=[has.singular_values, has.components, SKETCHED])
def sketched_values(fit: SVDFit) -> Findings:
    """A randomized or incremental solver reports no more than the length of X v for each component v, and a
    randomized one not much less."""
    yield laws.kept_by_a_sketch(fit, "squared singular value over m", fit.singular_values**2 / fit.m)


@law("truncated_svd.scores", on=single, needs=[has.scores, AXES])
def scores(fit: SVDFit) -> Findings:
    """The scores are the rows, not centered, projected on the components."""
    yield from laws.scores(fit)


@law("truncated_svd.new-rows", on=single, needs=[has.X_new, has.transformed, AXES], minor=True)
@assuming(has_new_rows, some_axis_is_settled)
def new_rows(fit: SVDFit) -> Findings:
    """New rows are projected on the same components, and not centered either."""
    yield from laws.new_rows(fit)


@law("truncated_svd.reconstruction", on=single, needs=[has.reconstructed, AXES])
@assuming(span_is_settled)
def reconstruction(fit: SVDFit) -> Findings:
    """The reconstructed rows are the scores times the components."""
    yield from laws.reconstruction(fit)


def _squares_kept(fit: SVDFit) -> list[float]:
    """Each output's account of the sum of squares that k components hold."""
    found = [
        (fit.outputs[name] ** 2).sum()
        for name in ("singular_values", "scores", "reconstructed")
        if name in fit
    ]
    return found + ([((fit.X @ fit.components.T) ** 2).sum()] if "components" in fit else [])


@in_most_trials(
    "truncated_svd.recovery",
    "trials far from the best approximation",
    cases=laws.clear_axes,
    settings=((1, 3), (2, 4), (3, 8), (5, 12), (5, laws.WIDE)),  # components and columns
    rate=lambda values: 0.2,
    needs=[has.components | has.scores | has.singular_values | has.reconstructed],
)
def recovery(fit: SVDFit, planted: Array) -> bool:
    """Where the singular values stand well apart, the result keeps the same sum of squares as the best k
    components, in 80% of the trials. The tolerance is a tenth of what the best k - 1 leave unexplained."""
    values = fit.m * fit.spectrum[0]
    within = 0.1 * values[fit.k - 1 :].sum() + 8 * fit.spacing * values.sum()
    return any(abs(kept - values[: fit.k].sum()) > within for kept in _squares_kept(fit))


sketch_size = replace(
    laws.sketch_size,
    id="truncated_svd.sketch-size",
    needs=[has.components | has.scores | has.singular_values, RANDOMIZED],
)
