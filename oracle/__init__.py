"""Reference implementations that read like their formulas, in float64 and from differences."""

from unsupcheck.oracle import (
    calinski_harabasz,
    choosing_k,
    davies_bouldin,
    factor_analysis,
    gmm,
    ica,
    kmeans,
    linkage,
    pca,
    silhouette,
    truncated_svd,
)

__all__ = [
    "calinski_harabasz",
    "choosing_k",
    "davies_bouldin",
    "factor_analysis",
    "gmm",
    "ica",
    "kmeans",
    "linkage",
    "pca",
    "silhouette",
    "truncated_svd",
]
