"""The declaration of `kmeans_plus_plus`."""

from unsupcheck.properties.common_fields import DATA, SEED, K
from unsupcheck.properties.common_laws import seeded, well_behaved
from unsupcheck.properties.common_mistakes import works_in_place
from unsupcheck.properties.comparing import Comparing, in_a_fixed_order
from unsupcheck.properties.fields import Points
from unsupcheck.properties.function import BARE, Function
from unsupcheck.properties.kmeans.contract import FUNCTION as KMEANS
from unsupcheck.properties.kmeans_plus_plus import laws, mistakes
from unsupcheck.properties.kmeans_plus_plus.names import NAMES
from unsupcheck.properties.kmeans_plus_plus.observation import Seeds
from unsupcheck.properties.law import Law, declared_in
from unsupcheck.properties.mistake import Mistake
from unsupcheck.properties.probing import sample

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
