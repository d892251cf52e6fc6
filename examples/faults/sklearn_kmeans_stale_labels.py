"""KMeans moves an empty center onto a row and stops before relabeling, so labels are not the nearest."""

import numpy as np
from sklearn.cluster import KMeans

X = np.array([[3.0], [6], [13], [13]])
model = KMeans(3, init=np.array([[7.0], [8], [21]]), n_init=1).fit(X)
print("input: 3, 6, 13, 13 from the centers 7, 8, 21")
print(f"right: inertia {((X - model.cluster_centers_.T) ** 2).min(axis=1).sum():g} for the returned centers")
print(f"got: {model.inertia_:g}")
