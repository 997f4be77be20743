import csv

import fsspec
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_array_equal

import tdaflow as tda
from tdaflow.store import table_layouts
from tdaflow.store.table import to_table
from tests.samples import sensors, sublevel

SPECS = {"total": tda.TotalPersistence(), "betti": tda.BettiCurve(2, (0, 1.5), homology=1)}
READERS = {"csv": pd.read_csv, "parquet": pd.read_parquet}


@pytest.fixture
def features():
    samples = [[[(0, 1)], [(1, 3)]], [[(0, 5)], []], None]
    diagrams = tda.Diagrams.from_list(samples, coords={"site": ["a", "b", "c"]})
    return tda.describe(diagrams.chunk(sample=2), SPECS)


@pytest.fixture(params=[1, 2**21], ids=["many blocks", "one block"])
def blocks(request, monkeypatch):
    monkeypatch.setattr(table_layouts, "_BLOCK_VALUES", request.param)


@pytest.mark.parametrize("suffix", READERS)
def test_a_wide_table_has_a_row_for_each_item(features, tmp_path, suffix, blocks):
    to_table(features, path := tmp_path / "new" / f"f.{suffix}", "wide")
    frame = READERS[suffix](path).set_index(["sample", "site"])
    assert list(frame.index) == [(0, "a"), (1, "b"), (2, "c")]
    assert list(frame) == [
        "total_homology=0",
        "total_homology=1",
        "betti_homology=1_filtration=0",
        "betti_homology=1_filtration=1.5",
    ]
    assert_array_equal(frame, [[1, 2, 0, 1], [5, 0, 0, 0], [np.nan] * 4])
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("suffix", READERS)
def test_a_tidy_table_has_a_row_for_each_number(features, tmp_path, suffix, blocks):
    to_table(features, path := tmp_path / f"f.{suffix}")
    frame = READERS[suffix](path)
    assert len(frame) == 12
    first = frame.query("site == 'a'").fillna(-1)
    assert first[["feature", "homology", "filtration", "value"]].values.tolist() == [
        ["total", 0, -1, 1],
        ["total", 1, -1, 2],
        ["betti", 1, 0, 0],
        ["betti", 1, 1.5, 1],
    ]


def test_other_dimensions_become_rows_unless_told_otherwise(tmp_path, blocks):
    times = pd.date_range("2026-01-01", periods=6, freq="h")
    values = np.random.default_rng(0).random((6, 2))
    series = xr.DataArray(values, {"time": times, "sensor": ["x", "y"]})
    diagrams = tda.persistence(tda.windows(series, 4), tda.Sublevel())
    totals = tda.describe(diagrams, tda.TotalPersistence()).chunk(time=2, sensor=1)
    to_table(totals, path := tmp_path / "f.parquet", "wide")
    frame = pd.read_parquet(path).sort_values(["time", "sensor"])
    assert list(frame["start"]) == list(times[:3].repeat(2))
    assert_array_equal(frame.iloc[:, -1], totals.values.ravel())
    to_table(totals.squeeze("homology", drop=True).rename("t"), path, "wide", rows="time")
    assert list(pd.read_parquet(path)) == ["time", "start", "t_sensor=x", "t_sensor=y"]


@pytest.mark.parametrize("suffix", READERS)
@pytest.mark.parametrize("layout", ["tidy", "wide"])
def test_labels_of_every_kind_are_written(tmp_path, suffix, layout):
    coords = {
        "day": ("item", xr.date_range("2000-02-29", periods=2, calendar="360_day")),
        "local": ("item", pd.date_range("2026-01-01", periods=2, tz="Asia/Tokyo")),
        "run": "first",
    }
    array = xr.DataArray(np.ones((2, 1, 1)), coords, ("item", "a", "b")).stack(cell=("a", "b"))
    to_table(array, path := tmp_path / f"f.{suffix}", layout, rows=["item", "cell"])
    last = READERS[suffix](path).iloc[-1]
    assert (last["day"], last["run"], last["a"]) == ("2000-02-30 00:00:00", "first", 0)
    assert pd.Timestamp(last["local"]) == pd.Timestamp("2026-01-02", tz="Asia/Tokyo")


@pytest.mark.parametrize("layout", ["tidy", "wide"])
def test_no_items_give_a_table_without_rows(features, tmp_path, layout):
    to_table(features.isel(sample=slice(0)), path := tmp_path / "f.parquet", layout)
    frame = pd.read_parquet(path)
    assert frame.empty
    assert "site" in frame


def test_close_labels_get_distinct_names(tmp_path):
    curves = tda.describe([[]], {"b": tda.BettiCurve(2, (1e6, 1e6 + 0.5))})
    to_table(curves, path := tmp_path / "f.csv", "wide")
    assert list(pd.read_csv(path))[1:] == ["b_filtration=1000000", "b_filtration=1000000.5"]


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    names = ["=1+1", "@x", "-2+3", " +4", 'a,"b"\nc']
    array = xr.DataArray([-1.0] * 5, {"name": names}, name="=total")
    to_table(array, path := tmp_path / "f.csv", "wide")
    with path.open(newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["name", "'=total"]
    assert rows == [[f"'{name}", "-1"] for name in names[:4]] + [[names[4], "-1"]]
    to_table(array, path := tmp_path / "f.parquet")
    assert list(pd.read_parquet(path)["name"]) == names


@pytest.mark.parametrize("suffix", READERS)
def test_a_failure_leaves_the_old_file_and_nothing_else(features, folder, suffix, blocks):
    url = f"{folder}/f.{suffix}"
    to_table(features, url, "wide")
    to_table(features, url)
    diagrams = tda.Diagrams.from_list([[(0, 1)], [(0, np.inf)]]).chunk(sample=1)
    with pytest.raises(tda.InputError, match="infinite"):
        to_table(tda.describe(diagrams, tda.Entropy()), url)
    fs, path = fsspec.url_to_fs(folder)
    assert fs.find(path) == [f"{path}/f.{suffix}"]
    with fs.open(f"{path}/f.{suffix}") as file:
        assert len(READERS[suffix](file)) == 12


def test_mistakes_are_explained(features, tmp_path):
    (tmp_path / "folder.csv").mkdir()
    (tmp_path / "file").touch()
    for data, name, options, message in [
        (features, "f.xlsx", {}, r"\.parquet or \.csv"),
        (features, "f.csv", {"layout": "long"}, "tidy, wide"),
        (features, "f.csv", {"rows": "samples"}, "Did you mean 'sample'"),
        (features, "folder.csv", {}, "is a folder"),
        (features, "file/f.csv", {}, "could not be written"),
        (features.rename(site="value"), "f.csv", {}, "named 'value'"),
        (xr.DataArray(np.zeros((1, 200_000))), "f.csv", {"layout": "wide"}, "200,000 columns"),
        (features.assign(kind=features["site"]), "f.csv", {}, "'kind' does not hold real"),
        ([1, 2], "f.csv", {}, "Expected features"),
    ]:
        with pytest.raises(tda.TdaflowError, match=message):
            to_table(data, tmp_path / name, **options)


def test_a_wide_table_of_scores_has_a_row_for_each_time(tmp_path):
    health = tda.describe(sublevel(sensors(90).fillna(0)), tda.TotalPersistence())
    scores = tda.monitor(health, 40)
    to_table(scores, path := tmp_path / "scores.parquet", "wide")
    table = pd.read_parquet(path)
    assert_array_equal(table["time"], scores["time"])
    assert_array_equal(table["score_sensor=b"], scores["score"].sel(sensor="b"))
    assert set(table["threshold_sensor=b"]) == {float(scores["threshold"].sel(sensor="b"))}
