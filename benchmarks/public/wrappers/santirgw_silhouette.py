from _program import load

theirs = load()


def silhouette(X, labels):
    values, _ = theirs.silhouette_score(X, labels)
    return values
