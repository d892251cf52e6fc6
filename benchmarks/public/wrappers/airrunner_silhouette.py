from _program import load

theirs = load()


def silhouette(X, labels):
    return theirs.silhouette(X, labels)
