"""With more sources than the data's rank, FastICA gives no warning and cannot restore the data."""

import numpy as np
from sklearn.decomposition import FastICA

X = np.array([[0.1, 0.3], [0.2, 0.6], [0.7, 2.1]])
model = FastICA(2, random_state=0)
print("input: (0.1, 0.3), (0.2, 0.6), (0.7, 2.1), k = 2")
print("right: the same rows from inverse_transform, or an error")
print(f"got: {model.inverse_transform(model.fit_transform(X)).round(3).tolist()}")
