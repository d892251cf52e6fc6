"""Planted faults: for each function, a correct subject in `bases/` and the mistakes that break it."""

from . import calinski_harabasz, factor_analysis, gmm, ica, kmeans, linkage, pca, silhouette, standardized_pca
from .fault import BASES, Fault

__all__ = ["BASES", "FAULTS", "Fault"]

FAULTS = [
    *kmeans.FAULTS,
    *silhouette.FAULTS,
    *calinski_harabasz.FAULTS,
    *linkage.FAULTS,
    *gmm.FAULTS,
    *factor_analysis.FAULTS,
    *pca.FAULTS,
    *standardized_pca.FAULTS,
    *ica.FAULTS,
]
