"""The declaration of `ica`: its fields, its conventions, and how other code is read."""

import numpy as np

from unsupcheck.fixtures.case import Values, without
from unsupcheck.fixtures.extremes import with_few_components
from unsupcheck.oracle import pca
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.auditing import Auditing
from unsupcheck.properties.common import seeded, well_behaved
from unsupcheck.properties.conventions import DDOF, Convention, declared
from unsupcheck.properties.derived import MEAN, fitted_mean
from unsupcheck.properties.evidence import Undecided
from unsupcheck.properties.fields import DATA, SEED, X_NEW, K, Numbers, Points
from unsupcheck.properties.function import Comparing, Function, along_a_slant, as_returned, fixed_signs
from unsupcheck.properties.ica import laws, mistakes
from unsupcheck.properties.ica.laws import SEPARATED, Design, crosstalk, independent_sources, separate
from unsupcheck.properties.ica.model import ANY_TAILS, WHITE, ICAFit
from unsupcheck.properties.law import Law, Subject, declared_in
from unsupcheck.properties.mistake import Mistake, works_in_place
from unsupcheck.properties.names import (
    COMPONENTS,
    PROJECTING,
    PROJECTION,
    STEP_NAMES,
    Names,
    Output,
)
from unsupcheck.properties.probes import nearest, sample

_MIXING = np.array([[1, 0.5, -0.3], [-0.4, 1, 0.6], [0.7, -0.2, 1]])


def samples() -> list[Values]:
    """k = d comes first: there a transposed unmixing is wrong mathematics rather than a wrong shape."""
    shapes = ((41, 3, 3), (43, 2, 2), (47, 4, 2))
    return [{"X": sample(m, d), "k": k, "seed": 1, "X_new": sample(5, d, 1)} for m, d, k in shapes]


def whiteness(subject: Subject, fits: list[ICAFit]) -> Values:
    """Maximum-likelihood sources keep correlations of a few percent on a small sample; whitened ones
    have none."""
    white = all(np.abs(fit.correlations - np.eye(fit.k)).max() < 1e-3 for fit in fits)
    fit = fits[0]
    variances = fit.S.var(axis=0)
    ddofs = {
        nearest(variance, {None: np.inf, 0: 1, 1: (fit.m - 1) / fit.m}, within=1e-3) for variance in variances
    }
    if not white or ddofs not in ({0}, {1}):
        return {"white": white, "source_variance": "free"}
    return {"white": white, "source_variance": "unit", "ddof": ddofs.pop()}


def _likelihood_slope(sources: Array) -> float:
    """At a maximum of a likelihood, E[g(s_i) s_j] = 0 for i != j, with g the slope of the log-density.

    Each source is tried with densities of many widths, from the logistic one to Laplace's and Student's.
    """
    S = pca.standardize(sources)
    wide = S * np.geomspace(0.8, 50, 16)[:, None, None]
    moments = np.r_[np.tanh(wide), wide / (1 + wide**2)].mT @ S
    slopes = moments / np.diagonal(moments, axis1=1, axis2=2)[:, :, None] - np.eye(S.shape[1])
    return float(np.abs(slopes).max(axis=2).min(axis=0).max())


def tails(subject: Subject, fits: list[ICAFit]) -> Values:
    """Only code that maximizes a heavy-tailed likelihood may leave light-tailed sources mixed.

    A few bursts in all three sources at once tell: that maximum is then far from any white result.
    """
    if fits[0].white:
        return {}
    rng, values = np.random.default_rng(0), {"k": 3, "seed": 1}
    light = separate(subject, values, X=independent_sources(rng, Design(3, 0)) @ _MIXING.T)
    if crosstalk(light, _MIXING) < SEPARATED:
        return {"tails": "any"}
    bursts = independent_sources(rng, Design(0, 3))
    bursts[:4] += 10
    bursts[4:8] -= 10
    fit = separate(subject, values, X=bursts @ _MIXING.T)
    far_from_white = np.abs(fit.correlations - np.eye(3)).max() > 0.08
    return {"tails": "heavy" if far_from_white and _likelihood_slope(fit.S) < 0.12 else "any"}


NAMES = Names(
    "^ica|fastica|ica$|independentcomponent|infomax",
    mentions="ica\\b|independent comp",
    arguments={"k": COMPONENTS, "seed": STEP_NAMES["seed"]},
    outputs={
        "sources": Output("(estimated|recovered)?(sources|signals)|s", methods=PROJECTION, by_shape=True),
        "unmixing": Output("unmixing|demixing|components", usual="components_"),
        "mixing": Output("mixing", usual="mixing_"),
        "transformed": Output(methods="transform"),
        "reconstructed": Output(undoing="inversetransform"),
    },
    training=PROJECTING,
)


def _in_a_fixed_order(fit: ICAFit) -> Values:
    if fit.excuse():
        raise Undecided("k is above the rank")
    signs, order = fixed_signs(fit.S), np.abs(along_a_slant(fit.S)).argsort()
    outputs = without(as_returned(fit), "whitening")  # any turn of it whitens too
    for name in {"sources", "mixing", "transformed"} & outputs.keys():
        outputs[name] = (outputs[name] * signs)[:, order]
    if "unmixing" in outputs:
        outputs["unmixing"] = (outputs["unmixing"].T * signs).T[order]
    return outputs


FUNCTION = Function(
    "ica",
    arguments={"X": DATA, "k": K},
    controls={"seed": SEED, "X_new": X_NEW},
    outputs={
        "sources": Numbers("m k", about="`(X - mean) @ unmixing.T`", follows=("unmixing",)),
        "unmixing": Numbers("k d"),
        "mixing": Numbers("d k"),
        "transformed": Numbers("new k", about="`X_new`, unmixed", answers="X_new", follows=("unmixing",)),
        "reconstructed": Points("m d", about="the rows again, from their sources", follows=("mixing",)),
        "mean": MEAN,
        "whitening": Numbers("k d", about="the first of the unmixing's two steps"),
    },
    quantities={"sources @ mixing.T": Numbers("m d")},
    observation=ICAFit,
    samples=samples,
    probes=[whiteness, tails],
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
    traits=[WHITE, ANY_TAILS],
    auditing=Auditing(unjudged="whether the sources are independent"),
    names=NAMES,
    comparing=Comparing(_in_a_fixed_order, laws.four_sources),
    laws=[
        *well_behaved("ica", laws.single),
        seeded("ica", laws.cases),
        *declared_in(Law, laws),
        fitted_mean("ica", laws.single),
    ],
    resized=with_few_components,
    mistakes=[*declared_in(Mistake, mistakes), works_in_place],
    most_k=min,
    slow=True,
)
