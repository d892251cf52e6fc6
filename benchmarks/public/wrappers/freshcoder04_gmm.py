from _program import load

theirs = load()


def gmm(X, k, max_iter=1000, tol=1e-6):
    model = theirs.GMM(k, n_iter=max_iter, cont_th=tol)
    model.fit(X)
    out = {name: value.copy() for name, value in model.getParams().items()}
    return {**out, "responsibilities": model.getMembership(X), "log_likelihood": model.getLikelihood(X)}
