from _program import load

theirs = load()
MEASURES = {"single": 0, "complete": 1, "average": 2}


def linkage(X, method, k=2):
    if method not in MEASURES:
        raise NotImplementedError
    rows = X.tolist()
    model = theirs.AgglomerativeHierarchicalClustering(rows, k, MEASURES[method])
    model.run_algorithm()
    label_of = {id(row): label for label, cluster in model.clusters.items() for row in cluster}
    return {"labels": [label_of[id(row)] for row in rows]}
