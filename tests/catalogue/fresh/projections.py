"""Blind faults in factor analysis, PCA and ICA."""

from ..fault import Fault

FAULTS = [
    Fault(
        "factor_analysis/posterior-covariance-counted-once",
        "The second moment adds the posterior covariance once instead of once per row.",
        (("n * root @ root.T", "root @ root.T"),),
        base="fresh_factor_analysis_em",
    ),
    Fault(
        "factor_analysis/noise-from-residuals-alone",
        "The noise update omits the uncertainty of the factors.",
        ((" + ((W @ root) ** 2).sum(axis=1)", ""),),
        base="fresh_factor_analysis_em",
    ),
    Fault(
        "factor_analysis/noise-returned-as-deviations",
        "The noise is returned as standard deviations.",
        (('"noise": psi', '"noise": np.sqrt(psi)'),),
        base="fresh_factor_analysis_em",
    ),
    Fault(
        "factor_analysis/constant-counts-factors",
        "The likelihood's constant uses the number of factors instead of columns.",
        (("n * d * np.log", "n * W.shape[1] * np.log"),),
        base="fresh_factor_analysis_em",
    ),
    Fault(
        "factor_analysis/scores-by-least-squares",
        "The scores are a least-squares fit instead of posterior means.",
        (('"scores": Z', '"scores": Y @ np.linalg.pinv(W).T'),),
        base="fresh_factor_analysis_em",
    ),
    Fault(
        "pca/eigenvectors-read-as-rows",
        "The rows of eigh's matrix are taken for eigenvectors.",
        (("vectors[:, keep].T", "vectors[keep]"),),
        base="fresh_pca_class",
    ),
    Fault(
        "pca/transform-recenters-its-input",
        "New rows are centered on their own mean.",
        (("X - self.mean", "X - X.mean(axis=0)"),),
        base="fresh_pca_class",
    ),
    Fault(
        "pca/top-components-in-rising-order",
        "The largest components are kept but never reversed.",
        (("[::-1][: self.n_components]", "[-self.n_components :]"),),
        base="fresh_pca_class",
    ),
    Fault(
        "pca/scalar-covariance-of-one-column",
        "np.cov returns a scalar for one column, which eigh rejects.",
        (("np.atleast_2d(np.cov(X, rowvar=False))", "np.cov(X, rowvar=False)"),),
        base="fresh_pca_class",
    ),
    Fault(
        "pca/centers-the-callers-array",
        "np.asarray does not copy, so centering overwrites the input.",
        (("np.array(data, dtype=float)", "np.asarray(data, dtype=float)"),),
        base="fresh_pca_scores",
    ),
    Fault(
        "pca/scores-scaled-by-eigenvalues",
        "Left singular vectors are scaled by squared singular values.",
        (("* s[:k]", "* s[:k] ** 2"),),
        base="fresh_pca_scores",
    ),
    Fault(
        "standardized_pca/scaled-by-the-variance",
        "Columns are divided by their variance.",
        (("X.std(axis=0, ddof=1)", "X.var(axis=0, ddof=1)"),),
        base="fresh_standardized_pca_zscore",
    ),
    Fault(
        "standardized_pca/new-rows-only-centered",
        "New rows are centered but not scaled.",
        (("((np.asarray(X_new) - center) / scale)", "(np.asarray(X_new) - center)"),),
        base="fresh_standardized_pca_zscore",
    ),
    Fault(
        "standardized_pca/ratios-of-deviations",
        "The ratios are shares of standard deviations, not of variances.",
        (("sdev[:k] ** 2 / np.sum(sdev**2)", "sdev[:k] / np.sum(sdev)"),),
        base="fresh_standardized_pca_zscore",
    ),
    Fault(
        "standardized_pca/guard-added-to-the-scale",
        "A guard of 1e-10 is added to every standard deviation.",
        (("X.std(axis=0, ddof=1)", "X.std(axis=0, ddof=1) + 1e-10"),),
        expected="fragile",
        base="fresh_standardized_pca_zscore",
    ),
    Fault(
        "ica/rotation-returned-as-unmixing",
        "The unmixing matrix omits the scaling that whitens the data.",
        (('"unmixing": W @ K', '"unmixing": W @ (K / np.linalg.norm(K, axis=1, keepdims=True))'),),
        base="fresh_ica_symmetric",
    ),
    Fault(
        "ica/mixing-rotation-not-transposed",
        "The mixing matrix uses the rotation instead of its inverse.",
        (("K_inverse @ W.T", "K_inverse @ W"),),
        base="fresh_ica_symmetric",
    ),
    Fault(
        "ica/change-measured-after-the-update",
        "W is replaced before it is compared, so the fit stops after one step.",
        (("        W = W_new\n", ""), ("        change =", "        W = W_new\n        change =")),
        base="fresh_ica_symmetric",
    ),
]
