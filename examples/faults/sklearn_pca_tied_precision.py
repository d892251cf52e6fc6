"""PCA.get_precision and score raise where a component's variance equals the noise."""

import numpy as np
from sklearn.decomposition import PCA

model = PCA(1).fit(np.array([[1.0, 0], [-1, 0], [0, 1], [0, -1]]))
print("input: (1, 0), (-1, 0), (0, 1), (0, -1), k = 1")
print("right: 1.5 times the identity")
try:
    print(f"got: {model.get_precision().tolist()}")
except ValueError as error:
    print(f"got: ValueError: {error}")
