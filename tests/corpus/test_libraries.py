"""The built-in subjects over the real libraries, and the faults that are known in them."""

import functools
import os
from contextlib import closing

import pytest

import unsupcheck
from tests.corpus.reproductions import REPRODUCTIONS, reproduced
from tests.project import ROOT, mostly_slow
from unsupcheck._run.engine import Engine
from unsupcheck._run.judge import reexamine
from unsupcheck._run.known import Known
from unsupcheck._settings import Options, Source, builtin_names
from unsupcheck._subject import connect
from unsupcheck.properties.catalogue import LAWS


@functools.cache
def require(name):
    try:
        with connect(Source(name)) as transport:
            assert transport.hello.functions
    except unsupcheck.UsageError as error:
        if os.environ.get("UNSUPCHECK_REQUIRE_LIBRARIES"):
            raise
        pytest.skip(str(error))


LIBRARIES = sorted(set(builtin_names()) - {"oracle", "sklearn"})  # those two are under properties/


@pytest.mark.parametrize("name", mostly_slow(LIBRARIES, lambda name: name == "faiss"))
def test_a_library_fails_no_law_but_for_its_known_faults(project, name):
    require(name)
    report = unsupcheck.check(name, profile="quick")
    assert report.ok, str(report)
    assert report.counts["passed"] >= 10


@pytest.mark.parametrize("name", ["sklearn", "faiss"])
@pytest.mark.one_in(2)
def test_known_cases_do_not_hang_on_one_processors_rounding(monkeypatch, name):
    require(name)
    monkeypatch.setenv("OPENBLAS_CORETYPE", "Nehalem")  # kernels without fused multiply-add
    entries, kinds = Known.read(ROOT / f"unsupcheck/subjects/{name}.known.json")[0].failures, {}
    with closing(Engine(Source(name), Options())) as engine:
        for variant in engine.variants():
            own = [e for e in entries if e.variant == variant.label and LAWS[e.law] in variant.function.laws]
            subject = own and engine.subject(variant)
            for entry in own:
                failure = reexamine(subject, LAWS[entry.law], entry.case).failure
                kinds[entry.fault] = failure and failure.kind
    assert kinds == {entry.fault: entry.kind for entry in entries}


@pytest.mark.parametrize("path", REPRODUCTIONS, ids=lambda path: path.stem)
@pytest.mark.one_in(4)
def test_a_reproduction_stands_alone(path):
    require(path.stem.partition("_")[0])
    assert "unsupcheck" not in path.read_text(encoding="utf-8")
    assert reproduced(path).keys() == {"input", "right", "got"}


@pytest.mark.parametrize(
    ("law", "status"),
    [
        ("kmeans.nearest-center", "failed"),
        ("ica.whiteness", "failed"),
        ("ica.valid-outputs", "failed"),
        *mostly_slow(
            [
                (law, "fragile")
                for law in (
                    "pca.variances",
                    "silhouette.matches-definition",
                    "kmeans.new-rows",
                    "gmm.moments[tied]",
                )
            ],
            lambda law, status: law == "pca.variances",
        ),
    ],
)
def test_the_faults_of_scikit_learn_are_found_from_generated_data(project, law, status):
    sklearn = pytest.importorskip("sklearn")
    if sklearn.__version__ != "1.9.1":
        pytest.skip("these are the faults of scikit-learn 1.9.1")
    from unsupcheck.subjects import sklearn as subject

    function = law.partition(".")[0]
    (verdict,) = unsupcheck.check({function: getattr(subject, function)}, only=law, generated_only=True).laws
    assert verdict.status == status
