"""OpenCV. Its k-means works in float32 and starts from labels, not centers, so there is no `init`."""

from __future__ import annotations

from typing import Any

import cv2
import numpy as np

VERSIONS = {"opencv": cv2.__version__}
CONVENTIONS = {"gmm": {"dtype": "float32"}}  # it rounds the rows to that, and answers in float64
_COMPUTED: Any = None  # in place of an input that OpenCV can work out itself


def kmeans(
    X: np.ndarray, k: int, seed: int, max_iter: int = 99, tol: float = 0.0, n_init: int = 1
) -> dict[str, Any]:
    if len(X) == 1:
        raise NotImplementedError("one row of d features is read as d samples")
    cv2.setRNGSeed(seed % 2**31)
    # Picking the start counts as an iteration, and the library stops at 100 whatever it is told.
    criteria = (cv2.TERM_CRITERIA_MAX_ITER | cv2.TERM_CRITERIA_EPS, max_iter + 1, tol)
    data = np.ascontiguousarray(X, dtype=np.float32)
    compactness, labels, centers = cv2.kmeans(data, k, _COMPUTED, criteria, n_init, cv2.KMEANS_PP_CENTERS)
    return {"labels": labels.ravel(), "centers": centers, "inertia": compactness}


def gmm(X: np.ndarray, k: int, covariance_type: str, seed: int, max_iter: int = 300) -> dict[str, Any]:
    kinds = {
        "full": cv2.ml.EM_COV_MAT_GENERIC,
        "diag": cv2.ml.EM_COV_MAT_DIAGONAL,
        "spherical": cv2.ml.EM_COV_MAT_SPHERICAL,
    }
    if covariance_type not in kinds:
        raise NotImplementedError("there is no tied covariance")
    cv2.setRNGSeed(seed % 2**31)
    model = cv2.ml.EM.create()
    model.setClustersNumber(k)
    model.setCovarianceMatrixType(kinds[covariance_type])
    # The start counts as an iteration.
    model.setTermCriteria((cv2.TERM_CRITERIA_MAX_ITER | cv2.TERM_CRITERIA_EPS, max_iter + 1, 1e-8))
    trained, densities, labels, responsibilities = model.trainEM(np.ascontiguousarray(X, dtype=float))
    if not trained:
        raise ValueError("the training failed")
    return {
        "weights": model.getWeights().ravel(),
        "means": model.getMeans(),
        "covariances": model.getCovs(),
        "log_densities": densities.ravel(),
        "responsibilities": responsibilities,
        "labels": labels.ravel(),
    }


def pca(X: np.ndarray, k: int, X_new: np.ndarray | None = None) -> dict[str, Any]:
    data = X if X.dtype.kind == "f" else X.astype(np.float64)  # integers would be taken as float32
    mean, components, variances = cv2.PCACompute2(data, _COMPUTED, maxComponents=k)
    return {
        "components": components,
        "variances": variances.ravel(),
        "scores": cv2.PCAProject(data, mean, components),
        "transformed": None if X_new is None else cv2.PCAProject(X_new.astype(data.dtype), mean, components),
    }


if not hasattr(cv2, "ml"):  # from release 5 it is among the contributed modules
    del gmm
