"""pomegranate 1.1.2: KMeans stops before its centers are the means of their clusters."""

import torch
from pomegranate.kmeans import KMeans

X = torch.tensor([[0.0], [1], [53], [64], [68], [99]])
model = KMeans(4, init="first-k", tol=1e-12, max_iter=300).fit(X)
labels = model.predict(X)
print("input: 0, 1, 53, 64, 68, 99, k = 4")
print("right: the centers", *(f"{X[labels == j].mean():g}" for j in range(4)))
print("got:", *(f"{center:g}" for center in model.centroids.ravel()))
