"""Rows that only the store still has are never lost, and never mixed with other data."""

import shutil

import numpy as np
import pandas as pd
import pytest

import tdaflow as tda
from tests.projects import Project, table
from tests.samples import assert_same


@pytest.fixture
def project(tmp_path):
    """It has seen 100 rows, and its source keeps only the last 30."""
    project = Project(tmp_path / "here")
    project.feed(table(100))
    project.run()
    project.feed(table()[70:100])
    return project


def test_a_new_column_is_missing_in_the_past(project):
    rows = table(100).assign(c=np.where(np.arange(100) < 70, np.nan, 1.0))
    project.feed(rows[70:])
    project.run(rebuild=True)
    project.assert_holds(rows)


def test_a_moved_and_corrected_source_is_the_same_series(project):
    rows = table(100)
    rows.iloc[80, 0] = 9
    project.feed(rows[70:])
    shutil.move(project.folder / "data", project.folder / "elsewhere")
    project.datasets["source"]["path"] = "elsewhere"
    project.run(rebuild=True)
    project.assert_holds(rows)


def test_another_source_is_not_spliced_on(project):
    table()[200:260].to_csv(project.folder / "other.csv")
    project.datasets["source"]["path"] = "other.csv"
    with pytest.raises(tda.StaleError, match="keeps no stored row"):
        project.run()
    project.run(rebuild=True)
    project.assert_holds(table()[200:260])


def test_a_rebuild_up_to_some_time_keeps_the_later_rows(project):
    project.run(rebuild=True, until="2026-01-02")
    project.assert_holds(table(48))
    assert project.run(until="2026-01-02").steps[0].status == "up to date"
    project.run()
    project.assert_holds(table(100))


@pytest.mark.parametrize(("key", "rebuild"), [("channel/c.0", True), ("zarr.json", False)])
def test_damaged_rows_are_not_replaced_by_fewer(project, key, rebuild):
    (project.folder / "out/diagrams.zarr/_tdaflow/input" / key).unlink()
    assert tda.verify(project.url("diagrams")) == {f"_tdaflow/input/{key}": "missing"}
    with pytest.raises(tda.StoreError, match="no longer reaches back"):
        project.run(rebuild=rebuild)
    project.assert_holds(table(100))


def test_a_log_that_was_just_rotated_is_nothing_new(project):
    project.feed(table(0))
    assert project.run().steps[0].status == "up to date"
    project.run(rebuild=True)
    project.assert_holds(table(100))


@pytest.mark.parametrize("cut", [2, 6])
def test_a_half_written_line_is_mended_with_the_same_fitted_specs(tmp_path, cut):
    project = Project(tmp_path)
    project.steps["describe"]["descriptors"]["betti"] = {"betti_curve": {"resolution": 3}}
    (tmp_path / "data/rows.csv").write_text(table(99).to_csv()[:-cut])
    project.run()
    fitted = project.load("health")["betti"].attrs["descriptor"]
    project.feed(table(200))
    project.run()
    assert_same(project.load("diagrams"), project.expected(table(200))["diagrams"])
    assert project.load("health")["betti"].attrs["descriptor"] == fitted


@pytest.mark.parametrize(("hold_back", "status"), [(0, "rebuilt"), (5, "appended")])
def test_a_sensor_that_reports_late_does_not_stop_the_schedule(tmp_path, hold_back, status):
    project = Project(tmp_path, source={"format": "csv", "path": "data", "by_file": True})
    project.steps["persistence"]["hold_back"] = hold_back
    for lengths in ({"a": 60, "b": 56}, {"a": 90, "b": 90}):
        for name, length in lengths.items():
            project.feed(table(length)[name].rename("value"), name)
        report = project.run()
    assert report.steps[0].status == status
    stored = project.load("diagrams").sel(channel="value", drop=True).rename(file="channel")
    assert_same(stored, project.expected(table(90 - hold_back))["diagrams"])


@pytest.mark.parametrize(
    "spoil", [lambda rows: rows[2:], lambda rows: rows.mask(rows == rows.iloc[0])]
)
def test_a_change_at_the_start_of_a_growing_file_is_found(tmp_path, spoil):
    project = Project(tmp_path)
    project.feed(table(50), "1")
    project.feed(table()[50:70], "2")
    project.run()
    project.feed(spoil(table()[50:110]), "2")
    with pytest.raises(tda.StaleError, match="2026-01-03 02:00"):
        project.run()
    project.run(rebuild=True)
    project.assert_holds(pd.concat([table(50), spoil(table()[50:110])]))


def test_a_gap_between_files_is_reported_once_and_a_lost_column_is_an_error(tmp_path):
    project = Project(tmp_path)
    project.feed(table(50), "1")
    project.run()
    for stop, expected in [(220, [True]), (240, [])]:
        project.feed(table()[200:stop], "2")
        assert ["1 new gap" in warning for warning in project.run().warnings] == expected
    project.feed(table()[240:260][["a"]], "3")
    with pytest.raises(tda.InputError, match=r"3\.csv has numbers under \['a'\]"):
        project.run()


def test_fitting_waits_for_its_period(tmp_path):
    project = Project(tmp_path)
    project.steps["describe"] |= {"descriptors": {"b": "betti_curve"}, "fit_until": "2026-01-04"}
    project.feed(table(200))
    assert project.run(until="2026-01-02").steps[1].status == "waiting"
    project.run()
    diagrams = project.load("diagrams")
    betti = tda.fit(tda.BettiCurve(), diagrams.sel(time=slice(None, "2026-01-04")))
    assert_same(project.load("health"), tda.describe(diagrams, {"b": betti}))


def test_a_timed_edge_list_gives_closed_windows_and_may_drop_old_rows(tmp_path):
    source = {"format": "edges", "path": "data", "time": "time", "duration": "1D"}
    project = Project(tmp_path, ["persistence"], source=source)
    project.steps["persistence"] |= {"windows": None, "filtration": "graph_filtration"}
    edges = (table().abs() * 9).astype(int).set_axis(["source", "target"], axis=1)
    for start, stop, days in [(0, 60, 2), (0, 70, 2), (36, 80, 3), (36, 100, 4)]:
        project.feed(edges[start:stop])
        assert project.run().steps[0].total == days
    project.feed(edges[:100])
    graphs = tda.read_edges(tmp_path / "data", time="time", duration="1D")[:4]
    stored = project.load("diagrams").drop_vars("digest")
    assert_same(stored, tda.persistence(graphs, tda.GraphFiltration()))


def test_a_file_of_items_that_sorts_before_the_others_is_named(tmp_path):
    project = Project(tmp_path, ["persistence"], source={"format": "ucr", "path": "data/*.tsv"})
    project.steps["persistence"]["windows"] = None
    for count, name in enumerate("bc", 1):
        (tmp_path / f"data/{name}.tsv").write_text(f"x\t0\t{count}\t0.5\n")
        assert project.run().steps[0].total == count
    (tmp_path / "data/a.tsv").write_text("x\t0\t9\t0.5\n")
    with pytest.raises(tda.StaleError, match=r"sample 0 is now in a\b.* must sort last"):
        project.run()


def test_a_sensor_that_began_after_the_baseline_is_named(tmp_path):
    project, rows = Project(tmp_path, ("persistence", "describe", "monitor")), table(200)
    rows.iloc[:150, 1] = np.nan
    project.feed(rows)
    assert any("The first is channel b." in warning for warning in project.run().warnings)
