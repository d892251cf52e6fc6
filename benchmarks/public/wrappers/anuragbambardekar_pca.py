from _program import load

theirs = load()


def pca(X, k, X_new=None):
    model = theirs.PCA(k)
    model.fit(X)
    out = {"components": model.components, "scores": model.transform(X)}
    if X_new is not None:
        out["transformed"] = model.transform(X_new)
    return out
