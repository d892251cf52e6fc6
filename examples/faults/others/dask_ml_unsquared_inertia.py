"""Where max_iter ends the fit, the KMeans of dask-ml adds up distances, and otherwise their squares."""

import numpy as np
from dask_ml.cluster import KMeans

X, start = np.array([[0.0], [6.0]]), np.array([[0.0]])
capped, converged = (KMeans(1, init=start, max_iter=cap).fit(X).inertia_ for cap in (1, 9))
print("input: 0, 6, k = 1, one step")
print(f"right: inertia {converged:g}, as with more steps to the same center")
print(f"got: {capped:g}")
