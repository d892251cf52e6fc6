"""What the tests of tables share."""

import argparse

from unsupcheck._settings import TableOptions, add_flags
from unsupcheck._settings import parsed as given_by

CLEAN = "a,b\n1.5,-2\n3,4000.25\n5.5,6\n"
SEMICOLONS = CLEAN.replace(",", ";")
X = [[1.5, -2], [3, 4000.25], [5.5, 6]]


def saver(folder):
    def save(content, name="table.csv"):
        path = folder / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


def parsed(arguments):
    """The command line's flags as the keywords of `read_table`."""
    parser = argparse.ArgumentParser()
    add_flags(parser, "check")
    options = TableOptions.of(given_by(parser, arguments))
    return {"columns": options.columns, "options": options}
