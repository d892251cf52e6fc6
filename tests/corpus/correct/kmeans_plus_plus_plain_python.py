"""k-means++ on lists, from the global generator of the standard library."""

import math
import random


def kmeans_plus_plus(X, k):
    rows = X.tolist()
    centers = [random.choice(rows)]
    gaps = [math.inf] * len(rows)
    for _ in range(k - 1):
        gaps = [min(gap, math.dist(row, centers[-1]) ** 2) for gap, row in zip(gaps, rows)]
        centers += random.choices(rows, gaps if any(gaps) else None)
    return centers
