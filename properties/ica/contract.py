"""The declaration of `ica`."""

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.fixtures.sizes import with_few_components
from unsupcheck.properties.common_fields import DATA, SEED, K
from unsupcheck.properties.common_laws import seeded, well_behaved
from unsupcheck.properties.common_mistakes import works_in_place
from unsupcheck.properties.comparing import Comparing, along_a_slant, as_returned, fixed_signs
from unsupcheck.properties.conventions import DDOF, Convention, Trait, declared
from unsupcheck.properties.evidence import Undecided
from unsupcheck.properties.fields import Numbers
from unsupcheck.properties.function import Function
from unsupcheck.properties.ica import chance, laws, mistakes, probes
from unsupcheck.properties.ica.audits import AUDITING
from unsupcheck.properties.ica.names import NAMES
from unsupcheck.properties.ica.observation import ICAFit
from unsupcheck.properties.law import Law, declared_in
from unsupcheck.properties.mistake import Mistake


def _in_a_fixed_order(fit: ICAFit) -> Values:
    if fit.excuse():
        raise Undecided("k is above the rank")
    signs, order = fixed_signs(fit.S), np.abs(along_a_slant(fit.S)).argsort()
    return {
        name: (value.T * signs).T[order] if name == "unmixing" else (value * signs)[:, order]
        for name, value in as_returned(fit).items()
    }


FUNCTION = Function(
    "ica",
    arguments={"X": DATA, "k": K},
    controls={"seed": SEED},
    outputs={
        "sources": Numbers("m k", about="`(X - mean) @ unmixing.T`", follows=("unmixing",)),
        "unmixing": Numbers("k d"),
        "mixing": Numbers("d k"),
    },
    quantities={"sources @ mixing.T": Numbers("m d")},
    observation=ICAFit,
    samples=probes.samples,
    probes=[probes.whiteness, probes.tails],
    conventions=[
        Convention("source_variance", ("unit", "free"), "Whether each source has a variance of 1."),
        Convention("white", (True, False), "Whether the sources are uncorrelated."),
        Convention(
            "tails",
            ("any", "heavy"),
            "The sources that it separates. Heavy is found only of code that maximizes such a likelihood.",
        ),
        DDOF,
        declared("centered", False, "The rows are unmixed without being centered.", True),
    ],
    refusals="k above the rank",
    traits=[
        Trait(
            "white",
            "A probe found its sources uncorrelated, or it is declared so.",
            lambda facts: facts.conventions.get("white", True),
            reason="its sources are not whitened, as those of maximum likelihood need not be",
        ),
        Trait(
            "any-tails",
            "No probe found that it maximizes a heavy-tailed likelihood, nor is it declared to.",
            lambda facts: facts.conventions.get("tails") != "heavy",
            reason="it maximizes a heavy-tailed likelihood, which cannot separate light-tailed sources",
        ),
    ],
    auditing=AUDITING,
    names=NAMES,
    comparing=Comparing(_in_a_fixed_order, chance.four_sources),
    laws=[*well_behaved("ica", laws.single), seeded("ica", laws.cases), *declared_in(Law, laws, chance)],
    resized=with_few_components,
    mistakes=[*declared_in(Mistake, mistakes), works_in_place],
    most_k=min,
    slow=True,
)
