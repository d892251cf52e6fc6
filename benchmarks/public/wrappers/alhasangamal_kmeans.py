from _program import load

theirs = load()


def kmeans(X, k, max_iter=100, tol=1e-5, X_new=None):
    model = theirs.KMeans(k)
    model.train(X, MAXITER=max_iter, TOL=tol)
    out = {
        "labels": model.predict(X),
        "centers": model.centroids,
        "inertia": theirs.cal_cost(model.centroids, model.data),
    }
    if X_new is not None:
        out["predicted"] = model.predict(X_new)
    return out
