import numpy as np
from _program import load

theirs = load()


def silhouette(X, labels):
    names, numbered = np.unique(labels, return_inverse=True)
    return theirs.Silhouette().score(X, numbered, len(names))
