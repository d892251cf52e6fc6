"""`unsupcheck check`. It imports the engine late, so that the worker can load the subject meanwhile."""

from contextlib import ExitStack
from dataclasses import replace

from unsupcheck._messages import UsageError
from unsupcheck._settings import (
    Given,
    Options,
    Reports,
    Settings,
    is_folder,
    misnamed_tables,
    subjects_in,
    with_config,
)
from unsupcheck._subject import connect
from unsupcheck._subject.sources import asks_for_inference, check_source, is_script


def check(given: Given) -> int:
    try:
        with ExitStack() as cleanup:
            given = with_config(given)
            many = "more" in given or is_folder(given.get("subject"))
            settings = Settings(**given, among_many=many)
            source = settings.source
            check_source(source)
            names = subjects_in([settings.subject, *settings.more]) if many else [settings.subject]
            settings = replace(settings, project=tuple(names) if settings.project else ())
            as_it_is = not (many or asks_for_inference(source) or is_script(source))
            worker = cleanup.enter_context(connect(source, settings.start_timeout)) if as_it_is else None

            from unsupcheck._cli.output import deliver, deliver_many, progress
            from unsupcheck._run.driver import with_table
            from unsupcheck._run.many import check_all

            sources = [replace(source, subject=name) for name in names]
            reports = check_all(sources, with_table(settings), cleanup.enter_context(progress()), worker)
    except (UsageError, KeyboardInterrupt) as error:  # an earlier run's report must not speak for this one
        from unsupcheck._cli.output import deliver
        from unsupcheck._run.results import Results

        name = given.get("subject") or given.get("command", "")
        return deliver(Results(name, Options(), error=str(error) or "interrupted"), Reports.of(given))
    if many:
        return deliver_many(reports, settings)
    reports[0].warnings += misnamed_tables()
    return deliver(reports[0], settings)
