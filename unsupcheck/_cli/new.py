"""`unsupcheck new`."""

from argparse import Namespace

from unsupcheck._messages import UsageError, printable
from unsupcheck._new import write_inferred, write_subject
from unsupcheck._settings import Source


def run(arguments: Namespace) -> int:
    function = arguments.function or arguments.computes
    if arguments.code and arguments.language == "python":
        params = tuple(arguments.param or ())
        path, command = write_inferred(
            Source(arguments.code, arguments.python, None, function, params), arguments.output
        )
        print(printable(f"Wrote {path}. Check it with:\n  {command}"))
    elif function and not arguments.code:
        path, command = write_subject(function, arguments.language, arguments.output)
        print(f"Wrote {path}. Put your own call where it says, then run:\n  {command}")
    else:
        raise UsageError("name a function, such as `unsupcheck new kmeans`, or give Python code with --from")
    return 0
