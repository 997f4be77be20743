"""Tables that are read in blocks, from any filesystem, equal what pandas makes of them whole."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import tdaflow as tda
from tdaflow.readers import passes
from tdaflow.readers.delimited import open_delimited
from tdaflow.readers.files import expand
from tdaflow.readers.numerals import numbers
from tdaflow.readers.tables import labels

pytestmark = pytest.mark.usefixtures("small_blocks")

ORDERS = {
    "by time": lambda rows: rows,
    "newest first": lambda rows: rows[::-1],
    "by id": lambda rows: rows.sort_values("pump", kind="stable"),
    "shuffled": lambda rows: rows.sample(frac=1, random_state=0),
    "repeated": lambda rows: pd.concat([rows, rows[5::7]]),
}


@pytest.fixture
def rows():
    rng = np.random.default_rng(0)
    times = pd.date_range("2024-01-01", periods=240, freq="min").repeat(3)
    frame = pd.DataFrame({"time": times, "pump": ["a", "b", "c"] * 240, "note": 'one\n"two"'})
    return frame.assign(x=rng.normal(size=720), y=rng.integers(9, size=720)).drop([4, 300, 719])


def written(rows, path):
    if str(path).endswith(".parquet"):
        rows.to_parquet(path, row_group_size=50)
        return tda.read_parquet
    rows.to_csv(path, index=False)
    return tda.read_csv


@pytest.mark.filterwarnings("ignore::tdaflow.DataWarning")
@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz", "a.parquet"])
@pytest.mark.parametrize("order", ORDERS)
def test_any_order_of_rows_is_read_lazily(rows, tmp_path, name, order, no_compute):
    path, one = tmp_path / name, rows[rows["pump"] == "a"]
    with no_compute():
        wide = written(ORDERS[order](one), path)(path)
    assert wide.data.npartitions > 1
    assert_array_equal(wide, one[["x", "y"]])
    assert_array_equal(wide["time"], one["time"])
    long = written(ORDERS[order](rows), path)(path, id="pump")
    assert long.data.npartitions > 1
    assert_array_equal(long.sel(channel="x"), rows.pivot(index="time", columns="pump", values="x"))


def test_means_of_repeated_times_agree_with_pandas(rows, tmp_path):
    series = written(rows, tmp_path / "a.csv")(tmp_path / "a.csv", duplicates="mean")
    assert_array_equal(series, rows.groupby("time")[["x", "y"]].mean())


def test_parts_that_are_kept_come_in_order(rows, tmp_path, monkeypatch):
    monkeypatch.setattr(passes, "KEPT_BYTES", 2**20)
    one = rows[rows["pump"] == "a"][5:90]
    series = written(one, tmp_path / "a.csv")(tmp_path / "a.csv")
    assert series.chunks is None
    assert_array_equal(series, one[["x", "y"]])


def test_a_late_fault_names_its_line(tmp_path):
    lines = [f"{t},{'oops' if t == 20_000 else t}\r\n" for t in range(20_100)]
    (tmp_path / "a.csv").write_text("".join(["t,x\r\n", *lines]), newline="")
    with pytest.raises(tda.InputError, match="line 20002: 'x' is 'oops'"):
        tda.read_csv(tmp_path / "a.csv")


@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
def test_a_rewritten_file_is_noticed(rows, tmp_path, name):
    path = tmp_path / name
    series = written(rows, path)(path, id="pump")
    written(rows.assign(x=rows["x"] + 1), path)
    with pytest.raises(tda.InputError, match="changed while"):
        series.compute()


def test_rows_appended_meanwhile_are_left_for_the_next_read(rows, tmp_path):
    path = tmp_path / "a.csv"
    series = written(rows[:500], path)(path, id="pump")
    before = series.values
    written(rows, path)
    assert_array_equal(series, before)


@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
def test_workers_read_the_blocks(rows, tmp_path, name, client):
    series = written(rows, tmp_path / name)(tmp_path / name, id="pump")
    assert series.sel(channel="y").sum().compute() == rows["y"].sum()


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_remote_files_are_read(rows, tmp_path, folder, web, ending):
    expected = rows.pivot(index="time", columns="pump", values="x")
    (tmp_path / "out").mkdir()
    for i in range(3):
        read = written(rows[i::3], f"{folder}/{i}.{ending}")
    assert_array_equal(read(f"{folder}/*.{ending}", id="pump")[..., 0], expected)
    written(rows, tmp_path / f"a.{ending}")
    series = read(f"http://{web}/a.{ending}?token=secret", id="pump")
    assert_array_equal(series[..., 0], expected)
    assert series.attrs["source"] == f"http://{web}/a.{ending}"
    with pytest.raises(tda.InputError, match=rf"no file at http://{web}/b.{ending}\. "):
        read(f"http://{web}/b.{ending}?token=secret")


def test_an_edge_list_without_a_header_is_read_by_position(tmp_path):
    (tmp_path / "edges.txt").write_text("% directed\nann  bob\t1.5\n cy bob 2 \n")
    table = open_delimited(expand(tmp_path / "edges.txt")[0])
    (rows,) = table.rows([0, 2])
    assert labels(rows, 0).to_pylist() == ["ann", "cy"]
    assert numbers(rows, 2).tolist() == [1.5, 2]
