"""Audits of sparse data, and of data that is taken in blocks."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from sklearn import cluster, decomposition, metrics, mixture

import unsupcheck

pytestmark = pytest.mark.filterwarnings("ignore")
WORDS = sparse.random(3000, 20_000, 0.001, format="csr", rng=np.random.default_rng(0))
FEW_WORDS = sparse.random(40, 2500, 0.01, format="csc", rng=np.random.default_rng(0))


def audited(X, *arguments, **settings):
    """The report, and the most bytes that it took."""
    audit = unsupcheck.audit
    tracemalloc.start()
    try:
        return audit(X, *arguments, **settings), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "X", [WORDS, FEW_WORDS.astype(np.float32), FEW_WORDS[:, :300]], ids=["many", "float32", "narrow"]
)
@pytest.mark.parametrize(
    ("model", "attribute"),
    [
        (cluster.KMeans(4, random_state=0), "inertia_"),
        (decomposition.TruncatedSVD(3, random_state=0), "singular_values_"),
        (decomposition.TruncatedSVD(3, algorithm="arpack", random_state=0), "singular_values_"),
        (decomposition.PCA(3, random_state=0), "explained_variance_"),
    ],
    ids=str,
)
@pytest.mark.one_in(3)
def test_sparse_rows_are_judged_without_being_made_dense(X, model, attribute):
    report, peak = audited(X, model.fit(X), strict=True)
    assert report and peak < 8 * np.prod(WORDS.shape) / 3
    setattr(model, attribute, getattr(model, attribute) * 1.2)
    report = unsupcheck.audit(X, model)
    assert report.exit_code == 1 and "FAILED" in str(report) and report.to_json()["causes"]


def test_a_wrong_label_of_a_sparse_row_is_named():
    model = cluster.KMeans(4, random_state=0).fit(FEW_WORDS)
    model.labels_[5] = (model.labels_[5] + 1) % 4
    result = {"labels": model.labels_, "centers": model.cluster_centers_}
    assert unsupcheck.audit(FEW_WORDS, result).causes[0][0].offending_rows == [5]


def test_true_singular_vectors_that_are_not_the_largest_fail():
    _, values, axes = np.linalg.svd(FEW_WORDS.toarray(), full_matrices=False)
    for kept, code in (([0, 1], 0), ([0, 2], 1), ([1, 2], 1)):
        result = {"components": axes[kept], "singular_values": values[kept]}
        assert unsupcheck.audit(FEW_WORDS, result).exit_code == code


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_silhouettes_of_sparse_rows(metric):
    labels = np.arange(40) % 3
    values = metrics.silhouette_samples(FEW_WORDS, labels, metric=metric)
    for change, code in ((0, 0), (0.01, 1)):
        result = {"labels": labels, "values": values + change}
        assert unsupcheck.audit(FEW_WORDS, result, "silhouette", params={"metric": metric}).exit_code == code


def test_other_functions_refuse_sparse_rows():
    with pytest.raises(unsupcheck.UsageError, match="dense data only"):
        unsupcheck.audit(FEW_WORDS, {"labels": np.arange(40) % 3, "values": 1.0}, "calinski_harabasz")


def _mixture(X):
    model = mixture.GaussianMixture(2, init_params="random_from_data", means_init=X[:2], random_state=0).fit(
        X
    )
    parameters = {"weights": model.weights_, "means": model.means_, "covariances": model.covariances_}
    return parameters | {"responsibilities": model.predict_proba(X), "log_likelihood": model.lower_bound_}


def _pca(X):
    model = decomposition.PCA(2).fit(X)
    return {
        "components": model.components_,
        "variances": model.explained_variance_,
        "scores": model.transform(X),
    }


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize(
    ("function", "job", "output"), [("gmm", _mixture, "responsibilities"), ("pca", _pca, "scores")]
)
@pytest.mark.one_in(3)
def test_large_data_is_not_copied_and_one_wrong_row_is_found(function, job, output, dtype):
    X = np.random.default_rng(0).normal(size=(260_000, 8)) + 3 * (np.arange(260_000)[:, None] % 2)
    result = job(X := X.astype(dtype))
    report, peak = audited(X, result, function, strict=True)
    assert report and peak < 8 * X.size
    result[output][200_001] = result[output][200_000]
    assert unsupcheck.audit(X, result, function).causes[0][0].offending_rows == [200_001]
