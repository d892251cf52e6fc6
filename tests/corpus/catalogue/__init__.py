"""Planted faults: for each function, a correct subject in `bases/` and the mistakes that break it."""

from . import (
    calinski_harabasz,
    davies_bouldin,
    derived,
    escapes,
    factor_analysis,
    fresh,
    gmm,
    ica,
    kmeans,
    kmeans_plus_plus,
    linkage,
    past_fit,
    pca,
    silhouette,
    standardized_pca,
    steps,
)
from .fault import BASES, Fault

__all__ = ["BASES", "CATCHES", "EVERY_FAULT", "FAULTS", "Fault", "fresh"]

FAULTS = [
    *kmeans.FAULTS,
    *kmeans_plus_plus.FAULTS,
    *silhouette.FAULTS,
    *calinski_harabasz.FAULTS,
    *davies_bouldin.FAULTS,
    *linkage.FAULTS,
    *gmm.FAULTS,
    *factor_analysis.FAULTS,
    *pca.FAULTS,
    *standardized_pca.FAULTS,
    *ica.FAULTS,
    *escapes.FAULTS,
    *past_fit.FAULTS,
    *derived.FAULTS,
    *steps.FAULTS,
]
EVERY_FAULT = {fault.name: fault for fault in FAULTS} | {
    f"fresh {fault.name}": fault for fault in fresh.FAULTS
}
# For each fault a law that catches it, and for each law a fault that gives it a wrong value.
CATCHES = BASES.parent / "catches.json"
