"""Laws that relate two PCA calls."""

import numpy as np

from unsupcheck.fixtures.case import Values, without
from unsupcheck.fixtures.draw import Draw
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.common_laws import STRETCH, as_is_and_turned, reflection
from unsupcheck.properties.comparing import as_returned, fixed_signs
from unsupcheck.properties.evidence import Findings, Undecided, at_least, compare
from unsupcheck.properties.law import Experiment, Subject, law
from unsupcheck.properties.pca.laws import cases, same_eigenspaces
from unsupcheck.properties.pca.observation import PCAFit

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
