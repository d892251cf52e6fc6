"""A fitted estimator or pipeline as stages, each with the rows that it was fitted on.

Only `transform`, `predict` and the like are called on it, so it is not changed.
"""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np

from unsupcheck._audit.estimators import Fitted, read
from unsupcheck._audit.inputs import rows_of
from unsupcheck._messages import UsageError
from unsupcheck._subject.worker.estimators import Estimator, of, usual
from unsupcheck.oracle._inputs import Array, InvalidInput
from unsupcheck.properties.catalogue import FUNCTIONS
from unsupcheck.properties.evidence import Undecided
from unsupcheck.properties.fit import is_sparse
from unsupcheck.properties.function import Function

# Their own `fit_transform` only saves time, or hands the work to their parts.
_FAITHFUL = {
    *("TransformerMixin", "Pipeline", "ColumnTransformer", "FeatureUnion"),
    *("PowerTransformer", "CountVectorizer", "TfidfVectorizer", "HashingVectorizer", "MissingIndicator"),
}


class Stage(NamedTuple):
    name: str
    title: str
    unchecked: str = ""  # why, if it is
    function: Function | None = None
    X: Any = None
    fitted: Fitted = Fitted()
    blur: Array | None = None  # how far each column of X may be from what it was fitted on
    unsure_after: str = ""  # an earlier stage that may have passed on other rows than its `transform` gives


def _is_frozen(step: Any) -> bool:
    return any(kind.__name__ == "FrozenEstimator" for kind in type(step).__mro__)


def _steps(model: Any, name: str = "", last: bool = True) -> Iterator[tuple[str, Any]]:
    # A frozen stage that feeds others is there because it was fitted on other rows.
    while last and _is_frozen(model):
        model = model.estimator
    model = getattr(model, "best_estimator_", model)  # a search fits that one on all the rows
    if not isinstance(getattr(model, "steps", None), list):
        yield name, model
        return
    for place, (own_name, step) in enumerate(model.steps, 1):
        if step is not None and not isinstance(step, str):  # "passthrough"
            full_name = f"{name}__{own_name}" if name else own_name
            yield from _steps(step, full_name, last and place == len(model.steps))


def _estimator(step: Any, asked: Function | None) -> Estimator | None:
    """One of an unknown class is read as the usual one of the function asked for."""
    return of(step) or (usual(asked.name) if asked else None)


def _parts(step: Any) -> list[Any]:
    for name in ("steps", "transformers_", "transformer_list"):
        if isinstance(parts := getattr(step, name, None), list):
            return [part[1] for part in parts]
    return []


def _faithful(step: Any) -> bool:
    """Whether `transform` gives the training rows just what `fit_transform` gave them."""
    owner = next((kind.__name__ for kind in type(step).__mro__ if "fit_transform" in vars(kind)), None)
    return (owner is None or owner in _FAITHFUL) and all(map(_faithful, _parts(step)))


def _in_its_order(step: Any, data: Any) -> Any:
    """The columns of a frame that the step was fitted on."""
    names = list(getattr(step, "feature_names_in_", ()))
    if not (names and hasattr(type(data), "columns")) or list(data.columns) == names:
        return data
    if missing := [str(name) for name in names if name not in data.columns]:
        raise UsageError(f"X lacks columns that the estimator was fitted on: {', '.join(missing[:10])}.")
    return data[names]


def _read(stage: Stage, step: Any, data: Any, asked: Function | None) -> Stage:
    if _is_frozen(step):
        return stage._replace(unchecked="it is frozen, so it may have been fitted on other rows")
    if not (estimator := _estimator(step, asked)):
        return stage._replace(unchecked="it is none of the algorithms that unsupcheck knows")
    X = rows_of(data)
    try:
        # With copy=False its methods may overwrite what they are given.
        fitted = read(estimator, step, X.copy() if getattr(step, "copy", True) is False else X)
    except Undecided as reason:
        return stage._replace(unchecked=str(reason))
    except InvalidInput as error:
        raise UsageError(f"{stage.title}: {error}. Pass the rows that it was fitted on.") from None
    except Exception as error:  # other people's code
        raise UsageError(
            f"{stage.title} cannot be read. Is it fitted, and on this data? {_said(error)}"
        ) from error
    return stage._replace(function=FUNCTIONS[estimator.function], X=X, fitted=fitted)


def _said(error: Exception) -> str:
    return f"{type(error).__name__}: {error}"


def _transformed(title: str, step: Any, data: Any) -> Any:
    try:
        return step.transform(deepcopy(data) if getattr(step, "copy", True) is False else data)
    except Exception as error:
        raise UsageError(
            f"{title} cannot transform the data. Is it fitted, and on this data? {_said(error)}"
        ) from error


def _fitted_again(stage: Stage, step: Any, data: Any) -> Any:
    """What a copy passes on while it is fitted, or None unless it ends up just as the stage did."""
    copy = deepcopy(step)
    rows = copy.fit_transform(deepcopy(data))
    again = _read(stage, copy, data, stage.function).fitted.outputs
    same = all(np.array_equal(value, again.get(name, ())) for name, value in stage.fitted.outputs.items())
    return rows if same else None


def _blur(data: Any, nearby: Any) -> Array | None:
    if nearby is None or is_sparse(data):
        return None
    return np.sqrt(((rows_of(nearby) - rows_of(data)) ** 2).mean(axis=0, dtype=float))


def stages(model: Any, X: Any, asked: Function | None) -> Iterator[Stage]:
    """`asked` is what the last stage computes, where its class does not tell."""
    steps, data, unsure_after, lost = list(_steps(model)), X, "", ""
    nearby: Any = None  # rows as far from `data` as those that the stage was fitted on
    for place, (name, step) in enumerate(steps, 1):
        title = f"{name} ({type(step).__name__})" if name else type(step).__name__
        if lost:
            yield Stage(name, title, unchecked=f"{lost} cannot give the rows again that it passed on")
            continue
        data = _in_its_order(step, data)
        stage = Stage(name, title, blur=_blur(data, nearby), unsure_after=unsure_after)
        yield (stage := _read(stage, step, data, asked if place == len(steps) else None))
        if not any(_estimator(later, asked) for _, later in steps[place:]):
            data = nearby = None  # no later stage needs them
            continue
        if not hasattr(step, "transform"):
            lost = title
            continue
        rows = _fitted_again(stage, step, data) if stage.fitted.arbitrary else None
        sure = rows is not None if stage.fitted.arbitrary else stage.function or _faithful(step)
        unsure_after = unsure_after or ("" if sure else title)
        data = _transformed(title, step, data) if rows is None else rows
        nearby = None if nearby is None else _transformed(title, step, nearby)
        if stage.fitted.blur is not None:
            noise = stage.fitted.blur * np.random.default_rng(0).normal(size=np.shape(data))
            nearby = (data if nearby is None else nearby) + noise.astype(rows_of(data).dtype)
