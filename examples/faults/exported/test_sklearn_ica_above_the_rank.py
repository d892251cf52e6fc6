# Written by `unsupcheck export` for ica.above-the-rank
import random

import numpy as np
import sklearn.decomposition as theirs


def ica(
    X,
    k,
    seed=None,
    X_new=None,
    algorithm="parallel",
    whiten="unit-variance",
    fun="logcosh",
    whiten_solver="svd",
    reuse=lambda model: model,
):
    model = theirs.FastICA(
        k, algorithm=algorithm, whiten=whiten, fun=fun, whiten_solver=whiten_solver, random_state=seed
    )
    model = reuse(model)
    result = model.fit_transform(X)
    return {
        "sources": result,
        "unmixing": model.components_,
        "mixing": model.mixing_,
        "reconstructed": model.inverse_transform(result),
        "transformed": None if X_new is None else model.transform(X_new),
        "mean": None if not hasattr(model, "mean_") else model.mean_,
        "whitening": None if not hasattr(model, "whitening_") else model.whitening_,
    }


def test_ica_above_the_rank():
    # With k above the rank of the data, it refuses, or its sources mix back into the data.
    for _ in range(20):  # it does not fail every time
        X = np.array([[0.0, 0.0], [1.0, 3.0]])
        np.random.seed(8477)
        random.seed(8477)
        try:
            result = ica(X=X, k=2, seed=0)
        except ValueError:
            return  # it may refuse k above the rank
        reconstructed = np.asarray(result["reconstructed"], dtype=float)
        expected = np.array([[-0.5, -1.5], [0.5, 1.5]])
        np.testing.assert_allclose(reconstructed - np.array([0.5, 1.5]), expected, rtol=0, atol=1.0)
