"""Invalid input raises an error that names its cause."""

import numpy as np
import pytest

from unsupcheck.oracle import (
    calinski_harabasz,
    choosing_k,
    davies_bouldin,
    factor_analysis,
    gmm,
    ica,
    kmeans,
    linkage,
    pca,
    silhouette,
)
from unsupcheck.oracle._inputs import InvalidInput

X = np.array([[0, 1], [1, 3], [5, 4], [6, 9.0]])
LABELS = np.array([0, 0, 1, 1])
CONSTANT = X * [1, 0] + 0.1
MIXTURE = gmm.Mixture(np.ones(1), X[:1], np.eye(2)[None])
FITS = [kmeans.fit, gmm.fit, factor_analysis.fit, pca.fit, ica.fastica, ica.maximum_likelihood]
SECOND_ARGUMENTS = dict.fromkeys(FITS, 1) | {
    silhouette.silhouettes: LABELS,
    calinski_harabasz.score: LABELS,
    davies_bouldin.score: LABELS,
    linkage.agglomerate: "ward",
    choosing_k.table: [1, 2],
}


def name(function):
    return f"{function.__module__.rpartition('.')[2]}.{function.__name__}"


@pytest.mark.parametrize("function", SECOND_ARGUMENTS, ids=name)
def test_invalid_data(function):
    for data, message in [
        (np.where(X == 4, np.nan, X), r"X holds NaN or infinity at index \[2, 1\]"),
        (np.where(X == 5, -np.inf, X), r"X holds NaN or infinity at index \[2, 0\]"),
        (X[:, 0], r"X must have shape \(any, any\), not \(4,\)"),
        (X[:0], "X is empty"),
    ]:
        with pytest.raises(InvalidInput, match=message):
            function(data, SECOND_ARGUMENTS[function])


@pytest.mark.parametrize("function", FITS, ids=name)
def test_k_out_of_range(function):
    for k in (0, 5, 1.5):
        with pytest.raises(InvalidInput, match=f"k must be an integer from 1 to [24], not {k}"):
            function(X, k)


CALLS = {
    r"centers must have shape \(any, 2\)": lambda: kmeans.assign(X, X[:, :1]),
    "labels must be 4 integers from 0 to 0": lambda: kmeans.distortion(X, X[:1], LABELS),
    "sample_weight must not be negative": lambda: kmeans.fit(X, 2, weights=[1, 1, -1, 1]),
    "max_iter must be an integer of at least 1": lambda: kmeans.fit(X, 2, max_iter=0),
    "n_init must be an integer of at least 1": lambda: gmm.fit(X, 2, n_init=0),
    r"labels must have shape \(4,\)": lambda: silhouette.silhouettes(X, [0, 1]),
    "labels hold NaN": lambda: silhouette.silhouettes(X, [0, 0, 1, np.nan]),
    "number of clusters .* not 1": lambda: silhouette.silhouettes(X, [0, 0, 0, 0]),
    "number of clusters .* 2 to 3, not 4": lambda: calinski_harabasz.score(X, [0, 1, 2, 3]),
    "the same mean": lambda: davies_bouldin.score([[0], [2], [1]], [0, 0, 1]),
    "no spread within": lambda: calinski_harabasz.score([[0]] * 3 + [[0.1]] * 3, [0, 0, 0, 1, 1, 1]),
    "method must be one of ward, .* not 'nearest'": lambda: linkage.agglomerate(X, "nearest"),
    "number of rows": lambda: linkage.agglomerate(X[:1], "ward"),
    "k must be an integer from 1 to 4": lambda: linkage.cut(linkage.agglomerate(X, "ward"), 5),
    "covariance_type must be one of": lambda: gmm.fit(X, 1, covariance_type="round"),
    "ridge must not be negative": lambda: gmm.fit(X, 1, ridge=-1),
    "weights must not be negative": lambda: gmm.e_step(X, MIXTURE._replace(weights=[-1])),
    r"means must have shape \(1, 2\)": lambda: gmm.e_step(X, MIXTURE._replace(means=X)),
    "noise .* must not be negative": lambda: factor_analysis.e_step(X, factor_analysis.Factors(X[:2], -X[0])),
    "column 1 is constant, so its noise": lambda: factor_analysis.fit(CONSTANT, 1),
    "column 1 is constant, so it cannot be standardized": lambda: pca.fit(CONSTANT, 1, standardized=True),
    "above the rank": lambda: ica.fastica(CONSTANT, 2),
    "three rising values of k": lambda: choosing_k.elbow([1, 2], [9, 1]),
    "no k in the table has a silhouette": lambda: choosing_k.best_silhouette(choosing_k.table(X, [1, 4])),
}


@pytest.mark.parametrize("message", CALLS)
def test_the_error_names_the_cause(message):
    with pytest.raises(InvalidInput, match=message):
        CALLS[message]()


def test_a_collapse_without_a_ridge_is_named():
    with pytest.raises(np.linalg.LinAlgError, match="covariance is singular"):
        gmm.fit(CONSTANT, 1, ridge=0)
