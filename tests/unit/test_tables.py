"""Text tables, and the choice of columns and labels."""

import re

import numpy as np
import pytest

from tests.tables import CLEAN, SEMICOLONS, X, parsed, saver
from unsupcheck._messages import UsageError
from unsupcheck._settings import TableOptions
from unsupcheck._tables import read_labels, read_table


@pytest.fixture
def save(tmp_path):
    return saver(tmp_path)


SAME_AS_CLEAN = {
    "BOM": "\ufeff" + CLEAN,
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "mixed line ends": CLEAN.replace("\n", "\r", 2),
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", " , "),
    "quotes": '"a","b"\n"1.5","-2"\n"3","4000.25"\n"5.5","6"',
    "no header": CLEAN[4:],
    "commas in the names": SEMICOLONS.replace("a;b", "a, cm;b, kg").replace(".", ","),
    "a list in a cell": "a,b,tags\n1.5,-2,x;y\n3,4000.25,x\n5.5,6,w;x;y;z\n",
    "more lists than cells": "a,b,tags\n1.5,-2,w;x;y;z\n3,4000.25,w;x;y;z\n5.5,6,w;x;y;z\n",
    "empty rows": "\n\na,b\n\n1.5,-2\n  \n3,4000.25\n,\n5.5,6\n\n,\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "typographic minus": CLEAN.replace("-", "\N{MINUS SIGN}"),
    "full-width digits": CLEAN.replace("4", "\N{FULLWIDTH DIGIT FOUR}"),
    "signs and zeros": "a,b\n+1.5,-02\n3.,4000.25\n.55e1,+006\n",
    "pandas index": ",a,b\n7,1.5,-2\n2,3,4000.25\n4,5.5,6\n",
    "pandas default names": ",0,1\n0,1.5,-2\n1,3,4000.25\n2,5.5,6\n",
    "id and text": 'CustomerID,a,city,b\n17,1.5,"Rome,\nIT",-2\n4,3,,4000.25\n9,5.5,Köln,6\n',
    "dates": "day,a,b\n31.01.2024,1.5,-2\n01.02.2024,3,4000.25\n02.02.2024,5.5,6\n",
    "dates in words": "start date,a,b\n1 Jan 2026,1.5,-2\n2 Jan 2026,3,4000.25\n3 Jan 2026,5.5,6\n",
    "unnamed column": CLEAN.replace("b", ""),
    "text and no header": "1.5,-2,x\n3,4000.25,y\n5.5,6,z\n",
}


@pytest.mark.parametrize("content", SAME_AS_CLEAN.values(), ids=SAME_AS_CLEAN)
def test_files_as_people_save_them(save, content):
    table = read_table(save(content))
    assert table.X.tolist() == X
    assert table.X.dtype == np.float64 and table.X.flags.c_contiguous


# These need no option, and each still takes the one that says how it is written.
UNAMBIGUOUS = {
    "decimal comma": (SEMICOLONS.replace(".", ","), "--decimal ,", "decimal commas"),
    "decimal comma, no header": (SEMICOLONS[4:].replace(".", ","), "--decimal ,", "decimal commas"),
    "decimal comma, tabs": (CLEAN.replace(",", "\t").replace(".", ","), "--decimal ,", "decimal commas"),
    "title": ("Survey 2026\n\n" + SEMICOLONS, "--skip-rows 2", "line 1 ('Survey 2026') skipped"),
    "padded title": ("Report,\n,\n" + CLEAN, "--skip-rows 2", "line 1 ('Report') skipped"),
    "two titles": ("Sales, by town\nDraft\n" + SEMICOLONS, "--skip-rows 2", "and 1 more line skipped"),
    "sep line": ("sep=;\n" + SEMICOLONS, "--skip-rows 1", "sep= line skipped"),
    "aligned": ("  a        b\n1.5       -2 \n  3  4000.25\n5.5        6\n", "--separator space", ": a, b."),
    "NumPy's header": ("# a b\n" + CLEAN[4:].replace(",", " "), "--separator space", ": a, b."),
    "R": ('"a","b"\n"7",1.5,-2\n"2",3,4000.25\n"4",5.5,6\n', "--header", "a, b. Left out column 1 (id)"),
    "R, spaces": (
        '"a" "b"\n"p q" 1.5 -2\n"r" 3 4000.25\n"s" 5.5 6\n',
        "--header",
        "no cell for the row names",
    ),
}

SETTLED_BY_AN_OPTION = {
    "decimal comma in quotes": ('a,b\n"1,5",-2\n3,"4000,25"\n"5,5",6\n', "--decimal ,"),
    "thousands": ('a,b\n1.5,-2\n3,"4,000.25"\n5.5,6\n', "--thousands ,"),
    "both": ("a;b\n1,5;-2\n3;4.000,25\n5,5;6\n", "--decimal , --thousands ."),
    "narrow spaces": (SEMICOLONS.replace("4000", "4\u202f000"), "--thousands space"),
    "UTF-16": (CLEAN.encode("utf-16"), "--encoding utf-16"),
    "title, no header": ("Report\n" + CLEAN[4:], "--skip-rows 1"),
    "numbers above the header": ("Year,2026\n\n" + CLEAN, "--skip-rows 2"),
    "a narrow line of numbers": ("2026\n" + CLEAN, "--skip-rows 1"),
    "two rows of names": ("size,size\n" + CLEAN, "--skip-rows 1"),
    "title with one quote": ('"Survey\n' + CLEAN, "--skip-rows 1"),
    "years below a title": ("Report\n2019,2024\n" + CLEAN[4:], "--skip-rows 1", "--header"),
    "years below a padded title": ("Report,\n2019,2024\n" + CLEAN[4:], "--skip-rows 1", "--header"),
    "numbers for names": ("0,1\n" + CLEAN[4:], "--header"),
    "years for names": ("2019,2024\n" + CLEAN[4:], "--header"),
    "one number for a name": ("a,7\n" + CLEAN[4:], "--header"),
}


@pytest.mark.parametrize(("content", "option", "said"), UNAMBIGUOUS.values(), ids=UNAMBIGUOUS)
def test_an_unambiguous_file_is_read_and_the_note_says_how(save, content, option, said):
    table = read_table(save(content))
    assert table.X.tolist() == X and said in table.note
    assert read_table(save(content), **parsed(option.split())).X.tolist() == X


@pytest.mark.parametrize(
    ("content", "given", "readings"),
    [
        (
            "age;income\n29;21.910\n41;50.225\n",
            "",
            {"--decimal .": 21.91, "--decimal , --thousands .": 21910},
        ),
        ("age;income\n29;21,910\n41;50,225\n", "", {"--decimal ,": 21.91, "--thousands ,": 21910}),
        ("age;income\n29;52.000\n41;7\n", "--decimal ,", {"--decimal , --thousands .": 52000}),
        ("age;income\n29,5;52.000\n41;7\n", "--decimal ,", {"--decimal , --thousands .": 52000}),
        ("age;income\n0,5;21.910\n7;50.225\n", "", {"--decimal , --thousands .": 21910}),
        ("height\n1,75\n2,25\n", "", {"--skip-rows 1": 75, "--decimal ,": 1.75}),
        ("1 500\n7 250\n", "", {"--thousands space": 1500, "--separator space": 500}),
    ],
)
def test_a_stop_names_each_reading_and_its_flags(save, content, given, readings):
    with pytest.raises(UsageError) as error:
        read_table(save(content), **parsed(given.split()))
    assert re.findall(r"(--\w.*?) to (?:read|split|skip) it", str(error.value)) == list(readings)
    for flags, value in readings.items():
        assert read_table(save(content), **parsed(f"{given} {flags}".split())).X[0, -1] == value


def test_a_point_is_doubted_only_where_nothing_settles_it(save):
    assert read_table(save("a;b\n0.125;21.910\n7;50.225\n")).X[0].tolist() == [0.125, 21.91]
    assert read_table(save("a;b\n29;21.910\n7;50.225\n"), columns=["a"]).X.tolist() == [[29], [7]]
    assert read_table(save('a,b\n"1,2",21.910\n7,50.225\n'), columns=["b"]).X[0].tolist() == [21.91]
    assert "21.910 read as a decimal point" in read_table(save("a\tb\n29\t21.910\n7\t50.225\n")).note


def test_no_option_is_advised_that_another_column_would_refuse(save):
    with pytest.raises(UsageError, match=r"holds '2,5'.*Correct the file"):
        read_table(save("a;b\n1.5;2,5\n3;4\n"))


def test_a_line_break_in_the_header_costs_no_row(save):
    rows = [[170 + i * i, 60 + i] for i in range(6)]
    table = read_table(save('"height\n(cm)",weight\n' + "".join(f"{a},{b}\n" for a, b in rows)))
    assert (table.columns, table.X.tolist()) == (["height (cm)", "weight"], rows)


def test_a_semicolon_in_a_name_is_no_separator(save):
    table = read_table(save("height (cm; standing),weight\n170,60\n"))
    assert (table.columns, table.X.tolist()) == (["height (cm; standing)", "weight"], [[170, 60]])


def test_rows_that_quotes_swallow_are_named(save):
    assert "join lines 2 to 4" in read_table(save('n,a\n"x,1\ny,2\nz",3\nw,4\n')).note
    assert len(read_table(save("n,a\n't Hof,1\ny,2\nJones',7\n")).X) == 3


TOWNS = "town,a,b\np,1.5,20\nq,3,41\nr,5.5,60\n"


@pytest.mark.parametrize(
    "last",
    ["Summe,10,121", "Average,3.33,40.3", "合計,10,40.33", ",10,121", "Σ,10,121\nØ,3.3,40.3", "Total,1,1"],
)
def test_a_last_row_of_sums_or_means_stops_whatever_its_word(save, last):
    with pytest.raises(UsageError, match=r"line [56] .*--keep-last-row"):
        read_table(save(TOWNS + last))
    assert len(read_table(save(TOWNS + last), **parsed(["--keep-last-row"])).X) == 4 + last.count("\n")


def test_a_row_that_only_resembles_a_total_is_data(save):
    assert len(read_table(save(TOWNS + "s,10,50")).X) == 4
    assert len(read_table(save("name,rank\np,1\nq,2\nr,3\n")).X) == 3
    assert len(read_table(save("name,rating\np,2\nq,3\nr,4\ns,3\n")).X) == 4


@pytest.mark.parametrize("case", SETTLED_BY_AN_OPTION.values(), ids=SETTLED_BY_AN_OPTION)
def test_the_option_in_the_message_settles_it(save, case):
    content, option, *more = case
    with pytest.raises(UsageError) as error:
        read_table(save(content))
    assert option in str(error.value)
    assert read_table(save(content), **parsed([*option.split(), *more])).X.tolist() == X


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16-le"])
def test_an_encoding_without_a_mark_must_be_named(save, encoding):
    path = save(CLEAN.replace("a", "ä").encode(encoding))
    with pytest.raises(UsageError, match="--encoding"):
        read_table(path)
    assert read_table(path, **parsed(["--encoding", encoding])).columns == ["ä", "b"]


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
        ("1,2\n3,4\n5,6,7\n8,9,10\n1,1,1\n", "line 3 has 3 cells"),
        ("a,b\n1.5,2,3\n4.5,5,6\n", "line 2 .* has more cells than line 1"),
        ('"Report"\n"1.5","2"\n"3.5","4"\n', "line 2 .* has more cells than line 1"),
        (CLEAN + "7,+-4\n", "holds '.-4'"),
        (CLEAN.encode("utf-16-le"), "--encoding"),
        (CLEAN + "7\n", r"row 4 \(line 5\), column 'b' is empty"),
        (CLEAN + "1,2\n" * 30_000 + '"7,8\n9,9\n', "30005.*stray quote"),
        ('n,a\n"x,1\ny,2\n"z,3\nw,4\n', "line 2.*stray quote"),
        ("a,b\n1,2\n3,2026_01\n", "holds '2026_01'"),
        ("a,b\ncm,kg\n1,2\n", "row of units"),
        ('"a\nb",c\n1,"2\n"\n3,\n', r"row 2 \(line 5\)"),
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


@pytest.mark.parametrize("delimiter", [",", " "])
def test_every_digit_is_kept(tmp_path, delimiter):
    values = np.random.default_rng(0).normal(size=(200, 3)) * [1e-9, 1, 1e9]
    np.savetxt(tmp_path / "X.csv", values, delimiter=delimiter)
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
        ("label\n1 Jan 2026\n2 Jan 2026\n", ["1 Jan 2026", "2 Jan 2026"]),
        ("label,tags\nb,x;y\na,x;y\n", ["b", "a"]),
        ("label,note\nb,x\na,NA\n", ["b", "a"]),
        (f"label\n{2**53 + 1}\n-07\n", [str(2**53 + 1), "-07"]),
        ("label\nCluster 1\nCluster 2\n", ["Cluster 1", "Cluster 2"]),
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
