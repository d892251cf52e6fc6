"""What it takes to judge a fitted truncated SVD."""

from typing import Any

from unsupcheck.properties.auditing import Auditing, Fitted
from unsupcheck.properties.pca.audits import of_a_range_finder, projections
from unsupcheck.properties.pca.large import LargePCAFit, SparsePCAFit
from unsupcheck.properties.truncated_svd.observation import SVDFit


class LargeSVDFit(LargePCAFit, SVDFit):
    about_the_mean = False


class SparseSVDFit(SparsePCAFit, SVDFit):
    about_the_mean = False


def _fitted(model: Any, X: Any) -> Fitted:
    outputs, arguments = projections(model, X)
    outputs |= {"components": model.components_, "singular_values": model.singular_values_}
    if getattr(model, "algorithm", "") == "randomized":
        return Fitted(outputs, arguments, of_a_range_finder(model, X, model.n_iter))
    return Fitted(outputs, arguments, {"approximate": True} if getattr(model, "tol", 0) else {})


AUDITING = Auditing(
    estimators={"TruncatedSVD": _fitted},
    minor=("new-rows",),
    methods=(("a randomized solver", "solver", "randomized"),),
    large=LargeSVDFit,
    sparse=SparseSVDFit,
)
