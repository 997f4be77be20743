"""A run on a scheduler that has no workers."""

import subprocess
import sys
import time

import dask
import pytest
from distributed import LocalCluster

import tdaflow as tda
from tdaflow.pipeline.cluster import PATIENCE_KEY
from tests.projects import Project, table


@pytest.fixture
def idle():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp"}
    with LocalCluster(n_workers=0, threads_per_worker=1, processes=False, **options) as cluster:
        yield cluster


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path)
    project.feed(table(100))
    return project


def test_the_wait_for_a_worker_ends_and_an_adaptive_cluster_gets_its_tasks(project, idle):
    with (
        dask.config.set({PATIENCE_KEY: "0.2s"}),
        pytest.raises(tda.TdaflowError, match="no worker"),
    ):
        project.run(scheduler=idle.scheduler_address)
    idle.adapt(minimum=0, maximum=1, interval="50ms", wait_count=1000)
    project.run(scheduler=idle.scheduler_address)
    project.assert_holds(table(100))


def test_an_interrupt_prints_no_traceback(project, idle):
    command = ["-m", "tdaflow", "run", project.pipeline, "--scheduler", idle.scheduler_address]
    with subprocess.Popen([sys.executable, *command], stderr=subprocess.PIPE, text=True) as run:
        while not idle.scheduler.tasks and run.poll() is None:
            time.sleep(0.05)
        run.terminate()  # As Ctrl-C, which a process in the background would ignore.
        said = run.communicate()[1]
    assert (run.returncode, "Traceback" in said) == (130, False), said
    assert "diagrams: interrupted" in said
