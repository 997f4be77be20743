"""Real materialisations of the manual's definitions."""

import runpy

import pytest
import yaml

from tdaflow.store.commit import locked
from tdaflow.store.place import Place
from tests.projects import table

TOOL, SETTINGS = "dagster", {"DAGSTER_HOME": "{home}", "DAGSTER_DISABLE_TELEMETRY": "1"}


@pytest.fixture
def defs(tool, project):
    return runpy.run_path(str(project.folder / "definitions.py"))["defs"]


@pytest.fixture
def launch(tool, defs, source):
    """Runs the schedule's job, and checks that Dagster has recorded no secret."""
    job = defs.resolve_schedule_def("hourly").job_name

    def launch(config=None):
        with tool.instance_for_test({"telemetry": {"enabled": False}}) as instance:
            result = defs.resolve_job_def(job).execute_in_process(
                config, instance, raise_on_error=False
            )
            records = instance.all_logs(result.run_id)
        assert source.token not in "".join(map(tool.serialize_value, records))
        return result, [record.user_message for record in records]

    return launch


def until(time):
    return {"ops": {"plant__diagrams": {"config": {"until": time}}}}


def materialised(result):
    events = [event.materialization for event in result.get_asset_materialization_events()]
    return {e.asset_key.path[-1]: {k: v.value for k, v in e.metadata.items()} for e in events}


def retries(result):
    return sum(event.is_step_up_for_retry for event in result.all_events)


def test_lineage_leads_from_the_source_through_every_step(defs):
    graph = defs.resolve_asset_graph()
    parents = {
        node.key.to_user_string(): [key.to_user_string() for key in node.parent_keys]
        for node in graph.asset_nodes
    }
    assert parents == {
        "plant/source": [],
        "plant/diagrams": ["plant/source"],
        "plant/health": ["plant/diagrams"],
        "plant/scores": ["plant/health"],
    }


def test_each_run_records_what_is_new(project, launch):
    result, _ = launch(until("2026-01-02"))
    assert result.success
    assert list(materialised(result)) == ["diagrams", "health"]  # The baseline has not ended.

    result, log = launch(until("2026-01-10"))
    diagrams, _, scores = materialised(result).values()
    assert (diagrams["status"], diagrams["new"]) == ("appended", 64)
    assert diagrams["dagster/row_count"] == 77
    assert [event["start"] for event in scores["new_events"]] == ["2026-01-07T08:00:00"]
    assert any("2026-01-07T08:00:00" in line for line in log)
    (check,) = result.get_asset_check_evaluations()
    assert (result.success, check.passed, check.severity.value) == (True, False, "WARN")

    result, _ = launch(until("2026-01-10"))
    assert {each["status"] for each in materialised(result).values()} == {"up to date"}
    assert result.get_asset_check_evaluations()[0].passed
    project.assert_holds(table(240))
    assert len(list(project.folder.glob("runs/pipeline/*.json"))) == 3


def test_a_stale_output_fails_at_once_until_it_is_rebuilt(project, launch):
    project.run()
    project.steps["persistence"]["windows"] = {"size": 12, "step": 4}
    project.write()
    result, _ = launch()
    assert (result.success, retries(result)) == (False, 0)
    (failure,) = result.get_step_failure_events()
    assert "windows.step was 3 and is now 4" in failure.step_failure_data.error.to_string()

    result, _ = launch(yaml.safe_load((project.folder / "run.yaml").read_text()))
    assert [each["status"] for each in materialised(result).values()] == ["rebuilt"] * 3
    project.assert_holds(table(240))


def test_a_lock_and_a_failing_source_are_retried(project, source, launch):
    source.answers = 1
    assert retries(launch()[0]) == 2
    source.answers = 1000
    with locked(Place.at(project.url("diagrams"))):
        result, _ = launch()
    assert (result.success, retries(result)) == (False, 2)


def test_names_are_made_fit_for_dagster(tool, project):
    from tdaflow.integrations.dagster import pipeline_assets

    project.datasets["my scores.v2"] = project.datasets["scores"]
    project.steps["monitor"]["output"] = "my scores.v2"
    project.write()
    result = tool.materialize(pipeline_assets(project.pipeline))
    assert list(materialised(result)) == ["diagrams", "health", "my_scores_v2"]


def test_an_exported_file_claims_no_row_count(tool, project):
    from tdaflow.integrations.dagster import pipeline_assets

    project.datasets["sheet"] = {"format": "csv", "path": "out/sheet.csv"}
    project.steps["export"] = {"input": "health", "output": "sheet"}
    project.write()
    found = materialised(tool.materialize(pipeline_assets(project.pipeline)))
    assert found["health"]["dagster/row_count"] == 130
    assert found["sheet"]["status"] == "created"
    assert "dagster/row_count" not in found["sheet"]
