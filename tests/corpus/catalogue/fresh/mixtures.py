"""Blind faults in Gaussian mixtures."""

from ..fault import Fault

FAULTS = [
    Fault(
        "gmm/scatter-about-last-steps-means",
        "Covariances are taken about the means of the step before.",
        (("X - new_mu[j]", "X - self.mu[j]"),),
        base="fresh_gmm_class",
        hints="covariance_about_old_mean",
    ),
    Fault(
        "gmm/both-factors-weighted",
        "Both sides of the scatter product are weighted, which squares the responsibilities.",
        (("diff).T @ diff", "diff).T @ (gamma[:, [j]] * diff)"),),
        base="fresh_gmm_class",
        hints="responsibilities_squared",
    ),
    Fault(
        "gmm/prior-not-logged",
        "The mixing weight is added to the log-density without taking its log.",
        (("np.log(self.phi[j])", "self.phi[j]"),),
        base="fresh_gmm_class",
    ),
    Fault(
        "gmm/labels-by-density-alone",
        "Labels go to the highest density, without the mixing weights.",
        (
            (
                "model.predict_proba(X).argmax(axis=1)",
                "(model.log_joint(X) - np.log(model.phi)).argmax(axis=1)",
            ),
        ),
        base="fresh_gmm_class",
        hints="weights_left_out",
    ),
    Fault(
        "gmm/stopping-test-reversed",
        "The improvement is computed as previous minus current, so the fit stops at once.",
        (("abs(current - previous) < 1e-9", "previous - current < 1e-9"),),
        base="fresh_gmm_class",
        hints="cap_ignored",
    ),
    Fault(
        "gmm/np-cov-left-unbiased",
        "np.cov applies its small-sample correction to the weighted covariance.",
        ((", bias=True", ""),),
        base="fresh_gmm_notebook",
        hints="covariance_divisor",
    ),
    Fault(
        "gmm/determinant-of-the-root",
        "The Cholesky factor's log-determinant is not doubled.",
        (("2 * np.log(np.diag(root))", "np.log(np.diag(root))"),),
        base="fresh_gmm_notebook",
        hints="determinant_of_the_factor",
    ),
    Fault(
        "gmm/row-maximum-not-added-back",
        "The log-sum-exp shift is missing from the log-likelihood.",
        (("top + np.log(total)", "np.log(total)"),),
        base="fresh_gmm_notebook",
    ),
    Fault(
        "gmm/ridge-on-every-entry",
        "The ridge is added to the whole covariance, not its diagonal.",
        (("+ ridge * np.eye(d)", "+ ridge"),),
        base="fresh_gmm_notebook",
        hints="ridge_off_the_diagonal",
    ),
    Fault(
        "gmm/start-updated-in-place",
        "np.asarray does not copy, so the M-step overwrites the caller's start.",
        (("np.array(init[key], dtype=float)", "np.asarray(init[key], dtype=float)"),),
        base="fresh_gmm_notebook",
        hints="works_in_place",
    ),
    Fault(
        "gmm/guard-in-the-normalizer",
        "A guard of 1e-10 keeps the responsibilities from summing to one.",
        (("r = p / total", "r = p / (total + 1e-10)"),),
        expected="fragile",
        base="fresh_gmm_notebook",
        hints="small_guard",
    ),
    Fault(
        "gmm/tied-is-a-plain-average",
        "The tied covariance ignores the components' sizes.",
        (("np.average(covs, axis=0, weights=nk)", "covs.mean(axis=0)"),),
        base="fresh_gmm_einsum",
        hints="tied_ignores_sizes",
    ),
    Fault(
        "gmm/spherical-is-the-whole-trace",
        "The spherical variance is not divided by the number of columns.",
        (("/ d * np.eye(d)", "* np.eye(d)"),),
        base="fresh_gmm_einsum",
        hints="spherical_sums_variances constant_factor",
    ),
    Fault(
        "gmm/responsibilities-of-the-last-restart",
        "The best restart's parameters come with the last restart's responsibilities.",
        (("score, best, resp = max", "score, best, _ = max"),),
        base="fresh_gmm_einsum",
    ),
    Fault(
        "gmm/solves-with-the-transposed-root",
        "Rows are whitened by the transpose of the Cholesky factor.",
        (("np.linalg.solve(chol, ", "np.linalg.solve(chol.transpose(0, 2, 1), "),),
        base="fresh_gmm_einsum",
        hints="cholesky_transposed",
    ),
]
