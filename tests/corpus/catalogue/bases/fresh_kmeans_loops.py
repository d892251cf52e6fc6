"""K-means on Python lists with a farthest-first start; no controls, and one-based labels only."""

import math


def nearest(point, centers):
    best, best_distance = 0, math.inf
    for j, center in enumerate(centers):
        distance = math.dist(point, center)
        if distance < best_distance:
            best, best_distance = j, distance
    return best


def average(points):
    return [math.fsum(column) / len(points) for column in zip(*points, strict=True)]


def kmeans(X, k):
    points = [[float(value) for value in row] for row in X]
    centers = [points[0]]
    while len(centers) < k:
        centers.append(max(points, key=lambda p: min(math.dist(p, c) for c in centers)))
    labels = []
    groups = [[] for _ in range(k)]
    for _ in range(1000):
        new_labels = [nearest(point, centers) for point in points]
        if new_labels == labels:
            break
        labels = new_labels
        for point, label in zip(points, labels, strict=True):
            groups[label].append(point)
        for j, group in enumerate(groups):
            if group:
                centers[j] = average(group)
            group.clear()
    return {"labels": [label + 1 for label in labels]}
