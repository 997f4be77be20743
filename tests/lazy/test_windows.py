"""Windows count from the first sample, never look ahead, and do not depend on chunking."""

import tracemalloc
from unittest.mock import patch

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import tdaflow as tda
from tdaflow.lazy import chunking
from tests.samples import assert_same, sensors, sublevel
from tests.strategies import assert_same_diagrams


@pytest.mark.parametrize("length", [10, 11, 12])
def test_more_rows_do_not_move_the_windows(length):
    coords = tda.windows(np.zeros(length), size=4, step=3).coords
    assert coords["start"].values.tolist() == [0, 3, 6]
    assert coords["time"].values.tolist() == [3, 6, 9]


@given(st.integers(1, 12), st.integers(1, 15), st.integers(1, 30), st.integers(1, 40))
def test_any_chunking_gives_the_diagrams_of_the_literal_windows(size, step, chunk, per_task):
    series = sensors(30)
    with patch.object(chunking, "items_per_task", return_value=per_task):
        diagrams = sublevel(series.chunk(time=chunk, sensor=2), size, step)
    cut = [series.values[i : i + size, s] for i in range(0, 31 - size, step) for s in range(3)]
    assert_same_diagrams(diagrams.to_list(), [each[0] for each in tda.Sublevel()(cut)])


def test_channels_make_points_and_other_dimensions_are_carried():
    values = np.random.default_rng(0).normal(size=(2, 3, 20, 2))
    field = xr.DataArray(values, dims=("lat", "axis", "time", "lon"), coords={"lon": [5, 6]})
    windows = tda.windows(field.chunk(time=6, axis=1), 8, 5, channels="axis")
    diagrams = tda.persistence(windows, tda.Rips())
    assert diagrams.sizes == {"lat": 2, "time": 3, "lon": 2, "homology": 2}
    (expected,) = tda.Rips()([values[1, :, 10:18, 0].T])
    assert_same_diagrams(diagrams.isel(lat=1, time=2).sel(lon=5).to_list(), expected)


def test_a_360_day_calendar_labels_windows_and_measures_gaps():
    times = xr.date_range("2000-02-27", periods=7, calendar="360_day").delete(4)
    windows = tda.windows(xr.DataArray(np.ones(6), {"time": times}), 3, max_gap="1D")
    assert [str(t)[:10] for t in windows.coords["time"].values[:2]] == ["2000-02-29", "2000-02-30"]
    missing = [d is None for d in tda.persistence(windows, tda.Sublevel()).to_list()]
    assert missing == [False, False, True, True]


@pytest.mark.parametrize("flaw", [np.nan, np.inf, -np.inf])
def test_exactly_the_windows_that_hold_a_flaw_are_missing(flaw):
    values = np.arange(10.0)
    values[4] = flaw
    total = tda.describe(sublevel(values, size=3), tda.TotalPersistence())
    np.testing.assert_array_equal(total[:, 0], [0, 0, np.nan, np.nan, np.nan, 0, 0, 0])


def test_a_cluster_that_compiles_from_cold_agrees_with_threads(tmp_path, monkeypatch):
    from distributed import Client

    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    rips = tda.Rips(embedding=tda.Takens(2, 3))
    with patch.object(chunking, "items_per_task", return_value=60):
        diagrams = tda.persistence(tda.windows(sensors(300), 40), rips)
    expected = diagrams.compute()
    with Client(n_workers=2, host="127.0.0.1", dashboard_address="127.0.0.1:0"):
        assert_same(diagrams.compute(), expected)
    assert list(tmp_path.rglob("*.nbc"))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda s: tda.windows(s, 21), "longer than the series, which has 20"),
        (lambda s: tda.windows(s, 0), "1 or more"),
        (lambda s: tda.windows(s, 2.5), "count of samples"),
        (lambda s: tda.windows(s, 4, dim="tiem"), "Did you mean 'time'"),
        (lambda s: tda.windows(s, 4, channels="time"), "both dim and channels"),
        (lambda s: tda.windows(s[::-1], 4), "sortby"),
        (lambda s: tda.windows(s.assign_coords(time=[pd.NaT, *s.time.values[1:]]), 4), "NaT"),
        (lambda s: tda.windows(s.astype(str), 4), "not real numbers"),
        (lambda s: tda.windows(s.to_dataset(name="x"), 4), "not a Dataset"),
        (lambda s: tda.windows(s, 4, max_gap=3), "duration such as"),
    ],
)
def test_a_mistake_is_named(make, message):
    with pytest.raises(tda.TdaflowError, match=message):
        make(sensors(20))


def test_a_window_too_large_for_memory_is_refused_before_any_work(no_compute):
    with no_compute(), pytest.raises(tda.TooLargeError, match="memory"):
        tda.persistence(tda.windows(np.zeros((10**6, 2)), 10**6, channels="channel"), tda.Rips())


@pytest.mark.parametrize("in_memory", [False, True])
def test_a_time_zone_survives_joining_and_stacking(in_memory):
    times = pd.date_range("2026-03-28", periods=30, freq="2h", tz="Europe/Paris")
    diagrams = sublevel(sensors(30).assign_coords(time=times), step=10)
    diagrams = diagrams.compute() if in_memory else diagrams
    joined = tda.concat([diagrams[:1], diagrams[1:]])
    assert joined["start"].to_index().equals(times[::10])
    assert joined["start"].dtype == joined["time"].dtype == times.dtype
    stacked = diagrams.stack(each=("time", "sensor"))
    assert stacked["start"].variable.to_index().equals(times[::10].repeat(3))


def test_a_large_file_is_not_read_before_the_work(tmp_path, monkeypatch):
    monkeypatch.setattr(chunking, "BLOCK_BYTES", 10_000)
    series = xr.DataArray(np.zeros((1000, 500)), dims=("time", "cell"), name="field")
    series.to_netcdf(tmp_path / "field.nc")
    with xr.open_dataarray(tmp_path / "field.nc") as opened:
        sublevel(opened[:500], 500, 500)  # Imports what it needs.
        tracemalloc.start()
        diagrams = sublevel(opened, 500, 500)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < series.nbytes / 2
        assert_same(diagrams[:, :3], sublevel(series[:, :3], 500, 500))


def test_masked_and_null_samples_make_their_windows_missing():
    masked = da.from_array(np.ma.masked_equal([1.0, 2, 9, 4], 9), chunks=1)
    for series in (xr.DataArray(masked, dims="time"), pd.Series([1, 2, None, 4], dtype="Int64")):
        assert [each is None for each in sublevel(series, 2, 2).to_list()] == [False, True]
