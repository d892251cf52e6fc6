"""The exit status of `unsupcheck check SUBJECT --profile quick --known FILE`, but at the first failed law."""

import sys
from pathlib import Path

from unsupcheck._messages import UsageError
from unsupcheck._run.driver import Check
from unsupcheck._settings import Options, Source


def why_it_fails(subject, known):
    check = Check(Source(subject), Options(profile="quick", jobs=1, known=Path(known)))

    def stop_at_a_failure(*progress):
        if any(verdict.fails(check.options) for verdict in check.found.values()):
            raise KeyboardInterrupt

    report = check.run(stop_at_a_failure)
    failed = [verdict.title for verdict in report.laws if verdict.fails(check.options)]
    return next(filter(None, [*failed, *report.regressions, report.error]), None)


if __name__ == "__main__":
    try:
        sys.exit(why_it_fails(*sys.argv[1:]))
    except UsageError as error:
        sys.exit(str(error))
