"""Mistakes in PCA."""

from .fault import Fault

FAULTS = [
    Fault(
        "pca/unsorted",
        "Takes the eigenvectors in the order that eig returns them.",
        (
            (
                "    _, s, Vt = np.linalg.svd(centered, full_matrices=False)\n    return s**2, Vt",
                "    values, vectors = np.linalg.eig(centered.T @ centered)\n"
                "    return values.real, vectors.real.T",
            ),
        ),
        hints="unsorted",
    ),
    Fault(
        "pca/rows-for-columns",
        "Takes the rows of the eigenvector matrix for the eigenvectors.",
        (
            (
                "    _, s, Vt = np.linalg.svd(centered, full_matrices=False)\n    return s**2, Vt",
                "    values, vectors = np.linalg.eigh(centered.T @ centered)\n"
                "    return np.maximum(values[::-1], 0), vectors[:, ::-1]",
            ),
        ),
        hints="rows_for_columns",
    ),
    Fault(
        "pca/complex-when-wide",
        "Uses the general eigensolver, whose output turns complex on wide data.",
        (
            (
                "    _, s, Vt = np.linalg.svd(centered, full_matrices=False)\n    return s**2, Vt",
                "    if len(centered) < centered.shape[1]:\n"
                "        values, vectors = np.linalg.eig(centered.T @ centered)\n"
                "        order = np.argsort(-values.real)\n"
                "        return values[order], vectors.T[order]\n"
                "    _, s, Vt = np.linalg.svd(centered, full_matrices=False)\n"
                "    return s**2, Vt",
            ),
        ),
        hints="wide_data",
    ),
    Fault(
        "pca/uncentered-scores",
        "Projects the uncentered data.",
        (('"scores": centered @', '"scores": X @'),),
        hints="scores_uncentered",
    ),
    Fault(
        "pca/uncentered-axes",
        "Decomposes the uncentered data.",
        (("squares, axes = _axes(centered)", "squares, axes = _axes(X)"),),
        hints="covariance_uncentered",
    ),
    Fault(
        "pca/new-data-own-mean",
        "Centers new data on its own mean.",
        (("(X_new - mean)", "(X_new - X_new.mean(axis=0))"),),
        hints="new_rows_own_mean",
    ),
    Fault(
        "pca/unsquared-variances",
        "Takes the singular values for the sums of squares.",
        (("return s**2, Vt", "return s, Vt"),),
        hints="singular_values_unsquared",
    ),
    Fault(
        "pca/no-divisor",
        "Reports sums of squares as variances.",
        ((" / (len(X) - 1)", ""),),
        hints="no_divisor",
    ),
    Fault(
        "pca/ratios-of-kept-variance",
        "The ratios divide by the variance of the k kept components.",
        (("squares.sum()", "squares[:k].sum()"),),
        hints="ratios_of_the_kept",
    ),
    Fault(
        "pca/input-overwritten",
        "Centers the caller's array in place.",
        (
            ("X = np.array(X, dtype=float)", "X = np.asarray(X, dtype=float)"),
            ("centered = X - mean", "X -= mean\n    centered = X"),
        ),
        hints="works_in_place",
    ),
    Fault(
        "pca/integer-truncation",
        "Stores the centered data in the input's dtype.",
        (
            ("X = np.array(X, dtype=float)", "X = np.array(X)"),
            ("centered = X - mean", "centered = (X - mean).astype(X.dtype)"),
        ),
        hints="integer_dtype",
    ),
    Fault(
        "pca/raw-moments-when-tall",
        "With ten rows a column or more, decomposes E[xx] - E[x]E[x].",
        (
            (
                "squares, axes = _axes(centered)",
                "squares, axes = _axes(centered)\n"
                "    if len(X) >= 10 * X.shape[1]:\n"
                "        values, vectors = np.linalg.eigh(X.T @ X - len(X) * np.outer(mean, mean))\n"
                "        squares, axes = np.maximum(values[::-1], 0), vectors.T[::-1]",
            ),
        ),
        expected="fragile",
        hints="far_from_the_origin",
    ),
    Fault(
        "pca/raw-moments-in-float32",
        "Works in float32 and decomposes E[xx] - E[x]E[x].",
        (
            ("X = np.array(X, dtype=float)", "X = np.array(X, dtype=np.float32)"),
            ("X_new = np.array(X_new, dtype=float)", "X_new = np.array(X_new, dtype=np.float32)"),
            (
                "squares, axes = _axes(centered)",
                "values, vectors = np.linalg.eigh(X.T @ X - len(X) * np.outer(mean, mean))\n"
                "    squares, axes = np.maximum(values[::-1], 0), vectors.T[::-1]",
            ),
        ),
        expected="fragile",
        hints="far_from_the_origin",
    ),
    Fault(
        "pca/mean-of-first-20-rows",
        "Estimates the mean from the first 20 rows.",
        (("(X - X[0]).mean(axis=0)", "(X[:20] - X[0]).mean(axis=0)"),),
        hints="many_rows",
    ),
    Fault(
        "pca/sign-fixed-after-projection",
        "Makes each component's largest entry positive after computing the scores.",
        (
            (
                "    if X_new is not None:",
                "    largest = np.abs(components).argmax(axis=1)\n"
                "    components *= np.sign(components[np.arange(k), largest])[:, None]\n"
                "    if X_new is not None:",
            ),
        ),
        hints="signs_changed_later",
    ),
    Fault(
        "pca/components-scaled",
        "Returns the loadings, each axis times its singular value, as the components.",
        (('"components": components', '"components": components * np.sqrt(squares[:k, None])'),),
    ),
]
