"""Real flow runs, against a Prefect server on loopback."""

import json
import runpy
import time

import pytest

import tdaflow as tda
from tdaflow.store.commit import locked
from tdaflow.store.place import Place
from tests.projects import table

TOOL = "prefect"
SETTINGS = {
    "PREFECT_HOME": "{home}",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS": "false",
    "PREFECT_SERVER_UI_ENABLED": "false",
    "PREFECT_RESULTS_PERSIST_BY_DEFAULT": "true",
}


@pytest.fixture(scope="module")
def ask(tool):
    """Asks the server for its records of a kind, until they satisfy a condition."""
    import httpx
    from prefect.settings import get_current_settings
    from prefect.testing.utilities import prefect_test_harness

    def ask(kind, condition, **query):
        for _ in range(240):  # Logs and events reach the server in the background.
            url = f"{get_current_settings().api.url}/{kind}/filter"
            records = httpx.post(url, json=query, trust_env=False, timeout=60).json()
            if condition(records):
                return records
            time.sleep(0.5)
        pytest.fail(f"The server's {kind} stayed {records}")

    with prefect_test_harness(server_startup_timeout=300):
        yield ask


@pytest.fixture
def run_pipeline(ask):
    from tdaflow.integrations.prefect import run_pipeline

    return run_pipeline


def tasks_of(ask, state, count):
    def ended(runs):
        return sum(run["state_type"] in ("COMPLETED", "FAILED") for run in runs) == count

    chosen = {"id": {"any_": [str(state.state_details.flow_run_id)]}}
    return ask("task_runs", ended, flow_runs=chosen, sort="EXPECTED_START_TIME_ASC")


def test_the_example_reports_each_event_once(ask, project, source):
    plant = runpy.run_path(str(project.folder / "plant_flow.py"))["plant"]
    report = plant("2026-01-10")
    assert [(step.status, step.total) for step in report.steps] == [("created", 77)] * 3
    (file,) = project.folder.glob("runs/pipeline/*.json")
    assert json.loads(file.read_text()) == report.to_dict()
    (first,), (second,) = report.events, plant().events
    assert (first["start"], second["start"]) == ("2026-01-07T08:00:00", "2026-01-13T14:00:00")
    project.assert_holds(table())

    ours = {"event": {"name": ["tdaflow.event"]}, "order": "ASC"}
    events = ask("events", lambda page: page["total"] == 2, filter=ours)["events"]
    assert [event["payload"] for event in events] == [first, second]
    assert events[0]["resource"]["prefect.resource.id"] == "tdaflow.scores"
    logs = ask("logs", lambda logs: "Alert on a from 2026-01-13" in str(logs))
    assert any(first["id"] in log["message"] and log["task_run_id"] for log in logs)
    assert "diagrams: persistence started" in str(logs)
    assert source.token not in str([logs, events, report])


def test_each_step_is_a_task_after_its_input(ask, run_pipeline, project):
    state = run_pipeline(project.pipeline, until="2026-01-02", return_state=True)
    tasks = tasks_of(ask, state, 3)
    assert [task["name"] for task in tasks] == ["diagrams", "health", "scores"]
    upstream = [[each["id"] for each in task["task_inputs"].get("wait_for", [])] for task in tasks]
    assert upstream == [[], [tasks[0]["id"]], [tasks[1]["id"]]]


def test_a_stale_output_fails_at_once_until_it_is_rebuilt(ask, run_pipeline, project):
    project.run(until="2026-01-02")
    project.steps["persistence"]["windows"] = {"size": 12, "step": 4}
    project.write()
    state = run_pipeline(project.pipeline, retry_delay_seconds=0, return_state=True)
    with pytest.raises(tda.StaleError, match="step was 3 and is now 4"):
        state.result()
    assert tasks_of(ask, state, 1)[0]["run_count"] == 1
    report = run_pipeline(project.pipeline, rebuild=True, steps=["diagrams"])
    assert [step.status for step in report.steps] == ["rebuilt"]


def test_a_lock_is_retried(ask, run_pipeline, project):
    with locked(Place.at(project.url("diagrams"))):
        state = run_pipeline(project.pipeline, retry_delay_seconds=0, return_state=True)
    assert "Another run is writing" in state.message
    assert tasks_of(ask, state, 1)[0]["run_count"] == 3


def test_a_failure_shows_no_secret(ask, run_pipeline, project, source):
    source.answers = 1
    state = run_pipeline(project.pipeline, retries=0, return_state=True)
    chosen = {"flow_run_id": {"any_": [str(state.state_details.flow_run_id)]}}
    logs = ask("logs", lambda logs: str(logs).count("Finished in state Failed") == 2, logs=chosen)
    assert "Traceback" in str(logs)
    assert source.token not in str([logs, state.message, tasks_of(ask, state, 1)])
