import pandas as pd
from _program import load

theirs = load()


def kmeans(X, k):
    model = theirs.KMeans(n_clusters=k)
    model.train(pd.DataFrame(X), verbose=False)
    return {"labels": model.clusters, "centers": model.centroids}
