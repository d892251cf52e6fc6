"""Every function of the contract, with its laws."""

from importlib import import_module

from unsupcheck.properties.function import Function
from unsupcheck.properties.sequences import with_sequences
from unsupcheck.properties.stepwise import Stepwise

# Each is a folder here, whose __init__.py declares FUNCTION. Reports follow this order.
_FOLDERS = (
    "kmeans",
    "kmeans_plus_plus",
    "silhouette",
    "calinski_harabasz",
    "davies_bouldin",
    "linkage",
    "gmm",
    "factor_analysis",
    "pca",
    "standardized_pca",
    "truncated_svd",
    "ica",
)

# The functions that may also come as steps.
STEPWISE: dict[str, Stepwise] = {
    name: import_module(f"unsupcheck.properties.{name}.steps").STEPWISE for name in ("kmeans", "gmm")
}

FUNCTIONS: dict[str, Function] = {
    name: with_sequences(import_module(f"unsupcheck.properties.{name}").FUNCTION) for name in _FOLDERS
} | {step.name: step for stepwise in STEPWISE.values() for step in stepwise.steps}
LAWS = {law.id: law for function in FUNCTIONS.values() for law in function.laws}
