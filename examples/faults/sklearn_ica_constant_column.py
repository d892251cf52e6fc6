"""By the same sign of 0, FastICA raises when the first column is constant."""

import numpy as np
from sklearn.decomposition import FastICA

X = np.array([[1.0, 0, 0], [1, 1, 0], [1, 0, 1], [1, 2, 3]])
print("input: (1, 0, 0), (1, 1, 0), (1, 0, 1), (1, 2, 3), k = 2")
print(f"right: {FastICA(2, random_state=0).fit_transform(X[:, ::-1]).shape[1]} sources, as with it last")
try:
    print(f"got: {FastICA(2, random_state=0).fit_transform(X).shape[1]} sources")
except ValueError as error:
    print(f"got: ValueError: {error}".splitlines()[0])
