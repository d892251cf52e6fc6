"""`unsupcheck new`."""

from argparse import Namespace

from unsupcheck._new import write_subject


def run(arguments: Namespace) -> int:
    path, command = write_subject(arguments.function, arguments.language, arguments.output)
    print(f"Wrote {path}. Put your own call where it says, then run:\n  {command}")
    return 0
