"""What the plug-ins share, which needs none of their tools."""

import importlib
import json
import logging
import shutil
import socket
import sys
import traceback

import dask
import pytest

import tdaflow as tda
from tdaflow.integrations.orchestration import run_logged
from tdaflow.store.commit import locked
from tdaflow.store.place import Place

LOGGER = logging.getLogger("task")


@pytest.mark.parametrize("name", ["airflow", "dagster", "prefect", "intake"])
def test_a_missing_tool_names_its_extra(name, monkeypatch):
    for module in [name, *(each for each in sys.modules if each.startswith(f"{name}."))]:
        monkeypatch.setitem(sys.modules, module, None)
    monkeypatch.delitem(sys.modules, f"tdaflow.integrations.{name}", raising=False)
    with pytest.raises(ImportError, match=rf"pip install 'tdaflow\[{name}\]'") as caught:
        importlib.import_module(f"tdaflow.integrations.{name}")
    assert isinstance(caught.value, tda.TdaflowError)


def test_progress_and_events_go_to_the_task_log_only(project, caplog):
    run_logged(LOGGER, project.pipeline, None, None)
    caplog.set_level(logging.INFO, "task")
    warned = [record.name for record in caplog.records if record.message.startswith("event:")]
    assert warned == ["task", "task"]
    run_logged(LOGGER, project.pipeline, None, None)
    assert ("task", logging.INFO, "scores: monitor started") in caplog.record_tuples
    assert not logging.getLogger("tdaflow").filters


def test_no_failure_of_a_source_shows_its_token(project, source):
    source.answers = 1000
    run_logged(LOGGER, project.pipeline, None, None)
    assert source.requests > 1
    for answers in range(source.requests):  # Each request of a whole run fails in turn.
        shutil.rmtree(project.out, ignore_errors=True)
        source.answers, source.requests = answers, 0
        with pytest.raises(tda.TdaflowError) as caught:
            run_logged(LOGGER, project.pipeline, None, None)
        assert source.token not in "".join(traceback.format_exception(caught.value))
        assert caught.value.__context__ is None


def test_an_unexpected_failure_keeps_its_type_and_frames(project, monkeypatch):
    def fragile(*args, **options):
        raise KeyError(project.folder.name.upper())

    monkeypatch.setattr(tda, "run", fragile)
    with pytest.raises(tda.TdaflowError, match="failed with KeyError") as caught:
        run_logged(LOGGER, project.pipeline, None, None)
    text = "".join(traceback.format_exception(caught.value))
    assert "in fragile" in text
    assert project.folder.name.upper() not in text


def test_a_silent_scheduler_is_named(project):
    with socket.socket() as deaf, dask.config.set({"distributed.comm.timeouts.connect": "0.1s"}):
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(tda.TdaflowError, match=f"No Dask scheduler answers at {address}"):
            run_logged(LOGGER, project.pipeline, None, address)


def test_the_steps_of_a_job_share_a_report_that_follows_their_retries(project):
    def reported():
        (file,) = project.folder.glob("runs/pipeline/*.json")
        report = json.loads(file.read_text())
        return report["status"], [step["status"] for step in report["steps"]], len(report["events"])

    project.run(steps=["diagrams"], job="a/1")
    with locked(Place.at(project.url("health"))), pytest.raises(tda.LockedError):
        project.run(steps=["health"], job="a/1")
    assert reported() == ("failed", ["created", "failed"], 0)
    for output in ("health", "scores"):
        project.run(steps=[output], job="a/1")
    assert reported() == ("succeeded", ["created"] * 3, 2)
    project.run(steps=["scores"], job="a/2")
    assert len(list(project.folder.glob("runs/pipeline/*.json"))) == 2
