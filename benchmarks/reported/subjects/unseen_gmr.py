"""gmr's mixture, which is fitted by `from_samples`. Every default is the library's."""

import numpy as np
from gmr import GMM


def gmm(
    X,
    k,
    init=None,
    max_iter=100,
    tol=1e-4,
    seed=None,
    init_params="random",
    oracle_approximating_shrinkage=False,
):
    start = (
        [] if init is None else [np.array(init[key], float) for key in ("weights", "means", "covariances")]
    )
    model = GMM(k, *start, random_state=seed)
    # Early releases lack this option.
    shrinkage = {"oracle_approximating_shrinkage": True} if oracle_approximating_shrinkage else {}
    model.from_samples(X, R_diff=tol, n_iter=max_iter, init_params=init_params, **shrinkage)
    return {
        "weights": model.priors,
        "means": model.means,
        "covariances": model.covariances,
        "responsibilities": model.to_responsibilities(X),
        "log_likelihood": np.log(model.to_probability_density(X)).sum(),
    }
