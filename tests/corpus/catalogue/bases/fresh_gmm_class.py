"""A Gaussian mixture class on scipy.stats.multivariate_normal, with farthest-first means."""

import numpy as np
from scipy.special import logsumexp, softmax
from scipy.stats import Covariance, multivariate_normal


class GaussianMixture:
    def __init__(self, k, max_iter):
        self.k = k
        self.max_iter = max_iter

    def log_joint(self, X):
        table = np.empty((len(X), self.k))
        for j in range(self.k):
            cov = Covariance.from_cholesky(np.linalg.cholesky(self.sigma[j]))
            table[:, j] = np.log(self.phi[j]) + multivariate_normal.logpdf(X, self.mu[j], cov)
        return table

    def predict_proba(self, X):
        return softmax(self.log_joint(X), axis=1)

    def score(self, X):
        return logsumexp(self.log_joint(X), axis=1).sum()

    def m_step(self, X, gamma):
        counts = gamma.sum(axis=0)
        if counts.min() < 1e-200:
            raise ValueError("a component collapsed")
        self.phi = counts / len(X)
        new_mu = gamma.T @ X / counts[:, None]
        self.sigma = []
        for j in range(self.k):
            diff = X - new_mu[j]
            scatter = (gamma[:, [j]] * diff).T @ diff
            self.sigma.append(scatter / counts[j] + 1e-6 * np.eye(X.shape[1]))
        self.mu = new_mu

    def fit(self, X):
        self.mu = X[[np.random.randint(len(X))]]
        while len(self.mu) < self.k:
            gaps = np.linalg.norm(X[:, None] - self.mu, axis=2).min(axis=1)
            self.mu = np.vstack([self.mu, X[gaps.argmax()]])
        self.phi = np.full(self.k, 1 / self.k)
        self.sigma = [np.diag(X.var(axis=0) + 1e-6) for _ in range(self.k)]
        previous = -np.inf
        for _ in range(self.max_iter):
            self.m_step(X, self.predict_proba(X))
            current = self.score(X)
            if abs(current - previous) < 1e-9:
                break
            previous = current
        return self


def gmm(X, k, max_iter=500):
    X = np.asarray(X, dtype=float)
    model = GaussianMixture(k, max_iter).fit(X)
    labels = model.predict_proba(X).argmax(axis=1)
    return {"weights": model.phi, "means": model.mu, "covariances": model.sigma, "labels": labels}
