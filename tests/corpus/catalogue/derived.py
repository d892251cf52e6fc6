"""Mistakes in the results that follow from a fit's parameters, and in the choice of k."""

from .fault import Fault

_FLOORED = """values, axes = oracle.pca.principal_axes(oracle.pca.covariance(oracle.pca.center(X)))
    turn = oracle.ica.decorrelate(np.random.default_rng(seed).normal(size=(k, k)))
    sources, unmixing, mixing = oracle.ica.separation(X, turn @ (axes.T / np.sqrt(values + 1e-40)).T[:k])
    return {"sources": sources, "mixing": mixing}"""

# Each with the law that it breaks.
EDITS = {
    "kmeans/score-unsquared": ("score", "squares.mean()", "np.sqrt(squares).mean()"),
    "gmm/new-densities-without-weights": ("density", "np.log(w) + ", ""),
    "gmm/precisions-from-transposed-roots": (
        "precisions",
        '"precisions": P',
        '"precisions": roots @ roots.mT',
    ),
    "gmm/precision-factors-not-inverted": ("precisions", ': roots, "new', ': np.linalg.inv(roots), "new'),
    "factor_analysis/mean-is-the-median": ("mean", '"mean": center', '"mean": np.median(X, axis=0)'),
    "factor_analysis/new-rows-on-their-own-mean": ("new-rows", "center) @ beta", "X_new.mean(0)) @ beta"),
    "factor_analysis/woodbury-added": ("density", "- scaled.T @ beta", "+ scaled.T @ beta"),
    "factor_analysis/covariance-without-noise": ("density", "W @ W.T + np.diag(psi)", "W @ W.T"),
    "factor_analysis/trace-halved": ("converged-likelihood", "trace[-2] if", "trace[-2] / 2 if"),
    "pca/mean-is-the-median": ("mean", '"mean": middle', '"mean": np.median(X, axis=0)'),
    "pca/singular-values-of-the-covariance": ("variances", "np.sqrt(len(X) * values[:k])", "values[:k]"),
    "pca/score-not-centered": ("density", "X_new - middle", "X_new"),
    "pca/precision-never-found": ("density", '"precision": inverse', '"precision": np.nan'),
    "pca/share-one-too-few": ("share", "values.sum()) + 1", "values.sum()) or 1"),
    "pca/share-of-the-deviations": (
        "share",
        "values.cumsum() >= share * values.sum()",
        "(values**0.5).cumsum() >= share * (values**0.5).sum()",
    ),
    "pca/mle-with-one-row-fewer": ("mle", "j, len(X))", "j, len(X) - 1)"),
    "ica/mean-is-the-median": ("mean", '"mean": average', '"mean": np.median(X, axis=0)'),
    "ica/whitening-without-scaling": ("whitening", "oracle.ica.whitener(X, k)", "oracle.pca.fit(X, k)[0]"),
    "ica/a-lone-new-row-not-centered": ("new-rows", "X_new - average", "X_new - average * (len(X_new) > 1)"),
    "ica/mean-not-added-back": ("reconstruction", "mixing.T + average", "mixing.T"),
    "ica/empty-direction-whitened": (
        "above-the-rank",
        "sources, unmixing, mixing = oracle.ica.fastica(X, k, seed=seed)",
        _FLOORED,
    ),
}
FAULTS = [
    Fault(name, name.partition("/")[2].replace("-", " "), ((old, new),), base="derived")
    for name, (_, old, new) in EDITS.items()
]
