"""SciPy's linkage, cut by fcluster."""

from scipy.cluster import hierarchy


def linkage(X, method, k):
    merges = hierarchy.linkage(X, method)
    return {"merges": merges, "labels": hierarchy.fcluster(merges, k, criterion="maxclust")}
