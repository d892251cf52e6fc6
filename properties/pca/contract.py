"""The declaration of `pca`."""

from dataclasses import replace

from unsupcheck.properties.common_fields import DATA, X_NEW, K
from unsupcheck.properties.common_laws import well_behaved
from unsupcheck.properties.common_mistakes import works_in_place
from unsupcheck.properties.conventions import DDOF, declared
from unsupcheck.properties.fields import Directions, Numbers
from unsupcheck.properties.function import Function
from unsupcheck.properties.law import Law, declared_in
from unsupcheck.properties.mistake import Mistake, Step
from unsupcheck.properties.pca import chance, laws, mistakes, probes, relations
from unsupcheck.properties.pca.names import NAMES
from unsupcheck.properties.pca.observation import PCAFit

_STRETCHED = "For a true component v, the covariance C only stretches it: C v (got) is λ v (expected)."

FUNCTION = Function(
    "pca",
    arguments={"X": DATA, "k": K},
    controls={"X_new": X_NEW},
    outputs={
        "components": Directions("k d", caption="Each arrow is a component."),
        "variances": Numbers("k", about="along each component"),
        "ratios": Numbers("k", about="the variances over that of all d columns"),
        "scores": Numbers("m k", about="the rows, projected", follows=("components",)),
        "transformed": Numbers("new k", about="`X_new`, projected", answers="X_new", follows=("components",)),
    },
    quantities={"C v": Directions("k d", caption=_STRETCHED), "Z Z^T s / m": Numbers("m k")},
    observation=PCAFit,
    samples=probes.samples,
    probes=[probes.ddof],
    conventions=[
        declared("centered", False, "The rows are projected without being centered.", True),
        replace(DDOF, suggested=(None,)),
    ],
    refusals="k above the rank",
    names=NAMES,
    laws=[*well_behaved("pca", laws.single), *declared_in(Law, laws, relations, chance)],
    resized=lambda size: size._replace(columns=max(size.columns, (size.k or 0) + 1)),
    steps=[
        Step("the decomposition", "orthonormal eigenvectors variances"),
        Step("the projection of the rows", "scores new-rows", "eigenvectors"),
    ],
    mistakes=[*declared_in(Mistake, mistakes), works_in_place],
    most_k=min,
)
