"""A table written in any supported way reads back equal, or is refused with its cause."""

import csv
import io
import random
import re
import shlex
from contextlib import suppress

import pytest

from tests.project import mostly_slow
from tests.tables import parsed
from unsupcheck._messages import UsageError
from unsupcheck._tables import read_table

NAMES = ["age", "height (cm; standing)", "weight,\nkg", 'size 5"', "Größe", "net income", "p|q"]
WORDS = ["Rome", "Rome, IT", "a;b", "two\nlines", "'t Hof", "Jones'", '5" disk', "#x", "x|y"]
TITLES = ["Survey 2026", "Sales, by town; draft", "Jones' table"]
MARKS = [(".", ""), (".", ""), (",", ""), (".", ","), (",", "."), (",", " "), (".", "'")]


def written(rng):
    """A file's bytes, the numbers in it, and the flags that say how it was written."""
    separator, (decimal, thousands) = rng.choice(",;\t| "), rng.choice(MARKS)
    width, places, scale = rng.randint(2, 4), rng.choice([0, 1, 3, 6]), rng.choice([90, 900, 2e6])
    X = [[round(rng.uniform(-scale, scale), places) for _ in range(width)] for _ in range(rng.randint(3, 9))]
    marks = str.maketrans({".": decimal, ",": thousands})
    rows = [[f"{value:,.{places}f}".translate(marks) for value in row] for row in X]
    names, header = rng.sample(NAMES, width), rng.random() < 0.7
    if rng.random() < 0.4:
        j = rng.randint(0, width) if separator != " " else rng.choice([0, width])
        names.insert(j, "town")
        for row in rows:
            row.insert(j, rng.choice(WORDS))
    if rng.random() < 0.2:
        rows.insert(rng.randrange(len(rows)), rng.choice([[], [""] * len(names)]))
    above = [[rng.choice(TITLES)], *[[]] * rng.randint(0, 1)] if header and rng.random() < 0.3 else []

    text, end = io.StringIO(), rng.choice(["\n", "\r\n"])
    if separator != " " and rng.random() < 0.1:
        text.write(f"sep={separator}{end}")
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    writer = csv.writer(text, delimiter=separator, lineterminator=end, quoting=quoting)
    writer.writerows([*above, *[names] * header, *rows])
    flags = ["--separator", separator, "--decimal", decimal, "--header" if header else "--no-header"]
    flags += ["--thousands", thousands] * bool(thousands)
    encoding = rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"])
    return text.getvalue().encode(encoding), X, [*flags, "--encoding", encoding]


def readings(path, flags, given):
    """What the file gives with these flags, or else with each of the flags that the stop advises.

    Of two readings the wrong one may end in another stop.
    """
    try:
        return [read_table(path, **parsed(flags))]
    except UsageError as error:
        advised = re.findall(r"(--\w[^;]*?) to (?:read|split) it", str(error))
        assert advised or len(flags) > given, (str(error), path.read_bytes())
        further = ([*flags, *shlex.split(more)] for more in advised if more not in shlex.join(flags))
        return [table for more in further for table in readings(path, more, given)]


@pytest.mark.parametrize("seed", mostly_slow(range(4), lambda seed: seed < 2))
def test_a_table_reads_back_equal(tmp_path, seed):
    rng, path = random.Random(seed), tmp_path / "table.csv"
    for _ in range(40):
        content, X, flags = written(rng)
        path.write_bytes(content)
        assert read_table(path, **parsed(flags)).X.tolist() == X, content
        # Spaces are found only between plain numbers.
        needed = flags[:2] * (flags[1] == " ") + flags[-2:]
        tables = readings(path, needed, len(needed))
        if X not in [table.X.tolist() for table in tables]:
            # 21.910 for 21910 is the one thing that a file cannot show. Only semicolons make it likely.
            assert flags[-4:-2] == ["--thousands", "."] and len(tables[0].X) == len(X), content
            assert flags[1] in ", " or "read as a decimal point" in tables[0].note


@pytest.mark.slow
def test_a_damaged_file_is_read_or_refused_but_never_crashes(tmp_path):
    rng, path, read = random.Random(0), tmp_path / "table.csv", 0
    for _ in range(300):
        content = bytearray(written(rng)[0])
        for _ in range(rng.randint(1, 4)):
            start = rng.randint(0, len(content))
            piece = rng.choice([b"", b'"', b"\n", b"\r", b",", b";", b" ", b"\0", b"# ", b"NA", b"1e999"])
            content[start : start + rng.choice([0, 1, 10, 1000])] = piece
        path.write_bytes(content)
        with suppress(UsageError):
            read += read_table(path).X.size > 0
    assert 10 < read < 270
