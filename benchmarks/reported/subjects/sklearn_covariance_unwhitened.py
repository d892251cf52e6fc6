"""The control for a whitened covariance, which no release has fixed: the same call without whitening."""

from sklearn.decomposition import PCA


def pca__covariance(X, k, whiten=False):
    return {"covariance": PCA(k, svd_solver="full").fit(X).get_covariance()}
