"""Mistakes in the silhouette."""

from .fault import Fault

FAULTS = [
    Fault(
        "silhouette/singleton-scores-one",
        "A row alone in its cluster gets a = 0, and so scores 1 instead of 0.",
        (
            ("        if sizes[own] == 1:\n            continue\n", ""),
            ("(sizes[own] - 1)", "max(sizes[own] - 1, 1)"),
        ),
        hints="singleton_scores_one singleton",
    ),
    Fault(
        "silhouette/own-point-counted",
        "A row counts in the mean distance to its own cluster.",
        (("a = totals[own] / (sizes[own] - 1)", "a = totals[own] / sizes[own]"),),
        hints="own_point_counted",
    ),
    Fault(
        "silhouette/neighbor-by-centroid",
        "The neighboring cluster is the one with the nearest centroid.",
        (
            (
                "b = means.min()",
                "gaps = ((centroids - X[i]) ** 2).sum(axis=1)\n"
                "        gaps[own] = np.inf\n"
                "        b = means[gaps.argmin()]",
            ),
            (
                "    values = np.zeros",
                "    centroids = np.array([X[cluster == j].mean(axis=0) for j in range(len(sizes))])\n"
                "    values = np.zeros",
            ),
        ),
        hints="neighbor_by_centroid",
    ),
    Fault(
        "silhouette/labels-assumed-consecutive",
        "Looks for neighbors only among the labels 0 to k - 1.",
        (
            (
                "b = means.min()",
                "b = means[np.isin(np.unique(labels), range(len(sizes)))].min(initial=np.inf)",
            ),
        ),
        hints="labels_assumed_consecutive",
    ),
    Fault(
        "silhouette/zero-distances-dropped",
        "Leaves out a row's duplicates along with the row itself.",
        (
            (
                "a = totals[own] / (sizes[own] - 1)",
                "a = totals[own] / max(np.count_nonzero(distances[cluster == own]), 1)",
            ),
        ),
        hints="zero_distances_dropped duplicates",
    ),
    Fault(
        "silhouette/divides-by-b",
        "Divides by b instead of max(a, b).",
        (("(b - a) / max(a, b)", "(b - a) / b"),),
        hints="divides_by_b duplicates",
    ),
    Fault(
        "silhouette/squared-distances",
        "Uses squared distances.",
        (
            (
                'np.sqrt(np.einsum("ij,ij->i", differences, differences))',
                'np.einsum("ij,ij->i", differences, differences)',
            ),
        ),
        hints="squared_distances",
    ),
    Fault(
        "silhouette/zero-over-zero",
        "Gives NaN where a and b are both 0.",
        (("if max(a, b) > 0:", "if True:"),),
        hints="duplicates",
    ),
    Fault(
        "silhouette/last-row-skipped",
        "The loop stops one row early, which leaves the last value at 0.",
        (("enumerate(cluster)", "enumerate(cluster[:-1])"),),
        hints="end_row_skipped",
    ),
    Fault(
        "silhouette/expands-squares",
        "Takes distances from |x|^2 - 2 x.y + |y|^2, which cancels far from the origin.",
        (
            (
                "    differences = X - X[i]\n"
                '    return np.sqrt(np.einsum("ij,ij->i", differences, differences))',
                '    norms = np.einsum("ij,ij->i", X, X)\n'
                "    squares = norms - 2 * X @ X[i] + norms[i]\n"
                "    squares[(X == X[i]).all(axis=1)] = 0\n"
                "    return np.sqrt(np.maximum(squares, 0))",
            ),
        ),
        expected="fragile",
        hints="far_from_the_origin",
    ),
    Fault(
        "silhouette/guarded-divisor",
        "Adds 1e-12 to the divisor.",
        (("(b - a) / max(a, b)", "(b - a) / (max(a, b) + 1e-12)"),),
        expected="fragile",
        hints="small_guard",
    ),
    Fault(
        "silhouette/stale-cache",
        "Caches the data by its shape, so a later call scores the earlier rows.",
        (
            ("import numpy as np\n", "import numpy as np\n\n_SEEN = {}\n"),
            ("X = np.array(X, dtype=float)", "X = _SEEN.setdefault(np.shape(X), np.array(X, dtype=float))"),
        ),
        hints="state_kept",
    ),
    Fault(
        "silhouette/first-chunk-only-past-1200-rows",
        "Sums the distances to the first 1,200 rows only.",
        (("        totals = np.bincount", "        distances[1200:] = 0\n        totals = np.bincount"),),
        hints="many_rows",
    ),
    Fault(
        "silhouette/input-overwritten",
        "Shifts the caller's array in place.",
        (("X = np.array(X, dtype=float)", "X = np.asarray(X, dtype=float)\n    X -= X[0].copy()"),),
        hints="works_in_place",
    ),
    Fault(
        "silhouette/divides-by-a",
        "Divides by a wherever it can.",
        (("(b - a) / max(a, b)", "(b - a) / (a or b)"),),
        hints="wrong_divisor",
    ),
]
