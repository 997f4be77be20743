"""What is saved comes back whole, through tdaflow and through plain xarray."""

import json
import shutil
from datetime import timedelta, timezone
from unittest.mock import patch

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import xarray as xr
import zarr
from dateutil import tz
from hypothesis import given, settings
from hypothesis import strategies as st

import tdaflow as tda
from tdaflow.store import variables
from tdaflow.store.commit import writing
from tdaflow.store.place import Place
from tdaflow.store.verbs import staged
from tests.samples import assert_same, sensors, sublevel
from tests.strategies import diagrams

TIMES = {
    "nanoseconds": pd.date_range("2020", periods=5, freq="7ns"),
    "seconds far away": np.arange(5).astype("datetime64[s]") + np.timedelta64(400 * 366, "D"),
    "zoned": pd.date_range("2020-03-29", periods=5, freq="h", tz="Europe/Paris"),
    "360 days": xr.date_range("2000", periods=5, freq="MS", calendar="360_day"),
    "durations": pd.to_timedelta(np.arange(5), "h"),
    "floats": np.arange(5) / 3,
    "text": ["a", "b/c", "=d", "é", "ü"],
}


@pytest.mark.parametrize("times", TIMES.values(), ids=TIMES)
def test_labels_of_every_type_come_back(tmp_path, times):
    array = xr.DataArray(np.arange(5.0), {"time": times}, name="x", attrs={"n": np.int32(3)})
    xr.testing.assert_identical(tda.save(array, tmp_path).compute(), array)


@pytest.mark.parametrize("times", TIMES.values(), ids=TIMES)
def test_labels_of_every_type_can_be_appended(tmp_path, times):
    array = xr.DataArray(np.arange(5.0), {"time": times})
    with writing(Place.at(tmp_path)) as writer:
        for part in (array[:1], array[1:2], array[2:]):
            staged(writer, part, append=writer.current is not None).commit()
    xr.testing.assert_identical(tda.load(tmp_path), array)


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", ">i4", "f2", ">f4", "f8", "c16", "U3", "S3"])
@pytest.mark.parametrize(("lazy", "shuffle"), [(False, False), (True, False), (True, True)])
def test_zarr_reads_chunks_of_every_type(tmp_path, dtype, lazy, shuffle):
    array = xr.DataArray(np.arange(6).reshape(3, 2).astype(dtype), dims=("a", "b"))
    array.encoding["shuffle"] = shuffle
    expected = array.values.astype(str) if dtype == "S3" else array.values
    stored = tda.save(array.chunk(a=2, b=1) if lazy else array, tmp_path)
    assert stored.values.tolist() == zarr.open(tmp_path)["values"][:].tolist() == expected.tolist()
    assert stored.dtype.byteorder in "=|"
    is_blosc = "blosc" in (tmp_path / "values" / "zarr.json").read_text()
    assert is_blosc == (shuffle and stored.dtype != object)


@pytest.mark.parametrize("values", [np.zeros(2, "i4,f8"), np.array([{}, {}])], ids=str)
def test_values_that_zarr_has_no_type_for_are_refused(tmp_path, values):
    with pytest.raises(tda.StoreError, match="which a store cannot"):
        tda.save(xr.DataArray(values), tmp_path)


@settings(max_examples=15)
@given(st.lists(st.tuples(*[st.integers(0, 9)] * 2, st.integers(1, 5)), min_size=1, max_size=4))
def test_appends_in_any_blocks_fill_chunks_of_another_shape(tmp_path_factory, appends):
    url, values = tmp_path_factory.mktemp("store"), np.arange(200.0).reshape(5, 40)
    array, end = xr.DataArray(values, dims=("x", "time")), 0
    with patch.object(variables, "_CHUNK", 12), writing(Place.at(url)) as writer:
        for length, along, across in appends:
            part, end = array[:, end : end + length], end + length
            part = part.chunk(time=along, x=across) if along else part
            staged(writer, part, append=writer.current is not None).commit()
    np.testing.assert_array_equal(tda.load(url), values[:, :end])
    np.testing.assert_array_equal(zarr.open(url)["values"][:], values[:, :end])


def test_two_copies_of_a_store_that_grew_apart_stay_apart(tmp_path):
    tda.save(xr.DataArray([1.0]), tmp_path / "0")
    shutil.copytree(tmp_path / "0", tmp_path / "5")
    for value in (0, 5):
        with writing(Place.at(tmp_path / str(value))) as writer:
            staged(writer, xr.DataArray([value]), append=True).commit()
    assert (tda.load(tmp_path / "5") - tda.load(tmp_path / "0")).values.tolist() == [0, 5]


@settings(max_examples=15)
@given(st.lists(st.none() | diagrams(infinite=True), max_size=9), st.integers(1, 9))
def test_diagrams_come_back_for_any_blocks(tmp_path_factory, arrays, block):
    given = tda.Diagrams.from_list(arrays).chunk(sample=block)
    assert_same(tda.save(given, tmp_path_factory.mktemp("store")), given)


@pytest.mark.parametrize(
    "select",
    [
        lambda d: d,
        lambda d: d.isel(time=3, sensor=0, homology=0),
        lambda d: d.isel(time=slice(0, 0)),
        lambda d: d.transpose("homology", "sensor", "time"),
        lambda d: d.stack(window=("sensor", "time")),
    ],
    ids=["whole", "one", "none", "transposed", "stacked"],
)
def test_selections_come_back_with_their_rule_for_infinite_bars(tmp_path, select):
    given = select(sublevel(sensors(60)).chunk(time=20, sensor=2))
    stored = tda.save(given, tmp_path)
    assert_same(stored, given)
    assert stored.attrs == given.attrs
    total = tda.TotalPersistence()
    xr.testing.assert_identical(tda.describe(stored, total), tda.describe(given, total))


@pytest.mark.parametrize("consolidated", [True, False])
@pytest.mark.filterwarnings("error")
def test_plain_xarray_reads_diagrams_as_documented(tmp_path, consolidated):
    given = sublevel(sensors(60)).chunk(time=20, sensor=2)
    tda.save(given.isel(time=[0]), tmp_path)
    tda.save(given, tmp_path, overwrite=True)
    store = xr.open_zarr(tmp_path, consolidated=consolidated).compute()
    where = (store[name].values.ravel() for name in ("bar_block", "bar_start", "bar_count"))
    bars = [
        None if n < 0 else store["points"].values[block, start : start + n].tolist()
        for block, start, n in zip(*where, strict=True)
    ]
    assert bars == [None if d is None else d.tolist() for d in given.to_list()]
    assert store.sizes["point"] == store["block_size"].max()
    np.testing.assert_array_equal(store.coords["start"], given["start"])
    record = json.loads(store.attrs["tdaflow"])
    assert (record["format"], record["versions"]["tdaflow"]) == (1, tda.__version__)
    assert json.loads(store.attrs["filtration"]) == tda.Sublevel().to_dict()


def test_plain_xarray_reads_features(tmp_path):
    specs = {"total": tda.TotalPersistence(), "norm": tda.PersistenceNorm()}
    features = tda.describe(sublevel(sensors(60)).chunk(time=7), specs)
    features["high"] = features["total"] > 3
    xr.testing.assert_identical(tda.save(features, tmp_path), features)
    xr.testing.assert_equal(xr.open_zarr(tmp_path), features)


def test_saving_computes_each_block_once_and_loading_computes_nothing(tmp_path, no_compute):
    calls = []
    series = sensors(60).chunk(time=20)
    counted = series.copy(data=series.data.map_blocks(lambda x: calls.append(1) or x, dtype=float))
    calls.clear()
    tda.save(sublevel(counted), tmp_path)
    assert len(calls) == 3
    with no_compute():
        tda.describe(tda.load(tmp_path).sel(homology=0), tda.TotalPersistence())


@pytest.mark.parametrize("described", [False, True])
def test_appends_equal_one_write_and_leave_earlier_readers_alone(tmp_path, described):
    whole = sublevel(sensors(60)).chunk(time=11, sensor=2)
    whole = tda.describe(whole, {"total": tda.TotalPersistence()}) if described else whole
    first = tda.save(whole.isel(time=slice(15)), tmp_path)
    with writing(Place.at(tmp_path)) as writer:
        for start, stop in [(15, 16), (16, 17), (17, 45), (45, None)]:
            staged(writer, whole.isel(time=slice(start, stop)), append=True).commit()
    assert_same(tda.load(tmp_path), whole)
    assert_same(first, whole.isel(time=slice(15)))
    assert tda.verify(tmp_path) == {}


def test_small_appends_share_a_block_and_large_blocks_are_left(tmp_path):
    bars = np.column_stack([np.zeros(100_000), np.arange(1, 100_001)])
    parts = [tda.Diagrams.from_list([bars + i]).assign_coords(sample=[i]) for i in range(5)]
    tda.save(parts[0], tmp_path)
    with writing(Place.at(tmp_path)) as writer:
        for part in parts[1:]:
            staged(writer, part, append=True).commit()
    stored = tda.load(tmp_path)
    assert stored.chunks == ((2, 2, 1),)
    np.testing.assert_array_equal(stored.to_bars().points, tda.concat(parts).to_bars().points)


def test_a_store_knows_whether_there_is_an_infinite_bar_to_fit(tmp_path, no_compute):
    whole = sublevel(sensors(30))
    stored = tda.save(whole, tmp_path / "rooted")
    with no_compute():
        assert tda.fit(tda.TotalPersistence(), stored.sel(sensor="a")).essential is None
    parts = [tda.Diagrams.from_list([[(0, death)]]) for death in (1, np.inf, 2)]
    tda.save(parts[0], tmp_path / "open")
    with writing(Place.at(tmp_path / "open")) as writer:
        for part in parts[1:]:
            staged(writer, part, append=True).commit()
    assert tda.fit(tda.TotalPersistence(), tda.load(tmp_path / "open")).essential > 2


def test_windows_keep_a_time_zone_and_text_from_pandas(tmp_path):
    times = pd.date_range("2026-03-29", periods=30, freq="h", tz="Europe/Paris")
    site = ("sensor", pd.Series(["x", "y", "z"]))
    stored = tda.save(sublevel(sensors(30).assign_coords(time=times, site=site)), tmp_path)
    first = stored.to_frame().iloc[0]
    assert (first["start"], first["time"], first["site"]) == (times[0], times[9], "x")
    assert first["time"].tz == times.tz


def test_a_fill_value_comes_back_and_plain_xarray_heeds_it(tmp_path):
    array = xr.DataArray(np.float32([1, -999]), name="x", attrs={"_FillValue": np.float32(-999)})
    xr.testing.assert_identical(tda.save(array, tmp_path), array)
    np.testing.assert_array_equal(xr.open_zarr(tmp_path)["x"], [1, np.nan])


def test_text_that_utf8_cannot_hold_is_refused(tmp_path):
    with pytest.raises(tda.StoreError, match="no UTF-8"):
        tda.save(xr.DataArray(da.from_array(np.array(["\udcff"], object), 1)), tmp_path)


def test_a_missing_text_label_does_not_become_a_class(tmp_path):
    with pytest.raises(tda.StoreError, match="fillna"):
        tda.save(tda.Diagrams.from_list([[], []], coords={"c": pd.Series(["a", None])}), tmp_path)


def test_one_entry_of_a_stacked_dimension_keeps_its_levels(tmp_path):
    stored = tda.save(sublevel(sensors(30)).stack(z=("time", "sensor")).isel(z=4), tmp_path)
    assert stored["sensor"] == "b"


@pytest.mark.parametrize("kind", ["<M8", ">M8", "<m8", ">m8"])
@pytest.mark.parametrize("unit", ["D", "s", "ms", "ns"])
def test_lazy_times_of_every_unit_come_back(tmp_path, kind, unit):
    times = np.array([1, "NaT", 7], f"{kind}[{unit}]")
    stored = tda.save(xr.DataArray(da.from_array(times, 2), name="t"), tmp_path)
    for found in (stored, xr.open_zarr(tmp_path)["t"]):
        np.testing.assert_array_equal(found.values, times)


@pytest.mark.parametrize(
    ("first", "then"),
    [
        (np.array(["2000"], "M8[ns]"), np.array(["2500"], "M8[s]")),
        (np.array([1], "M8[us]"), np.array([1001], "M8[ns]")),
        (np.array([1], "m8[s]"), np.array([1001], "m8[ms]")),
        [xr.date_range("2000", periods=1, calendar=name) for name in ("360_day", "noleap")],
    ],
    ids=["overflow", "finer date", "finer duration", "calendar"],
)
def test_an_appended_time_is_never_turned_into_another(tmp_path, first, then):
    tda.save(xr.DataArray([0], {"time": first}), tmp_path)
    with writing(Place.at(tmp_path)) as writer, pytest.raises(tda.StoreError, match="finer type"):
        staged(writer, xr.DataArray([1], {"time": then}), append=True)


@pytest.mark.parametrize(
    "zone", [timezone(timedelta(hours=2), "CEST"), tz.tzoffset(None, -5400), tz.tzutc()], ids=str
)
def test_a_fixed_time_zone_comes_back_whatever_made_it(tmp_path, zone):
    times = pd.date_range("2026", periods=2, tz=zone)
    stored = tda.save(xr.DataArray([1, 2], {"time": times}), tmp_path).indexes["time"]
    assert [time.isoformat() for time in stored] == [time.isoformat() for time in times]


@pytest.mark.parametrize(
    "array",
    [
        xr.DataArray([5, 6], dims="x", name="x"),
        xr.DataArray([5, 6], dims="values"),
        xr.DataArray([5, 6], {"values": [1, 2]}),
        xr.DataArray([5, 6], attrs={"units": "months since 2000"}),
        xr.DataArray([5, 6], attrs={"units": "days since 2000-01-01", "calendar": "noleap"}),
    ],
)
def test_names_and_units_change_no_value(tmp_path, array):
    xr.testing.assert_identical(tda.save(array, tmp_path), array)


@pytest.mark.filterwarnings("ignore:.*float16:FutureWarning")
def test_labels_that_pandas_cannot_index_come_back(tmp_path):
    array = xr.DataArray([5, 6], {"x": np.float16([1, 2])})
    assert_same(tda.save(array, tmp_path), array)


@pytest.mark.parametrize("values", [[1, 2], [1j, 2j], ["a", "b"], [True, False]], ids=str)
def test_a_fill_value_of_another_type_does_not_shut_xarray_out(tmp_path, values):
    tda.save(xr.DataArray(values, name="x", attrs={"_FillValue": np.nan}), tmp_path)
    assert xr.open_zarr(tmp_path)["x"].values.tolist() == values


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ({"c": [None, None]}, "fillna"),
        ({"c": [b"\xff", b"a"]}, "no UTF-8"),
        ({"c": np.array([0, 10**15], "M8[s]")}, "further from 1970"),
        ({"c": pd.date_range("2026", periods=2, tz="dateutil/Europe/Paris")}, "tz_convert"),
        ({"bar_count": [7, 8]}, "needs the name 'bar_count'"),
    ],
)
def test_a_label_that_would_not_come_back_replaces_nothing(tmp_path, labels, message):
    old = tda.save(tda.Diagrams.from_list([[(0, 1)], []]), tmp_path)
    new = old.assign_coords({name: ("sample", values) for name, values in labels.items()})
    with pytest.raises(tda.StoreError, match=message):
        tda.save(new, tmp_path, overwrite=True)
    assert_same(tda.load(tmp_path), old)
