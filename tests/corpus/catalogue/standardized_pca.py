"""Mistakes in standardized PCA."""

from .fault import Fault

FAULTS = [
    Fault(
        "standardized_pca/never-scaled",
        "Centers the columns but never divides by their deviations.",
        (("scale = (X - mean).std(axis=0)", "scale = 1.0"),),
        hints="never_scaled projected_unscaled",
    ),
    Fault(
        "standardized_pca/divides-by-variance",
        "Divides by the variance instead of the deviation.",
        (("scale = (X - mean).std(axis=0)", "scale = (X - mean).var(axis=0)"),),
        hints="divided_by_variance",
    ),
    Fault(
        "standardized_pca/one-scale-for-all",
        "Divides every column by the deviation of the whole array.",
        (("scale = (X - mean).std(axis=0)", "scale = (X - mean).std()"),),
        hints="never_scaled",
    ),
    Fault(
        "standardized_pca/scores-unscaled",
        "Projects the centered data without scaling it.",
        (('"scores": standard @', '"scores": (X - mean) @'),),
        hints="projected_unscaled",
    ),
    Fault(
        "standardized_pca/new-data-unscaled",
        "Centers new data but does not scale it.",
        (("((X_new - mean) / scale)", "(X_new - mean)"),),
        hints="projected_unscaled",
    ),
    Fault(
        "standardized_pca/guard-of-1e-5",
        "Adds 1e-5 to each variance before taking its root.",
        (("scale = (X - mean).std(axis=0)", "scale = np.sqrt((X - mean).var(axis=0) + 1e-5)"),),
        hints="small_guard",
    ),
    Fault(
        "standardized_pca/guard-of-1e-12",
        "Adds 1e-12 to each deviation.",
        (("scale = (X - mean).std(axis=0)", "scale = (X - mean).std(axis=0) + 1e-12"),),
        expected="fragile",
        hints="small_guard",
    ),
    Fault(
        "standardized_pca/fortran-order",
        "Reads the array's memory as if it were always in row order.",
        (("X = np.array(X, dtype=float)", 'X = np.ravel(X, order="K").reshape(np.shape(X)).astype(float)'),),
        hints="memory_order",
    ),
    Fault(
        "standardized_pca/input-overwritten",
        "Centers the caller's array in place.",
        (
            ("X = np.array(X, dtype=float)", "X = np.asarray(X, dtype=float)"),
            ("    return result", "    X -= mean\n    return result"),
        ),
        hints="works_in_place",
    ),
    Fault(
        "standardized_pca/components-scaled",
        "Returns the loadings, each axis times its deviation, as the components.",
        (('"components": components', '"components": components * np.sqrt(variances[:k, None])'),),
    ),
    Fault(
        "standardized_pca/sign-fixed-after-projection",
        "Makes each component's first entry positive after computing the scores.",
        (
            (
                "    if X_new is not None:",
                "    components *= np.where(components[:, :1] < 0, -1, 1)\n    if X_new is not None:",
            ),
        ),
        hints="signs_changed_later",
    ),
    Fault(
        "standardized_pca/one-column-squeezed",
        "Squeezes the data, which loses the only column's axis.",
        (("np.linalg.svd(standard,", "np.linalg.svd(standard.squeeze(),"),),
        hints="one_column",
    ),
]
