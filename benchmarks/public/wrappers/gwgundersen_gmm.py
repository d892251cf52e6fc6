from _program import load

theirs = load()


def gmm(X, k, max_iter=100, X_new=None):
    model = theirs.GaussianMixtureModel(k)
    model.fit(X, n_iters=max_iter)
    fitted = model.means, model.covariances, model.weights
    out = {
        "weights": model.weights,
        "means": model.means,
        "covariances": model.covariances,
        "log_likelihood": model.log_likelihood(X, *fitted),
        "responsibilities": model.e_step(X, k, *fitted),
        "labels": model.predict(X),
    }
    if X_new is not None:
        out["predicted"] = model.predict(X_new)
    return out
