import datetime

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import tdaflow as tda
from tests.samples import sublevel

SPECS = {
    "total": tda.TotalPersistence(),
    "betti": tda.BettiCurve(resolution=24, span=(-3, 3)),
    "stats": tda.Statistics(quantiles=[0.5]),
}


def noise(length, sensors=3, seed=0):
    values = np.random.default_rng(seed).normal(size=(length, sensors))
    times = pd.date_range("2026-01-01", periods=length, freq="h")
    return xr.DataArray(values, {"time": times, "sensor": [f"s{i}" for i in range(sensors)]})


@pytest.fixture(scope="module")
def features():
    """Sensor s1 grows louder from window 400 on, and s2 has a hole."""
    series = noise(2600)
    series[2000:, 1] *= 4
    series[2300:2310, 2] = np.nan
    return tda.describe(sublevel(series, 40, 5), SPECS).compute()


def test_only_the_changed_sensor_alerts(features, no_compute):
    with no_compute():
        health = tda.monitor(features.chunk(time=100), baseline=300)
    assert health["score"].dims == health["alert"].dims == ("time", "sensor")
    assert health["alert"].sel(sensor="s1")[400:].all()
    assert health["alert"].sel(sensor="s0").mean() < 0.02


def test_a_scalar_scores_its_distance_in_deviations():
    values = np.array([*[0.0, 4, 0, -4] * 5, 0, 1, 2, 7, -12])
    score = tda.monitor(xr.DataArray(values, dims="time"), baseline=20)["score"]
    np.testing.assert_allclose(score[20:], [0, 0.5, 1, 3.5, 6], atol=1e-12)


@pytest.mark.parametrize("pool", [None, "sensor"])
def test_appended_windows_equal_a_run_from_scratch_to_the_bit(features, tmp_path, pool):
    whole = tda.monitor(features.chunk(time=37, sensor=1), 300, 0.01, pool=pool).compute()
    learned = tda.learn_baseline(features.isel(time=slice(300)), false_alarm_rate=0.01, pool=pool)
    stored = tda.save(learned, tmp_path / "baseline")
    cuts = [slice(0, 310), slice(310, 311), slice(311, None)]
    for cut in cuts:
        part = tda.monitor(features.isel(time=cut), stored)
        xr.testing.assert_identical(part.compute(), whole.isel(time=cut))
    saved = tda.save(tda.monitor(features, stored), tmp_path / "health")
    xr.testing.assert_equal(saved, whole)
    pd.testing.assert_frame_equal(tda.events(saved), tda.events(whole))


def test_a_baseline_finds_its_series_by_label(features):
    usual = tda.learn_baseline(features, 300)
    whole = tda.monitor(features, usual)
    for sensor in (["s2", "s0"], "s1"):
        xr.testing.assert_equal(
            tda.monitor(features.sel(sensor=sensor), usual), whole.sel(sensor=sensor)
        )
    with pytest.raises(tda.InputError, match="does not cover"):
        tda.monitor(features.assign_coords(sensor=["s0", "s1", "new"]), usual)


def test_a_baseline_refuses_other_features_and_settings(features):
    usual = tda.learn_baseline(features, 300)
    with pytest.raises(tda.InputError, match="other descriptors"):
        tda.monitor(features[["total"]], usual)
    with pytest.raises(tda.InputError, match="other window size"):
        tda.monitor(tda.describe(sublevel(noise(100), 50), SPECS), usual)
    with pytest.raises(tda.SpecError, match=r"false_alarm_rate=0\.001"):
        tda.monitor(features, usual, 0.05)
    with pytest.raises(tda.InputError, match="no baseline"):
        tda.monitor(features, features)


def test_pooling_names_the_sensor_and_scores_what_is_left_of_a_window(features):
    health = tda.monitor(features, 300, pool="sensor").compute()
    assert health["score"].dims == ("time",)
    assert health["missing"].sum() == 9
    assert health["score"].notnull().all()
    last = tda.events(health).query("kind == 'anomaly'").iloc[-1]
    assert "sensor=s1" in last["detail"]
    assert last["descriptor"] in SPECS


def test_outliers_in_the_baseline_hide_nothing():
    clean = noise(1100, 20)
    clean[1000:] += 10
    dirty = clean.copy()
    dirty[100:1000:10] = 1e6
    health = tda.monitor(dirty, 1000)
    assert health["alert"][1000:].all()
    np.testing.assert_allclose(health["threshold"], tda.monitor(clean, 1000)["threshold"], rtol=0.3)


@pytest.mark.parametrize("level", [0, 0.1, 1e9])
def test_a_constant_alerts_only_when_it_moves(level):
    values = np.full(100, float(level))
    values[[20, 90]] = 2 * level + 1
    health = tda.monitor(xr.DataArray(values, dims="time"), 50)
    assert np.flatnonzero(health["alert"]).tolist() == [20, 90]
    assert np.isfinite(health["score"]).all()


def test_constant_collinear_and_absent_features_change_no_alert():
    one = noise(400)
    more = xr.Dataset({"a": one, "b": 1e-9 * one, "c": 0 * one + 5, "d": np.nan * one})
    alone, together = tda.monitor(one, 200), tda.monitor(more, 200)
    xr.testing.assert_allclose(2**0.25 * alone["score"], together["score"])
    xr.testing.assert_equal(alone["alert"], together["alert"])


def test_a_digitised_signal_raises_few_false_alarms():
    features = tda.describe(sublevel(noise(4000, 20).round(), 40, 4), tda.Statistics())
    health = tda.monitor(features, 200, 0.01).isel(time=slice(210, None))
    assert health["alert"].mean() < 0.02
    assert health["score"].max() < 100


def test_statistics_that_jump_between_modes_raise_few_false_alarms():
    series = 0.1 * noise(4000, 20) + np.sin(np.arange(4000) / 3)[:, None]
    health = tda.monitor(tda.describe(sublevel(series, 48, 4), tda.Statistics()), 500)
    assert health["alert"].mean() < 0.003


@pytest.mark.parametrize("lengths", [3, 10])
def test_a_short_baseline_allows_for_jumps_that_it_missed_and_still_sees_a_fault(lengths):
    series = 0.07 * noise(1400, 60) + np.sin(np.arange(1400) / 3)[:, None]
    series[1300:] *= 3
    features = tda.describe(sublevel(series, 40, 4), tda.Statistics())
    alert = tda.monitor(features, 10 * lengths)["alert"].values
    assert alert[10 * lengths + 10 : 315].mean() < 0.002
    assert alert[325:].mean() > 0.9


def test_the_unit_of_a_signal_changes_no_score():
    series = (0.1 * noise(900) + np.sin(np.arange(900) / 3)[:, None]).round(1)
    small, large = (
        tda.monitor(tda.describe(sublevel(unit * series, 20, 4), tda.Statistics()), 100)
        for unit in (2.0**-20, 2.0**20)
    )
    xr.testing.assert_allclose(small, large)


def test_features_without_entries_are_refused():
    with pytest.raises(tda.InputError, match="no entry along 'sensor'"):
        tda.monitor(noise(50, 0), 20)


def test_a_descriptor_of_one_homology_is_not_missing_in_the_other():
    rips = tda.Rips(embedding=tda.Takens(dimension=2, delay=1))
    diagrams = tda.persistence(tda.windows(noise(900, 1), 30, 30), rips)
    both = {"total": tda.TotalPersistence(), "loops": tda.Entropy(homology=1)}
    assert not tda.monitor(tda.describe(diagrams, both), 20)["missing"].any()


def test_land_never_alerts_and_a_lost_cell_does():
    field = xr.DataArray(np.random.default_rng(0).random((60, 2, 3)), dims=("time", "lat", "lon"))
    field[:, 0, 0] = field[:45, 0, 1] = field[50:, 1, 2] = np.nan
    health = tda.monitor(field.chunk(lon=1), 40)
    assert not health["alert"][:, 0, :2].any()
    assert health["alert"][50:, 1, 2].all()
    assert health["missing"].sum() == 10


def test_series_with_too_little_baseline_are_reported():
    series = noise(60)
    series[3:50, 0] = np.nan
    with pytest.warns(tda.DataWarning, match="fewer than 10"):
        assert np.isnan(tda.learn_baseline(series, 50)["threshold"][0])
    with pytest.raises(tda.InputError, match="nothing could ever alert"):
        tda.monitor(np.nan * series, 50).compute()


@pytest.mark.parametrize(("size", "step", "rate"), [(20, 20, 0.05), (40, 4, 0.01)])
def test_the_false_alarm_rate_holds_on_new_windows(size, step, rate):
    features = tda.describe(sublevel(noise(4000, 60), size, step), SPECS)
    count = features.sizes["time"] // 2
    measured = tda.monitor(features, count, rate)["alert"][count + size // step :].mean()
    assert rate / 2 < measured < 1.5 * rate


def test_every_way_to_name_a_period_agrees():
    series = noise(24 * 6, 1)
    expected = tda.monitor(series, 72)["score"].values
    days = (datetime.date(2026, 1, 1), datetime.date(2026, 1, 3))
    calendar = xr.date_range("2026-01-01", periods=144, freq="h", calendar="360_day")
    for times, baseline in [
        (series["time"], slice(None, "2026-01-03")),
        (series["time"], days),
        (calendar, days),
        (calendar, [None, calendar[71]]),
        (np.arange(144) / 2, (0, 35.5)),
    ]:
        labelled = series.assign_coords(time=times)
        np.testing.assert_array_equal(tda.monitor(labelled, baseline)["score"], expected)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"baseline": 16}, "too short: it has 16 windows.*at least 17"),
        ({"baseline": 5}, "too short: it has 5 windows.*at least 17"),
        ({"baseline": ("2020", "2021")}, "too short: it has 0"),
        ({"baseline": 10_000}, "only 513"),
        ({"baseline": (0, 100)}, "does not fit 'time'"),
        ({"baseline": "2026-01"}, "names no period"),
        ({"baseline": 300, "false_alarm_rate": 0}, "no share"),
        ({"baseline": 300, "pool": "sensors"}, "Did you mean 'sensor'"),
        ({"baseline": 300, "pool": "time"}, "cannot be pooled"),
    ],
)
def test_wrong_arguments_are_refused_at_once(features, no_compute, arguments, message):
    with no_compute(), pytest.raises(tda.TdaflowError, match=message):
        tda.monitor(features.chunk(), **arguments)
