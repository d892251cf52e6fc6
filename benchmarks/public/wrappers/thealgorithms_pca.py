from _program import load

theirs = load()


def pca(X, k):
    return {"scores": theirs.principal_component_analysis(X.T, k).T}
