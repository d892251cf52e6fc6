"""python-picard with the density `exp`, and without the orthogonal constraint."""

import numpy as np
from picard import picard


def ica(X, k, seed=None):
    whitening, rotation, sources = picard(X.T, fun="exp", ortho=False, n_components=k, random_state=seed)
    unmixing = rotation @ whitening
    return {"sources": sources.T, "unmixing": unmixing, "mixing": np.linalg.pinv(unmixing)}
