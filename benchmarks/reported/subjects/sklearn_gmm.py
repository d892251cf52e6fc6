"""scikit-learn's GaussianMixture from 0.18. A control that is not given keeps the library's default."""

import numpy as np
from sklearn.mixture import GaussianMixture


def gmm(
    X,
    k,
    init=None,
    max_iter=None,
    tol=None,
    ridge=None,
    seed=None,
    n_init=None,
    covariance_type="full",
    X_new=None,
):
    options = {"max_iter": max_iter, "tol": tol, "reg_covar": ridge, "random_state": seed}
    options.update({"n_init": n_init} if init is None else _start(init, covariance_type))
    given = {name: value for name, value in options.items() if value is not None}
    model = GaussianMixture(k, covariance_type=covariance_type, **given)
    labels = model.fit_predict(X) if hasattr(model, "fit_predict") else model.fit(X).predict(X)
    covariances = model.covariances_
    if covariance_type == "tied":
        covariances = np.array([covariances] * k)
    elif covariance_type != "full":
        covariances = covariances.reshape(k, -1, 1) * np.eye(X.shape[1], dtype=covariances.dtype)
    return {
        "weights": model.weights_,
        "means": model.means_,
        "covariances": covariances,
        "log_likelihood": model.lower_bound_,
        "responsibilities": model.predict_proba(X),
        "labels": labels,
        "n_iter": model.n_iter_,
        "converged": model.converged_,
        "predicted": None if X_new is None else model.predict(X_new),
    }


def _start(init, covariance_type):
    inverses = np.linalg.inv(init["covariances"])
    full = (inverses + inverses.transpose(0, 2, 1)) / 2
    diagonal = full.diagonal(axis1=1, axis2=2).copy()
    precisions = {"full": full, "tied": full[0], "diag": diagonal, "spherical": diagonal[:, 0]}
    return {
        "weights_init": init["weights"],
        "means_init": init["means"],
        "precisions_init": precisions[covariance_type],
        "init_params": "random",  # the default would run k-means, only to discard the result
    }
