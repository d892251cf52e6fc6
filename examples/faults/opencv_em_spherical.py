"""Spherical EM counts the logarithm of the variance once instead of once for each column."""

import cv2
import numpy as np

model = cv2.ml.EM.create()
model.setClustersNumber(1)
model.setCovarianceMatrixType(cv2.ml.EM_COV_MAT_SPHERICAL)
densities = model.trainEM(np.array([[0.0, 0], [4, 0], [0, 4], [4, 4]]))[1]
print("input: (0, 0), (4, 0), (0, 4), (4, 4), k = 1")
print(f"right: a log-density of {-np.log(2 * np.pi * 4) - 1:.4f} a row")
print(f"got: {densities.mean():.4f}")
