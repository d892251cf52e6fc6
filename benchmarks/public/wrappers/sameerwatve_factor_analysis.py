import numpy as np
from _program import load

theirs = load()


def factor_analysis(X, k, init=None, max_iter=3):
    (theirs.len_train, theirs.D), theirs.K = X.shape, k
    if init is None:
        init = {"loadings": np.random.rand(theirs.D, k), "noise": np.random.rand(theirs.D)}
    model = theirs.factor(X.mean(axis=0).reshape(-1, 1), np.diag(init["noise"]), init["loadings"])
    for _ in range(max_iter):
        model.perform_EM_step(X)
    return {"loadings": model.phi, "noise": np.diag(model.Sigma)}
