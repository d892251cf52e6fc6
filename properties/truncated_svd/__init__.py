"""The declaration of `truncated_svd`: its fields, its conventions, and how other code is read."""

from dataclasses import replace

from unsupcheck.properties.auditing import Auditing
from unsupcheck.properties.common import seeded, well_behaved
from unsupcheck.properties.fields import SEED, X_NEW, Numbers
from unsupcheck.properties.law import Law, declared_in
from unsupcheck.properties.mistake import Mistake, works_in_place
from unsupcheck.properties.names import STEP_NAMES, Output
from unsupcheck.properties.pca import FUNCTION as PCA
from unsupcheck.properties.pca import SOLVER
from unsupcheck.properties.pca.mistakes import rows_for_columns, unsorted
from unsupcheck.properties.truncated_svd import laws, mistakes
from unsupcheck.properties.truncated_svd.model import SVDFit

_AS_IN_PCA = ("components", "scores", "transformed", "reconstructed")

FUNCTION = PCA.like(
    "truncated_svd",
    controls={"seed": SEED, "X_new": X_NEW},
    outputs={name: PCA.outputs[name] for name in _AS_IN_PCA} | {"singular_values": Numbers("k")},
    observation=SVDFit,
    probes=[],
    conventions=[SOLVER],
    auditing=Auditing(methods=(("a randomized solver", "solver", "randomized"),), known_by="singular_values"),
    refusals="k above the rank",
    names=replace(
        PCA.names,
        called="truncatedsvd|tsvd",
        mentions="",
        other_models="",
        arguments={"k": PCA.names.arguments["k"] + "|rank", "seed": STEP_NAMES["seed"]},
        outputs={name: PCA.names.outputs[name] for name in _AS_IN_PCA}
        | {"singular_values": Output("singular(values|vals)?|s|sigmas?", usual="singular_values_")},
        declaring={},
        standardized="",
    ),
    laws=[
        *well_behaved("truncated_svd", laws.single),
        seeded("truncated_svd", laws.cases),
        *declared_in(Law, laws),
    ],
    steps=[],
    mistakes=[*declared_in(Mistake, mistakes), unsorted, rows_for_columns, works_in_place],
)
