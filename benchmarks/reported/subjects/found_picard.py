"""python-picard: its estimator, and its function with the density `exp`."""

import numpy as np
from picard import Picard, picard


def ica__estimator(X, k, seed=None):
    model = Picard(k, random_state=seed)
    return {"sources": model.fit_transform(X), "unmixing": model.components_, "mixing": model.mixing_}


def ica__exp(X, k, seed=None):
    whitening, rotation, sources = picard(X.T, fun="exp", n_components=k, random_state=seed)
    unmixing = rotation @ whitening
    return {"sources": sources.T, "unmixing": unmixing, "mixing": np.linalg.pinv(unmixing)}
