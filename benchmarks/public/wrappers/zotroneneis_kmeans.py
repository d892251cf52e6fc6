from _program import load

theirs = load()


def kmeans(X, k, X_new=None):
    model = theirs.KMeans(n_clusters=k)
    model.fit(X)
    out = {"labels": [model.classify(row) for row in X], "centers": model.centers}
    if X_new is not None:
        out["predicted"] = [model.classify(row) for row in X_new]
    return out
