"""The declaration of `kmeans_plus_plus`: its fields, its conventions, and how other code is read."""

from unsupcheck.properties.common import seeded, well_behaved
from unsupcheck.properties.fields import DATA, SEED, K, Points
from unsupcheck.properties.function import BARE, Comparing, Function, in_a_fixed_order
from unsupcheck.properties.kmeans import CENTERS, PLUS_PLUS
from unsupcheck.properties.kmeans import FUNCTION as KMEANS
from unsupcheck.properties.kmeans_plus_plus import laws, mistakes
from unsupcheck.properties.kmeans_plus_plus.model import Seeds
from unsupcheck.properties.law import Law, declared_in
from unsupcheck.properties.mistake import Mistake, works_in_place
from unsupcheck.properties.names import CLUSTERS, STEP_NAMES, Names, Output
from unsupcheck.properties.probes import sample

NAMES = Names(
    PLUS_PLUS,
    arguments={"k": CLUSTERS, "seed": STEP_NAMES["seed"], "sample_weight": "(sample)?weights?"},
    outputs={"values": Output(CENTERS, by_shape=True)},
    on_request=True,
)

FUNCTION = Function(
    "kmeans_plus_plus",
    arguments={"X": DATA, "k": K},
    controls={"seed": SEED, "sample_weight": KMEANS.controls["sample_weight"]},
    outputs={BARE: Points("k d", about="the starting centers")},
    observation=Seeds,
    samples=lambda: [{"X": sample(m, d), "k": k, "seed": 1} for m, d, k in ((11, 2, 3), (13, 3, 4))],
    refusals="k above the distinct rows",
    names=NAMES,
    comparing=Comparing(in_a_fixed_order, KMEANS.comparing.trials),
    laws=[
        *well_behaved("kmeans_plus_plus", laws.single),
        seeded("kmeans_plus_plus", laws.cases),
        *declared_in(Law, laws),
    ],
    mistakes=[*declared_in(Mistake, mistakes), works_in_place],
)
