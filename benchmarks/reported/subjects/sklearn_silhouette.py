"""scikit-learn's silhouette."""

from sklearn.metrics import silhouette_samples


def silhouette(X, labels):
    return silhouette_samples(X, labels)
