"""The mean silhouette, point by point, with a dictionary of clusters."""

import math
from collections import defaultdict


def silhouette(X, labels):
    points = [tuple(map(float, row)) for row in X]
    clusters = defaultdict(list)
    for point, label in zip(points, labels, strict=True):
        clusters[int(label)].append(point)
    if not 1 < len(clusters) < len(points):
        raise ValueError("the number of clusters must be between 2 and n - 1")

    scores = []
    for label, members in clusters.items():
        others = [group for name, group in clusters.items() if name != label]
        for i, p in enumerate(members):
            mates = [q for j, q in enumerate(members) if j != i]
            if not mates:
                scores.append(0.0)
                continue
            a = mean_distance(p, mates)
            b = min(mean_distance(p, group) for group in others)
            scores.append((b - a) / max(a, b) if max(a, b) > 0 else 0.0)
    return math.fsum(scores) / len(scores)


def mean_distance(p, group):
    return math.fsum(math.dist(p, q) for q in group) / len(group) if group else 0.0
