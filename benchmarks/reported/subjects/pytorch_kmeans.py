"""kmeans-pytorch. It has no cap on its steps, and stops only on a shift strictly below tol."""

import kmeans_pytorch
import torch


def kmeans(X, k, X_new=None):
    labels, centers = kmeans_pytorch.kmeans(torch.tensor(X), k)
    predicted = None if X_new is None else kmeans_pytorch.kmeans_predict(torch.tensor(X_new), centers)
    return {"labels": labels, "centers": centers, "predicted": predicted}
