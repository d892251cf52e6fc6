"""The right values stored with the fixed cases are the oracle's."""

import pytest
from numpy.testing import assert_allclose

from unsupcheck.fixtures.fixed import FIXED
from unsupcheck.oracle import calinski_harabasz, gmm, kmeans, linkage, pca, silhouette
from unsupcheck.properties.evidence import first_seen


def fit_kmeans(X, k, init=None, sample_weight=None, X_new=None, **controls):
    if init is None:
        fitted = kmeans.fit(X, k, weights=sample_weight, **({"seed": 0} | controls))
    else:
        fitted = kmeans.lloyd(X, init, weights=sample_weight, **controls)
    predicted = None if X_new is None else kmeans.assign(X_new, fitted.centers)
    return {"inertia": fitted.distortion, "centers": fitted.centers, "predicted": predicted}


OUTPUTS = {
    "kmeans.fit": fit_kmeans,
    "silhouette.fit": lambda X, labels: {"values": silhouette.silhouettes(X, labels).s},
    "calinski_harabasz.fit": lambda X, labels: {"values": calinski_harabasz.score(X, labels)},
    "linkage.fit": lambda X, k, method: {
        "labels": first_seen(linkage.cut(linkage.agglomerate(X, method), k))
    },
    "gmm.fit": lambda **values: gmm.fit(**values).mixture._asdict(),
    "pca.fit": lambda X, k: pca.fit(X, k)._asdict(),
}


@pytest.mark.parametrize(
    "fixed", [fixed for fixed in FIXED if fixed.right], ids=lambda fixed: fixed.experiment
)
def test_right_values(fixed):
    outputs = OUTPUTS[fixed.experiment](**fixed.case.values)
    for name, right in fixed.right.items():
        assert_allclose(outputs[name], right, rtol=1e-14)
