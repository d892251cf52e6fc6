import numpy as np
from _program import load

theirs = load()


def kmeans(X, k, init=None, max_iter=30):
    image = X[:, None, :]
    if init is None:
        init = theirs.init_centroids(k, image)
    return {"centers": theirs.update_centroids(np.array(init, dtype=float), image, max_iter=max_iter)}
