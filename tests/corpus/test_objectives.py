"""ICA and factor analysis are held to their own objectives, and broken code cannot borrow another's."""

import numpy as np
import pytest
from sklearn.decomposition import FactorAnalysis, FastICA

import unsupcheck
from tests.corpus.catalogue import BASES, EVERY_FAULT
from tests.corpus.running import module_from
from tests.project import ROOT
from unsupcheck.oracle import factor_analysis, ica, pca
from unsupcheck.properties.ica.laws import Design, independent_sources

LOGISTIC = (ROOT / "tests/corpus/correct/ica_logistic_likelihood.py").read_text(encoding="utf-8")
MINRES = (ROOT / "tests/corpus/correct/factor_analysis_minres.py").read_text(encoding="utf-8")
PRINCIPAL_AXES = (BASES / "principal_axis_factoring.py").read_text(encoding="utf-8")


def checked(source, law):
    """The law's status, and the conventions that were found."""
    report = unsupcheck.check(module_from(source), only=law, profile="quick")
    (verdict,), (conventions,) = report.laws, report.conventions.values()
    return verdict.status, conventions


@pytest.mark.parametrize("design", [Design(0, 8), Design(16, 0), Design(2, 3)])
def test_every_contrast_is_at_rest_on_the_independent_sources(design):
    S = independent_sources(np.random.default_rng(0), design)
    for slopes in (S, np.tanh(S), S**3, S * np.exp(-(S**2) / 2)):
        moments = slopes.T @ S / len(S)
        assert np.abs(moments - np.diag(np.diag(moments))).max() < 1e-12
    assert np.abs(ica.fastica_step(S, np.eye(S.shape[1]))) == pytest.approx(np.eye(S.shape[1]), abs=1e-9)


@pytest.mark.parametrize(
    ("name", "law"),
    [
        ("ica/stops-when-one-source-settles", "ica.light-tails"),
        ("ica/stops-after-three-steps", "ica.optimum"),
        ("ica/only-whitens-two-sources", "ica.optimum"),
        pytest.param("ica/heavy-tails-only", "ica.light-tails", marks=pytest.mark.slow),
        pytest.param("ica/heavy-tails-only-and-nearly-white", "ica.light-tails", marks=pytest.mark.slow),
    ],
)
@pytest.mark.one_in(2)
def test_an_ica_that_misses_the_optimum_fails(project, name, law):
    assert checked(EVERY_FAULT[name].source(), law)[0] == "failed"


@pytest.mark.slow
def test_a_heavy_tailed_likelihood_is_spared_light_tails_unless_it_claims_them(project):
    status, conventions = checked(LOGISTIC, "ica.light-tails")
    assert (status, conventions["tails"]) == ("skipped", "heavy")
    assert checked(LOGISTIC + "CONVENTIONS = {'ica': {'tails': 'any'}}", "ica.light-tails")[0] == "failed"


def test_a_heavy_tailed_likelihood_must_reach_its_own_optimum(project):
    assert checked(LOGISTIC, "ica.optimum")[0] == "passed"
    assert checked(LOGISTIC.replace("range(100)", "range(100 if k < 5 else 3)"), "ica.optimum")[0] == "failed"


@pytest.mark.slow
def test_correlated_sources_that_maximize_no_likelihood_are_not_spared(project):
    leaking = LOGISTIC.replace("unmixing = W @", "unmixing = (np.eye(k) + np.eye(k, k=1) / 4) @ W @")
    status, conventions = checked(leaking, "ica.light-tails")
    assert (status, conventions["tails"]) == ("failed", "any")


@pytest.mark.parametrize(
    ("source", "objective"), [(MINRES, "minres"), (PRINCIPAL_AXES, "least-squares")], ids=["minres", "axes"]
)
@pytest.mark.one_in(2)
def test_least_squares_is_held_to_its_own_objective(project, source, objective):
    status, conventions = checked(source, "factor_analysis.fixed-point")
    assert (status, conventions["fitted_by"]) == ("passed", objective)
    claiming = source + "CONVENTIONS = {'factor_analysis': {'fitted_by': 'likelihood'}}"
    assert not unsupcheck.check(module_from(claiming), only="factor_analysis.fixed-point", cases=100)


def test_a_fault_in_least_squares_is_caught_under_that_objective(project):
    source = EVERY_FAULT["factor_analysis/least-squares-third-factor-short"].source()
    status, conventions = checked(source, "factor_analysis.fixed-point")
    assert (status, conventions["fitted_by"]) == ("failed", "least-squares")


@pytest.mark.parametrize(
    "name", ["posterior-covariance-once", "isotropic-noise", "stops-after-one-step", "principal-components"]
)
@pytest.mark.one_in(2)
def test_broken_code_does_not_pass_for_least_squares(project, name):
    status, conventions = checked(
        EVERY_FAULT[f"factor_analysis/{name}"].source(), "factor_analysis.fixed-point"
    )
    assert (status, conventions.get("fitted_by")) == ("failed", None)


def table(dtype):
    """The last column is a thousandth of the others in size."""
    rng = np.random.default_rng(0)
    X = rng.laplace(size=(300, 2)) @ rng.uniform(0.5, 1.5, size=(2, 6)) + rng.normal(size=(300, 6)) / 2
    return pca.center(X * [1000, 1000, 1000, 1000, 1000, 1]).astype(dtype)


def factors(X):
    model = FactorAnalysis(2, svd_method="lapack", noise_variance_init=X.var(axis=0)).fit(X)
    return {"loadings": model.components_.T, "noise": model.noise_variance_}


def separation(X):
    model = FastICA(2, random_state=0).fit(X)
    return {"unmixing": model.components_, "mixing": model.mixing_}


@pytest.mark.parametrize(
    ("function", "fit", "output", "dtype"),
    [
        ("factor_analysis", factors, "loadings", "float64"),
        ("factor_analysis", factors, "noise", "float32"),
        ("ica", separation, "mixing", "float64"),
        ("ica", separation, "mixing", "float32"),
    ],
)
def test_an_audit_finds_a_wrong_value_in_a_small_column(function, fit, output, dtype):
    X = table(dtype)
    outputs = fit(X)
    assert unsupcheck.audit(X, outputs, function=function).ok
    outputs[output][-1] *= 20
    assert unsupcheck.audit(X, outputs, function=function).counts.get("failed")


def test_a_likelihood_far_too_low_does_not_pass_in_the_audit_of_a_capped_fit():
    X = table("float64")
    outputs = factors(X)
    total = factor_analysis.log_likelihood(X, factor_analysis.Factors(**outputs))
    for error, status in ((0, "passed"), (5 * len(X), "undecided")):
        result = outputs | {"log_likelihood": total - error}
        report = unsupcheck.audit(
            X, result, params={"max_iter": 2}, only="factor_analysis.reported-likelihood"
        )
        assert [verdict.status for verdict in report.laws] == [status]
