from _program import load

theirs = load()


def kmeans(X, k, max_iter=100, tol=1e-6):
    model = theirs.KMeans(k, tol=tol, max_iter=max_iter)
    model.fit(X)
    return {"labels": model.predict(X), "centers": model.centroids, "inertia": model.get_error()}
