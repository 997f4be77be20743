"""A task has one core, and leaves the process as it found it."""

import subprocess
import sys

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
