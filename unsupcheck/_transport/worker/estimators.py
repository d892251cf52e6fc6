"""A scikit-learn-style estimator or metric function as a subject."""

from __future__ import annotations

from typing import Any

from .errors import Unusable


def adapt(target: Any, function: str, params: dict[str, Any]) -> Any:
    raise Unusable("estimators are not supported yet")
