"""`unsupcheck.audit` on fitted estimators, pipelines and dicts."""

import pickle
import re
from copy import deepcopy

import numpy as np
import pytest
from sklearn import cluster, datasets, decomposition, mixture, preprocessing
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import unsupcheck

pytestmark = pytest.mark.filterwarnings("ignore")
FRAME = datasets.load_wine(as_frame=True).data.rename(index="wine {}".format)
WINE = FRAME.to_numpy()
SCALED = preprocessing.scale(WINE)
WIDE = np.random.default_rng(0).normal(size=(700, 600)) + np.outer(np.arange(700) % 3, np.arange(600) < 50)


def statuses(report):
    return {law.status for law in report.laws} - {"skipped"}


def fitted(model, X):
    model = clone(model)
    return model.set_params(**{p: 0 for p in model.get_params() if p.endswith("random_state")}).fit(X)


@pytest.fixture
def pipeline():
    return fitted(
        make_pipeline(preprocessing.StandardScaler(), decomposition.PCA(3), cluster.KMeans(3)), FRAME
    )


def test_a_pipeline_passes_unchanged_and_its_other_stages_are_named(pipeline):
    before = pickle.dumps((pipeline, FRAME.to_numpy()))
    report = unsupcheck.audit(FRAME, pipeline)
    assert report and report.grades == {"pca": "right", "kmeans": "right"}
    assert "standardscaler (StandardScaler) is unchecked" in str(report)
    assert pickle.dumps((pipeline, FRAME.to_numpy())) == before
    assert unsupcheck.audit(FRAME[FRAME.columns[::-1]].assign(name="x"), pipeline)


def test_a_moved_center_names_the_rows_that_it_wins_or_loses(pipeline):
    pipeline[-1].cluster_centers_[0] += 1
    report = unsupcheck.audit(FRAME, pipeline)
    moved = np.flatnonzero(pipeline.predict(FRAME) != pipeline[-1].labels_).tolist()
    assert report.grades == {"pca": "right", "kmeans": "wrong"}
    assert report.causes[0][0].offending_rows == moved
    assert f"{moved[0]} is 'wine {moved[0]}'" in str(report)


def test_a_moved_center_that_changes_no_label_names_its_own_rows():
    X = np.array([[0, 0], [0, 2], [50, 0], [50, 2]])
    report = unsupcheck.audit(X, {"labels": [0, 0, 1, 1], "centers": [[0, 1], [55, 1]]})
    assert [law.offending_rows for law in report.laws if law.status == "failed"] == [[2, 3]]


def test_in_a_notebook_names_stay_text(pipeline):
    pipeline.steps[0] = ("<script>", pipeline[0])
    page = unsupcheck.audit(FRAME, pipeline)._repr_html_()
    assert "OK: " in page and "&lt;script&gt;" in page and "<script>" not in page


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize(
    ("model", "attribute"),
    [
        (cluster.KMeans(3), "cluster_centers_"),
        (cluster.KMeans(8, max_iter=1), "inertia_"),
        (cluster.KMeans(8, tol=0.5), "inertia_"),
        (cluster.MiniBatchKMeans(3), "cluster_centers_"),
        (cluster.BisectingKMeans(5), "cluster_centers_"),
        (cluster.AgglomerativeClustering(3, compute_distances=True), "distances_"),
        (cluster.AgglomerativeClustering(None, distance_threshold=15), "distance_threshold"),
        (mixture.GaussianMixture(3), "means_"),
        (mixture.GaussianMixture(3, covariance_type="diag", max_iter=2), "covariances_"),
        (mixture.GaussianMixture(3, covariance_type="tied"), "lower_bound_"),
        (decomposition.FactorAnalysis(3), "components_"),
        (decomposition.PCA(3), "explained_variance_"),
        (decomposition.PCA(3, whiten=True), "components_"),
        (decomposition.PCA(2, svd_solver="randomized"), "explained_variance_"),
        (decomposition.IncrementalPCA(3, batch_size=30), "explained_variance_ratio_"),
        (decomposition.TruncatedSVD(2), "singular_values_"),
        (decomposition.TruncatedSVD(2, algorithm="arpack"), "components_"),
        (decomposition.FastICA(3), "mixing_"),
    ],
    ids=str,
)
@pytest.mark.one_in(3)
def test_an_estimator_passes_until_it_is_tampered_with(model, attribute, dtype):
    X = SCALED.astype(dtype)
    model = fitted(model, X)
    assert statuses(unsupcheck.audit(X, model)) == {"passed"}
    for factor in (0.5, 2):
        tampered = deepcopy(model)
        setattr(tampered, attribute, getattr(model, attribute) * factor)
        assert unsupcheck.audit(X, tampered).exit_code == 1


def test_default_pca_on_wide_data_is_known_to_be_randomized():
    model = fitted(decomposition.PCA(10), WIDE)
    report = unsupcheck.audit(WIDE, model)
    assert report and report.conventions["pca"]["solver"] == "randomized"
    model.components_ = np.linalg.qr(WIDE[:10].T - WIDE[3:33:3].T)[0].T
    assert unsupcheck.audit(WIDE, model).exit_code == 1


def test_after_a_randomized_stage_rough_rows_neither_alarm_nor_hide_a_fault():
    model = fitted(make_pipeline(decomposition.PCA(10), cluster.KMeans(3)), WIDE)
    report = unsupcheck.audit(WIDE, model)
    assert report and "known only roughly" in str(report)
    model[-1].labels_[:50] = (model[-1].labels_[:50] + 1) % 3
    assert unsupcheck.audit(WIDE, model).exit_code == 1


def test_after_a_stage_that_cannot_repeat_itself_a_difference_is_no_verdict():
    model = fitted(make_pipeline(decomposition.NMF(3), cluster.KMeans(3)), WINE)
    report = unsupcheck.audit(WINE, model)
    assert report.exit_code == 2 and "nmf (NMF) may have passed on other rows" in report.error
    assert report.grades == {"kmeans": "unknown"}


def test_two_stages_of_one_function_are_told_apart():
    model = fitted(make_pipeline(decomposition.PCA(5, copy=False), decomposition.PCA(2)), SCALED.copy())
    model[1].explained_variance_ *= 2
    assert unsupcheck.audit(SCALED, model).grades == {"pca__pca-1": "right", "pca__pca-2": "wrong"}


def test_another_librarys_estimator_is_read_when_its_function_is_named():
    class Theirs:
        def __init__(self, model):
            self.cluster_centers_, self.labels_, self.predict = (
                model.cluster_centers_,
                model.labels_,
                model.predict,
            )

    theirs = Theirs(fitted(cluster.KMeans(3), SCALED))
    assert unsupcheck.audit(SCALED, theirs, "kmeans")
    with pytest.raises(unsupcheck.UsageError, match="Theirs is unchecked"):
        unsupcheck.audit(SCALED, theirs)


def _as_advised(report):
    (advice,) = set(re.findall(r"add (\w+=(?:\{.*?\}|True))", " ".join(str(report).split())))
    return eval(f"dict({advice})")


def test_advice_works_as_printed():
    labels = {"labels": fitted(cluster.KMeans(3), SCALED).labels_}
    pca = fitted(decomposition.PCA(10), WIDE)
    uncentered = {"components": pca.components_[:1], "scores": WIDE @ pca.components_[:1].T}
    sketch = {"components": pca.components_, "variances": pca.explained_variance_}
    for X, result, function in ((WINE, labels, "kmeans"), (WIDE, uncentered, "pca"), (WIDE, sketch, "pca")):
        report = unsupcheck.audit(X, result, function)
        assert report.exit_code == 1
        assert unsupcheck.audit(X, result, function, **_as_advised(report))
    assert "these labels fit the standardized columns" in str(unsupcheck.audit(WINE, labels, "kmeans"))


def test_weights_are_asked_for():
    weights = 1 + np.arange(len(WINE)) % 3
    model = cluster.KMeans(3, random_state=0).fit(WINE, sample_weight=weights)
    assert 'params={"sample_weight": ...}' in str(unsupcheck.audit(WINE, model))
    assert unsupcheck.audit(WINE, model, params={"sample_weight": weights})


def test_after_partial_fit_the_report_says_how_little_is_checked():
    model = cluster.MiniBatchKMeans(3, random_state=0).partial_fit(SCALED[::2]).partial_fit(SCALED[1::2])
    report = unsupcheck.audit(SCALED, model)
    assert report and "keeps no labels of all the rows" in str(report)
    model.cluster_centers_ += 100
    assert unsupcheck.audit(SCALED, model).exit_code == 1


def test_numbers_of_any_dtype_and_a_search_are_read():
    search = GridSearchCV(cluster.KMeans(random_state=0), {"n_clusters": [2, 3]}, cv=2).fit(FRAME)
    assert unsupcheck.audit(FRAME.astype(object), search)
    assert unsupcheck.audit(FRAME.astype(np.float32), search)


def test_a_tensor_is_brought_to_the_host():
    class Tensor:
        def __init__(self, array):
            self.numpy = lambda: array

        def detach(self):
            return self

        cpu = detach

    model = fitted(cluster.KMeans(3), SCALED)
    assert unsupcheck.audit(
        Tensor(SCALED), {"labels": Tensor(model.labels_), "centers": Tensor(model.cluster_centers_)}
    )


@pytest.mark.parametrize(
    ("X", "result", "settings", "message"),
    [
        (WINE, cluster.KMeans(), {}, "Is it fitted"),
        (WINE[:99], decomposition.PCA(2).fit(WINE), {}, "fitted on 178 rows, and the data has 99"),
        (FRAME.iloc[:, 1:], decomposition.PCA(2).fit(FRAME), {}, "lacks columns .*: alcohol"),
        (FRAME.assign(name="x"), {"centers": WINE[:2]}, {}, "not numbers: name"),
        (FRAME.mask(FRAME > 1600), {"centers": WINE[:2]}, {}, "NaN or infinity, first in row 18"),
        (WINE[0], {"centers": WINE[:2]}, {}, "must be rows of real numbers"),
        (WINE, "model.joblib", {}, "No file is opened"),
        (WINE, {"labels": [0] * 178}, {}, "with function= one of: kmeans"),
        (WINE, {"labels": [0] * 178}, {"function": "kmean"}, "Did you mean 'kmeans'"),
        (WINE, {"labels": [0] * 178}, {"function": "linkage"}, 'needs params={"method": ...}'),
        (WINE, decomposition.PCA(2).fit(WINE), {"function": "ica"}, "the estimator is of pca"),
        (WINE, decomposition.PCA(2).fit(WINE), {"conventions": {"ridge": 1}}, "no stage has 'ridge'"),
        (WINE, decomposition.PCA(2).fit(WINE), {"only": "kmeans"}, "selects no law"),
        (WINE, cluster.FeatureAgglomeration().fit(WINE), {}, "it clusters the columns"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_a_clear_error(X, result, settings, message):
    with pytest.raises(unsupcheck.UsageError, match=message):
        unsupcheck.audit(X, result, **settings)


@pytest.mark.parametrize(("rows", "dtype"), [(400, np.float64), (400, np.float32), (30, np.float64)])
@pytest.mark.one_in(2)
def test_a_stage_after_whitened_columns_without_variance_is_judged_on_what_it_saw(rows, dtype):
    X = datasets.load_digits().data[:rows].astype(dtype)
    model = fitted(make_pipeline(decomposition.PCA(whiten=True), cluster.KMeans(4)), X)
    before = pickle.dumps(model)
    report = unsupcheck.audit(X, model)
    assert report and report.grades == {"pca": "right", "kmeans": "right"}
    assert pickle.dumps(model) == before
    model[-1].cluster_centers_[0] += 1
    assert unsupcheck.audit(X, model).grades == {"pca": "right", "kmeans": "wrong"}


def test_whitened_columns_that_cannot_be_had_again_give_no_verdict():
    X = datasets.load_digits().data[:400]
    model = fitted(make_pipeline(decomposition.PCA(whiten=True), cluster.KMeans(4)), X)
    report = unsupcheck.audit(X, model.set_params(pca__svd_solver="covariance_eigh"))
    assert report.exit_code == 2 and "may have passed on other rows" in report.error


@pytest.mark.parametrize("parent", [cluster.MiniBatchKMeans, cluster.AgglomerativeClustering])
def test_a_bare_subclass_is_read_as_its_parent(parent):
    own, theirs = (fitted(kind(3), SCALED) for kind in (type("Mine", (parent,), {}), parent))
    reports = [unsupcheck.audit(SCALED, model) for model in (own, theirs)]
    assert reports[0] and len({tuple((law.id, law.status) for law in r.laws) for r in reports}) == 1


def test_a_frozen_estimator_is_read_as_what_it_holds(pipeline):
    assert unsupcheck.audit(FRAME, FrozenEstimator(pipeline)).grades == {"pca": "right", "kmeans": "right"}
    rows, frozen = pipeline[:-1].transform(FRAME), FrozenEstimator(pipeline[-1])
    assert unsupcheck.audit(rows, frozen).grades == {"kmeans": "right"}
    pipeline[-1].cluster_centers_[0] += 1
    assert unsupcheck.audit(rows, frozen).grades == {"kmeans": "wrong"}


def test_a_frozen_stage_that_feeds_others_may_be_fitted_on_other_rows():
    frozen = FrozenEstimator(decomposition.PCA(3).fit(SCALED[:90]))
    report = unsupcheck.audit(SCALED, make_pipeline(frozen, cluster.KMeans(3, random_state=0)).fit(SCALED))
    assert report.grades == {"kmeans": "right"} and "is unchecked: it is frozen" in str(report)
