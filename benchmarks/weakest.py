"""The planted faults again, behind the least that a user may have: no start, no seed, one output."""

from benchmarks.differing import differs
from benchmarks.running import each, first_catch, module_from, share, table
from tests.catalogue import BASES

_CUTS = {
    "kmeans": ("X, k", '{"labels": whole["labels"]}'),
    "kmeans_plus_plus": ("X, k", "whole"),
    "silhouette": ("X, labels", "whole.mean()"),
    "calinski_harabasz": ("X, labels", "whole"),
    "davies_bouldin": ("X, labels", "whole"),
    "linkage": ("X, method, k", '{"labels": whole["labels"]}'),
    "gmm": ("X, k", '{"labels": whole["labels"]}'),
    "factor_analysis": ("X, k", '{"scores": whole["scores"]}'),
    "pca": ("X, k", '{"scores": whole["scores"]}'),
    "truncated_svd": ("X, k", '{"scores": whole["scores"]}'),
    "standardized_pca": ("X, k", '{"scores": whole["scores"]}'),
    "ica": ("X, k", '{"sources": whole["sources"]}'),
}


def cut_down(function, source):
    arguments, result = _CUTS[function]
    wrapper = f"def {function}({arguments}):\n    whole = _whole({arguments})\n    return {result}\n"
    return module_from(f"{source}\n_whole = {function}\n{wrapper}")


def _fate(fault):
    if first_catch(cut_down(fault.function, fault.source()), "fragile", timeout=fault.timeout):
        return "caught"
    base = (BASES / f"{fault.function}.py").read_text(encoding="utf-8")
    changed = differs(cut_down(fault.function, fault.source()), cut_down(fault.function, base))
    return "missed" if changed else "unchanged"


def _alarm(function):
    return first_catch(cut_down(function, (BASES / f"{function}.py").read_text(encoding="utf-8")), "fragile")


def measure(faults, jobs):
    fates = each("weakest interfaces", _fate, faults, jobs)
    alarms = each("their correct bases", _alarm, _CUTS, jobs)
    yield table(
        ("Weakest interface", "Measured"),
        (
            "Faults caught, of those that still change the output",
            share(fates.count("caught"), len(fates) - fates.count("unchanged")),
        ),
        ("Correct bases with any broken law", share(sum(map(bool, alarms)), len(alarms))),
    )
    yield from (f"- missed: {fault.name}" for fault, fate in zip(faults, fates) if fate == "missed")
