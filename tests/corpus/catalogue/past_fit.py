"""Mistakes in what libraries offer past `fit`. Most are planted in subjects under tests/corpus/correct."""

from .fault import Fault

_STANDARDIZING = (("STANDARDIZE = False", "STANDARDIZE = True"), ("def pca(", "def standardized_pca("))
_IN_A_PCA = {
    "whitened-by-the-variance": ("np.sqrt(values[:k]) if", "values[:k] if", "whitened_by_the_variance"),
    "whitening-not-undone": ("scores * divisor @ V", "scores @ V", "whitening_not_undone"),
    "mean-not-added-back": ("* scale + mean + first", "* scale", "mean_not_added_back"),
    "noise-is-a-sum": ("values[k:].mean()", "values[k:].sum()", "noise_is_a_sum"),
    "noise-counted-twice": ("(values[:k] - noise)", "values[:k]", "noise_counted_twice"),
    "chunk-means-ignored": (" + np.outer(step, step) * seen * n / (seen + n)", "", "chunk_means_ignored"),
}
_IN_AN_SVD = {
    "centered": ("np.linalg.svd(X,", "np.linalg.svd(X - X.mean(axis=0),", "centered"),
    "values-squared": ("s[:k],", "s[:k] ** 2,", "squared"),
    "scores-centered": ("scores = X @", "scores = (X - X.mean(axis=0)) @", ""),
    "new-rows-centered": ("else X_new @", "else (X_new - X.mean(axis=0)) @", ""),
    "mean-added-back": ("scores @ components,", "scores @ components + X.mean(axis=0),", ""),
    "random-signs": ("components = Vt[:k]", "components = Vt[:k] * np.random.choice([-1, 1], (k, 1))", ""),
    "works-in-place": (
        "X = np.array(X, dtype=float)",
        "X *= -1\n    X = np.array(-X, dtype=float)",
        "works_in_place",
    ),
    "one-component-too-many": ("Vt[:k]", "Vt[: k + 1]", ""),
}
_OFFERING = (
    ("def gmm(", "def _whole("),
    (
        "import numpy as np\n",
        """import numpy as np


def gmm(X, k, max_iter, seed, n_samples):
    fit = _whole(X, k, max_iter=max_iter, seed=seed)
    w, means, S = fit["weights"], fit["means"], fit["covariances"]
    densities = np.logaddexp.reduce(_log_densities(X * 1.0, means, S) + np.log(w), axis=1)
    d, rng = X.shape[1], np.random.default_rng(seed)
    count = k - 1 + k * d + k * d * (d + 1) // 2
    picked = rng.choice(k, n_samples, p=w / w.sum())
    noise = (np.linalg.cholesky(S)[picked] @ rng.normal(size=(n_samples, d, 1)))[:, :, 0]
    more = {"bic": count * np.log(len(X)) - 2 * densities.sum(), "samples": means[picked] + noise}
    return {"weights": w, "means": means, "covariances": S, "log_densities": densities, **more}
""",
    ),
)
_IN_A_MIXTURE = {
    "densities-without-weights": (" + np.log(w), axis=1)", ", axis=1)", "densities_without_weights"),
    "all-weights-counted": ("count = k - 1 +", "count = k +", "parameters_of_another_type"),
    "samples-by-the-transposed-root": ("cholesky(S)[picked]", "cholesky(S).mT[picked]", ""),
    "samples-ignore-the-weights": (", p=w / w.sum())\n    noise", ")\n    noise", ""),
}
_STALLING = "total = 0\n    for row in rows:\n        total = _round(total + row)\n    return total"
_RATIOS_OF_THE_SKETCH = ("(Z**2).sum()", "(s[:k] ** 2).sum()", "ratios_of_the_kept")
_OTHERS = {
    "kmeans/distances-squared": (
        "in_chunks",
        "_distances(X_new, centers)",
        "_distances(X_new, centers) ** 2",
        "distances_squared",
    ),
    "kmeans/counts-reset-each-chunk": ("in_chunks", "seen[j] += ", "seen[j] = ", "chunks_count_alike"),
    "kmeans/spherical-of-long-rows": (
        "spherical",
        "[rows[labels == j]",
        "[X[labels == j] * 1.0",
        "long_rows_count_more",
    ),
    "kmeans/spherical-centers-not-unit": ("spherical", "_unit(sums), before", "sums, before", ""),
    "kmeans/bfloat16-sum-stalls": ("bfloat16", "return rows.sum(axis=0)", _STALLING, "many_rows"),
    "pca/float16-mean-stalls": (
        "float16",
        "X.mean(axis=0, dtype=np.float32)",
        "(X.cumsum(axis=0)[-1] / len(X))",
        "many_rows",
    ),
    "pca/ratios-of-the-sketch": ("randomized", *_RATIOS_OF_THE_SKETCH),
    "truncated_svd/sketch-values-unsorted": (
        "randomized",
        '"singular_values": s[:k]',
        '"singular_values": s[:k][::-1]',
        "",
    ),
    "silhouette/metric-ignored": ("any_metric", "cdist(X, X, metric)", "cdist(X, X)", "metric_ignored"),
    "silhouette/distances-taken-for-rows": ("any_metric", "X * 1.0 if", "cdist(X, X) if", "metric_ignored"),
    "linkage/threshold-on-the-square": (
        "further_methods",
        "height <= threshold",
        "height**2 <= threshold",
        "",
    ),
    "linkage/median-without-the-correction": ("further_methods", "cost / 4 if", "0 if", ""),
}


def _fault(name, old, new, hints, *, first=(), base=""):
    return Fault(name, name.partition("/")[2].replace("-", " "), (*first, (old, new)), hints=hints, base=base)


_IN_A_SKETCH = {
    "sketch-without-spare-vectors": ("k + 3", "k", ""),
    "sketch-keeps-its-last-axes": ('"components": Vt[:k]', '"components": Vt[-k:]', ""),
}
_PCA = "../../correct/pca_every_output"
FAULTS = [
    *(_fault(f"pca/{name}", *edit, base=_PCA) for name, edit in _IN_A_PCA.items()),
    *(
        _fault(f"standardized_pca/{name}", *edit, first=_STANDARDIZING, base=_PCA)
        for name, edit in _IN_A_PCA.items()
    ),
    _fault(
        "standardized_pca/ratios-of-the-sketch",
        *_RATIOS_OF_THE_SKETCH,
        first=(*_STANDARDIZING, ('{"pca"', '{"standardized_pca"')),
        base="../../correct/pca_randomized",
    ),
    *(_fault(f"truncated_svd/{name}", *edit) for name, edit in _IN_AN_SVD.items()),
    *(
        _fault(f"{function}/{name}", *edit, first=first, base=f"../../correct/{base}_randomized")
        for function, base, first in (
            ("pca", "pca", ()),
            ("standardized_pca", "pca", (*_STANDARDIZING, ('{"pca"', '{"standardized_pca"'))),
            ("truncated_svd", "truncated_svd", ()),
        )
        for name, edit in _IN_A_SKETCH.items()
    ),
    *(_fault(f"gmm/{name}", *edit, first=_OFFERING) for name, edit in _IN_A_MIXTURE.items()),
    *(
        _fault(name, *edit, base=f"../../correct/{name.partition('/')[0]}_{base}")
        for name, (base, *edit) in _OTHERS.items()
    ),
]
