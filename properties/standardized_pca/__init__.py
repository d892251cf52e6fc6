"""The declaration of `standardized_pca`: its fields, its conventions, and how other code is read."""

from collections.abc import Mapping
from dataclasses import replace

from unsupcheck.fixtures.case import Values
from unsupcheck.properties.conventions import Convention
from unsupcheck.properties.fields import Directions, Numbers
from unsupcheck.properties.law import Law, Subject, declared_in
from unsupcheck.properties.mistake import Mistake
from unsupcheck.properties.pca import FUNCTION as PCA
from unsupcheck.properties.pca import first_variance_share
from unsupcheck.properties.pca.mistakes import standardized
from unsupcheck.properties.probes import nearest
from unsupcheck.properties.standardized_pca import laws, mistakes
from unsupcheck.properties.standardized_pca.model import StandardizedFit


def scale_ddof(subject: Subject, fits: list[StandardizedFit]) -> Values:
    fit = fits[0]
    if {"scores", "transformed"} & fit.outputs.keys() and not fit.whitened:
        share = first_variance_share(fit)
    elif "variances" in fit:  # only the two divisors' quotient shows
        divisor = fit.divisor if "ddof" in fit.conventions else 1
        share = min(1, fit.variances[0] / (fit.top_values[0] * divisor))
    else:
        return {}
    return {"scale_ddof": nearest(share, {0: 1, 1: (fit.m - 1) / fit.m}, within=max(0.005, 4 * fit.spacing))}


def _standardized(fields: Mapping[str, Numbers]) -> dict[str, Numbers]:
    return {
        name: replace(field, standardized=True) if isinstance(field, Directions) else field
        for name, field in fields.items()
    }


# Turning the data mixes the columns' deviations. A density may be in the units of either X or Z.
_ONLY_IN_PCA = {"invariance", "density", "mean", "precision", "new_log_densities", "score", "share", "mle"}

FUNCTION = PCA.like(
    "standardized_pca",
    controls={name: field for name, field in PCA.controls.items() if name not in _ONLY_IN_PCA},
    outputs=_standardized({name: field for name, field in PCA.outputs.items() if name not in _ONLY_IN_PCA}),
    quantities=_standardized(PCA.quantities),
    names=replace(PCA.names, on_request=True, standardized=""),
    observation=StandardizedFit,
    probes=[scale_ddof, *PCA.probes],
    conventions=[
        *(convention for convention in PCA.conventions if convention.name not in _ONLY_IN_PCA),
        Convention("scale_ddof", (0, 1), "The columns' deviations divide by m - scale_ddof.", rescales=True),
    ],
    refusals=f"a constant column; {PCA.refusals}",
    laws=[*(law for law in PCA.laws if law.name not in _ONLY_IN_PCA), *declared_in(Law, laws)],
    mistakes=[
        *(known for known in PCA.mistakes if known is not standardized),
        *declared_in(Mistake, mistakes),
    ],
)
