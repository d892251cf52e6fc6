"""`unsupcheck check`. It imports the engine late, so that the worker can load the subject meanwhile."""

from argparse import Namespace
from contextlib import ExitStack
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from unsupcheck._cli.folders import is_folder, subjects_in
from unsupcheck._cli.progress import progress
from unsupcheck._messages import UsageError
from unsupcheck._settings import (
    Options,
    Source,
    builtin_names,
    misnamed_tables,
    table_options,
    usable_cores,
    with_config,
)
from unsupcheck._subject import connect
from unsupcheck._subject.sources import asks_for_inference, check_source, is_script
from unsupcheck._tables.limits import check_magnitudes

if TYPE_CHECKING:
    from unsupcheck._run.driver import Check
    from unsupcheck._run.verdict import Verdict

_PLAIN = (
    "profile",
    "cases",
    "seed",
    "jobs",
    "strict",
    "allow_edges",
    "timeout",
    "start_timeout",
    "max_time",
    "known",
    "generated_only",
)


def source(arguments: Namespace) -> Source:
    if not arguments.subject and not arguments.exec:
        raise UsageError(
            "name a subject, or set one under [tool.unsupcheck] in this folder's pyproject.toml. "
            f"It is a file, a module, --exec COMMAND or one of: {', '.join(builtin_names())}"
            + "".join(f". {warning}" for warning in misnamed_tables())
        )
    params = tuple(arguments.param or ())
    return Source(arguments.subject, arguments.python, arguments.exec, arguments.function, params)


def _options(arguments: Namespace) -> Options:
    given: dict[str, Any] = {name: v for name in _PLAIN if (v := getattr(arguments, name)) is not None}
    given |= {"only": tuple(arguments.only or ()), "laws": tuple(arguments.laws or ())}
    return Options(declared=dict(arguments.declare or ()), **given)


def _with_table(options: Options, arguments: Namespace) -> tuple[Options, str | None]:
    """With a note on where the cases come from."""
    if not arguments.data:
        return options, None
    from unsupcheck._tables import read_table

    table = read_table(arguments.data, columns=arguments.columns, options=table_options(arguments))
    check_magnitudes(table.X, table.columns)
    return replace(options, table=table.X), f"Cases come from {arguments.data}. {table.note}"


def _run_many(arguments: Namespace) -> int:
    from unsupcheck._cli.output import deliver_many
    from unsupcheck._run.driver import check_many

    sources = [
        replace(source(arguments), subject=name) for name in subjects_in([arguments.subject, *arguments.more])
    ]
    check_source(sources[0])
    options, note = _with_table(
        replace(_options(arguments), jobs=arguments.jobs or usable_cores()), arguments
    )
    with progress() as advance:
        reports = check_many(sources, options, advance)
    for report in reports:
        report.data = note
    return deliver_many(reports, arguments)


def _prepared(arguments: Namespace, cleanup: ExitStack) -> "Check":
    options, subject = _options(arguments), source(arguments)
    ahead = options.jobs == 1 and not (asks_for_inference(subject) or is_script(subject))
    worker = cleanup.enter_context(connect(subject, options.start_timeout)) if ahead else None
    options, note = _with_table(options, arguments)
    from unsupcheck._run.driver import Check

    check = Check(subject, options, worker)
    check.report.data = note
    check.report.warnings += misnamed_tables()
    return check


def run(arguments: Namespace) -> int:
    with ExitStack() as cleanup:
        try:
            arguments = with_config(arguments)
            if arguments.more or is_folder(arguments.subject):
                return _run_many(arguments)
            check = _prepared(arguments, cleanup)
        except (
            UsageError,
            KeyboardInterrupt,
        ) as error:  # an earlier run's report must not speak for this one
            from unsupcheck._run.results import Results

            report = Results(
                arguments.subject or arguments.exec or "", Options(), error=str(error) or "interrupted"
            )
        else:
            advance = cleanup.enter_context(progress())

            def moved(verdicts: "list[Verdict]", done: int, total: int) -> None:
                advance(verdicts[-1].title if verdicts else "probing conventions", done, total)

            report = check.run(moved, arguments.started)
    from unsupcheck._cli.output import deliver

    return deliver(report, arguments)
