import numpy as np
from _program import load

theirs = load()


def silhouette(X, labels):
    values = np.empty(len(X))
    clusters = [X[labels == label].tolist() for label in np.unique(labels)]
    values[np.argsort(labels, kind="stable")] = theirs.silhouette_score(*clusters)
    return values
