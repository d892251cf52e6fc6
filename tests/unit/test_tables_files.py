"""Parquet, .npy, file names and limits."""

import subprocess
import sys
import tracemalloc
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from tests.tables import CLEAN, X, saver
from unsupcheck._messages import UsageError
from unsupcheck._tables import database, limits, read_labels, read_table


@pytest.fixture
def save(tmp_path):
    return saver(tmp_path)


@pytest.mark.parametrize("name", ["t[1]", "t?", "*", "t'); --", "{t1,x}", "year=2026/t1", "[d]/t1"])
@pytest.mark.parametrize("suffix", [".CSV", ".parquet"])
def test_a_file_name_is_not_a_pattern(save, tmp_path, monkeypatch, name, suffix):
    def written(rows):
        frame = pd.DataFrame(rows, columns=["a", "b"])
        return frame.to_parquet() if suffix == ".parquet" else frame.to_csv(index=False)

    monkeypatch.chdir(tmp_path)
    (tmp_path / name).parent.mkdir(exist_ok=True)
    save(written([[9, 9]]), f"t1{suffix}")
    path = save(written(X), name + suffix)
    before = set(tmp_path.rglob("*"))
    assert read_table(path.relative_to(tmp_path)).X.tolist() == X
    assert set(tmp_path.rglob("*")) == before


def test_duckdb_fetches_no_extension_and_spills_nowhere():
    with database.connect() as connection:
        settings = dict(connection.execute("SELECT name, value FROM duckdb_settings()").fetchall())
    assert settings["autoinstall_known_extensions"] == settings["autoload_known_extensions"] == "false"
    assert settings["temp_directory"] == ""


def test_parquet_with_columns_of_every_sort(tmp_path):
    columns = {
        "image": [b"\xff\x00", b"\x89PNG", None],
        "place": [{"town": "x", "tags": ["y"]}] * 3,
        "x": [Decimal(str(a)) for a, _ in X],
        "X": [b for _, b in X],
        "when": pd.date_range("2026-01-01", periods=3, tz="Europe/Rome"),
        "paid": [True, False, True],
    }
    pd.DataFrame(columns).to_parquet(tmp_path / "t.parquet")
    table = read_table(tmp_path / "t.parquet")
    assert table.X.tolist() == X
    assert table.note.endswith("x, X. Left out image, place, when (text); paid (true or false).")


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


def test_npy_is_not_copied_and_needs_no_duckdb(tmp_path):
    np.save(tmp_path / "X.npy", np.ones((20_000, 32)))
    tracemalloc.start()
    size = read_table(tmp_path / "X.npy").X.nbytes
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.25 * size
    code = (
        "import pathlib, sys, unsupcheck._tables as t; t.read_table(pathlib.Path('X.npy')); "
        "print('duckdb' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True) == "False\n"


@pytest.mark.skipif(sys.platform != "linux", reason="limits the address space")
@pytest.mark.parametrize(("room", "printed"), [(1.1, "100"), (0.5, "cannot be read")])
def test_a_sample_of_npy_needs_room_for_one_copy(tmp_path, room, printed):
    size = np.lib.format.open_memmap(tmp_path / "X.npy", "w+", float, (2_400_000, 10)).nbytes
    code = f"""
import pathlib, psutil, resource
from unsupcheck._explore import UsageError, _rows_to_explore
from unsupcheck._tables import read_table
limit = psutil.Process().memory_info().vms + {int(room * size)}
resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
try:
    print(len(_rows_to_explore(read_table(pathlib.Path("X.npy")), 100, 0)))
except UsageError as error:
    print(error)
"""
    assert printed in subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)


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


@pytest.mark.parametrize("limit", ["MAX_TEXT_BYTES", "MAX_COLUMNS", "MAX_CELLS"])
def test_limits(save, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 3 if limit == "MAX_CELLS" else 1)
    with pytest.raises(UsageError, match="limit"):
        read_table(save(CLEAN))
