import numpy as np
from _program import load

theirs = load()


def factor_analysis(X, k, max_iter=100):
    # fit takes the data and the number of factors from globals.
    theirs.V, theirs.k = X.T, k
    model = theirs.FA()
    model.fit(n_iters=max_iter)
    return {"loadings": model.Lambda, "noise": np.diag(model.Psi)}
