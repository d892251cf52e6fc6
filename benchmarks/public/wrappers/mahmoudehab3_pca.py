from _program import load

theirs = load()


def pca(X, k):
    scores, _, _, _, values, vectors = theirs.pca_from_scratch(X, k)
    return {"components": vectors.T, "variances": values, "scores": scores}
