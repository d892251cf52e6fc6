"""fastcluster, which builds trees and leaves cutting them to SciPy."""

from __future__ import annotations

from typing import Any

import fastcluster
import numpy as np

VERSIONS = {"fastcluster": fastcluster.__version__}
CONVENTIONS = {
    "linkage": {"methods": ["ward", "average", "complete", "single", "weighted", "centroid", "median"]}
}


def linkage(X: np.ndarray, method: str) -> dict[str, Any]:
    return {"merges": fastcluster.linkage(X, method)}


def linkage__vector(X: np.ndarray, method: str) -> dict[str, Any]:
    if method not in ("single", "ward"):
        raise NotImplementedError(f"the memory-saving algorithm has no {method} linkage")
    return {"merges": fastcluster.linkage_vector(X, method)}
