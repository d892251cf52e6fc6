"""The declaration of `pca`."""

from dataclasses import replace

from unsupcheck.properties.common_fields import CHUNKS, DATA, X_NEW, K
from unsupcheck.properties.common_laws import well_behaved
from unsupcheck.properties.common_mistakes import works_in_place
from unsupcheck.properties.comparing import Comparing
from unsupcheck.properties.conventions import DDOF, Convention, Trait, declared
from unsupcheck.properties.fields import Directions, Numbers, Points, Switch
from unsupcheck.properties.function import Function
from unsupcheck.properties.law import Law, declared_in
from unsupcheck.properties.mistake import Mistake, Step
from unsupcheck.properties.pca import chance, laws, mistakes, model, probes, relations
from unsupcheck.properties.pca.audits import AUDITING
from unsupcheck.properties.pca.names import NAMES
from unsupcheck.properties.pca.observation import PCAFit
from unsupcheck.properties.pca.relations import with_fixed_signs

_STRETCHED = "For a true component v, the covariance C only stretches it: C v (got) is λ v (expected)."

SOLVER = Convention(
    "solver",
    ("randomized", "incremental"),
    "Approximate, by a sketch of the rows: a range finder with two or more power steps and spare vectors, "
    "or an SVD by chunks.",
    detected=False,
)

FUNCTION = Function(
    "pca",
    arguments={"X": DATA, "k": K},
    controls={
        "X_new": X_NEW,
        "whiten": Switch(
            about="whether to give the scores unit variance",
            default=lambda values: False,
            trial=lambda values: True,
            audited=True,
        ),
        "chunks": CHUNKS,
    },
    outputs={
        "components": Directions("k d", caption="Each arrow is a component."),
        "variances": Numbers("k", about="along each component"),
        "ratios": Numbers("k", about="the variances over that of all d columns"),
        "scores": Numbers("m k", about="the rows, projected", follows=("components",)),
        "transformed": Numbers("new k", about="`X_new`, projected", answers="X_new", follows=("components",)),
        "reconstructed": Points("m d", about="the rows again, from their scores", follows=("components",)),
        "noise": Numbers(about="the mean of the variances that are left over"),
        "covariance": Numbers("d d", about="the model's: the components' variances, and the noise elsewhere"),
    },
    quantities={"C v": Directions("k d", caption=_STRETCHED), "Z Z^T s / m": Numbers("m k")},
    observation=PCAFit,
    samples=probes.samples,
    probes=[probes.ddof, probes.whiten_ddof],
    conventions=[
        declared("centered", False, "The rows are projected without being centered.", True),
        SOLVER,
        replace(DDOF, suggested=(None,)),
        declared("whitened", True, "The scores always have unit variance.", False),
        Convention(
            "whiten_ddof", (0, 1), "Whitening divides by a variance over m - whiten_ddof.", rescales=True
        ),
    ],
    refusals="k above the rank; a first chunk of fewer than k rows",
    traits=[
        Trait(
            "sketched",
            "Declared `solver`.",
            lambda facts: bool(facts.conventions.get("solver")),
            reason="it is not declared to work from a sketch",
        ),
        Trait(
            "randomized",
            'Declared `solver: "randomized"`.',
            lambda facts: facts.conventions.get("solver") == "randomized",
            reason="it is not declared to be randomized",
        ),
    ],
    auditing=AUDITING,
    names=NAMES,
    comparing=Comparing(with_fixed_signs),
    laws=[*well_behaved("pca", laws.single), *declared_in(Law, laws, model, relations, chance)],
    resized=lambda size: size._replace(columns=max(size.columns, (size.k or 0) + 1)),
    steps=[
        Step("the decomposition", "orthonormal eigenvectors variances"),
        Step("the projection of the rows", "scores new-rows", "eigenvectors"),
    ],
    mistakes=[*declared_in(Mistake, mistakes), works_in_place],
    most_k=min,
)
