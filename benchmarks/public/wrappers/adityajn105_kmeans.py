from _program import load

theirs = load()


def kmeans(X, k, X_new=None):
    model = theirs.KMeans(n_clusters=k)
    model.fit(X)
    out = {"labels": model.predict(X), "centers": model.clusters_centers_, "inertia": model.inertia_}
    if X_new is not None:
        out["predicted"] = model.predict(X_new)
    return out
