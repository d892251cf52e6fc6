"""`unsupcheck accept`."""

from argparse import Namespace

from unsupcheck._errors import UsageError
from unsupcheck._known import accept
from unsupcheck._options import DEFAULT_KNOWN
from unsupcheck._runner.variants import title
from unsupcheck._text import printable


def run(arguments: Namespace) -> int:
    if not arguments.laws and not arguments.baseline:
        raise UsageError("name a law to accept, or give --baseline")
    known, added = accept(
        tuple(arguments.laws), arguments.reason, arguments.known, baseline=arguments.baseline
    )
    for entry in added:
        print(printable(f"Accepted {title(entry.law, entry.variant)} on {entry.case.tier} data."))
    usage = "" if known.path == DEFAULT_KNOWN else f" Check with --known {known.path}."
    print(
        f"Wrote {known.path}: {len(known.failures)} known, {len(known.checked)} laws in the baseline.{usage}"
    )
    return 0
