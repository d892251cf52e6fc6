"""Mistakes that people make, each with what it would have produced. Importing a module registers its own."""

from unsupcheck.properties.mistakes import factor_analysis, gmm, ica, kmeans, linkage, pca, scores, solvers
from unsupcheck.properties.mistakes.mistake import MISTAKES, Mistake

__all__ = [
    "MISTAKES",
    "Mistake",
    "factor_analysis",
    "gmm",
    "ica",
    "kmeans",
    "linkage",
    "pca",
    "scores",
    "solvers",
]
