"""A line that is still being written waits, and one that only lacks its end is taken."""

import os
import time

import pytest

from tdaflow.pipeline.rows import kept_rows
from tdaflow.pipeline.unfinished import PATIENCE
from tdaflow.store.place import Place
from tests.projects import Project, table

ROWS = table(141) + 1000


def text(rows):
    return rows.to_csv(float_format="%.3f")


def taken(project):
    return kept_rows(Place.at(project.url("diagrams")))


@pytest.mark.parametrize("cut", [7, 22])
@pytest.mark.parametrize("name", ["rows", "next"])
def test_a_cut_line_raises_no_alert_and_no_error(tmp_path, cut, name):
    project = Project(tmp_path, ("persistence", "describe", "monitor"))
    (tmp_path / "data/rows.csv").write_text(text(ROWS[:120]))
    project.run()
    file, whole = tmp_path / f"data/{name}.csv", text(ROWS[120 * (name == "next") :])
    file.write_text(whole[:-cut])
    assert project.run().events == []
    assert len(taken(project)) == 140
    file.write_text(whole)
    assert {step.status for step in project.run().steps} == {"appended"}
    project.assert_holds(ROWS.round(3))


def test_a_short_last_line_is_taken_once_its_file_has_rested(tmp_path):
    project, file = Project(tmp_path), tmp_path / "data/rows.csv"
    file.write_text(text(ROWS[:50]) + "2026-01-03 02:00:00,1,2")
    project.run()
    assert len(taken(project)) == 50
    os.utime(file, (0, time.time() - PATIENCE))
    project.run()
    assert taken(project)[50].values.tolist() == [1, 2]
    file.touch()
    assert project.run().steps[0].status == "up to date"
    project.run(rebuild=True)
    assert len(taken(project)) == 51


@pytest.mark.parametrize("name", ["{}.csv", "latest.csv"])
def test_exports_that_never_end_their_last_line_are_taken_whole(tmp_path, name):
    project = Project(tmp_path)
    for day in range(3):
        export = text(ROWS[24 * day :][:24]).rstrip()
        (tmp_path / "data" / name.format(day)).write_text(export[:-2] if day else export)
        project.run()
        assert len(taken(project)) == 24 * day + 24


def test_the_other_sensors_wait_with_the_one_that_is_cut(tmp_path):
    project = Project(tmp_path, source={"format": "csv", "path": "data", "by_file": True})
    for rows, cut in [(50, None), (60, -7), (70, None)]:
        (tmp_path / "data/a.csv").write_text(text(ROWS["a"][:rows].rename("value"))[:cut])
        (tmp_path / "data/b.csv").write_text(text(ROWS["b"][:rows].rename("value")))
        assert project.run().warnings == []
        assert taken(project).count() == 2 * (rows - bool(cut))


def test_a_plot_of_the_signal_leaves_the_cut_line_too(tmp_path):
    project = Project(tmp_path)
    project.datasets["picture"] = {"format": "svg", "path": "health.svg"}
    project.steps["plot"] = {"input": "health", "signal": "source", "output": "picture"}
    (tmp_path / "data/rows.csv").write_text(text(ROWS)[:-22])
    assert project.run().steps[-1].status == "created"


def test_a_line_that_lacks_a_field_waits_however_long_it_is(tmp_path):
    project = Project(tmp_path)
    (tmp_path / "data/rows.csv").write_text(text(ROWS[:50]) + "2026-01-03 02:00:00,1." + "0" * 30)
    project.run()
    assert len(taken(project)) == 50


def test_a_rebuild_for_an_old_correction_leaves_the_cut_line(tmp_path):
    project, file = Project(tmp_path), tmp_path / "data/2.csv"
    project.feed(ROWS[:50], "1")
    project.run()
    project.feed(ROWS[:50] + 1, "1")
    file.write_text(text(ROWS[50:60])[:-7])
    os.utime(file, (0, time.time() + 1))
    project.run(rebuild=True)
    assert len(taken(project)) == 59
