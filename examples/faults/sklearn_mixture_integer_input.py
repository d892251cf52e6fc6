"""With full or tied covariances, GaussianMixture truncates the Mahalanobis distances of integer rows."""

import numpy as np
from sklearn.mixture import GaussianMixture

X = np.array([[0], [1], [3]])
model = GaussianMixture(1).fit(X)
print("input: 0, 1, 3 as integers, k = 1")
print(f"right: score {model.score(X.astype(float)):.4f}")
print(f"got: {model.score(X):.4f}")
