import numpy as np
from _program import load

theirs = load()


def davies_bouldin(X, labels):
    return theirs.DaviesBouldin(X, np.unique(labels, return_inverse=True)[1])
