from _program import load

theirs = load()


def kmeans(X, k, max_iter=1000):
    return {"labels": theirs.kmean(k, [tuple(row) for row in X.tolist()], limit=max_iter)}
