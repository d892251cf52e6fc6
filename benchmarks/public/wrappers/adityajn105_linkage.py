from _program import load

theirs = load()


def linkage(X, method, k=2):
    if method == "single":
        raise NotImplementedError
    return {"labels": theirs.AgglomerativeClustering(n_clusters=k, linkage=method).fit_predict(X)}
