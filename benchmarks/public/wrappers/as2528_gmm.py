from _program import load

theirs = load()


def gmm(X, k, max_iter=100, tol=1e-4, X_new=None):
    # Its epsilon also goes into the normalizer and the logarithm, so it is not passed as the ridge.
    model = theirs.GMM(k=k, max_iters=max_iter, tol=tol)
    model.fit(X)
    out = {
        "weights": model.pi,
        "means": model.means,
        "covariances": model.covariances,
        "log_likelihood": model._compute_log_likelihood(X),
        "responsibilities": model._e_step(X),
        "labels": model.predict(X),
    }
    if X_new is not None:
        out["predicted"] = model.predict(X_new)
    return out
