from _program import load

theirs = load()


def kmeans(X, k, max_iter=100, X_new=None):
    model = theirs.KMeans(k, max_iter=max_iter)
    labels = model.fit_predict(X)
    out = {"labels": labels, "centers": model.centroids, "inertia": model.inertia_}
    if X_new is not None:
        out["predicted"] = model.assign_clusters(X_new)
    return out
