"""The built-in subjects and the `--as` adapter answer in the contract's shapes. The laws judge the rest."""

import os
import sys

import numpy as np
import pytest

from tests.project import cli
from unsupcheck._adapt.inference import infer
from unsupcheck._messages import UsageError
from unsupcheck._settings import Options, Source, builtin_names
from unsupcheck._subject import InProcess, connect, load
from unsupcheck.properties.catalogue import FUNCTIONS

M, D, K = 120, 6, 2
SHAPES = {
    **dict.fromkeys(["inertia", "n_iter", "log_likelihood", "converged", "bic", "aic"], ()),
    **{"score": (), "converged_likelihood": (), "new_log_densities": (1,), "mean": (D,), "precision": (D, D)},
    **{"precisions": (K, D, D), "precision_factors": (K, D, D), "whitening": (K, D)},
    **dict.fromkeys(["centers", "means", "components", "unmixing"], (K, D)),
    **dict.fromkeys(["weights", "variances", "ratios", "singular_values"], (K,)),
    **dict.fromkeys(["responsibilities", "scores", "sources"], (M, K)),
    **dict.fromkeys(["loadings", "mixing"], (D, K)),
    **{"labels": (M,), "predicted": (1,), "transformed": (1, K), "noise": (D,)},
    **{"covariances": (K, D, D), "merges": (M - 1, 4), "log_densities": (M,), "distances": (1, K)},
    **{"reconstructed": (M, D), "covariance": (D, D), "samples": (3, D)},
}


@pytest.fixture(autouse=True)
def own_import_path(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "path_hooks", list(sys.path_hooks))


def call(transport, name, without="", **changes):
    rng = np.random.default_rng(1)
    X = rng.laplace(size=(M, K)) @ rng.normal(size=(K, D)) + rng.normal(size=(M, D))
    starts = {
        "kmeans": X[:K],
        "gmm": {"weights": np.ones(K) / K, "means": X[:K], "covariances": np.array([9 * np.eye(D)] * K)},
        "factor_analysis": {"loadings": X[:K].T, "noise": np.ones(D)},
    }
    offered = {"X": X, "k": K, "labels": np.arange(M) % 3, "method": "ward", "covariance_type": "diag"}
    offered |= {"init": starts.get(name.partition("__")[0]), "max_iter": 2, "seed": 0, "X_new": X[:1]}
    offered |= {"n_samples": 3, "chunks": [M // 2] * 2}
    offered |= {"centers": X[:K], "responsibilities": np.eye(K)[np.arange(M) % K], **starts["gmm"]}
    offered["labels"] %= K if name == "kmeans_update" else 3
    named = transport.hello.functions[name].arguments - {without}
    arguments = {key: value for key, value in (offered | changes).items() if key in named}
    return transport.call(name, arguments, seed=0, timeout=30)


def estimator(name, function, **params):
    source = Source(f"sklearn.{name}", function=function, params=tuple(params.items()))
    return InProcess(load(infer(source, Options()).source))


@pytest.mark.parametrize("name", builtin_names())
@pytest.mark.one_in(3)
def test_every_function_answers_in_the_contracts_shapes(name):
    try:
        transport = connect(Source(name))
        assert transport.hello.versions
    except UsageError as error:
        if "Install" not in str(error) or os.environ.get("UNSUPCHECK_REQUIRE_LIBRARIES"):
            raise
        pytest.skip(str(error))
    with transport:
        assert transport.hello.conventions.keys() <= transport.hello.functions.keys()
        for function in transport.hello.functions:
            reply = call(transport, function)
            assert (reply.status, reply.message, reply.overwritten) == ("ok", "", ()), function
            for key, array in reply.outputs.items():
                either = {"values": [(), (M,), (K, D), (M, K)], "noise": [(), (D,)]}
                assert array.shape in (either.get(key) or [SHAPES[key]]), (function, key)


def test_a_missing_library_comes_with_its_install_command(tmp_path, monkeypatch):
    (tmp_path / "faiss.py").write_text("raise ModuleNotFoundError('no faiss', name='faiss')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))
    for name, command in [
        ("faiss", "pip install faiss-cpu"),
        ("mljs", "npm install"),
        ("r", "install.packages"),
    ]:
        with pytest.raises(UsageError, match=command):
            _ = connect(Source(name)).hello


@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("cluster:KMeans", "kmeans"),
        ("metrics:silhouette_samples", "silhouette"),
        ("cluster:AgglomerativeClustering", "linkage"),
        ("mixture:GaussianMixture", "gmm"),
        ("decomposition:FactorAnalysis", "factor_analysis"),
        ("decomposition:PCA", "pca"),
        ("decomposition:FastICA", "ica"),
    ],
)
@pytest.mark.one_in(3)
def test_the_adapter_agrees_with_the_built_in(name, function):
    adapted, builtin = estimator(name, function), InProcess(load(Source("sklearn")))
    contract = FUNCTIONS[function].form.inputs.keys() - {"metric", "calls"}
    takes = [side.hello.functions[function].arguments & contract for side in (adapted, builtin)]
    assert takes[0] == takes[1]  # the built-in has its metrics in a variant
    got, expected = call(adapted, function).outputs, call(builtin, function).outputs
    assert got and got.keys() == expected.keys()
    for key in expected:
        np.testing.assert_allclose(got[key].astype(float), expected[key].astype(float))


def test_a_param_removes_its_control_or_sets_its_default():
    transport = estimator("cluster:KMeans", "kmeans", max_iter=1, init="random")
    assert not transport.hello.functions["kmeans"].arguments & {"init"}
    assert call(transport, "kmeans", without="max_iter").outputs["n_iter"] == 1


def test_a_fixed_method_declines_the_others():
    transport = estimator("cluster:AgglomerativeClustering", "linkage", linkage="single")
    assert [call(transport, "linkage", method=m).status for m in ("single", "ward")] == ["ok", "declined"]


@pytest.mark.parametrize(
    ("name", "function", "params", "message"),
    [
        ("cluster:KMeans", "kmeans", {"algoritm": "elkan"}, "Did you mean 'algorithm'"),
        ("cluster:KMeans", "kmeans", {"n_clusters": 3}, "the checks choose k"),
        ("cluster:KMeans", "silhouette", {}, "needs a function"),
        ("cluster:DBSCAN", "kmeans", {}, "cannot tell how to check"),
        ("cluster:Absent", "kmeans", {}, "has no Absent"),
    ],
)
@pytest.mark.one_in(2)
def test_a_wrong_use_of_the_adapter_is_explained(name, function, params, message):
    with pytest.raises(UsageError, match=message):
        estimator(name, function, **params)


def test_an_unknown_function_for_an_estimator_suggests_the_nearest(project):
    result = cli("check", "sklearn.cluster:KMeans", "--as", "kmean")
    assert result.code == 2 and "Did you mean 'kmeans'" in result.err
