from _program import load

theirs = load()


def pca(X, k):
    scores, values, vectors = theirs.pca_from_scratch(X, n_components=k)
    return {"components": vectors.T, "variances": values[:k], "scores": scores}
