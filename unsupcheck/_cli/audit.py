"""`unsupcheck audit` and `explore`, which start from a table."""

import os
from collections.abc import Callable
from copy import deepcopy
from pathlib import Path
from time import perf_counter

from unsupcheck import _explore
from unsupcheck._audit.audit import fill_report, standardized, with_either_divisor
from unsupcheck._audit.inputs import SUFFIXES, labels_for, read_result
from unsupcheck._audit.record import LABELS, record_of
from unsupcheck._cli.output import deliver, progress
from unsupcheck._files import REPORT, write_json, write_text
from unsupcheck._messages import UsageError, suggestion
from unsupcheck._run.results import Results
from unsupcheck._settings import Given, Options, Reports, Settings
from unsupcheck._tables import read_table
from unsupcheck.fixtures.case import Values
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.catalogue import FUNCTIONS

_PICKLES = (".joblib", ".pkl", ".pickle", ".sav", ".skops", ".pt", ".pth")


def _read(settings: Settings, report: Results) -> tuple[Array, Values]:
    name, result, labels = settings.function, settings.result, settings.labels_from
    if not name:
        raise UsageError("say what the result is of, with --as FUNCTION")
    if name not in FUNCTIONS:
        raise UsageError(f"--as {name!r} is not a function of the contract. {suggestion(name, FUNCTIONS)}")
    if not result and not labels:
        raise UsageError("give the result with --result FILE, or its labels with --labels COLUMN|FILE.")
    if result and result.suffix.lower() in _PICKLES:
        raise UsageError(
            f"{result} is a pickle, which can run code, so it is never opened here. If you trust it, load it "
            "yourself and call unsupcheck.audit(X, model) in Python."
        )
    named = result is not None and result.suffix.lower() in SUFFIXES
    saved = read_result(result) if result and named else {}
    if labels and result and (LABELS in saved or not named):
        raise UsageError(f"both {result} and --labels give the labels. Leave one out.")
    label_file = result if result and not named else Path(labels) if labels and _is_file(labels) else None
    column = None if label_file else labels
    table = read_table(settings.file, columns=settings.columns, label_column=column, options=settings)
    report.data = f"Judged on {settings.file}. {table.note}"
    if label_file:
        saved[LABELS] = labels_for(len(table.X), label_file, settings)
    elif column:
        saved[LABELS] = table.labels
    return table.X, saved


def _audited(settings: Settings, report: Results, advance: Callable[[str, int, int], None]) -> Results:
    X, saved = _read(settings, report)

    def on(rows: Array, filled: Results) -> Results:
        record = record_of(FUNCTIONS[settings.function or ""], rows, saved, settings.job_params)
        fill_report(record, filled, settings.sample, advance)
        return filled

    if settings.standardize:
        return with_either_divisor(lambda ddof: on(standardized(X, ddof), deepcopy(report)))
    return on(X, report)


def _is_file(labels: str) -> bool:
    path = Path(labels)
    return path.suffix.lower() in (".csv", ".tsv", ".txt", ".npy", ".parquet") or os.path.isfile(path)


def audit(given: Given) -> int:
    report = Results(str(given.get("result") or given.get("labels_from", "")), Options(), audit=True)
    try:
        report.options = settings = Settings(**given)
        with progress() as advance:
            advance(f"reading {settings.file}", 0, 1)
            report = _audited(settings, report, advance)
    except UsageError as error:
        report.abort(str(error))
    except KeyboardInterrupt:
        report.error = "interrupted: this report is incomplete"
    report.finish(perf_counter() - given["started"])
    return deliver(report, Reports.of(given))


def explore(given: Given) -> int:
    settings = Settings(**given)
    table = read_table(settings.file, columns=settings.columns, options=settings)
    with progress() as advance:
        found = _explore.explore(
            table, max_k=settings.max_k, seed=settings.seed, sample=settings.sample, progress=advance
        )
    print(found.text(), flush=True)
    for path in settings.json:
        write_json(path, found.to_json(), REPORT)
    for path in settings.html:
        from unsupcheck._report.pages import explore_page

        with progress() as advance:
            advance("plotting", 0, 1)  # the dendrogram of a long table takes seconds
            page = explore_page(found)
        write_text(path, page, REPORT)
    return 0
