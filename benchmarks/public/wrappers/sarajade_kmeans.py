from _program import load

theirs = load()


def kmeans(X, k, max_iter=100, tol=1e-6, X_new=None):
    model = theirs.KMeans(k, tol=tol, max_iter=max_iter)
    model.fit(X)
    out = {"labels": model.predict(X), "centers": model.get_centroids(), "inertia": model.get_error()}
    if X_new is not None:
        out["predicted"] = model.predict(X_new)
    return out
