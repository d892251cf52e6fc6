from _program import load

theirs = load()


def pca(X, k):
    _, _, values, vectors = theirs.pca(X, k)
    return {"components": vectors.T, "variances": values}
