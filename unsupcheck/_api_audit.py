"""`unsupcheck.audit`."""

import warnings
from collections.abc import Iterable, Mapping
from time import perf_counter
from typing import Any

from unsupcheck._audit.advice import with_either_divisor
from unsupcheck._audit.in_python import Request
from unsupcheck._audit.rewording import in_pythons_words
from unsupcheck._model.errors import UsageError
from unsupcheck._model.options import Options
from unsupcheck._reports.report import Report


def audit(
    X: Any,
    result: Any,
    function: str | None = None,
    *,
    params: Mapping[str, Any] | None = None,
    conventions: Mapping[str, Any] | None = None,
    standardize: bool = False,
    only: str | Iterable[str] = (),
    strict: bool = False,
    sample: int | None = None,
    seed: int = 0,
) -> Report:
    """Judge a result on the data that it was fitted on. The report is true when the result is right.

    `X` is an array, a data frame, a tensor or a SciPy sparse matrix. `result` is a fitted estimator, a
    pipeline, or a dict of the outputs of `function`. The estimator is not changed.

    The dicts `params` and `conventions` are `--param` and `--declare` of `unsupcheck audit`, and the other
    settings are its flags.

    Raises `UsageError` if the data, the result or a setting cannot be used.
    """
    started, only = perf_counter(), (only,) if isinstance(only, str) else tuple(only)
    options = Options(only=only, seed=seed, strict=strict, declared=dict(conventions or {}))
    title = "a result" if isinstance(result, Mapping) else type(result).__name__

    def audited(ddof: int | None) -> Report:
        filled = Report(title, options, audit=True)
        Request(filled, dict(params or {}), sample, ddof).fill(X, result, function)
        return filled

    try:
        with warnings.catch_warnings(action="ignore"):
            report = with_either_divisor(audited) if standardize else audited(None)
    except UsageError as error:
        raise UsageError(in_pythons_words(str(error))) from error.__cause__
    report.finish(perf_counter() - started)
    return report
