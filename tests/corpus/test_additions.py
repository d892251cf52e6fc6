"""New controls reach only subjects that can take them, and other estimators get a fair verdict."""

from pathlib import Path

import pytest

import unsupcheck
from tests.corpus.running import module_from
from tests.project import PCA, ROOT, check, mostly_slow, write_subject

pytestmark = pytest.mark.usefixtures("project")


def test_a_control_that_means_something_else_is_withdrawn():
    Path("subject.py").write_text(PCA.replace("k):", "k, chunks=4):\n    assert chunks > 0"))
    result = check(only="pca.chunks")
    assert (
        "pca is not given chunks" in result.report["warnings"][0]
        and result.laws["pca.chunks"]["status"] == "skipped"
    )


def test_a_metric_that_is_rejected_is_not_checked():
    write_subject("assert metric == 'euclidean'")
    Path("subject.py").write_text(
        Path("subject.py").read_text().replace("labels):", "labels, metric='euclidean'):")
    )
    result = check()
    assert result.code == 0 and len(result.report["warnings"]) == 3
    assert result.report["laws"][0] | {"variant": None, "status": "passed"} == result.report["laws"][0]


@pytest.mark.parametrize(
    ("name", "dtype"),
    [("kmeans_bfloat16", "bfloat16"), ("pca_float16", "float16"), ("pca_float32_qr", "float32")],
)
def test_the_precision_is_detected(name, dtype):
    subject = module_from((ROOT / f"tests/corpus/correct/{name}.py").read_text())
    (conventions,) = unsupcheck.check(
        subject, only="*.inputs-untouched", cases=1, profile="quick"
    ).conventions.values()
    assert conventions["dtype"] == dtype


ESTIMATORS = [
    (
        "decomposition:PCA",
        "pca",
        {"whiten": True},
        {"pca.model-covariance"},
    ),  # its fault in docs/conformance.md
    ("decomposition:IncrementalPCA", "pca", {}, set()),
    ("decomposition:TruncatedSVD", "truncated_svd", {}, set()),
    ("cluster:MiniBatchKMeans", "kmeans", {}, set()),
    ("cluster:BisectingKMeans", "kmeans", {}, set()),
    ("mixture:BayesianGaussianMixture", "gmm", {"covariance_type": "diag"}, set()),
]


@pytest.mark.parametrize(
    ("name", "function", "params", "failing"), mostly_slow(ESTIMATORS, lambda name, *_: "Truncated" in name)
)
def test_an_estimator_gets_a_fair_verdict(name, function, params, failing):
    report = unsupcheck.check(f"sklearn.{name}", function=function, params=params, profile="quick")
    failed = [law for law in report.laws if law.status == "failed"]
    # That crash of BisectingKMeans is in docs/conformance.md too, and only some seeds meet it.
    failed = [law for law in failed if "larger sample than population" not in law.failure.message]
    assert {law.id for law in failed} == failing, str(report)
    assert report.counts["passed"] >= 4
