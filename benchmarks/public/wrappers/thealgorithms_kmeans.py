from _program import load

theirs = load()


def kmeans(X, k, init=None, max_iter=500, seed=None, X_new=None):
    if init is None:
        init = theirs.get_initial_centroids(X, k, seed=seed)
    centers, labels = theirs.kmeans(X, k, init, maxiter=max_iter)
    out = {
        "labels": labels,
        "centers": centers,
        "inertia": theirs.compute_heterogeneity(X, k, centers, labels),
    }
    if X_new is not None:
        out["predicted"] = theirs.assign_clusters(X_new, centers)
    return out
