"""A correction of the newest rows redoes only what follows from them, in one commit."""

from unittest.mock import patch

import numpy as np
import pytest

import tdaflow as tda
from tests.faults import disk_fills_after
from tests.projects import STEPS, Project, assert_equal_output, small_batches, table
from tests.samples import assert_same

MONITORED = ("persistence", "describe", "monitor")


def behind(rows, lag):
    """The first rows, of which channel a has yet to report the last few."""
    known = table(rows).copy()
    known.iloc[rows - lag :, 0] = np.nan
    return known


def fed(project, rows, **options):
    project.feed(rows)
    with small_batches(10), patch("tdaflow.store.diagrams._SMALL_BLOCK", 0):
        return project.run(**options)


def test_each_correction_redoes_the_last_blocks_and_brings_its_events(tmp_path, folder):
    project = Project(tmp_path, STEPS, folder)
    fed(project, behind(162, 13))
    opened = project.load("health")
    for rows, lag, anomalies in [(201, 4, ["2026-01-07T08:00:00"]), (201, 0, [])]:
        report = fed(project, behind(rows, lag))
        assert {step.status for step in report.steps} == {"rebuilt"}
        assert all(step.total - step.new >= 30 for step in report.steps[:3])
        assert report.steps[0].missing == 2 * bool(lag)
        assert [e["start"] for e in report.events if e["kind"] == "anomaly"] == anomalies
        project.assert_holds(behind(rows, lag))
        if lag:
            assert_same(opened, project.expected(behind(162, 13))["health"])
    assert {step.status for step in fed(project, table(250)).steps} == {"appended"}
    project.assert_holds(table(250))
    assert [tda.verify(project.url(step.output)) for step in report.steps] == [{}] * 4


def test_rows_that_are_in_no_window_yet_make_it_an_append(tmp_path):
    project = Project(tmp_path, STEPS)
    fed(project, behind(122, 2))
    assert {step.status for step in fed(project, table(122)).steps} == {"up to date"}
    fed(project, behind(125, 1))
    assert {step.status for step in fed(project, table(140)).steps} == {"appended"}
    project.assert_holds(table(140))


def test_a_baseline_that_held_the_corrected_rows_is_learned_again(tmp_path):
    project = Project(tmp_path, MONITORED)
    fed(project, behind(105, 12))
    assert fed(project, table(130)).steps[2].new == 40
    project.assert_holds(table(130))


def test_a_step_that_missed_two_corrections_starts_again(tmp_path):
    project = Project(tmp_path)
    fed(project, behind(120, 30))
    for rows in (behind(201, 3), table(250)):
        fed(project, rows, steps=["diagrams"])
    assert project.run().steps[1].new == 80
    project.assert_holds(table(250))


@pytest.mark.parametrize("lag", [1, 7, 200])
def test_prepared_rows_are_followed_to_their_windows(tmp_path, lag):
    project, steps = Project(tmp_path), [{"resample": {"every": "2h"}}, "difference"]
    project.steps["persistence"] |= {"prepare": steps, "windows": {"size": 5}}
    fed(project, behind(201, lag))
    fed(project, table(230)[["b", "a"]])
    series = tda.prepare(tda.read_csv(tmp_path / "data/rows.csv", columns=["a", "b"]), *steps)
    assert_same(project.load("diagrams"), tda.persistence(tda.windows(series, 5), tda.Sublevel()))


@pytest.mark.parametrize("share", [0.3, 0.5, 0.8])
def test_a_correction_that_fails_leaves_the_old_results_or_the_new(tmp_path, share):
    trial, project = (Project(tmp_path / name, MONITORED) for name in ("trial", "real"))
    for each in (trial, project):
        fed(each, behind(141, 5))
    with disk_fills_after(10**9) as writes:
        fed(trial, table(180))
    with disk_fills_after(int(share * len(writes))), pytest.raises(tda.StoreError):
        fed(project, table(180))
    states = [project.expected(rows) for rows in (behind(141, 5), table(180))]
    for name in states[0]:
        stored = project.load(name)
        assert_equal_output(stored, states[stored.sizes["time"] > 44][name])
    fed(project, table(180))
    project.assert_holds(table(180))


def test_the_last_value_of_a_sensor_that_is_behind_may_change_and_no_earlier_one(tmp_path):
    project, rows = Project(tmp_path), behind(120, 10)
    fed(project, rows)
    rows.iloc[109, 0] = 7
    fed(project, rows)
    project.assert_holds(rows)
    rows.iloc[110, 0] = rows.iloc[115, 1] = 7
    with pytest.raises(tda.StaleError, match=r"1 corrected .* 19:00:00 \(channel b, "):
        fed(project, rows)
