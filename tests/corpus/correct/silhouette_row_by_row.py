"""One row at a time, with clusters kept in a dict; returns a list and refuses k = 1 or m."""

import numpy as np


def silhouette(X, labels):
    points = np.asarray(X, dtype=float)
    members = {}
    for row, label in enumerate(labels):
        members.setdefault(int(label), []).append(row)
    if not 1 < len(members) < len(points):
        raise ValueError("the number of clusters must be between 2 and m - 1")
    members = {label: np.array(rows) for label, rows in members.items()}

    values = []
    for point, label in zip(points, labels):
        own = members[int(label)]
        if len(own) == 1:
            values.append(0.0)
            continue
        offsets = points - point
        distances = np.sqrt(np.einsum("ij,ij->i", offsets, offsets))
        a = distances[own].sum() / (len(own) - 1)
        b = min(distances[rows].sum() / len(rows) for rows in members.values() if rows is not own)
        if a < b:
            values.append(float(1 - a / b))
        elif a > b:
            values.append(float(b / a - 1))
        else:
            values.append(0.0)
    return values
