import numpy as np
from _program import load

theirs = load()


def kmeans(X, k, init=None, max_iter=300):
    # The program has the two steps, and loops over them in a script.
    centers = theirs.get_random_centroids(X, k) if init is None else np.array(init, dtype=float)
    for _ in range(max_iter):
        labels = theirs.do_clustering(X, centers)
        previous, centers = centers, theirs.recompute_centroids(X, labels, k, centers)
        if np.array_equal(previous, centers):
            break
    return {"labels": labels, "centers": centers}
