from _program import load

theirs = load()


def kmeans(X, k, max_iter=200):
    model = theirs.KMeansClustering(k=k)
    labels = model.fit(X, max_iterations=max_iter)
    return {"labels": labels, "centers": model.centroids}
