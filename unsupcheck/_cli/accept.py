"""`unsupcheck accept`."""

from argparse import Namespace

from unsupcheck._model import shell
from unsupcheck._model.errors import UsageError
from unsupcheck._model.known import accept
from unsupcheck._model.options import DEFAULT_KNOWN
from unsupcheck._model.text import printable
from unsupcheck._model.verdict import title


def run(arguments: Namespace) -> int:
    if not arguments.laws and not arguments.baseline:
        raise UsageError("name a law to accept, or give --baseline")
    known, added = accept(
        tuple(arguments.laws), arguments.reason, arguments.known, baseline=arguments.baseline
    )
    for entry in added:
        print(printable(f"Accepted {title(entry.law, entry.variant)} on {entry.case.tier} data."))
    usage = "" if known.path == DEFAULT_KNOWN else f" Check with --known {shell.quote(str(known.path))}"
    print(
        f"Wrote {known.path}: {len(known.failures)} known, {len(known.checked)} laws in the baseline.{usage}"
    )
    return 0
