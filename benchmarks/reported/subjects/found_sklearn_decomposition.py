"""scikit-learn's PCA after StandardScaler, IncrementalPCA and FastICA, from 0.20 to 1.3."""

from sklearn.decomposition import PCA, FastICA, IncrementalPCA
from sklearn.preprocessing import StandardScaler

CONVENTIONS = {"pca__incremental": {"approximate": True}}


def _project(model, X, X_new):
    scores = model.fit_transform(X)
    return {
        "components": model.components_,
        "variances": model.explained_variance_,
        "ratios": model.explained_variance_ratio_,
        "scores": scores,
        "transformed": None if X_new is None else model.transform(X_new),
    }


def pca__incremental(X, k, X_new=None):
    return _project(IncrementalPCA(k), X, X_new)


def standardized_pca(X, k, X_new=None):
    scaler = StandardScaler().fit(X)
    X_new = None if X_new is None else scaler.transform(X_new)
    return _project(PCA(k, svd_solver="full"), scaler.transform(X), X_new)


def ica(X, k, seed=None):
    model = FastICA(k, random_state=seed)
    return {"sources": model.fit_transform(X), "unmixing": model.components_, "mixing": model.mixing_}
