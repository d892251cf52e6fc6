"""Mistakes in Gaussian-mixture EM."""

from .fault import Fault

FAULTS = [
    Fault(
        "gmm/never-converged",
        "The flag is never set.",
        (('"converged": n_iter < max_iter', '"converged": False'), ('        "n_iter": n_iter,\n', "")),
    ),
    Fault(
        "gmm/weights-never-updated",
        "The new weights are never stored.",
        (
            (
                "weights, means, covariances = _maximize(X, before, ridge, covariance_type)",
                "_, means, covariances = _maximize(X, before, ridge, covariance_type)",
            ),
        ),
        hints="weights_not_updated",
    ),
    Fault(
        "gmm/prediction-ignores-weights",
        "Predicts new rows by density alone.",
        (('_expect(X_new, best["weights"], ', "_expect(X_new, np.ones(k) / k, "),),
        hints="weights_left_out",
    ),
    Fault(
        "gmm/covariance-for-inverse",
        "The exponent uses the covariance in place of its inverse.",
        (("np.linalg.inv(root).T", "root"),),
        hints="covariance_for_its_inverse",
    ),
    Fault(
        "gmm/raw-densities-underflow",
        "Normalizes raw densities, which underflow for a row far from every mean.",
        (("top = joint.max(axis=1, keepdims=True)", "top = 0.0"),),
        hints="densities_underflow",
    ),
    Fault(
        "gmm/determinant-not-doubled",
        "Takes the Cholesky factor's determinant for the covariance's.",
        (("2 * np.log(pivots).sum()", "np.log(pivots).sum()"),),
        hints="determinant_of_the_factor",
    ),
    Fault(
        "gmm/constant-lacks-dimension",
        "The density's constant is that of one dimension.",
        (("X.shape[1] * np.log(2 * np.pi)", "np.log(2 * np.pi)"),),
        hints="constant_term",
    ),
    Fault(
        "gmm/cholesky-transposed",
        "Whitens by the transpose of the inverse Cholesky factor.",
        (("np.linalg.inv(root).T", "np.linalg.inv(root)"),),
        hints="cholesky_transposed",
    ),
    Fault(
        "gmm/covariance-about-old-mean",
        "Takes each covariance about the mean of the step before.",
        (
            (
                "weights, means, covariances = _maximize(X, before, ridge, covariance_type)",
                "stale = means\n"
                "        weights, means, covariances = _maximize(X, before, ridge, covariance_type)\n"
                '        if covariance_type == "full":\n'
                "            covariances += (means - stale)[:, :, None] * (means - stale)[:, None, :]",
            ),
        ),
        hints="covariance_about_old_mean",
    ),
    Fault(
        "gmm/responsibilities-squared",
        "Weights both factors of the covariance by the responsibility.",
        (("np.sqrt(share)[:, None]", "(share * np.sqrt(counts[j]))[:, None]"),),
        hints="responsibilities_squared",
    ),
    Fault(
        "gmm/hard-assignments",
        "The M step uses each row's likeliest component instead of its responsibilities.",
        (
            (
                "weights, means, covariances = _maximize(X, before, ridge, covariance_type)",
                "hard = np.eye(len(weights))[before.argmax(axis=1)]\n"
                "        weights, means, covariances = _maximize(X, hard, ridge, covariance_type)",
            ),
        ),
        hints="hard_assignments",
    ),
    Fault(
        "gmm/tied-ignores-sizes",
        "The tied covariance is the unweighted mean of the components' covariances.",
        ((", axis=0, weights=counts)", ", axis=0)"),),
        hints="tied_ignores_sizes",
    ),
    Fault(
        "gmm/spherical-sums-variances",
        "The spherical variance is the sum of the columns' variances instead of their mean.",
        (("np.eye(d) / d", "np.eye(d)"),),
        hints="spherical_sums_variances constant_factor",
    ),
    Fault(
        "gmm/covariance-type-ignored",
        "Fits full covariances whatever the type.",
        (("X = np.array(X, dtype=float)", 'X = np.array(X, dtype=float)\n    covariance_type = "full"'),),
        hints="type_ignored",
    ),
    Fault(
        "gmm/ridge-ignored",
        "Adds 1e-6 whatever ridge is given.",
        (("ridge * np.eye(d)", "1e-6 * np.eye(d)"),),
        hints="ridge_ignored",
    ),
    Fault(
        "gmm/ridge-on-every-entry",
        "Adds the ridge off the diagonal too.",
        (
            (
                "ridge * np.eye(d)",
                'ridge * (np.ones((d, d)) if covariance_type in ("full", "tied") else np.eye(d))',
            ),
        ),
        hints="ridge_off_the_diagonal",
    ),
    Fault(
        "gmm/raw-second-moments",
        "Tied, diagonal and spherical covariances come from E[xx] - E[x]E[x].",
        (
            (
                "covariances[j] = scaled.T @ scaled",
                "covariances[j] = scaled.T @ scaled\n"
                '        if covariance_type != "full":\n'
                "            raw = X * np.sqrt(share)[:, None]\n"
                "            covariances[j] = raw.T @ raw - np.outer(means[j], means[j])",
            ),
        ),
        expected="fragile",
        hints="far_from_the_origin",
    ),
    Fault(
        "gmm/start-weights-ignored",
        "Takes the means and covariances of a given start, but equal weights.",
        (("    fits = [", "    if init is not None:\n        starts[0][0] = np.ones(k) / k\n    fits = ["),),
        hints="weights_left_out",
    ),
    Fault(
        "gmm/one-step-too-many",
        "Takes one step more than the cap allows.",
        (("while n_iter < max_iter and", "while n_iter <= max_iter and"),),
        hints="one_step_too_many",
    ),
    Fault(
        "gmm/worst-restart-kept",
        "Keeps the restart with the lowest likelihood.",
        (("best = max(", "best = min("),),
        hints="worst_restart_kept",
    ),
    Fault(
        "gmm/always-converged",
        "Claims convergence even when stopped by the cap.",
        (('"converged": n_iter < max_iter', '"converged": True'),),
        hints="always_converged",
    ),
    Fault(
        "gmm/seed-ignored",
        "Draws from a fresh generator whatever the seed.",
        (("np.random if seed is None else np.random.default_rng(seed)", "np.random.default_rng()"),),
    ),
    Fault(
        "gmm/weights-off-by-1e-5",
        "Adds 1e-5 to each weight and does not renormalize.",
        (("return counts / m,", "return counts / m + 1e-5,"),),
    ),
    Fault(
        "gmm/start-ignored",
        "Draws its own start even when given one.",
        (("if init is None:", "if True:"),),
        hints="start_ignored",
    ),
    Fault(
        "gmm/labels-by-least-responsibility",
        "Labels each row with its least likely component.",
        (('"labels": responsibilities.argmax', '"labels": responsibilities.argmin'),),
    ),
    Fault(
        "gmm/identical-start",
        "Starts all components alike, a saddle that EM never leaves.",
        (("return np.eye(k)[labels]", "return np.full((len(X), k), 1 / k)"),),
    ),
    Fault(
        "gmm/never-converged",
        "Never reports convergence, however early it stops.",
        (('"converged": n_iter < max_iter', '"converged": False'),),
    ),
]
