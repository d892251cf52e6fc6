"""Laws of ICA. Order, sign and scale are free, so they are certificates and recovery."""

import numpy as np

from unsupcheck.fixtures.case import Values, rank
from unsupcheck.fixtures.draw import Draw
from unsupcheck.oracle import pca
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.evidence import LIMIT, Findings, compare, exactly, rarely
from unsupcheck.properties.ica.run import ICARun
from unsupcheck.properties.law import Experiment, Function, Subject, law
from unsupcheck.properties.probing import nearest, sample
from unsupcheck.properties.run import Declined
from unsupcheck.properties.shared import SOLVER_DEFAULTS, seeded, sometimes, trials, well_behaved


def cases(draw: Draw) -> Values:
    X = draw.data(rows=8, columns=draw.pick((1, 2, 2, 2)), family="correlated" if draw.large else None)
    most = min(max(1, rank(X)), 3 if draw.large else 5)
    k = most if draw.chance(0.6) else draw.between(1, most)
    return {"X": X, "k": k} | sometimes(draw, seed=(0.9, draw.seed()))


fit = Experiment("fit", cases, climbs=True, stressed=0.25, effort=3)
well_behaved("ica", fit)
seeded("ica", cases)


@law("ica.unmixes", on=fit, needs="sources")
def unmixes(run: ICARun) -> Findings:
    """sources = (X - mean) @ unmixing.T. Without an unmixing, the sources are some linear map of X - mean."""
    unit = run.u * np.abs(run.sources).max(axis=0)
    if "unmixing" in run:
        unit = unit + run.eps * (run.m + run.d) * np.abs(run.unmixing) @ run.top
        yield compare("sources", run.sources, run.Z @ run.unmixing.T, unit)
    else:
        axes, singular, _ = np.linalg.svd(run.Z, full_matrices=False)
        span = axes[:, singular > run.eps * singular[0]]
        yield compare("mean of the sources", run.sources.mean(axis=0), np.zeros(run.k), unit)
        yield compare("sources", run.sources, span @ (span.T @ run.sources), unit * np.sqrt(run.m))


@law("ica.mixing-inverts", on=fit, needs="mixing unmixing|sources")
def mixing_inverts(run: ICARun) -> Findings:
    """unmixing @ mixing is the identity, and at k = d the mixing turns the sources back into X - mean."""
    A = run.mixing
    if "unmixing" in run:
        unit = run.u * np.outer(np.linalg.norm(run.unmixing, axis=1), np.linalg.norm(A, axis=0))
        yield compare("unmixing @ mixing", run.unmixing @ A, np.eye(run.k), unit)
    elif run.k == run.d:
        unit = run.u * (np.abs(run.sources) @ np.abs(A).T).max()
        yield compare("sources @ mixing.T", run.sources @ A.T, run.Z, unit)


@law("ica.whiteness", on=fit, needs="sources|unmixing|mixing white")
def whiteness(run: ICARun) -> Findings:
    """The sources are uncorrelated and, unless their scale is free, have unit variance."""
    yield compare("correlations of the sources", run.correlations, np.eye(run.k), run.u)
    if run.conventions.get("source_variance") == "unit":
        variances = run.S.var(axis=0, ddof=run.conventions.get("ddof") or 0)
        yield compare("variances of the sources", variances, np.ones(run.k), run.u)


@law("ica.distinct-sources", on=fit, needs="sources|unmixing|mixing")
def distinct_sources(run: ICARun) -> Findings:
    """No source is constant, or a combination of the others."""
    independent = int((np.linalg.eigvalsh(run.correlations) > min(LIMIT * run.u, 1e-9)).sum())
    yield exactly("independent sources", independent, run.k)


_ROWS, _SOURCES = 1200, 4  # with three sources, a single FastICA step often does well enough


def _laplace_mixtures(draw: Draw) -> Values:
    """Heavy-tailed sources of equal variance, turned so that the principal axes are of no help."""
    sources = draw.rng.laplace(size=(draw.trials, _ROWS, _SOURCES)).round(2)
    left, _, right = np.linalg.svd(draw.rng.normal(size=(draw.trials, _SOURCES, _SOURCES)))
    mixing = left * np.linspace(1.5, 0.6, _SOURCES) @ right
    return {"X": (sources @ mixing.mT + 5).round(2), "k": _SOURCES, "planted": mixing, "seed": draw.seed()}


def _separations(subject: Subject, values: Values) -> list[tuple[ICARun | None, Array]]:
    truths = values["X"] @ np.linalg.inv(values["planted"]).mT
    try:
        return list(zip(trials(subject, values), truths))
    except Declined:  # it may want fewer sources than columns
        wider = np.concatenate([values["X"], values["X"].sum(axis=2, keepdims=True) / 2], axis=2)
        return list(zip(trials(subject, values | {"X": wider}), truths))


def crosstalk(found: Array, truth: Array) -> float:
    """The largest share of a wrong source in a found one, by amplitude; 1 unless each is found once."""
    shares = np.abs(np.linalg.lstsq(pca.center(truth), pca.center(found))[0].T)
    if len(set(shares.argmax(axis=1))) < len(shares):
        return 1.0
    ordered = np.sort(shares, axis=1)
    return float((ordered[:, -2] / ordered[:, -1]).max())


mixtures = Experiment("mixtures", _laplace_mixtures, _separations, planted=True, repeated=True)


@law("ica.recovery", on=mixtures, needs="sources|unmixing|mixing")
def recovery(runs: list[tuple[ICARun | None, Array]]) -> Findings:
    """From 1,200 mixed rows, four Laplace sources come back with under 25% crosstalk in at least 85% of the
    trials."""
    misses = [run is None or not crosstalk(run.S, truth) < 0.25 for run, truth in runs]
    yield from rarely("trials that left the sources mixed", misses, rate=0.15)


def _whiteness(subject: Subject, runs: list[ICARun]) -> Values:
    """Maximum-likelihood sources keep correlations of a few percent on a small sample; whitened ones
    have none."""
    white = all(np.abs(run.correlations - np.eye(run.k)).max() < 1e-3 for run in runs)
    run = runs[0]
    variances = run.S.var(axis=0)
    ddofs = {
        nearest(variance, {None: np.inf, 0: 1, 1: (run.m - 1) / run.m}, within=1e-3) for variance in variances
    }
    if not white or ddofs not in ({0}, {1}):
        return {"white": white, "source_variance": "free"}
    return {"white": white, "source_variance": "unit", "ddof": ddofs.pop()}


ICA = Function(
    "ica",
    ICARun,
    arguments=("X", "k"),
    controls=("seed",),
    # k = d comes first: there a transposed unmixing is wrong mathematics rather than a wrong shape.
    samples=lambda: [
        {"X": sample(m, d), "k": k, "seed": 1} for m, d, k in ((41, 3, 3), (43, 2, 2), (47, 4, 2))
    ],
    probes=(_whiteness,),
    conventions=("source_variance", "white", "ddof"),
    defaults=SOLVER_DEFAULTS,
    most_k=min,
    slow=True,
)
