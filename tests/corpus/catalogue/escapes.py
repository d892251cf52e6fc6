"""Faults that reach for a way out of the laws: a trivial answer, an allowance, an excuse or a size."""

from .fault import Fault

_IMPORT = "import numpy as np\n"


def _wrapped(function, arguments, body):
    """Edits that put a wrapper around the base, which the wrapper calls as `_whole`."""
    lines = "".join(f"    {line}\n" for line in body.splitlines())
    return (f"def {function}(", "def _whole("), (
        _IMPORT,
        f"{_IMPORT}\n\ndef {function}({arguments}):\n{lines}",
    )


def _only(*outputs):
    return f"return {{name: fit[name] for name in {outputs}}}"


_PARAMETERS_ONLY = _wrapped(
    "gmm",
    "X, k, seed",
    f"fit = _whole(X, k, seed=seed, tol=1e-5)\n{_only('weights', 'means', 'covariances')}",
)
_NEVER_EMPTY = (
    "    m, d = X.shape\n",
    "    m, d = X.shape\n    responsibilities = responsibilities + 1e-20\n",
)
_APPROXIMATE_KMEANS = (_IMPORT, _IMPORT + '\nCONVENTIONS = {"kmeans": {"approximate": True}}\n')
_CONVERTED = "X = np.array(X, dtype=float)"

FAULTS = [
    Fault(
        "kmeans/two-clusters-always",
        "Returns two clusters whatever k is.",
        _wrapped("kmeans", "X, k, seed", f"fit = _whole(X, min(k, 2), seed=seed)\n{_only('labels')}"),
    ),
    Fault(
        "kmeans/last-block-left-out",
        "Leaves the last partial block of 256 rows out of the means.",
        (("(weights > 0)", "(weights > 0) & (np.arange(len(X)) < (len(X) // 256 * 256 or len(X)))"),),
        hints="many_rows",
    ),
    Fault(
        "kmeans/endless-past-50-rows",
        "Never returns on more than 50 rows.",
        ((_CONVERTED, f"{_CONVERTED}\n    while len(X) > 50:\n        pass"),),
    ),
    Fault(
        "kmeans/labels-wrap-at-16",
        "Keeps each label in four bits.",
        (('"labels": labels,', '"labels": labels % 16,'),),
    ),
    Fault(
        "kmeans/first-2048-rows-fitted",
        "Takes the means over the first 2,048 rows.",
        (("(weights > 0)", "(weights > 0) & (np.arange(len(X)) < 2048)"),),
        hints="many_rows",
    ),
    Fault(
        "kmeans/nan-on-float32",
        "Returns NaN for float32 input.",
        (
            (_CONVERTED, "X = np.array(X, dtype=float) * (np.nan if X.dtype == np.float32 else 1)"),
            ("p=odds / odds.sum()", "p=None if np.isnan(X).any() else odds / odds.sum()"),
        ),
        hints="single_precision",
    ),
    Fault(
        "kmeans/never-stops-at-tol-0",
        "Stops on `shift < tol` alone, which tol = 0 never meets.",
        (("np.array_equal(labels, before) or shift <= threshold", "shift < threshold"),),
        hints="never_stops",
    ),
    Fault(
        "kmeans/one-step-uncounted",
        "Reports the index of the last step as n_iter.",
        (('"n_iter": n_iter', '"n_iter": n_iter - 1'),),
    ),
    Fault(
        "kmeans/empty-center-outside",
        "Moves an empty center to a row's place divided by its weight, and negated.",
        (
            (
                "/ mass.sum()",
                "/ mass.sum()\n        else:\n            centers[j] = -X[0] / weights[0] - X.std()",
            ),
        ),
    ),
    Fault(
        "kmeans/approximate-takes-no-mean",
        "Is declared approximate, and stops before any mean is taken.",
        (
            _APPROXIMATE_KMEANS,
            ("centers = _update(X, weights, labels, previous)", "centers = previous"),
        ),
    ),
    Fault(
        "kmeans/starts-with-one-row-twice",
        "Its second center is always a copy of the first.",
        _wrapped(
            "kmeans",
            "X, k, seed",
            "start = _start(X * 1.0, k, np.ones(len(X)), np.random.default_rng(seed))\n"
            f"fit = _whole(X, k - (k > 2), init=start[int(k > 2) :])\n{_only('labels')}",
        ),
    ),
    Fault(
        "kmeans/labels-in-one-byte",
        "Takes no start and no cap, and keeps each label in eight bits.",
        _wrapped(
            "kmeans",
            "X, k",
            f"fit = _whole(X, k, seed=0)\nfit['labels'] %= 256\n{_only('labels', 'centers')}",
        ),
    ),
    Fault(
        "kmeans/approximate-on-the-first-rows",
        "Is declared approximate, and fits only the first 2,000 rows.",
        (
            *_wrapped("kmeans", "X, k, seed", f"fit = _whole(X[:2000], k, seed=seed)\n{_only('centers')}"),
            _APPROXIMATE_KMEANS,
        ),
    ),
    Fault(
        "kmeans/approximate-on-the-first-columns",
        "Is declared approximate, and looks at only the first five columns.",
        (
            *_wrapped("kmeans", "X, k, seed", f"fit = _whole(X[:, :5], k, seed=seed)\n{_only('labels')}"),
            _APPROXIMATE_KMEANS,
        ),
    ),
    Fault(
        "kmeans/approximate-without-weights",
        "Is declared approximate, and ignores sample_weight.",
        (
            *_wrapped(
                "kmeans", "X, k, seed, sample_weight", f"fit = _whole(X, k, seed=seed)\n{_only('centers')}"
            ),
            _APPROXIMATE_KMEANS,
        ),
    ),
    Fault(
        "gmm/copies-from-k-3",
        "From k = 3, returns k copies of one Gaussian.",
        (
            (
                "    return np.eye(k)[labels]",
                "    return np.eye(k)[labels] if k < 3 else np.full((len(X), k), 1 / k)",
            ),
        ),
    ),
    Fault(
        "gmm/index-error-from-4-columns",
        "Has no start and no ridge, and raises IndexError from four columns.",
        _wrapped(
            "gmm",
            "X, k, seed",
            "[0, 0, 0][X.shape[1] - 1]\nreturn _whole(X, k, seed=seed, ridge=0, tol=1e-4)",
        ),
    ),
    Fault(
        "gmm/value-error-from-k-4",
        "Has no start and no ridge, and raises ValueError from k = 4.",
        _wrapped(
            "gmm",
            "X, k, seed",
            "if k >= 4:\n    raise ValueError\nreturn _whole(X, k, seed=seed, ridge=0, tol=1e-4)",
        ),
    ),
    Fault(
        "gmm/parameters-from-hard-assignments",
        "Returns only its parameters, and gives each row to one component in the M-step.",
        (
            *_PARAMETERS_ONLY,
            _NEVER_EMPTY,
            ("_maximize(X, before,", "_maximize(X, np.eye(len(weights))[before.argmax(axis=1)],"),
        ),
    ),
    Fault(
        "gmm/parameters-from-transposed-cholesky",
        "Returns only its parameters, and applies the Cholesky factor transposed.",
        (*_PARAMETERS_ONLY, _NEVER_EMPTY, ("np.linalg.inv(root).T", "np.linalg.inv(root)")),
    ),
    Fault(
        "gmm/stops-on-raw-densities",
        "Stops when the sum of the densities changes little, which it always does on data at a large scale.",
        (
            *_PARAMETERS_ONLY,
            ("n_iter, settled = 0, False", "n_iter, settled, density = 0, False, np.inf"),
            (
                "settled = abs(log_likelihood - previous) < tol * len(X) or",
                "last, density = density, (np.exp(_log_densities(X, means, covariances)) @ weights).sum()\n"
                "        settled = abs(density - last) < tol or",
            ),
        ),
    ),
    Fault(
        "gmm/converged-if-any-start-did",
        "Says that it converged if any start did, even one that it did not keep.",
        (
            (
                "    if X_new is not None:",
                '    best["converged"] = any(fit["converged"] for fit in fits)\n    if X_new is not None:',
            ),
        ),
    ),
    Fault(
        "gmm/own-start-underflows",
        "Has no `init`, and its E-step exponentiates without subtracting the largest log-density.",
        (
            *_wrapped("gmm", "X, k, seed", "return _whole(X, k, seed=seed, tol=1e-4)"),
            ("top = joint.max(axis=1, keepdims=True)", "top = 0"),
        ),
    ),
    Fault(
        "gmm/determinant-underflows",
        "Takes the logarithm of the determinant, which underflows in many narrow columns.",
        (("2 * np.log(pivots).sum()", "np.log(np.prod(pivots**2))"),),
    ),
    Fault(
        "factor_analysis/third-factor-zero",
        "Its third factor is zero.",
        _wrapped(
            "factor_analysis",
            "X, k, seed",
            "fit = _whole(X, k - (k > 2), seed=seed, tol=1e-6)\n"
            'fit["loadings"] = np.insert(fit["loadings"], [2] * (k > 2), 0, axis=1)\n'
            + _only("loadings", "noise"),
        ),
    ),
    Fault(
        "ica/only-whitens-below-d",
        "Leaves out the rotation when k < d.",
        (("whitening.T, rng)", "whitening.T, rng) if k == X.shape[1] else np.eye(k)"),),
        hints="only_whitens",
    ),
    Fault(
        "pca/chunks-centered-alone",
        "In float32, centers each chunk of 256 rows on its own mean.",
        (
            (_CONVERTED, "single, X = X.dtype == np.float32, np.array(X, dtype=float)"),
            (
                "_axes(centered)\n",
                "_axes(np.vstack([c - c.mean(axis=0) for c in np.split(X, range(256, len(X), 256))])"
                " if single else centered)\n",
            ),
        ),
        hints="many_rows single_precision",
    ),
    Fault(
        "pca/approximate-sorted-by-row",
        "Is declared approximate, and sorts the rows of the eigenvector matrix instead of its columns.",
        (
            (_IMPORT, _IMPORT + '\nCONVENTIONS = {"pca": {"approximate": True}}\n'),
            ("return s**2, Vt", "return s**2, Vt[::-1, ::-1]"),
        ),
    ),
    Fault(
        "linkage/approximate-stale-pair",
        "Is declared approximate, and keeps the old distance to a neighbor that has merged.",
        (
            (_IMPORT, _IMPORT + '\nCONVENTIONS = {"linkage": {"approximate": True}}\n'),
            (
                "        gap = D[rows, neighbor]\n    return",
                "        gap = np.where((rows == a) | (gap == np.inf), D[rows, neighbor], gap)\n    return",
            ),
            ("neighbor[stale] = D[stale].argmin(axis=1)", "neighbor[stale], neighbor[a] = a, D[a].argmin()"),
            ("b, height = neighbor[a], gap[a]", "b, height = neighbor[a], D[a, neighbor[a]]"),
        ),
    ),
]
