from _program import load

theirs = load()


def pca(X, k):
    model = theirs.pca()
    model.cov(X.T)
    values, _ = model.eigen(X.T)
    return {"components": model.ncomp(k), "variances": values[:k]}
