import argparse
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest

from unsupcheck._model.errors import UsageError
from unsupcheck._model.table_options import TableOptions, add_table_options, table_options
from unsupcheck._tables import limits, read_labels, read_table

CLEAN = "a,b\n1.5,-2\n3,4000.25\n5.5,6\n"
SEMICOLONS = CLEAN.replace(",", ";")
X = [[1.5, -2], [3, 4000.25], [5.5, 6]]


@pytest.fixture
def save(tmp_path):
    def save(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


SAME_AS_CLEAN = {
    "BOM": "\ufeff" + CLEAN,
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "mixed line ends": CLEAN.replace("\n", "\r", 2),
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", " , "),
    "quotes": '"a","b"\n"1.5","-2"\n"3","4000.25"\n"5.5","6"',
    "no header": CLEAN[4:],
    "empty rows": "\n\na,b\n\n1.5,-2\n  \n3,4000.25\n,\n5.5,6\n\n,\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "typographic minus": CLEAN.replace("-", "\N{MINUS SIGN}"),
    "pandas index": ",a,b\n7,1.5,-2\n2,3,4000.25\n4,5.5,6\n",
    "pandas default names": ",0,1\n0,1.5,-2\n1,3,4000.25\n2,5.5,6\n",
    "id and text": 'CustomerID,a,city,b\n17,1.5,"Rome,\nIT",-2\n4,3,,4000.25\n9,5.5,Köln,6\n',
    "dates": "day,a,b\n31.01.2024,1.5,-2\n01.02.2024,3,4000.25\n02.02.2024,5.5,6\n",
    "text and no header": "1.5,-2,x\n3,4000.25,y\n5.5,6,z\n",
}


@pytest.mark.parametrize("content", SAME_AS_CLEAN.values(), ids=SAME_AS_CLEAN)
def test_files_as_people_save_them(save, content):
    table = read_table(save(content))
    assert table.X.tolist() == X
    assert table.X.dtype == np.float64 and table.X.flags.c_contiguous


SETTLED_BY_AN_OPTION = {
    "decimal comma": (SEMICOLONS.replace(".", ","), "--decimal ,"),
    "decimal comma, no header": (SEMICOLONS[4:].replace(".", ","), "--decimal ,"),
    "thousands": ('a,b\n1.5,-2\n3,"4,000.25"\n5.5,6\n', "--thousands ,"),
    "both": ("b;a\n-2;1,5\n4.000,25;3\n6;5,5\n", "--decimal , --thousands .", "--columns", "a,b"),
    "title": ("Report\n\n" + SEMICOLONS, "--skip-rows 2"),
    "padded title": ("Report,\n,\n" + CLEAN, "--skip-rows 2"),
    "title, no header": ("Report\n" + CLEAN[4:], "--skip-rows 1"),
    "sep line": ("sep=;\n" + SEMICOLONS, "--skip-rows 1"),
    "numbers for names": ("0,1\n" + CLEAN[4:], "--header"),
    "years for names": ("2019,2024\n" + CLEAN[4:], "--header"),
    "one number for a name": ("a,7\n" + CLEAN[4:], "--header"),
}


def parsed(arguments):
    parser = argparse.ArgumentParser()
    add_table_options(parser)
    namespace = parser.parse_args(arguments)
    return {"columns": namespace.columns, "options": table_options(namespace)}


@pytest.mark.parametrize("case", SETTLED_BY_AN_OPTION.values(), ids=SETTLED_BY_AN_OPTION)
def test_the_option_in_the_message_settles_it(save, case):
    content, option, *more = case
    with pytest.raises(UsageError) as error:
        read_table(save(content))
    assert option in str(error.value)
    assert read_table(save(content), **parsed([*option.split(), *more])).X.tolist() == X


@pytest.mark.parametrize(
    ("content", "option", "value"),
    [
        (CLEAN.replace("a", "ä").encode("cp1252"), "--encoding", "cp1252"),
        (CLEAN.encode("utf-16"), "--encoding", "utf-16"),
        (CLEAN[4:].replace(",", "  "), "--separator", "space"),
    ],
)
def test_the_message_names_an_option_that_needs_a_value(save, content, option, value):
    with pytest.raises(UsageError, match=option):
        read_table(save(content))
    assert read_table(save(content), **parsed([option, value])).X.tolist() == X


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("4000.25", ""), r"row 2 \(line 3\), column 'b' is empty"),
        (CLEAN.replace("4000.25", "NaN"), "row 2 .*'b' holds 'NaN'"),
        (CLEAN.replace("4000.25", "1e999"), "row 2 .*'b' holds"),
        (CLEAN.replace("4000.25", "about 4"), "row 2 .*'b' holds 'about 4'"),
        ("a,b\n1,unknown\n2,unknown\n3,unknown\n4,5\n", "row 1 .*'b' holds 'unknown'.*3 such cells"),
        ("a,b\n1,70 kg\n2,80 kg\n", "row 1 .*'b' holds '70 kg'"),
        ("a\n1\n\n2\n", "row 2 .*'a' is empty"),
        ("NA,NA\n" + CLEAN[4:], "row 1 .*column 1 holds 'NA'"),
        ("oops,7\n" + CLEAN[4:], "names or data.*--no-header"),
        ("x,a,b\np,1,2\nq,3,4\nTotal,4,6\n", "line 4 .*totals"),
        (CLEAN + "7,8,9\n", "line 5 has 3 cells"),
        (CLEAN + "1,2\n" * 300 + "7,8,9\n", "line 305"),
        (CLEAN + '"7,8\n', "stray quote"),
        ("a,b\nx,y\n", r"no numeric column.*a, b \(text\)"),
        ("a,b\n", "no rows"),
        ("\n", "is empty"),
    ],
    ids=lambda value: value[:20],
)
def test_nothing_is_dropped_in_silence(save, content, message):
    with pytest.raises(UsageError, match=message):
        read_table(save(content))


def test_every_digit_is_kept(tmp_path):
    values = np.random.default_rng(0).normal(size=(200, 3)) * [1e-9, 1, 1e9]
    np.savetxt(tmp_path / "X.csv", values, delimiter=",")
    assert np.array_equal(read_table(tmp_path / "X.csv").X, values)


def test_a_grouping_mark_is_never_a_decimal_mark(save):
    options = TableOptions(decimal=",", thousands=".")
    assert read_table(save("a;b\n1.234;1\n2.000;5\n"), options=options).X[:, 0].tolist() == [1234, 2000]
    with pytest.raises(UsageError, match=r"holds '1\.5'"):
        read_table(save("a;b\n1.5;1\n2.000;5\n"), options=options)


def test_the_note_accounts_for_every_column(save):
    rows = "".join(f"{i + 1},{i * i},n{i},{i % 2},\n" for i in range(5))
    table = read_table(save("no,size,name,group,blank\n\n" + rows), label_column="Group")
    assert table.labels.tolist() == [0, 1, 0, 1, 0] and table.labels.dtype.kind == "i"
    assert table.note == (
        "Used 5 rows (1 empty row skipped) and 1 column: size. "
        "Left out no (id); name (text); group (labels); blank (no values)."
    )


def test_classes_are_no_measurement_unless_chosen(save):
    path = save("size,Class,target\n5,0,0.5\n7,2,1.5\n")
    assert read_table(path).note.endswith("size, target. Left out Class (named like labels).")
    assert read_table(path, columns=["class"]).X.tolist() == [[0], [2]]


def test_columns_by_name_or_position(save):
    path = save("id,Size,b,b\n1,2,3,\n4,5,6,7\n")
    table = read_table(path, **parsed(["--columns", "3, size,id"]))
    assert (table.columns, table.X.tolist()) == (["b", "Size", "id"], [[3, 2, 1], [6, 5, 4]])
    with pytest.raises(UsageError, match="several columns named 'b'"):
        read_table(path, columns=["b"])
    with pytest.raises(UsageError, match=r"no column '5'.*id, Size, b, b"):
        read_table(path, columns=["5"])


def test_a_file_name_is_not_a_pattern(save):
    save("a,b\n9,9\n", "t1.csv")
    assert read_table(save(CLEAN, "t[1]'; --.CSV")).X.tolist() == X


def test_parquet(tmp_path):
    frame = pd.DataFrame(X, columns=["a", "b"], index=[9, 2, 5], dtype="float32").assign(kind=list("xyx"))
    frame.to_parquet(tmp_path / "t.parquet")
    table = read_table(tmp_path / "t.parquet", label_column="kind")
    assert (table.X.tolist(), table.X.dtype, table.labels.tolist()) == (X, np.float32, list("xyx"))
    frame[["kind"]].to_parquet(tmp_path / "labels.parquet")
    assert read_labels(tmp_path / "labels.parquet").tolist() == list("xyx")
    frame.assign(b=pd.array([1, None, 3], "Int64")).to_parquet(tmp_path / "t.parquet")
    with pytest.raises(UsageError, match="row 2, column 'b' is empty"):
        read_table(tmp_path / "t.parquet")


@pytest.mark.parametrize(("stored", "read"), [("f4", "f4"), (">f4", "f4"), ("f8", "f8"), ("u1", "f8")])
def test_npy(tmp_path, stored, read):
    values = np.arange(12).reshape(2, 6).T.astype(stored)
    np.save(tmp_path / "X.npy", values)
    table = read_table(tmp_path / "X.npy")
    assert np.array_equal(table.X, values) and table.X.dtype == read and table.X.flags.c_contiguous


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([[1, 2], [3, np.nan]], "row 2, column 2 is empty or NaN"),
        ([["a"], ["b"]], "row 1, column 1 holds 'a'"),
        (np.zeros((2, 2, 2)), r"shape \(2, 2, 2\)"),
        ([[1j]], "complex"),
        ([{}], "objects"),
        (np.zeros((0, 2)), "no rows"),
    ],
)
def test_bad_npy(tmp_path, values, message):
    np.save(tmp_path / "X.npy", values)
    with pytest.raises(UsageError, match=message):
        read_table(tmp_path / "X.npy")


def test_npy_is_not_copied_and_needs_no_pandas(tmp_path):
    np.save(tmp_path / "X.npy", np.ones((20_000, 32)))
    tracemalloc.start()
    size = read_table(tmp_path / "X.npy").X.nbytes
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.25 * size
    code = (
        "import pathlib, sys, unsupcheck._tables as t; t.read_table(pathlib.Path('X.npy')); "
        "print('pandas' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True) == "False\n"


def test_files_that_are_no_table(save, tmp_path):
    for path, message in [
        (tmp_path / "absent.csv", "does not exist"),
        (tmp_path, "not a regular file"),
        (save("PK", "t.xlsx"), "Save it as CSV"),
        (save(CLEAN, "t.parquet"), "not a readable Parquet"),
        (save("", "t.npy"), "not a .npy"),
    ]:
        with pytest.raises(UsageError, match=message):
            read_table(path)


@pytest.mark.parametrize("limit", ["MAX_TEXT_BYTES", "MAX_COLUMNS"])
def test_limits(save, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 1)
    with pytest.raises(UsageError, match="limit"):
        read_table(save(CLEAN))


@pytest.mark.parametrize(
    ("content", "labels"),
    [
        ("0\n2\n2\n", [0, 2, 2]),
        ("cluster\n0\n2\n2\n\n", [0, 2, 2]),
        ("0.0e+00\n2.0e+00\n2.0e+00\n", [0, 2, 2]),
        (",0\n0,0\n1,2\n2,2\n", [0, 2, 2]),
        ("0,0\n1,2\n2,2\n", [0, 2, 2]),
        ("id;group\n17;0\n4;2\n9;2\n", [0, 2, 2]),
        ('"","x"\n"1","b"\n"2","None"\n', ["b", "None"]),
        ("b\na\nb\n", ["b", "a", "b"]),
        ("Label\nb\na\n", ["b", "a"]),
    ],
)
def test_labels(save, content, labels):
    assert read_labels(save(content), TableOptions()).tolist() == labels


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("c\nb\nb\n", "--header or --no-header"),
        ("p,q\n1,0\n1,1\n", "one column of labels"),
        ("label\n1\nNA\n", "row 2 .*not a label"),
        (",label\n2,0\n0,1\n1,1\n", "out of order"),
    ],
)
def test_doubtful_labels(save, content, message):
    with pytest.raises(UsageError, match=message):
        read_labels(save(content), TableOptions())


def test_labels_among_other_columns_are_found_by_their_name(tmp_path):
    (path := tmp_path / "labels.csv").write_text("id,x,prediction,remarks\n1,0.5,2,a\n2,0.7,0,b\n3,0.1,2,c\n")
    assert read_labels(path).tolist() == [2, 0, 2]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,cluster\n1,0\n2,#DIV/0!\n3,1\n4,1\n", "line 3.*#DIV/0!"),
        ("id\n1\n2\n3\n", "one column of labels"),
    ],
)
def test_what_only_looks_like_labels_is_refused(tmp_path, text, message):
    (path := tmp_path / "labels.csv").write_text(text)
    with pytest.raises(UsageError, match=message):
        read_labels(path)
