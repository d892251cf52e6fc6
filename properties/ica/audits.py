"""What it takes to judge a fitted ICA."""

from typing import Any

from unsupcheck.properties.auditing import Auditing, Fitted


def _fitted(model: Any, X: Any) -> Fitted:
    outputs = {"sources": model.transform(X), "unmixing": model.components_, "mixing": model.mixing_}
    if not model.whiten:  # it takes the rows to be white already, and does not center them
        return Fitted(outputs, {}, {"centered": False, "white": False})
    unit = {"source_variance": "unit", "ddof": 0} if model.whiten == "unit-variance" else {}
    return Fitted(outputs, {}, {"white": True} | unit)


AUDITING = Auditing(
    estimators={"FastICA": _fitted},
    minor=("distinct-sources",),
    unjudged="whether the sources are independent",
)
