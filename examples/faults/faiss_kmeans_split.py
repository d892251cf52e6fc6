"""By design, Kmeans fills an empty cluster by moving another center off the mean of its rows."""

import faiss
import numpy as np

X = np.array([[9, 0], [9, 0], [9, 0], [9, 1]], dtype=np.float32)
model = faiss.Kmeans(2, 3, niter=300, seed=0, min_points_per_centroid=1)
model.train(X)
x, y = model.centroids[model.assign(X)[1][0]]
print("input: (9, 0) three times, (9, 1), k = 3")
print("right: the first rows have the center (9, 0)")
print(f"got: ({x:.4f}, {y:g})")
