import numpy as np
from _program import load

theirs = load()


def pca(X, k, X_new=None):
    model = theirs.PCA(k)
    out = {"scores": model.fit_transform(X)}
    # The columns of W are the components, scaled.
    out["components"] = (model.W / np.linalg.norm(model.W, axis=0)).T
    if X_new is not None:
        out["transformed"] = model.transform(X_new)
    return out
