"""The default start of kmeans2 factors the data's covariance, so a constant or dependent column raises."""

import numpy as np
from scipy.cluster.vq import kmeans2

print("input: (0, 0), (1, 0), (5, 0), k = 1")
print("right: the center (2, 0)")
try:
    print(f"got: {kmeans2(np.array([[0.0, 0], [1, 0], [5, 0]]), 1)[0]}")
except np.linalg.LinAlgError as error:
    print(f"got: LinAlgError: {error}")
