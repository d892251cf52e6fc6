from _program import load

theirs = load()


def gmm(X, k, max_iter=50, tol=1e-3):
    model = theirs.GMM_custom(K=k, max_iter=max_iter, tol=tol)
    model.EM(X)
    return {
        "weights": model.pi,
        "means": model.mean,
        "covariances": model.cov,
        "log_likelihood": model.Compute_likelyhood(X),
        "responsibilities": model.Compute_resp(X),
    }
