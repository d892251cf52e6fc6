"""What the tests of tables share."""

import argparse

from unsupcheck._settings import add_table_options, table_options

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
    add_table_options(parser)
    namespace = parser.parse_args(arguments)
    return {"columns": namespace.columns, "options": table_options(namespace)}
