"""SciPy's kmeans2 with its k-means++ start. It takes no seed before 1.7."""

from scipy.cluster import vq


def kmeans(X, k, max_iter, init=None, X_new=None):
    start = {"k": k, "minit": "++"} if init is None else {"k": init, "minit": "matrix"}
    centers, labels = vq.kmeans2(X, iter=max_iter, **start)
    predicted = None if X_new is None else vq.vq(X_new, centers)[0]
    return {"labels": labels, "centers": centers, "predicted": predicted}
