"""`unsupcheck audit`."""

import os
from argparse import Namespace
from collections.abc import Callable
from copy import deepcopy
from pathlib import Path
from time import perf_counter

from unsupcheck._audit.audit import fill_report, standardized, with_either_divisor
from unsupcheck._audit.record import LABELS, SUFFIXES, labels_for, read_result, record_of
from unsupcheck._cli.output import deliver
from unsupcheck._cli.progress import progress
from unsupcheck._messages import UsageError, suggestion
from unsupcheck._run.results import Results
from unsupcheck._settings import Options, table_options
from unsupcheck._tables import read_table
from unsupcheck.fixtures.case import Values
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.catalogue import FUNCTIONS

_PICKLES = (".joblib", ".pkl", ".pickle", ".sav", ".skops", ".pt", ".pth")


def _read(arguments: Namespace, report: Results) -> tuple[Array, Values]:
    name, result, labels = arguments.function, arguments.result, arguments.labels_from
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
    saved = read_result(result) if named else {}
    if labels and result and (LABELS in saved or not named):
        raise UsageError(f"both {result} and --labels give the labels. Leave one out.")
    label_file = result if result and not named else Path(labels) if labels and _is_file(labels) else None
    options = table_options(arguments)
    column = None if label_file else labels
    table = read_table(arguments.data, columns=arguments.columns, label_column=column, options=options)
    report.data = f"Judged on {arguments.data}. {table.note}"
    if label_file:
        saved[LABELS] = labels_for(len(table.X), label_file, options)
    elif column:
        saved[LABELS] = table.labels
    return table.X, saved


def _audited(arguments: Namespace, report: Results, advance: Callable[[str, int, int], None]) -> Results:
    X, saved = _read(arguments, report)

    def on(rows: Array, filled: Results) -> Results:
        record = record_of(FUNCTIONS[arguments.function], rows, saved, dict(arguments.param or ()))
        fill_report(record, filled, arguments.sample, advance)
        return filled

    if arguments.standardize:
        return with_either_divisor(lambda ddof: on(standardized(X, ddof), deepcopy(report)))
    return on(X, report)


def _is_file(labels: str) -> bool:
    path = Path(labels)
    return path.suffix.lower() in (".csv", ".tsv", ".txt", ".npy", ".parquet") or os.path.isfile(path)


def run(arguments: Namespace) -> int:
    report = Results(str(arguments.result or arguments.labels_from or ""), Options(), audit=True)
    try:
        report.options = Options(
            only=tuple(arguments.only or ()),
            seed=arguments.seed,
            strict=bool(arguments.strict),
            declared=dict(arguments.declare or ()),
        )
        with progress() as advance:
            advance(f"reading {arguments.data}", 0, 1)
            report = _audited(arguments, report, advance)
    except UsageError as error:
        report.abort(str(error))
    except KeyboardInterrupt:
        report.error = "interrupted: this report is incomplete"
    report.finish(perf_counter() - arguments.started)
    return deliver(report, arguments)
