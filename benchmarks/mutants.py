"""Mechanical mutants of the oracle, each checked as a subject: a figure that nobody chose."""

from collections import Counter
from fnmatch import fnmatchcase
from types import SimpleNamespace

from benchmarks.differing import differs
from benchmarks.mutating import mutants
from benchmarks.running import each, share, table
from benchmarks.survivors import EXPLANATIONS
from tests.corpus.running import first_catch, module_from
from tests.project import ROOT
from unsupcheck import UsageError, oracle

_FILES = (
    "kmeans",
    "silhouette",
    "calinski_harabasz",
    "davies_bouldin",
    "linkage",
    "gmm",
    "factor_analysis",
    "pca",
    "truncated_svd",
    "ica",
)
_ADAPTER = (ROOT / "unsupcheck/subjects/oracle.py").read_text(encoding="utf-8")


def all_mutants():
    sources = {name: (ROOT / f"oracle/{name}.py").read_text(encoding="utf-8") for name in _FILES}
    return [mutant for name, source in sources.items() for mutant in mutants(name, source)]


def _subject(file, source):
    """The oracle's own adapter over a copy of one file. The laws keep the original."""
    adapter = module_from(_ADAPTER)
    adapter.oracle = SimpleNamespace(**vars(oracle) | {file: module_from(source)})
    return adapter


def fate(mutant):
    file = mutant.name.partition(".")[0]
    only = ("pca", "standardized_pca") if file == "pca" else (file,)
    if not differs(_subject(file, mutant.source), module_from(_ADAPTER), only):
        return "unchanged"
    efforts = [{"profile": "quick"}, {"profile": "standard"}]
    if _explained(mutant.name)[0]:  # many of the correct ones never stop early, and are slow
        efforts = [{"profile": "quick", "cases": 4}]
        only = ("gmm.*[full]",) if file == "gmm" else only
    try:
        subject = _subject(file, mutant.source)
        caught = any(first_catch(subject, "fragile", only=only, **effort) for effort in efforts)
    except UsageError:  # a shape so wrong that it is reported as a slip in the adapter
        return "caught"
    return "caught" if caught else "survived"


def _explained(name):
    """Whether the survivor is still a correct implementation, and why it survives."""
    found = (entry[1:] for entry in EXPLANATIONS if fnmatchcase(name, entry[0].replace("[", "[[]")))
    return next(found, (False, f"unexplained: {name}"))


def measure(jobs):
    everyone = all_mutants()
    fates = each("mutants", fate, everyone, jobs)
    survivors = Counter(_explained(mutant.name) for mutant, end in zip(everyone, fates) if end == "survived")
    caught, correct = fates.count("caught"), sum(n for (right, _), n in survivors.items() if right)
    yield table(
        ("Mutants of the oracle", "Measured"),
        ("Mutants", len(everyone)),
        ("Caught, of those that change any output", share(caught, caught + survivors.total())),
        ("Caught, of those that make an output wrong", share(caught, caught + survivors.total() - correct)),
    )
    yield table(
        ("Survivors", "Still correct", "Why"),
        *((n, "yes" if right else "no", why) for (right, why), n in sorted(survivors.items())),
    )
