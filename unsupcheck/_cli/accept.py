"""`unsupcheck accept`."""

from argparse import Namespace

from unsupcheck import _messages
from unsupcheck._messages import UsageError, printable
from unsupcheck._run.known import accept
from unsupcheck._run.verdict import title
from unsupcheck._settings import DEFAULT_KNOWN


def run(arguments: Namespace) -> int:
    if not arguments.laws and not arguments.baseline:
        raise UsageError("name a law to accept, or give --baseline")
    known, added = accept(
        tuple(arguments.laws), arguments.reason, arguments.known, baseline=arguments.baseline
    )
    for entry in added:
        print(printable(f"Accepted {title(entry.law, entry.variant)} on {entry.case.tier} data."))
    usage = "" if known.path == DEFAULT_KNOWN else f" Check with --known {_messages.quote(str(known.path))}"
    print(
        f"Wrote {known.path}: {len(known.failures)} known, {len(known.checked)} laws in the baseline.{usage}"
    )
    return 0
