import numpy as np
from _program import load

theirs = load()
np.mat = np.asmatrix  # Written for NumPy 1.


def pca(X, k):
    # The second result is all the eigenvalues, in no order.
    scores, _ = theirs.myPCA(X, n_components=k)
    return {"scores": scores}
