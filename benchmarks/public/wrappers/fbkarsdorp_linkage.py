from _program import load
from scipy.spatial.distance import cdist

theirs = load()


def linkage(X, method):
    model = theirs.Clusterer(cdist(X, X), linkage=method)
    model.cluster()
    return {"merges": model.dendrogram.to_linkage_matrix()}
