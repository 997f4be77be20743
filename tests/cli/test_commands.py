"""The command line, as a user meets it."""

import json
import os
import subprocess
import sys

import jsonschema
import numpy as np
import pytest
import xarray as xr
import yaml
from click.testing import CliRunner

import tdaflow as tda
from tdaflow.cli import main
from tdaflow.pipeline.reference import names
from tdaflow.store.commit import writing
from tdaflow.store.place import Place
from tests.projects import STEPS, Project, table


@pytest.fixture
def cli(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def invoke(*arguments, code=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    return invoke


def test_the_demo_runs_offline_and_finds_its_change_of_regime(cli, tmp_path):
    cli("init", "demo")
    assert "5,689 (0 stored)" in cli("plan", "demo/pipelines/demo.yaml").stdout
    assert not (tmp_path / "demo/out").exists()
    result = cli("run", "demo/pipelines/demo.yaml", "--fail-on-alert", code=5)
    assert "diagrams: created, 5,689 new of 5,689" in result.stderr
    assert "\x1b" not in result.stderr
    (event,) = map(json.loads, result.stdout.splitlines())
    assert "2026-01-04T00:00" <= event["start"] < "2026-01-04T00:40"
    assert xr.open_zarr("demo/out/health.zarr")["total"].shape == (5689, 1, 2)
    assert cli("run", "demo/pipelines/demo.yaml", "--fail-on-alert", "--quiet").output == ""
    assert '"rips"' in cli("show", "demo/out/diagrams.zarr").stdout
    assert "intact" in cli("verify", "demo/out/diagrams.zarr").stdout
    cli(
        "plot",
        "demo/out/health.zarr",
        "--select",
        "homology=1",
        "--signal",
        "demo/out/diagrams.zarr",
    )
    cli("plot", "demo/out/diagrams.zarr", "--select", "time=2026-01-04T12:00", "-o", "one.svg")
    assert (tmp_path / "health.png").read_bytes().startswith(b"\x89PNG")
    assert "<svg" in (tmp_path / "one.svg").read_text("utf-8")
    cli("report", "demo/pipelines/demo.yaml")
    assert (tmp_path / "demo/runs/demo/report.html").read_text("utf-8").count("<img") >= 4
    cli("init", "demo")
    (tmp_path / "demo/catalog.yaml").write_text("mine")
    assert "exists already" in cli("init", "demo", code=1).stderr


def test_init_takes_the_users_own_file_whatever_it_is_called(cli, tmp_path):
    source = tmp_path / "1e3: {odd} ${name} #1.csv"
    table(100).to_csv(source, sep=";", decimal=",", date_format="%d/%m/%Y %H:%M")
    assert "dayfirst" in cli("init", "mine", "--from", source, code=1).stderr
    cli("init", "mine", "--from", source, "--option", "dayfirst=true")
    cli("validate", "mine/pipelines/demo.yaml")
    cli("run", "mine/pipelines/demo.yaml")
    health = tda.load("mine/out/health.zarr")
    assert health.indexes["time"][-1] == table(100).index[-1]
    assert np.isfinite(health["total"]).all()


def test_each_kind_of_failure_has_its_exit_code_and_a_short_message(cli, tmp_path):
    project = Project(tmp_path)

    def fails(code, *arguments):
        (line,) = cli(*arguments, code=code).stderr.splitlines()
        return line

    assert "no file" in fails(1, "validate", project.pipeline)
    assert "no store" in fails(1, "show", "nowhere.zarr")
    assert "cannot be read" in fails(2, "run", "absent.yaml")
    assert "Did you mean 'rips'" in fails(2, "explain", "ripz")
    project.feed(table(5))
    assert "longer than the series" in fails(1, "run", "-q", project.pipeline)
    project.feed(table(50))
    with writing(Place.at(project.url("diagrams"))):
        assert "Another run" in fails(4, "run", "-q", project.pipeline)
    cli("run", project.pipeline)
    project.feed(table(50) + 1)
    assert "--rebuild" in fails(3, "run", "-q", project.pipeline)
    reports = sorted(tmp_path.glob("runs/pipeline/*.json"))
    statuses = [json.loads(path.read_text())["status"] for path in reports]
    assert statuses == ["failed", "failed", "succeeded", "failed"]
    next(tmp_path.glob("out/health.zarr/total/c.*")).unlink()
    assert "total/c.0.0.0: missing" in cli("verify", project.url("health"), code=1).stdout


def test_a_run_on_a_scheduler_gives_the_same(cli, tmp_path, cluster):
    project = Project(tmp_path, STEPS)
    project.feed(table(200))
    before = cluster.scheduler.n_tasks
    cli("run", project.pipeline, "--scheduler", cluster.scheduler_address)
    assert cluster.scheduler.n_tasks > before
    project.assert_holds(table(200))


def test_every_listed_name_is_explained(cli):
    listed = cli("list").stdout
    for group in names().values():
        for name, model in group.items():
            assert f"  {name} " in listed
            explained = cli("explain", name).stdout
            assert all(f"`{field}`" in explained for field in model.model_fields)
    assert cli("explain", "TotalPersistence").stdout.startswith("total_persistence")


def test_the_schemas_accept_the_shipped_files_and_refuse_mistakes(cli, pytestconfig):
    catalog, pipeline = (json.loads(cli("schema", file).stdout) for file in ("catalog", "pipeline"))
    root = pytestconfig.rootpath
    jsonschema.validate(yaml.safe_load((root / "catalog.yaml").read_text()), catalog)
    for path in root.glob("pipelines/*.yaml"):
        jsonschema.validate(yaml.safe_load(path.read_text()), pipeline)
    steps = [{verb: params} for verb, params in STEPS.items()]
    jsonschema.validate({"steps": steps}, pipeline)
    for wrong in ("ripz", {"rips": {"treshold": 1}}):
        step = {"persistence": {**STEPS["persistence"], "filtration": wrong}}
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate({"steps": [step]}, pipeline)


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "tdaflow", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "Exit codes" in result.stdout
    assert not any(name in result.stderr for name in ("numpy", "dask", "pydantic"))


def test_a_run_on_threads_loads_no_library_that_it_does_not_need(tmp_path):
    project = Project(tmp_path, STEPS)
    project.feed(table(200))
    command = [sys.executable, "-X", "importtime", "-m", "tdaflow", "run", project.pipeline]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition(" ")[2].partition(".")[0] for line in result.stderr.splitlines()}
    assert "xarray" in loaded
    assert not loaded & {"distributed", "matplotlib", "rich", "sklearn"}


def test_only_the_first_run_says_that_it_is_compiling(tmp_path):
    project = Project(tmp_path, STEPS)
    project.feed(table(200))
    command = [sys.executable, "-m", "tdaflow", "run", "--rebuild", project.pipeline]
    fresh = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "compiled")}
    runs = [subprocess.run(command, capture_output=True, env=fresh, check=True) for _ in range(2)]
    assert [run.stderr.count(b"Compiling") for run in runs] == [1, 0]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_gets_progress_bars(tmp_path):
    project = Project(tmp_path)
    project.feed(table())
    ours, theirs = os.openpty()
    command = [sys.executable, "-m", "tdaflow", "run", project.pipeline]
    shown = b""
    with subprocess.Popen(command, stderr=theirs, env=os.environ | {"TERM": "xterm"}):
        while b"Report:" not in shown and b"Error" not in shown:
            shown += os.read(ours, 2**16)
    assert "━" in shown.decode()
    assert b"INFO diagrams" not in shown


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_sigterm_ends_a_run_with_its_code_and_its_report(tmp_path):
    project = Project(tmp_path)
    project.feed(table())
    command = [sys.executable, "-m", "tdaflow", "run", project.pipeline, "--wait", "300"]
    with (
        writing(Place.at(project.url("diagrams"))),
        subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as child,
    ):
        assert "persistence started" in child.stderr.readline()
        child.terminate()
        assert "Interrupted" in child.stderr.read()
    (report,) = tmp_path.glob("runs/pipeline/*.json")
    assert (child.returncode, json.loads(report.read_text())["status"]) == (130, "failed")
