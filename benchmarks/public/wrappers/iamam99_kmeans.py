from _program import load

theirs = load()


def kmeans(X, k, max_iter=300, tol=1e-4):
    # Its error is a mean distance, not an inertia.
    centers, labels = theirs.KMeans(k).fit(X, max_iter=max_iter, tol=tol)
    return {"labels": labels, "centers": centers}
