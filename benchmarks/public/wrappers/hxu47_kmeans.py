from _program import load

theirs = load()


def kmeans(X, k, max_iter=30, tol=1e-2):
    centers, labels = theirs.kmeans(X, k, max_iter=max_iter, tolerance=tol)
    return {"labels": labels, "centers": centers}
