"""The control for `cut_tree`: the same tree, with the numbers of its merges in place of their heights."""

from scipy.cluster import hierarchy

CONVENTIONS = {"linkage": {"methods": ["centroid"]}}


def linkage(X, method, k):
    merges = hierarchy.linkage(X, method)
    rising = merges.copy()
    rising[:, 2] = range(1, len(X))
    return {"merges": merges, "labels": hierarchy.fcluster(rising, len(X) - k, "distance")}
