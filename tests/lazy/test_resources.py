"""A task has one core, and leaves the process as it found it."""

import subprocess
import sys

import pytest

from tdaflow.core import memory
from tdaflow.lazy.resources import USABLE, resources, task_limits

OVERLAPPING_TASKS = """
from concurrent.futures import ThreadPoolExecutor
from threadpoolctl import threadpool_info, threadpool_limits
from tdaflow.lazy.resources import task_limits

def threads():
    return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

usual = threads()
tasks = [(ThreadPoolExecutor(1), task_limits()) for _ in range(2)]
for pool, limits in tasks:
    pool.submit(limits.__enter__).result()
for pool, limits in tasks:
    assert pool.submit(threads).result() <= {1}
    pool.submit(limits.__exit__, None, None, None).result()
assert threads() == usual
with threadpool_limits(1):
    assert threads() <= {1}
"""


def test_blas_is_restored_when_another_thread_ends_last(monkeypatch):
    # In a process of its own, where no earlier test has touched the limits.
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "2")
    subprocess.run([sys.executable, "-c", OVERLAPPING_TASKS], check=True)


@pytest.mark.parametrize("name", ["memory.max", "memory/memory.limit_in_bytes"])
def test_a_container_has_only_its_own_memory(name, tmp_path, monkeypatch):
    (tmp_path / "memory").mkdir()
    (tmp_path / "memory.high").write_text("max\n")
    (tmp_path / name).write_text("1000000\n")
    monkeypatch.setattr(memory, "_CGROUP", tmp_path)
    assert memory.machine_memory.__wrapped__() == 1_000_000


def test_a_task_on_a_cluster_has_the_memory_of_its_worker(client):
    def budget():
        with task_limits():
            return memory.memory_budget()

    assert resources() == (2, 2e9, 1)
    assert client.submit(budget).result() == USABLE * 2e9
