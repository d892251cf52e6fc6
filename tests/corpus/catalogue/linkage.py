"""Mistakes in agglomerative clustering."""

from .fault import Fault

FAULTS = [
    Fault(
        "linkage/ward-unsquared",
        "Applies Ward's update to unsquared distances.",
        (
            (
                "(na + sizes) * da**2 + (nb + sizes) * db**2 - sizes * height**2",
                "(na + sizes) * da + (nb + sizes) * db - sizes * height",
            ),
            ("np.sqrt(total / (na + nb + sizes))", "total / (na + nb + sizes)"),
        ),
        hints="ward_unsquared",
    ),
    Fault(
        "linkage/ward-median-distance",
        "Ward's cost is the median distance between two clusters times a size factor.",
        (
            (
                "    merges = np.zeros((m - 1, 4))\n",
                "    merges = np.zeros((m - 1, 4))\n    original, owner = D.copy(), np.arange(m)\n",
            ),
            (
                "        union = np.maximum(union, height)",
                "        owner[owner == b] = a\n"
                '        if method == "ward":\n'
                "            block, n = original[owner == a], sizes[a] + sizes[b]\n"
                "            medians = np.median(block, axis=0)\n"
                "            for j in np.flatnonzero(np.isfinite(union)):\n"
                "                median = medians[j] if sizes[j] == 1 else np.median(block[:, owner == j])\n"
                "                union[j] = median * np.sqrt(2 * n * sizes[j] / (n + sizes[j]))\n"
                "        union = np.maximum(union, height)",
            ),
        ),
    ),
    Fault(
        "linkage/average-is-centroid",
        "Average linkage measures the distance between centroids.",
        (
            (
                "return (na * da + nb * db) / (na + nb)",
                "return np.sqrt((na * da**2 + nb * db**2) / (na + nb) - na * nb * (height / (na + nb)) ** 2)",
            ),
            ("np.maximum(union, height)", "union.copy()"),
        ),
        hints="centroid_instead",
    ),
    Fault(
        "linkage/average-ignores-sizes",
        "Average linkage gives the two merged clusters equal weight.",
        (("return (na * da + nb * db) / (na + nb)", "return (da + db) / 2"),),
        hints="sizes_ignored",
    ),
    Fault(
        "linkage/complete-takes-minimum",
        "Complete linkage takes the minimum.",
        (("np.maximum(da, db)", "np.minimum(da, db)"),),
        hints="single_instead",
    ),
    Fault(
        "linkage/squared-distances",
        "Every method but Ward's works on squared distances.",
        (("D = _distances(X)", 'D = _distances(X) ** (1 if method == "ward" else 2)'),),
        hints="squared_distances",
    ),
    Fault(
        "linkage/cut-too-few-near-m",
        "The cut always makes two merges, so k = m - 1 or m gives too few clusters.",
        (("range(m - k)", "range(max(m - k, min(2, m - 1)))"),),
        hints="wrong_number_of_clusters",
    ),
    Fault(
        "linkage/zero-distances-masked",
        "Masks every zero distance along with the diagonal, so duplicates do not merge first.",
        (("    return D\n", "    D[D == 0] = D[np.isfinite(D)].max(initial=0)\n    return D\n"),),
        hints="duplicates",
    ),
    Fault(
        "linkage/stale-count",
        "The fourth column holds the size of one child instead of the union.",
        (("height, sizes[a] + sizes[b]", "height, max(sizes[a], sizes[b])"),),
        hints="sizes_not_added",
    ),
    Fault(
        "linkage/integer-distances",
        "Stores the distances in the data's dtype, so integer data truncates them.",
        (
            ("X = np.array(X, dtype=float)", "X = np.array(X)"),
            ("    return D\n", '    return np.floor(D) if X.dtype.kind in "iu" else D\n'),
        ),
        hints="integer_dtype",
    ),
    Fault(
        "linkage/last-height-off",
        "The last merge is too high by 1e-5 of its height.",
        (("    return merges\n", "    merges[-1:, 2] *= 1 + 1e-5\n    return merges\n"),),
    ),
    Fault(
        "linkage/single-past-500-rows",
        "Falls back to single linkage on more than 500 rows.",
        (("merges = _merge(X, method)", 'merges = _merge(X, "single" if len(X) > 500 else method)'),),
        hints="many_rows",
    ),
    Fault(
        "linkage/input-overwritten",
        "Shifts the caller's array in place.",
        (("X = np.array(X, dtype=float)", "X = np.asarray(X, dtype=float)\n    X -= X[0].copy()"),),
        hints="works_in_place",
    ),
    Fault(
        "linkage/one-cluster-past-the-distinct-rows",
        "Returns one cluster when k is above the number of distinct rows.",
        (
            (
                "_cut(merges, k)\n    return",
                "_cut(merges, k if k <= len(np.unique(X, axis=0)) else 1)\n    return",
            ),
        ),
    ),
    Fault(
        "linkage/approximate-labels-of-single",
        "Is declared approximate, and returns only labels, which are single linkage's for every method.",
        (
            (
                "import numpy as np\n",
                'import numpy as np\n\nCONVENTIONS = {"linkage": {"approximate": True}}\n',
            ),
            ("merges = _merge(X, method)", 'merges = _merge(X, "single")'),
            ('result = {"merges": merges}', "result = {}"),
            ("k=None", "k"),
        ),
    ),
]
