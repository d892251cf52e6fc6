"""Mistakes in the Davies-Bouldin index."""

from .fault import Fault

FAULTS = [
    Fault(
        "davies_bouldin/squared-separation",
        "Divides by the squared distance between the means.",
        (("np.linalg.norm(centers[i] - centers[j])", "((centers[i] - centers[j]) ** 2).sum()"),),
        hints="squared_distances",
    ),
    Fault(
        "davies_bouldin/root-mean-square",
        "Takes the root of the mean squared distance for the scatter.",
        (
            (
                "np.linalg.norm(rows - center, axis=1).mean()",
                "np.linalg.norm(rows - center) / len(rows) ** 0.5",
            ),
        ),
        hints="root_mean_square_scatter",
    ),
    Fault(
        "davies_bouldin/scatter-summed",
        "Sums the distances within a cluster.",
        (("axis=1).mean()", "axis=1).sum()"),),
        hints="scatter_summed",
    ),
    Fault(
        "davies_bouldin/not-divided",
        "Sums over the clusters.",
        (("total / k", "total"),),
        hints="clusters_summed",
    ),
    Fault(
        "davies_bouldin/smallest-ratio",
        "Takes each cluster's smallest ratio.",
        (("total += max(", "total += min("),),
        hints="not_each_largest",
    ),
    Fault(
        "davies_bouldin/city-block-scatter",
        "Measures the scatter by city-block distance.",
        (("rows - center, axis=1)", "rows - center, 1, axis=1)"),),
        hints="city_block_distances",
    ),
    Fault(
        "davies_bouldin/earlier-clusters-only",
        "Compares a cluster only with those before it.",
        (("if j != i]", "if j < i] or [1]"),),
    ),
    Fault(
        "davies_bouldin/labels-from-zero",
        "Loops over 0 to k - 1, whatever the labels are.",
        (("for name in np.unique(labels)", "for name in range(len(set(labels)))"),),
        hints="labels_assumed_consecutive",
    ),
    Fault(
        "davies_bouldin/input-overwritten",
        "Shifts the caller's array in place.",
        (("X = np.array(X, dtype=float)", "X = np.asarray(X, dtype=float)\n    X -= X[0].copy()"),),
        hints="works_in_place",
    ),
]
