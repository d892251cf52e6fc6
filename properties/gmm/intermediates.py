"""The values of the first E-step and M-step."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.oracle import gmm
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.intermediates import Intermediates, first_of_shape


def _e_step(X: Array, mixture: gmm.Mixture) -> Intermediates:
    joint, (_, means, covariances) = gmm.log_joint(X, mixture), mixture
    densities, top = joint - np.log(mixture.weights), joint.max(axis=1, keepdims=True)
    deviations, inverses = X - means[:, None], np.linalg.inv(covariances)
    terms, determinants = deviations @ inverses * deviations, np.linalg.det(covariances)
    constant, by_row = (2 * np.pi) ** X.shape[1], gmm.log_densities(X, mixture)
    main = [
        terms.sum(axis=2),
        determinants * constant,
        np.exp(densities),
        np.exp(joint),
        gmm.e_step(X, mixture),
    ]
    roots, whiteners = np.linalg.cholesky(covariances), gmm.whiteners(covariances)
    others = [*mixture, deviations, inverses, deviations @ inverses, terms, determinants, constant, roots]
    others += [whiteners, deviations @ whiteners.mT, np.diagonal(roots, axis1=1, axis2=2)]
    others += [np.exp(terms.sum(axis=2)), top, np.exp(joint - top), np.exp(joint - top).sum(axis=1)]
    return Intermediates(main, [*others, np.exp(by_row), by_row.sum(), by_row.mean()])


def _m_step(X: Array, responsibilities: Array, kind: str, ridge: float) -> Intermediates:
    r, counts = responsibilities.T[:, :, None], responsibilities.sum(axis=0)
    weights, means, scatters = gmm.m_step(X, responsibilities)
    deviations, covariances = X - means[:, None], gmm.m_step(X, responsibilities, kind, ridge).covariances
    products = deviations[..., None] * deviations[:, :, None]
    variances = np.diagonal(scatters, axis1=1, axis2=2)
    others = [responsibilities / counts, r * X, responsibilities.T @ X, deviations, r * deviations, scatters]
    others += [r * deviations**2, products, r[..., None] * products, scatters * counts[:, None, None]]
    others += [variances, variances * counts[:, None], variances.sum(axis=1) * counts, variances.mean(axis=1)]
    return Intermediates([counts, weights, means, covariances], others)


def _starts(arguments: Values, seen: list[Array]) -> Iterator[gmm.Mixture]:
    given = arguments.get("init", arguments)
    if "means" in given:
        yield gmm.Mixture(*(given[name] for name in gmm.Mixture._fields))
        return
    k, d = arguments["k"], arguments["X"].shape[1]
    weights = [w.ravel() for w in seen if w.size == k and w.min() > 0 and abs(w.sum() - 1) < 1e-6][:1]
    matrices = [
        *first_of_shape(seen, (k, d, d), 2),
        *(np.tile(c, (k, 1, 1)) for c in first_of_shape(seen, (d, d), 1)),
    ]
    valid = [c for c in matrices if np.isfinite(c).all() and np.linalg.eigvalsh(c).min() > 0]
    yield from map(
        gmm.Mixture._make, product([*weights, np.full(k, 1 / k)], first_of_shape(seen, (k, d), 2), valid)
    )


def intermediates(arguments: Values, seen: list[Array]) -> Iterator[Intermediates]:
    X, how = (
        arguments["X"].astype(float),
        (arguments.get("covariance_type", "full"), arguments.get("ridge", 0)),
    )
    if "responsibilities" in arguments:
        yield _m_step(X, arguments["responsibilities"], *how)
        return
    for start in _starts(arguments, seen):
        first, second = _e_step(X, start), _m_step(X, gmm.e_step(X, start), *how)
        yield Intermediates([*first.main, *second.main], [*first.others, *second.others], start=start.means)
