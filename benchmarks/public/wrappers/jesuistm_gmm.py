import numpy as np
import pandas as pd
from _program import load

theirs = load()
np.mat = np.asmatrix  # Written for NumPy 1.


def gmm(X, k, max_iter=50, tol=1e-3):
    data = pd.DataFrame(X)
    fitted = theirs.training(data, k, tolerance=tol, num_of_itr=max_iter)
    means, covariances, weights = fitted
    posterior = theirs.e_step(data, k, fitted)
    return {
        "weights": weights,
        "means": np.reshape(np.array(means), (k, -1)),
        "covariances": np.array(covariances),
        "log_likelihood": theirs.log_likelihood(data, fitted),
        "responsibilities": np.column_stack([posterior[j] for j in range(k)]),
    }
