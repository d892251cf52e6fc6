"""FastICA multiplies each axis by the sign of its first entry, which is 0 on axis-aligned data."""

import numpy as np
from sklearn.decomposition import FastICA

sources = FastICA(2, random_state=0).fit_transform(np.array([[2.0, 0], [-2, 0], [0, 1], [0, -1]]))
print("input: (2, 0), (-2, 0), (0, 1), (0, -1), k = 2")
print("right: correlation 0 between the sources")
print(f"got: {np.corrcoef(sources.T)[0, 1]:.3g}")
