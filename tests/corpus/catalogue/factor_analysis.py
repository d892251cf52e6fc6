"""Mistakes in factor analysis."""

from .fault import Fault

FAULTS = [
    Fault(
        "factor_analysis/posterior-covariance-once",
        "Adds the posterior covariance once instead of m times.",
        (("m * covariance", "covariance"),),
        hints="posterior_covariance_once",
    ),
    Fault(
        "factor_analysis/noise-from-uncentered-data",
        "The noise update uses the second moments of the uncentered data.",
        (
            (
                "loadings, noise = _maximize(rows, m, means, covariance)",
                "loadings, noise = _maximize(rows, m, means, covariance)\n"
                "        noise = noise + X.mean(axis=0) ** 2",
            ),
        ),
        hints="noise_from_uncentered_data",
    ),
    Fault(
        "factor_analysis/likelihood-lacks-loadings",
        "The likelihood's determinant is that of the noise alone.",
        ((" + np.log1p(s**2).sum()", ""),),
        hints="determinant_of_the_noise",
    ),
    Fault(
        "factor_analysis/noise-lacks-posterior-term",
        "The noise is the squared residual alone, without the factors' uncertainty.",
        ((" + ((loadings @ covariance) * loadings).sum(axis=1)", ""),),
        hints="noise_without_uncertainty",
    ),
    Fault(
        "factor_analysis/isotropic-noise",
        "Gives every column the same noise, as probabilistic PCA does.",
        (("np.maximum(noise, _FLOOR)", "np.full_like(noise, max(noise.mean(), _FLOOR))"),),
        hints="one_noise_for_all",
    ),
    Fault(
        "factor_analysis/noise-as-deviations",
        "Returns the noise as standard deviations.",
        (('"noise": noise', '"noise": np.sqrt(noise)'),),
        hints="noise_as_deviations",
    ),
    Fault(
        "factor_analysis/uncentered-scores",
        "Computes the scores from the uncentered data.",
        (("_expect(centered, m,", "_expect(X, m,"),),
        hints="scores_uncentered",
    ),
    Fault(
        "factor_analysis/stale-scores",
        "The scores belong to the starting parameters.",
        (
            ("    scores = _expect(centered, m, loadings, noise)[0]\n", ""),
            (
                "    for _ in range(max_iter):",
                "    scores = _expect(centered, m, loadings, noise)[0]\n    for _ in range(max_iter):",
            ),
        ),
        hints="scores_of_the_start",
    ),
    Fault(
        "factor_analysis/start-noise-ignored",
        "Takes the loadings of a given start, but unit noise.",
        (('np.array(init["noise"], dtype=float)', "np.ones(d)"),),
        hints="start_noise_ignored",
    ),
    Fault(
        "factor_analysis/cap-ignored",
        "Runs to convergence whatever max_iter says.",
        (("range(max_iter)", "range(1000)"),),
        hints="cap_ignored",
    ),
    Fault(
        "factor_analysis/randomized-step",
        "On many columns, confines each step to a random sketch, so the likelihood can fall.",
        (
            (
                "loadings, noise = _maximize(rows, m, means, covariance)",
                "loadings, noise = _maximize(rows, m, means, covariance)\n"
                "        if min(m, d) > k + 10:\n"
                "            sketch = np.linalg.qr(rows.T @ rows @ rng.standard_normal((d, k + 10)))[0]\n"
                "            loadings = sketch @ (sketch.T @ loadings)",
            ),
        ),
        hints="many_columns",
    ),
    Fault(
        "factor_analysis/loadings-reshaped",
        "Reshapes the (k, d) loadings to (d, k) instead of transposing them.",
        (('"loadings": loadings', '"loadings": loadings.T.reshape(d, k)'),),
        hints="loadings_reshaped",
    ),
    Fault(
        "factor_analysis/input-overwritten",
        "Shifts the caller's array in place.",
        (("X = np.array(X, dtype=float)", "X = np.asarray(X, dtype=float)\n    X -= X[0].copy()"),),
        hints="works_in_place",
    ),
    Fault(
        "factor_analysis/seed-ignored",
        "Draws from a fresh generator whatever the seed.",
        (("np.random if seed is None else np.random.default_rng(seed)", "np.random.default_rng()"),),
    ),
    Fault(
        "factor_analysis/stops-after-one-step",
        "The stopping test has the wrong sense, so the first step is the last.",
        (
            ("abs(log_likelihood - previous) < tol * m", "abs(log_likelihood - previous) > tol * m"),
            ("0.8 * leading + jitter", "0.1 * leading + jitter"),
        ),
        hints="cap_ignored",
    ),
    Fault(
        "factor_analysis/noise-negated",
        "Returns the noise with the wrong sign.",
        (('"noise": noise', '"noise": -noise'),),
    ),
    Fault(
        "factor_analysis/centers-on-first-row",
        "Takes the first row for the mean.",
        (("    centered -= centered.mean(axis=0)\n", ""),),
    ),
    Fault(
        "factor_analysis/noise-floor-from-largest-column",
        "Returns no noise under a thousandth of the largest, which swamps a small column.",
        (
            ('"noise": noise, "log_likelihood": log_likelihood, "scores": scores', '"noise": noise'),
            ('"noise": noise', '"noise": np.maximum(noise, noise.max() / 1000)'),
        ),
    ),
    Fault(
        "factor_analysis/capped-likelihood-too-low",
        "Leaves a stale log-likelihood, lower by 5 a row, when the cap ends the loop.",
        (
            (
                "            break\n",
                "            break\n    else:\n        log_likelihood -= 5 * m * (max_iter < 300)\n",
            ),
        ),
    ),
    Fault(
        "factor_analysis/principal-components",
        "Takes the principal axes of the covariance itself, without the noise off its diagonal.",
        (("S - np.diag(noise)", "S"),),
        base="principal_axis_factoring",
    ),
    Fault(
        "factor_analysis/least-squares-third-factor-short",
        "From the third factor on, the eigenvalue is taken a fifth too small.",
        (("values[::-1][:k], 0", "values[::-1][:k] * np.where(np.arange(k) < 2, 1, 0.8), 0"),),
        base="principal_axis_factoring",
    ),
]
