"""SciPy's centroid linkage, cut by `cut_tree`."""

from scipy.cluster import hierarchy

CONVENTIONS = {"linkage": {"methods": ["centroid"]}}


def linkage(X, method, k):
    merges = hierarchy.linkage(X, method)
    return {"merges": merges, "labels": hierarchy.cut_tree(merges, n_clusters=k).ravel()}
