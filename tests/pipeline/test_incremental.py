"""A run does only what is new, and its result equals a run from scratch."""

import json
import re
import shutil
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import tdaflow as tda
from tdaflow.pipeline.catalog import Entry
from tests.projects import STEPS, Project, small_batches, table
from tests.samples import assert_same


def test_a_growing_file_gives_what_one_run_would(tmp_path, folder):
    project, done = Project(tmp_path, STEPS, folder), 0
    for rows in (120, 121, 123, 400):
        project.feed(table(rows))
        with small_batches():
            report = project.run()
        windows = (rows - 12) // 3 + 1
        assert [(step.new, step.total) for step in report.steps] == [(windows - done, windows)] * 4
        done = windows
    project.assert_holds(table())
    assert [tda.verify(project.url(step.output)) for step in report.steps] == [{}] * 4


@pytest.mark.parametrize("touched", [False, True])
def test_with_nothing_new_nothing_is_written(tmp_path, touched):
    project = Project(tmp_path, STEPS)
    project.feed(table(200))
    project.run()
    before = project.files()
    if touched:
        project.feed(table(200))
    report = project.run()
    assert {step.status for step in report.steps} == {"up to date"}
    assert (project.files(), report.events) == (before, [])


def test_only_new_and_grown_files_are_read(tmp_path):
    project = Project(tmp_path)
    for day in range(3):
        project.feed(table()[24 * day : 24 * day + 24 - 9 * (day == 2)], f"day{day}")
    project.run()
    project.feed(table()[48:72], "day2")
    project.feed(table()[72:96], "day3")
    with patch.object(Entry, "read", autospec=True, side_effect=Entry.read) as read:
        project.run()
        project.run()
    (call,) = read.call_args_list
    assert [file.path[-8:] for file in call.args[1]] == ["day2.csv", "day3.csv"]
    project.assert_holds(table(96))


def test_a_source_that_drops_old_rows_keeps_history_and_alignment_even_through_a_rebuild(tmp_path):
    project = Project(tmp_path)
    for start, stop in [(0, 100), (50, 140), (140, 200)]:
        project.feed(table()[start:stop])
        project.run()
    project.assert_holds(table(200))
    project.steps["persistence"]["windows"] = {"size": 7, "step": 2}
    project.run(rebuild=True)
    project.assert_holds(table(200))


def test_a_folder_whose_later_files_are_spelt_otherwise_or_empty(tmp_path):
    project = Project(tmp_path, source={"format": "csv", "path": "data"})
    project.feed(table(50), "1")
    project.run()
    project.feed(table(0), "2")
    assert project.run().steps[0].status == "up to date"
    project.feed(table()[50:90].rename(columns=str.upper)[["B", "A"]], "3")
    (tmp_path / "data/1.csv").unlink()
    project.run()
    project.assert_holds(table(90))


def test_one_file_for_each_sensor(tmp_path):
    project = Project(tmp_path, source={"format": "csv", "path": "data", "by_file": True})
    for rows in (50, 90):
        for name in "ab":
            project.feed(table(rows)[name].rename("value"), name)
        project.run()
    stored = project.load("diagrams").sel(channel="value", drop=True).rename(file="channel")
    assert_same(stored, project.expected(table(90))["diagrams"])


def test_until_serves_a_backfill(tmp_path):
    project = Project(tmp_path)
    project.feed(table())
    for until, rows in [("2026-01-02", 48), ("2026-01-03T07:00+02:00", 54), (None, 400)]:
        project.run(until=until)
        project.assert_holds(table(rows))
    with pytest.raises(tda.SpecError, match="not a time"):
        project.run(until="soon", rebuild=True)


def test_specs_are_fitted_once_and_kept(tmp_path):
    project = Project(tmp_path)
    project.steps["persistence"]["prepare"] = ["difference", "standardise"]
    project.steps["describe"]["descriptors"] = {"betti": {"betti_curve": {"resolution": 5}}}
    project.feed(table(100))
    project.run()
    project.feed(table(140))
    project.run()

    series = tda.Difference()(tda.read_csv(tmp_path / "data/rows.csv"))
    series = tda.Standardise().fitted(series[:99])(series)
    diagrams = tda.persistence(tda.windows(series, 12, 3), tda.Sublevel())
    betti = tda.fit(tda.BettiCurve(5), diagrams[:30])
    assert_same(project.load("health"), tda.describe(diagrams, {"betti": betti}))
    assert json.loads(project.load("health")["betti"].attrs["descriptor"]) == betti.to_dict()


def test_missing_windows_and_gaps_are_counted_and_reported(tmp_path):
    project, rows = Project(tmp_path), table(60).drop(table().index[40:43])
    project.steps["persistence"]["windows"] = {"size": 12, "max_gap": "90min"}
    rows.iloc[3, 1] = np.nan
    project.feed(rows)
    report = project.run()
    assert report.steps[0].missing == 4 + 2 * 11 == project.load("health")["total"].isnull().sum()
    assert ["gap" in warning for warning in report.warnings] == [True]
    assert json.loads((tmp_path / report.path).read_text()) == report.to_dict()


def corrected(rows):
    rows.iloc[50, 1] += 1
    return rows


def blanked(rows):
    rows.iloc[50, 1] = np.nan
    return rows


CHANGES = {
    r"1 corrected row.* 2026-01-03 02:00:00 \(channel b, from -?\d.* to -?\d": corrected,
    "1 corrected row": blanked,
    "new channel, 'c'": lambda rows: rows.assign(c=rows["a"] + 1),
    "1 late row.* 2026-01-01 00:30": lambda rows: pd.concat(
        [rows, rows[:1].shift(freq="30min")]
    ).sort_index(),
    "lost 1 row.* 2026-01-01 05:00": lambda rows: rows.drop(rows.index[5]),
    "lost 20 row": lambda rows: rows[:80],
}


@pytest.mark.parametrize(("message", "change"), CHANGES.items(), ids=range(len(CHANGES)))
def test_a_changed_past_stops_the_run_until_it_is_rebuilt(tmp_path, message, change):
    project, changed = Project(tmp_path), change(table(130))
    project.feed(table(100))
    project.run()
    before = project.files()
    project.feed(changed)
    with pytest.raises(tda.StaleError, match=f"{message}.*tdaflow run .* --rebuild"):
        project.run()
    assert re.search(message, tda.plan(project.pipeline)[0].stale)
    assert project.files() == before
    opened = xr.open_zarr(project.url("health"))
    assert {step.status for step in project.run(rebuild=True).steps} == {"rebuilt"}
    project.assert_holds(changed)
    assert_same(opened, project.expected(table(100))["health"])


def test_a_correction_in_an_old_file_is_found_and_can_rebuild_by_itself(tmp_path):
    project = Project(tmp_path)
    project.steps["persistence"]["on_change"] = "rebuild"
    project.feed(table()[:60], "old")
    project.feed(table()[60:100], "new")
    project.run()
    project.feed(corrected(table(60)), "old")
    assert "corrected row" in project.run().warnings[0]
    project.assert_holds(corrected(table(100)))


def test_changed_parameters_are_named_and_only_that_step_need_be_rebuilt(tmp_path):
    project = Project(tmp_path)
    project.feed(table(100))
    project.run()
    project.steps["describe"]["descriptors"] = {"total": {"total_persistence": {"p": 2}}}
    with pytest.raises(tda.StaleError, match=r"total_persistence\.p was 1\.0 and is now 2\.0"):
        project.run()
    (step,) = project.run(rebuild=True, steps=["health"]).steps
    assert step.status == "rebuilt"
    squares = tda.describe(project.load("diagrams"), {"total": tda.TotalPersistence(2)})
    assert_same(project.load("health"), squares)


def test_fewer_columns_in_the_catalog_are_a_change(tmp_path):
    project = Project(tmp_path)
    project.feed(table(100))
    project.run()
    project.datasets["source"]["columns"] = ["a"]
    with pytest.raises(tda.StaleError, match="no longer has the channel 'b'"):
        project.run()
    project.run(rebuild=True)
    project.assert_holds(table(100)[["a"]])


def test_a_store_that_was_saved_by_hand_is_not_replaced_unasked(tmp_path):
    project = Project(tmp_path)
    project.feed(table(100))
    tda.save(xr.DataArray([1.0]), project.url("health"))
    with pytest.raises(tda.StaleError, match="not written by a describe step"):
        project.run()
    assert project.load("health").values.tolist() == [1.0]


def test_a_moved_project_carries_on(tmp_path):
    project = Project(tmp_path / "here", out="out")
    project.feed(table(100))
    project.run()
    shutil.move(tmp_path / "here", tmp_path / "there")
    table(130).to_csv(tmp_path / "there/data/rows.csv")
    assert tda.run(tmp_path / "there/pipeline.yaml").steps[0].new == 10


@pytest.mark.parametrize("format", ["netcdf", "zarr"])
@pytest.mark.parametrize("step", [{"windows": None, "filtration": "cubical"}, {}])
def test_a_gridded_field_with_a_360_day_calendar_grows(tmp_path, format, step):
    times = xr.date_range("2000", periods=40, calendar="360_day")
    values = np.random.default_rng(0).normal(size=(3, 40, 4)).astype("f4")
    field = xr.DataArray(values, {"lat": [1.0, 2, 3], "time": times, "lon": range(4)}, name="sst")
    project = Project(tmp_path, source={"format": format, "path": "data/field"})
    project.steps["persistence"] |= step
    for count in (25, 40):
        getattr(field[:, :count], f"to_{format}")(tmp_path / "data/field", mode="w")
        report = project.run()
    field = field.transpose("time", ...)
    items = field if step else tda.windows(field, 12, 3)
    expected = tda.persistence(items, project.steps["persistence"]["filtration"])
    assert report.steps[0].status == "appended"
    assert_same(project.load("diagrams"), expected)


@pytest.mark.parametrize("labelled", [True, False])
def test_a_file_of_one_time_keeps_the_other_labels_in_step(tmp_path, labelled):
    times = pd.date_range("2000", periods=21, freq="YS")
    labels = {"time": times, "lat": [-0.99, 1e-6, 1.01], "issue": ("time", np.arange(21))}
    field = xr.DataArray(table(63)["a"].values.reshape(21, 3), labels, ("time", "lat"), "sst")
    project = Project(tmp_path, source={"format": "netcdf", "path": "data"})
    project.steps["describe"] |= {"select": {"lat": 0}, "fit_until": 2014}
    field[:20].to_netcdf(tmp_path / "data/a.nc")
    project.run()
    field[20].drop_vars([] if labelled else "issue").to_netcdf(tmp_path / "data/b.nc")
    (tmp_path / "data/a.nc").unlink()
    if not labelled:
        with pytest.raises(tda.StaleError, match="no longer has the label 'issue'"):
            project.run()
        field = field.drop_vars("issue")
    project.run(rebuild=not labelled)
    expected = tda.persistence(tda.windows(field, 12, 3), tda.Sublevel())
    assert_same(project.load("diagrams"), expected)
    assert project.load("health")["lat"] == 1e-6


def test_rows_that_are_held_back_do_not_make_an_idle_run_read(tmp_path):
    project = Project(tmp_path)
    project.steps["persistence"]["hold_back"] = 5
    project.feed(table(100))
    project.run()
    with patch.object(Entry, "read", side_effect=AssertionError):
        project.run()
    project.steps["persistence"]["hold_back"] = 0
    project.run()
    project.assert_holds(table(100))


class TestGraphs:
    @pytest.fixture
    def project(self, tmp_path):
        source = {"format": "edges", "path": "data/*.csv"}
        project = Project(tmp_path, source=source)
        project.steps["persistence"] |= {"windows": None, "filtration": "graph_filtration"}
        project.steps["describe"]["descriptors"] = {"n": {"betti_curve": {"span": [0, 9]}}}
        for name in "ab":
            self.ring(project, name, 4)
        project.run()
        return project

    def ring(self, project, name, size):
        edges = {"graph": name, "source": range(size), "target": np.roll(range(size), 1)}
        project.feed(pd.DataFrame(edges).set_index("graph"), name)

    def test_new_graphs_are_appended_and_dropped_ones_kept(self, project):
        self.ring(project, "c", 2)
        (project.folder / "data/a.csv").unlink()
        assert [step.new for step in project.run().steps] == [1, 1]
        cycles = project.load("health")["n"].sel(homology=1)[:, -1]
        assert cycles.to_series().to_dict() == {"a": 1, "b": 1, "c": 0}
        assert project.run().steps[0].status == "up to date"

    def test_a_changed_graph_stops_the_run(self, project):
        self.ring(project, "b", 5)
        with pytest.raises(tda.StaleError, match="content of graph b has changed"):
            project.run()
        assert project.run(rebuild=True).steps[0].total == 2
