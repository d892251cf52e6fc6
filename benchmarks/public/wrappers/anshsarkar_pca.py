from _program import load

theirs = load()


def pca(X, k, X_new=None):
    model = theirs.PCA(n_components=k).fit(X)
    out = {
        "components": model.eigenvectors.T,
        "variances": model.eigenvalues,
        "ratios": model.proportion_variance_explained(),
        "scores": model.transform(X),
    }
    if X_new is not None:
        out["transformed"] = model.transform(X_new)
    return out
