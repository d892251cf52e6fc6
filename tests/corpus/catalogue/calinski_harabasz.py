"""Mistakes in the Calinski-Harabasz index."""

from .fault import Fault

FAULTS = [
    Fault(
        "calinski_harabasz/between-unweighted",
        "The between-cluster term is not weighted by cluster size.",
        (("len(rows) * ((center - overall) ** 2).sum()", "((center - overall) ** 2).sum()"),),
        hints="between_unweighted",
    ),
    Fault(
        "calinski_harabasz/unsquared-distances",
        "Sums distances instead of squared distances.",
        (
            ("len(rows) * ((center - overall) ** 2).sum()", "len(rows) * np.linalg.norm(center - overall)"),
            ("((rows - center) ** 2).sum()", "np.linalg.norm(rows - center, axis=1).sum()"),
        ),
        hints="unsquared_distances",
    ),
    Fault(
        "calinski_harabasz/within-divisor",
        "Divides the within-cluster term by m - 1 instead of m - k.",
        (("(m - k)", "(m - 1)"),),
        hints="degrees_of_freedom",
    ),
    Fault(
        "calinski_harabasz/mean-of-centers",
        "Takes the unweighted mean of the centers for the overall mean.",
        (("overall = _mean(X)", "overall = np.mean([_mean(rows) for rows in clusters], axis=0)"),),
        hints="mean_of_the_centers",
    ),
    Fault(
        "calinski_harabasz/k-from-largest-label",
        "Takes the largest label plus one for the number of clusters.",
        (("    return (between", "    k = labels.max() + 1\n    return (between"),),
        hints="labels_assumed_consecutive",
    ),
    Fault(
        "calinski_harabasz/singletons-skipped",
        "Leaves clusters of one row out of both sums.",
        (("for rows in clusters:", "for rows in [rows for rows in clusters if len(rows) > 1]:"),),
        hints="singleton",
    ),
    Fault(
        "calinski_harabasz/fortran-order",
        "Reads the array's memory as if it were always in row order.",
        (("X = np.array(X, dtype=float)", 'X = np.ravel(X, order="K").reshape(np.shape(X)).astype(float)'),),
        hints="memory_order",
    ),
    Fault(
        "calinski_harabasz/first-32-columns",
        "Ignores every column past the 32nd.",
        (("X = X - X[0]", "X = (X - X[0])[:, :32]"),),
        hints="many_columns",
    ),
    Fault(
        "calinski_harabasz/input-overwritten",
        "Shifts the caller's array in place.",
        (("X = np.array(X, dtype=float)", "X = np.asarray(X, dtype=float)\n    X -= X[0].copy()"),),
        hints="works_in_place",
    ),
    Fault(
        "calinski_harabasz/singleton-variance",
        "Takes each cluster's sample variance, which one row does not have.",
        (("((rows - center) ** 2).sum()", "(len(rows) - 1) * rows.var(axis=0, ddof=1).sum()"),),
        hints="singleton",
    ),
]
