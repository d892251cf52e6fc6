"""EM on a root of the covariance from a required start; previous mean likelihood, a 1e-6 floor, lists."""

import numpy as np


def factor_analysis(X, k, init, max_iter):
    m, d = X.shape
    root = np.linalg.qr(X - np.mean(X, axis=0), mode="r") / np.sqrt(m)
    L, psi = np.array(init["loadings"], dtype=float), np.array(init["noise"], dtype=float)
    likelihood = -np.inf
    for _ in range(max_iter):
        U, s, Vt = np.linalg.svd(L / np.sqrt(psi)[:, None], full_matrices=k > d)
        shrink = 1 / (1 + np.pad(s, (0, k - len(s))) ** 2)
        Z = root / np.sqrt(psi) @ U * (s / (1 + s**2)) @ Vt[: len(s)]
        uncertainty = np.sqrt(shrink)[:, None] * Vt
        fit = np.sum((root - Z @ L.T) ** 2 / psi) + np.sum(Z**2)
        before, likelihood = likelihood, -0.5 * (fit + np.log(2 * np.pi * psi).sum() - np.log(shrink).sum())

        design, target = np.vstack([Z, uncertainty]), np.vstack([root, np.zeros((k, d))])
        L = np.linalg.lstsq(design, target)[0].T
        psi = np.maximum(np.sum((target - design @ L.T) ** 2, axis=0), 1e-6)
        if abs(likelihood - before) <= 1e-10 * abs(likelihood):
            break
    return {"loadings": L.tolist(), "noise": psi.tolist(), "log_likelihood": float(likelihood)}
