"""Every function of the contract, with its laws."""

from importlib import import_module

from unsupcheck.properties.factor_analysis.conventions import FACTOR_ANALYSIS
from unsupcheck.properties.gmm.conventions import GMM
from unsupcheck.properties.ica.laws import ICA
from unsupcheck.properties.kmeans.conventions import KMEANS
from unsupcheck.properties.law import LAWS as _REGISTERED
from unsupcheck.properties.law import Law
from unsupcheck.properties.linkage.laws import LINKAGE
from unsupcheck.properties.pca.conventions import PCA, STANDARDIZED_PCA
from unsupcheck.properties.scores.calinski_harabasz import CALINSKI_HARABASZ
from unsupcheck.properties.scores.silhouette import SILHOUETTE

FUNCTIONS = {
    function.name: function
    for function in (
        KMEANS,
        SILHOUETTE,
        CALINSKI_HARABASZ,
        LINKAGE,
        GMM,
        FACTOR_ANALYSIS,
        PCA,
        STANDARDIZED_PCA,
        ICA,
    )
}

# Importing a module registers its laws.
for _package in ("kmeans", "gmm", "factor_analysis"):
    for _module in ("fit", "steps", "chance"):
        import_module(f"unsupcheck.properties.{_package}.{_module}")
import_module("unsupcheck.properties.pca.relations")


def _by_experiment(function: str) -> list[Law]:
    """Laws that share an experiment stand together, those on a single fit first and the statistical last."""
    laws = [law for law in _REGISTERED.values() if law.function == function]
    names = [law.on.name for law in laws]
    return sorted(laws, key=lambda law: (law.on.planted, names.index(law.on.name)))


LAWS = {law.id: law for function in FUNCTIONS for law in _by_experiment(function)}
