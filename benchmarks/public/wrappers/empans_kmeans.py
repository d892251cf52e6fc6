from _program import load

theirs = load()


def kmeans(X, k, max_iter=100, seed=None):
    model = theirs.KMeans(k, X, verbose=False, h_params={"n_iter": max_iter}, random_state=seed)
    history, labels = model.fit()
    return {"labels": labels, "inertia": history[-1], "n_iter": len(history)}
