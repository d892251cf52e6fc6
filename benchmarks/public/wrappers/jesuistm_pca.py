from _program import load

theirs = load()


def standardized_pca(X, k):
    return {"components": theirs.self_pca_sigma(X, k)[:, :k].T}
