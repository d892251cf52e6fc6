import importlib
from unittest.mock import MagicMock

import numpy as np
from _program import load

theirs = load()
importlib.import_module("numpy.matlib")  # The notebook uses it without importing it.
theirs.plt = MagicMock()  # It draws every step.


def kmeans(X, k, init=None, max_iter=20):
    theirs.y = np.zeros(len(X), dtype=int)  # The colors of the plot.
    if init is None:
        init = theirs.init_centroids(X, k)
    centers, labels = theirs.kMean_dataset(X, init, max_iter)
    return {"labels": np.ravel(labels), "centers": centers}
