"""The declaration of `pca`: its fields, its conventions, and how other code is read."""

from dataclasses import replace

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.oracle import pca
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.auditing import Auditing
from unsupcheck.properties.common import well_behaved
from unsupcheck.properties.conventions import DDOF, Convention, declared
from unsupcheck.properties.derived import (
    MEAN,
    PRECISION,
    SCORE,
    density_fields,
    fitted_mean,
    score_probe,
    without_inverses,
)
from unsupcheck.properties.evidence import Undecided
from unsupcheck.properties.fields import CHUNKS, DATA, X_NEW, Directions, K, Numbers, Points, Setting, Switch
from unsupcheck.properties.function import Comparing, Function, as_returned, fixed_signs
from unsupcheck.properties.law import Law, Subject, declared_in
from unsupcheck.properties.mistake import Mistake, Step, works_in_place
from unsupcheck.properties.names import (
    COMPONENTS,
    PROJECTING,
    PROJECTION,
    Names,
    Output,
)
from unsupcheck.properties.pca import laws, mistakes
from unsupcheck.properties.pca.model import RANDOMIZED, SKETCHED, PCAFit
from unsupcheck.properties.probes import attempt, nearest, sample


def samples() -> list[Values]:
    shapes = ((7, 4, 2), (9, 2, 1), (8, 3, 3))
    return [{"X": sample(m, d), "k": k, "X_new": sample(5, d, 1)} for m, d, k in shapes]


def ddof(subject: Subject, fits: list[PCAFit]) -> Values:
    fit, values = fits[0], fits[0].spectrum[0]
    if "variances" in fit:
        stretch = fit.variances[0] / values[0]
    elif "covariance" in fit:
        stretch = np.linalg.eigvalsh(fit.covariance)[-1] / values[0]
    elif "noise" in fit and pca.noise(values, fit.k):
        stretch = fit.noise / pca.noise(values, fit.k)
    else:
        return {}
    return {"ddof": nearest(stretch, {1: fit.m / (fit.m - 1), 0: 1}, within=max(0.005, 8 * fit.spacing))}


def first_variance_share(fit: PCAFit) -> float:
    """The variance of the first column of scores, over what it would be with divisor m."""
    if "scores" in fit:
        return fit.scores[:, 0].var() / fit.top_values[0]
    return (fit.transformed[:, 0] ** 2).sum() / ((fit.prepared(fit.X_new) @ fit.spectrum[1][0]) ** 2).sum()


def whiten_ddof(subject: Subject, fits: list[PCAFit]) -> Values:
    """Whether whitened scores have a variance of 1 over m rows or over m - 1."""
    asks = "whiten" in subject.traits and not fits[0].whitened
    fit = attempt(subject, fits[0].arguments, whiten=True) if asks else fits[0]
    if not fit or not fit.whitened or not {"scores", "transformed"} & fit.outputs.keys():
        return {}
    share = first_variance_share(fit)
    candidates = {1: (fit.m - 1) / fit.m, 0: 1}
    return {"whiten_ddof": nearest(share / fit.whitening_divisor, candidates, max(0.005, 8 * fit.spacing))}


_EXPLAINED = "explained(var|variance)s?|(var|variance)s?explained"


def _no_shares(variances: Array) -> bool:
    """The probes' variances are in the thousands, or add up to under 5 once standardized."""
    return bool(variances.max() > 1 and not 5.01 < variances.sum() < 100.01)


def _in_the_subspace(method: str, rows: Array, outputs: Values) -> bool:
    """To project may also mean to move the rows onto the components' span, in all their columns."""
    if "project" not in method or rows.ndim != 2:
        return False
    singular = np.linalg.svd(rows - rows.mean(axis=0), compute_uv=False)
    return bool(singular[-1] < 1e-4 * singular[0])


NAMES = Names(
    "pca|principalcomponent|principlecomponent",
    mentions="pca|principal comp",
    other_models="kernel|kpca|ppca|probabilistic|bayes|sparse|robust|rpca|incremental|randomized|whiten|discriminant",
    promising={"nipals|poweriteration|powermethod": {"approximate": True}},
    arguments={"k": COMPONENTS, "whiten": "whiten(ed|ing)?"},
    outputs={
        "components": Output(
            "(principal)?(components|axes|directions)|(eig|eigen|e)(vec|vector)?s?",
            usual="components_",
            doubtful="w|v|vt|vh|u|p|pcs?|projection|basis|loadings|weights",
            looks=lambda components: np.abs(components).max() < 1.01,
            by_shape=True,
        ),
        "variances": Output(
            "(eig|eigen|e)(val|value)s?|variances?",
            usual="explained_variance_",
            doubtful=_EXPLAINED,
            looks=_no_shares,
        ),
        "ratios": Output(
            usual="explained_variance_ratio_",
            doubtful=f"({_EXPLAINED}|var|variance)?(ratio|share|proportion)?s?",
            looks=lambda shares: shares.max() <= 1,
        ),
        "scores": Output(
            "scores|(x|data)?(projected|transformed|reduced|pca|proj)(x|data)?",
            methods=PROJECTION,
            doubtful="(principal)?components|pcs?|projections?",
            looks=lambda scores: np.abs(scores).max() > 1.01,
            by_shape=True,
            firm=True,
        ),
        "transformed": Output(methods="transform|project", other_sense=_in_the_subspace),
        "reconstructed": Output(
            "(x|data)?(reconstructed|reconstruction|recon|hat)(x|data)?", undoing="inversetransform"
        ),
        "noise": Output("noise(var|variance)", usual="noise_variance_"),
        # A getter of this name may as well give the data's covariance, so only scikit-learn's is read.
        "covariance": Output(),
    },
    training=f"{PROJECTING} pca",
    declaring={"whiten": "whitened"},
    choosing_k={"share": ("None", 0.9, "share or k"), "mle": ("False", True, '"mle" if mle else k')},
    scale=256,
    standardized="standardized_pca",
)


def _with_fixed_signs(fit: PCAFit) -> Values:
    if fit.undefined() or fit.above_the_rank:
        raise Undecided("components past the rank are free")
    outputs = without_inverses(fit, as_returned(fit))
    columns = [
        outputs[n].T if n == "components" else outputs[n]
        for n in ("components", "scores", "transformed")
        if n in outputs
    ]
    signs = fixed_signs(columns[0]) if columns else np.ones(fit.k)
    turned = {"components": signs[:, None], "scores": signs, "transformed": signs}
    return {name: value * turned.get(name, 1) for name, value in outputs.items()}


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
        "share": Setting(
            about="in place of k: keep the fewest components that explain this share of the variance",
            default=lambda values: None,
        ),
        "mle": Switch(about="in place of k: choose it by Minka's criterion", default=lambda values: False),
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
        "singular_values": Numbers("k", about="of the centered data"),
        "mean": MEAN,
        "precision": PRECISION,
        **density_fields("components", "variances", "noise"),
    },
    quantities={"C v": Directions("k d", caption=_STRETCHED), "Z Z^T s / m": Numbers("m k")},
    observation=PCAFit,
    samples=samples,
    probes=[ddof, whiten_ddof, score_probe(lambda fit: fit.gaussian.new_log_densities())],
    conventions=[
        declared("centered", False, "The rows are projected without being centered.", True),
        SOLVER,
        replace(DDOF, suggested=(None,)),
        declared("whitened", True, "The scores always have unit variance.", False),
        Convention(
            "whiten_ddof", (0, 1), "Whitening divides by a variance over m - whiten_ddof.", rescales=True
        ),
        SCORE,
        Convention(
            "share",
            ("reached", "exceeded"),
            "Whether components that explain exactly the `share` may be enough.",
            detected=False,
        ),
    ],
    refusals="k above the rank; a first chunk of fewer than k rows",
    traits=[SKETCHED, RANDOMIZED],
    auditing=Auditing(
        methods=(
            ("a randomized solver", "solver", "randomized"),
            ("incremental PCA", "solver", "incremental"),
        )
    ),
    names=NAMES,
    comparing=Comparing(_with_fixed_signs),
    laws=[*well_behaved("pca", laws.single), *declared_in(Law, laws), fitted_mean("pca", laws.single)],
    resized=lambda size: size._replace(columns=max(size.columns, (size.k or 0) + 1)),
    steps=[
        Step("the decomposition", "orthonormal eigenvectors variances"),
        Step("the projection of the rows", "scores new-rows", "eigenvectors"),
    ],
    mistakes=[*declared_in(Mistake, mistakes), works_in_place],
    most_k=min,
)
