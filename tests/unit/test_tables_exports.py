"""Tables as pandas, R, NumPy and spreadsheets write them: indexes, summaries, quotes and units."""

import re
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.tables import X, parsed, saver
from unsupcheck._messages import UsageError
from unsupcheck._tables import read_labels, read_table


@pytest.fixture
def save(tmp_path):
    return saver(tmp_path)


def advised(path):
    """The table, read with the one flag that the stop advises."""
    with pytest.raises(UsageError) as error:
        read_table(path)
    [flag] = re.findall(r"add (--(?:quotes \w+|keep-\w+-row))", str(error.value))
    return read_table(path, **parsed(flag.split()))


HEAD, TOWNS = "town,a,b\n", "p,1.5,20\nq,3,41\nr,5.5,60\n"


@pytest.mark.parametrize(
    ("above", "below"),
    [
        ("", "Mean,3.33,40.33\nSD,2.02,20.01\n"),
        ("", "Mean,3,40\nSD,2,20\nMin,1.5,20\nMax,5.5,60\n"),
        ("", "Mittel,3.33,40.33\nStreuung,1.65,16.34\n"),
        ("", "SD,2.02,20.01\n"),
        ("", "Median,3,41\n"),
        ("Total,10,121\n", ""),
        ("Mean,3,40\n", ""),
        ("Gesamt,10,121\n", ""),
    ],
)
def test_rows_that_summarize_the_others_stop_at_either_end(save, above, below):
    rows = above + TOWNS + below
    assert len(advised(save(HEAD + rows)).X) == rows.count("\n")


def test_keeping_one_end_does_not_keep_the_other(save):
    with pytest.raises(UsageError, match=r"line 2 .*--keep-first-row"):
        read_table(save(f"{HEAD}Total,10,121\n{TOWNS}"), **parsed(["--keep-last-row"]))


@pytest.mark.parametrize(
    "rows", ["SD,7,30\nMax,2,55\n", "s,3.33,40.33\nt,7,30\n", "Average,7,3\nAverage,2,5\n"]
)
def test_a_state_a_name_or_a_grade_is_no_summary(save, rows):
    assert len(read_table(save(HEAD + TOWNS + rows)).X) == len(read_table(save(HEAD + rows + TOWNS)).X) == 5


INDEXED = {
    "pandas, three times": ",Unnamed: 0.1,Unnamed: 0,a,b\n0,2,7,1.5,-2\n1,4,9,3,4000.25\n2,5,3,5.5,6\n",
    "pandas, reset twice": "level_0,index,a,b\n2,7,1.5,-2\n4,9,3,4000.25\n5,3,5.5,6\n",
    "read.csv": '"","X.1","X","a","b"\n"1",2,3,1.5,-2\n"2",4,8,3,4000.25\n"3",5,9,5.5,6\n',
    "readr": "...1,a,b\n2,1.5,-2\n4,3,4000.25\n9,5.5,6\n",
    "readr, twice": "...1,...2,a,b\n1,2,1.5,-2\n3,4,3,4000.25\n4,9,5.5,6\n",
    "write.table, unquoted": "a b\n7 1.5 -2\n2 3 4000.25\n4 5.5 6\n",
    "write.table, tabs": "a\tb\n7\t1.5\t-2\n2\t3\t4000.25\n4\t5.5\t6\n",
    "write.table, text": '"n" "a" "b"\n"7" "p q" 1.5 -2\n"2" "r" 3 4000.25\n"4" "s" 5.5 6\n',
    "write.table, unquoted text": "n a b\n7 p 1.5 -2\n2 r 3 4000.25\n4 s 5.5 6\n",
}


@pytest.mark.parametrize("content", INDEXED.values(), ids=INDEXED)
def test_a_saved_index_is_no_feature(save, content):
    table = read_table(save(content))
    assert (table.columns, table.X.tolist()) == (["a", "b"], X)


def test_unquoted_row_names_between_commas_must_not_pass_for_decimal_commas(save):
    assert read_table(save("a,b\n" + "".join(f"{i},1.5,{-i}\n" for i in (2, 3, 5, 8, 9)))).columns == [
        "a",
        "b",
    ]
    with pytest.raises(UsageError, match="more cells"):
        read_table(save("price,count\n12,5,3\n14,25,7\n"))


@pytest.mark.parametrize(
    "content",
    ["X,Y\n2,7\n4,1\n9,3\n", "X,h\n2.5,7\n4,1\n9,3\n", "X,h\n2,7\n2,1\n9,3\n", "h,X\n7,2\n1,4\n3,9\n"],
)
def test_a_measurement_named_x_is_kept(save, content):
    assert read_table(save(content)).X.shape == (3, 2)


def test_labels_beside_an_index_that_was_saved_twice(save):
    assert read_labels(save(",Unnamed: 0,group\n0,4,1\n1,7,0\n2,9,1\n")).tolist() == [1, 0, 1]


@pytest.mark.parametrize("index", [["patient"], ["site", "patient"]])
def test_parquets_metadata_names_the_index(tmp_path, index):
    frame = pd.DataFrame(X, columns=["a", "b"]).assign(site=[1, 1, 2], patient=[17, 4, 9], group=[1, 0, 1])
    frame[["a", "b", *index]].set_index(index).to_parquet(path := tmp_path / "t.parquet")
    assert read_table(path).X.tolist() == X and "patient (id)" in read_table(path).note
    assert read_table(path, columns=["patient"]).X.tolist() == [[17], [4], [9]]
    frame[["group", *index]].set_index(index).to_parquet(path)
    assert read_labels(path).tolist() == [1, 0, 1]


def test_damaged_pandas_metadata_is_refused(tmp_path):
    pq.write_table(pa.table({"a": [1.5, 2]}, metadata={"pandas": "{"}), path := tmp_path / "t.parquet")
    with pytest.raises(UsageError, match="not a readable Parquet"):
        read_table(path)


@pytest.mark.parametrize(("digits", "places"), [(20, 2), (40, 2), (50, 10)])
def test_wide_decimals_in_parquet(tmp_path, digits, places):
    column = pa.array(map(Decimal, ["1.5", "-2.25", "4000.25"]), pa.decimal256(digits, places))
    pq.write_table(pa.table({"a": column}), path := tmp_path / "t.parquet")
    assert read_table(path).X.ravel().tolist() == [1.5, -2.25, 4000.25]


@pytest.mark.parametrize("delimiter", [",", "\t", ";", " "])
@pytest.mark.parametrize("first", ["label", "id", "index"])
def test_numpys_comment_mark_is_no_part_of_a_name(tmp_path, first, delimiter):
    header = delimiter.join([first, "h", "w"])
    np.savetxt(path := tmp_path / "t.csv", np.c_[[2, 0, 1], X], delimiter=delimiter, header=header)
    assert read_table(path).X.tolist() == X
    assert read_table(path, label_column=first).labels.tolist() == [2, 0, 1]


def test_a_name_that_starts_with_a_number_sign_is_kept(save):
    assert read_table(save("# of rooms,price\n3,1.5\n2,4\n")).columns == ["# of rooms", "price"]


QUOTES = {
    "R": '"n" "a" "b"\n"1" "\\"Big\\" Joe" 1.5 -2\n"2" "p q" 3 4000.25\n"3" "5\\" x" 5.5 6\n',
    "R, commas": '"n","a","b"\n"1","Joe, \\"Big\\"",1.5,-2\n"2","p",3,4000.25\n"3","q",5.5,6\n',
    "R, one quote": '"n","a","b"\n"1","p",1.5,-2\n"2","q",3,4000.25\n"3","5\\"",5.5,6\n',
    "R, unquoted": 'n\ta\tb\n1\t"Big" Joe\t1.5\t-2\n2\tp q\t3\t4000.25\n3\t5" x\t5.5\t6\n',
    "a nickname": 'n,a,b\n"Big" Joe,1.5,-2\np,3,4000.25\nq,5.5,6\n',
    "never closed": 'n,a,b\np,1.5,-2\n"q,3,4000.25\nr,5.5,6\n',
}


@pytest.mark.parametrize("content", QUOTES.values(), ids=QUOTES)
def test_the_advice_on_quotes_works(save, content):
    assert advised(save(content)).X.tolist() == X


def test_unquoted_text_with_spaces_between_spaces_must_be_saved_again(save):
    with pytest.raises(UsageError, match="with tabs") as error:
        read_table(save("n a b\n1 Big Joe 1.5 -2\n2 p 3 4000.25\n3 q 5.5 6\n"))
    assert "--skip-rows" not in str(error.value)


@pytest.mark.parametrize(
    ("content", "values"),
    [
        ("a,b\n1,14%\n2,-0.5%\n", [14, -0.5]),
        ("a,b\n1,12.125%\n2,1.375%\n", [12.125, 1.375]),
        ('a,b\n1,"$14,100.00"\n2,-$7.50\n', [14100, -7.5]),
        ('a,b\n1,"£1,200,000"\n2,"£14,100"\n', [1_200_000, 14100]),
        ("a;b\n1,5 %;14.100,50 €\n2,5 %;7,00 €\n", [14100.5, 7]),
    ],
)
def test_a_column_of_percentages_or_of_one_currency_is_read(save, content, values):
    table = read_table(save(content))
    assert table.X[:, 1].tolist() == values and re.search("[%$£€] dropped from b", table.note)


@pytest.mark.parametrize("content", ['a,b\n1,"$14,100"\n2,$7\n', "a;b\n1;14.100 €\n2;7 €\n"])
def test_an_amount_with_two_readings_stops_and_names_both(save, content):
    with pytest.raises(UsageError, match="two readings") as error:
        read_table(save(content))
    flags = re.findall(r"(--\w.*?) to read it", str(error.value))
    assert [read_table(save(content), **parsed(one.split())).X[0, 1] for one in flags] == [14.1, 14100]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (("14%", "0.2"), "holds '14%'"),
        (("$14", "€3"), "holds '.14'"),
        (("1%4", "2%"), "holds '1%4'"),
        (("14%", ""), "row 2 .* is empty"),
    ],
)
def test_a_column_that_is_not_all_in_one_unit_is_refused(save, cells, message):
    with pytest.raises(UsageError, match=message):
        read_table(save("a,b\n1,{}\n2,{}\n".format(*cells)))
