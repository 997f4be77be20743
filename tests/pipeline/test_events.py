"""Every event is reported once, and none is lost when a run or a receiver fails."""

import json
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest

import tdaflow as tda
from tdaflow.pipeline import delivery
from tdaflow.store.place import Place
from tests.projects import Project, table


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path, ("persistence", "describe", "monitor"))


@pytest.fixture
def hook(monkeypatch):
    """A receiver on loopback, whose URL is in the environment."""
    state = SimpleNamespace(status=200, events=[])

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            state.events += body["events"] if state.status == 200 else []
            state.login = self.headers["Authorization"]
            self.send_response(state.status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("HOOK", f"http://127.0.0.1:{server.server_port}/very-secret")
        monkeypatch.setenv("no_proxy", "*")
        monkeypatch.setattr(delivery, "_PAUSES", (0, 0))
        yield state
        server.shutdown()


def starts(events):
    return [(event["start"], event["channel"]) for event in events]


FIRST, SECOND = ("2026-01-07T08:00:00", "a"), ("2026-01-13T14:00:00", "a")


def test_each_run_reports_only_its_new_events(project):
    reported = []
    for rows in (60, 140, 156, 200, 400):  # The third run ends in the middle of an event.
        project.feed(table(rows))
        report = project.run()
        reported.append((report.steps[-1].status, starts(report.events)))
    assert reported == [
        ("waiting", []),
        ("created", []),
        ("appended", [FIRST]),
        ("appended", []),
        ("appended", [SECOND]),
    ]
    assert project.run(rebuild=True).events == []
    lines = Path(project.out, "events.jsonl").read_text().splitlines()
    assert starts(map(json.loads, lines)) == [FIRST, SECOND]


def test_a_series_that_goes_missing_is_an_event(project):
    project.feed(table(120))
    project.run()
    project.feed(table()[120:140].assign(b=None), "without_b")
    (event,) = project.run().events
    assert (event["kind"], event["channel"], event["peak"]) == ("missing", "b", None)


@pytest.mark.parametrize("status", [500, 302])
def test_a_failed_webhook_is_tried_again_and_its_url_goes_nowhere(project, hook, status, caplog):
    project.steps["monitor"]["webhook"] = "${HOOK}"
    project.feed(table())
    hook.status = status
    with pytest.raises(tda.TdaflowError, match=f"status {status}") as caught:
        project.run()
    hook.status = 200
    assert starts(project.run().events) == [FIRST, SECOND]
    project.run()
    assert starts(hook.events) == [FIRST, SECOND]
    written = b"".join(path.read_bytes() for path in project.folder.rglob("*") if path.is_file())
    assert "very-secret" not in written.decode("latin-1") + caplog.text + str(caught.value)


def test_events_of_a_run_that_fails_later_come_again_but_reach_the_webhook_once(project, hook):
    project.steps["monitor"]["webhook"] = "${HOOK}"
    project.steps["pairwise"] = {
        "input": "diagrams",
        "select": {"channel": "z"},
        "measure": "betti_kernel",
        "output": "gram",
    }
    project.feed(table(200))
    with pytest.raises(tda.InputError, match="no channel 'z'"):
        project.run()
    del project.steps["pairwise"]
    assert project.run().events == hook.events
    assert starts(hook.events) == [FIRST]


def test_a_rebuild_announces_what_late_rows_bring_and_nothing_twice(project):
    project.feed(table().drop(table().index[145:170]))
    assert [event["start"][:10] for event in project.run().events] == ["2026-01-13"]
    project.feed(table())
    assert starts(project.run(rebuild=True).events) == [FIRST]


def test_a_series_without_a_baseline_is_pointed_out(project):
    rows = table(200)
    rows.iloc[:150, 1] = None
    project.feed(rows)
    assert any("can never alert" in warning for warning in project.run().warnings)


def test_a_failing_webhook_holds_up_no_later_step_and_waiting_is_no_failure(project, hook):
    project.steps["monitor"]["webhook"] = "${HOOK}"
    project.steps["export"] = {"input": "scores", "output": "table"}
    project.datasets["table"] = {"format": "csv", "path": "scores.csv"}
    project.feed(table(60))
    assert [step.status for step in project.run().steps[-2:]] == ["waiting", "waiting"]
    project.feed(table())
    hook.status = 500
    with pytest.raises(tda.TdaflowError, match="webhook"):
        project.run()
    assert (project.folder / "scores.csv").exists()


def test_a_dimension_named_id_does_not_take_the_place_of_the_events_own(project):
    project.datasets["source"] |= {"time": "time", "id": "id"}
    project.feed(table().rename_axis(columns="id").stack().rename("value"))
    reported = project.run().events
    assert [event["series_id"] for event in reported] == ["a", "a"]
    assert len({event["id"] for event in reported}) == 2


def test_a_webhook_may_have_a_user_and_password(hook):
    delivery.post(os.environ["HOOK"].replace("//", "//Aladdin:open%20sesame@"), [{"id": "1"}])
    assert (hook.events, hook.login) == ([{"id": "1"}], "Basic QWxhZGRpbjpvcGVuIHNlc2FtZQ==")


def test_pipelines_that_share_a_file_of_events_lose_none(tmp_path):
    file = Place.at(tmp_path / "events.jsonl")
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda n: delivery.append_lines(file, [{"id": n}]), range(12)))
    lines = (tmp_path / "events.jsonl").read_text().splitlines()
    assert sorted(json.loads(line)["id"] for line in lines) == list(range(12))
