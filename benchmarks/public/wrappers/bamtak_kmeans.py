from _program import load

theirs = load()


def kmeans(X, k, X_new=None):
    model = theirs.KMeans(n_clusters=k).fit(X)
    out = {"labels": model.labels, "centers": model.centroids}
    if X_new is not None:
        out["predicted"] = model.predict(X_new)
    return out
