"""Lists and the math module, pair by pair. It divides by zero where two means coincide."""

import math
from collections import defaultdict
from itertools import combinations
from statistics import fmean


def davies_bouldin(X, labels):
    clusters = defaultdict(list)
    for row, label in zip(X.tolist(), labels.tolist()):
        clusters[label].append(row)
    center = {label: [fmean(column) for column in zip(*rows)] for label, rows in clusters.items()}
    scatter = {
        label: fmean(math.dist(row, center[label]) for row in rows) for label, rows in clusters.items()
    }
    largest = defaultdict(float)
    for a, b in combinations(clusters, 2):
        ratio = (scatter[a] + scatter[b]) / math.dist(center[a], center[b])
        largest[a], largest[b] = max(largest[a], ratio), max(largest[b], ratio)
    return fmean(largest.values())
