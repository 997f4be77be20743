import json
import math
import sys

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_array_equal

import tdaflow as tda
from tdaflow.lazy import Difference, Log, Preparation, Resample, Standardise, gaps, prepare

NAN = math.nan


def series_of(values, times=None):
    return xr.DataArray(np.array(values, float), {} if times is None else {"time": times}, "time")


def minutes(*offsets):
    return pd.Timestamp("2024-01-01") + pd.to_timedelta(offsets, "min")


@pytest.fixture
def irregular():
    rng = np.random.default_rng(0)
    steps = rng.choice([1, 2, 3, 400], 300, p=[0.5, 0.3, 0.19, 0.01])
    values = rng.lognormal(size=(300, 2, 3))
    values[rng.random(values.shape) < 0.1] = NAN
    coords = {"time": minutes(*steps.cumsum()), "site": ["a", "b"], "channel": [1, 2, 3]}
    return xr.DataArray(values, coords)


def test_gaps_are_counted_and_placed():
    found = gaps(series_of(range(6), minutes(0, 5, 10, 30, 35, 45)))
    assert found.spacing == pd.Timedelta("5min")
    assert list(found.before) == list(minutes(10, 35))
    assert list(found.to_frame()["length"]) == [pd.Timedelta("20min"), pd.Timedelta("10min")]
    assert "longest from 2024-01-01 00:10:00 to 2024-01-01 00:30:00" in str(found)
    assert not gaps(series_of([1]))


@pytest.mark.parametrize("calendar", ["standard", "360_day", "noleap"])
def test_months_of_unequal_length_are_no_gaps(calendar):
    times = xr.date_range("2000", periods=30, freq="MS", calendar=calendar)
    series = series_of(range(30), times)
    assert len(gaps(series)) == 0
    assert list(gaps(series.drop_isel(time=7)).after) == [series["time"].values[8]]


def test_log_of_what_is_not_positive_is_missing():
    assert_array_equal(Log()(series_of([1, 0, -1, math.e])), [0, NAN, NAN, 1])
    assert_array_equal(Log(offset=1)(series_of([0, -1])), [0, NAN])
    windows = tda.windows(Log()(series_of([0, 1, 2, 3])), 3)
    diagrams = tda.persistence(windows, tda.Sublevel()).sel(homology=0).to_list()
    assert [diagram is None for diagram in diagrams] == [True, False]


def test_a_difference_has_the_later_time():
    result = Difference(2)(series_of([1, 4, 9, 16]))
    assert result.to_series().to_dict() == {2: 8, 3: 12}
    assert Difference(5)(series_of([1, 2])).values.size == 0
    unsigned = xr.DataArray(np.array([5, 3], np.uint8), dims="time")
    assert Difference()(unsigned).values.tolist() == [-2]


def test_standardise_learns_each_series_and_finds_it_by_label():
    values = [[1, 0.1, NAN], [5, 0.1, NAN], [math.inf, 0.1, NAN]]
    series = xr.DataArray(values, {"time": [0, 1, 2], "channel": ["a", "flat", "dead"]})
    step = Standardise().fitted(series)
    assert (step.mean, step.deviation) == ((3, 0.1, None), (2, 1, None))
    assert Preparation.from_dict(json.loads(json.dumps(step.to_dict()))) == step
    picked = series.sel(channel=["dead", "flat", "a"]).T
    assert_array_equal(step(picked), [[NAN] * 3, [0, 0, 0], [-1, 1, math.inf]])
    with pytest.raises(tda.InputError, match="without channel 'new'"):
        step(series.assign_coords(channel=["a", "flat", "new"]))


def test_standardise_takes_given_numbers_and_never_learns_unasked():
    series = series_of([1, 5])
    assert_array_equal(prepare(series, {"standardize": {"mean": 1, "deviation": 2}}), [0, 2])
    assert Standardise(mean=0).fitted(series)(series).values.tolist() == [0.5, 2.5]
    with pytest.raises(tda.SpecError, match=r"fitted\(series\)"):
        prepare(series, "standardise")
    with pytest.raises(tda.SpecError, match="greater than 0"):
        Standardise(0, 0)
    with pytest.raises(tda.InputError, match="3 value"):
        Standardise([1, 2, 3], 1)(series)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [2, NAN, 5]),
        ({"how": "sum"}, [4, NAN, 5]),
        ({"how": "last", "fill": "forward"}, [3, 3, 5]),
        ({"how": "min", "fill": 0}, [1, 0, 5]),
    ],
)
def test_bins_are_labelled_with_their_end_and_the_open_one_is_held_back(options, expected):
    result = Resample("10min", **options)(series_of([1, 3, 5, NAN, 7], minutes(3, 10, 25, 26, 31)))
    assert list(result["time"].values) == list(minutes(10, 20, 30))
    assert_array_equal(result, expected)


@pytest.mark.parametrize("how", ["mean", "median", "max", "first"])
def test_resampling_in_small_blocks_agrees_with_pandas(irregular, how, monkeypatch):
    monkeypatch.setattr(sys.modules[Resample.__module__], "BLOCK_BYTES", 8 * 6 * 20)
    result = Resample("7min", how, "forward")(irregular).sel(site="b")
    bins = irregular.sel(site="b").to_pandas().resample("7min", "right", "right", origin="epoch")
    expected = bins.agg(how).ffill().loc[: irregular["time"].values[-1]]
    assert_array_equal(result["time"], expected.index)
    assert_array_equal(result, expected)


def test_a_regular_series_is_resampled_to_itself():
    days = xr.date_range("1860-02-28", periods=5, calendar="360_day", use_cftime=True)
    seconds = np.arange(5).astype("M8[s]")
    for times, every in [
        (days, "1D"),
        (np.arange(5) * 0.1, 0.1),
        (range(-2, 3), 1),
        (seconds, "s"),
    ]:
        series = series_of(range(5), times)
        xr.testing.assert_equal(Resample(every)(series).compute(), series)


@pytest.mark.parametrize("every", ["1MS", "month", "5", "-1h", 0])
def test_every_is_a_fixed_positive_duration(every):
    with pytest.raises(tda.SpecError, match="every"):
        Resample(every)


def test_bins_that_do_not_fit_the_series_are_refused():
    with pytest.raises(tda.SpecError, match="Give a duration"):
        Resample(5)(series_of([1, 2], minutes(0, 1)))
    with pytest.raises(tda.TooLargeError, match="larger every"):
        Resample("1ns")(series_of([1, 2], minutes(0, 10**6)))
    with pytest.raises(tda.InputError, match="sortby"):
        Resample(5)(series_of([1, 2], [1, 0]))
    assert Resample("1h", fill="forward")(series_of([1, 2], minutes(1, 2))).values.size == 0


@pytest.mark.parametrize(
    "step",
    [Log(), Difference(3), Standardise(), Resample("45min"), Resample("5min", "sum", "forward")],
    ids=repr,
)
def test_more_data_leaves_earlier_output_unchanged(irregular, step, no_compute):
    step = step.fitted(irregular[:50])
    with no_compute():
        whole = step(irregular.chunk(time=41, channel=2))
    whole = whole.compute()
    for length in (60, 61, 177):
        early = step(irregular[:length]).compute()
        assert early["time"][-1] <= irregular["time"][length - 1]
        xr.testing.assert_identical(early, whole[: len(early)])


def test_resampling_and_gaps_keep_a_time_zone():
    times = pd.date_range("2026-03-28 12:00", periods=30, freq="h", tz="Europe/Paris").delete(20)
    series = xr.DataArray(np.arange(29.0), {"time": times})
    assert (gaps(series).before[0], gaps(series).after[0]) == (times[19], times[20])
    ends = Resample("2h")(series).indexes["time"]
    assert ends.dtype == times.dtype
    assert ends[0] == pd.Timestamp("2026-03-28 12:00", tz="UTC")
