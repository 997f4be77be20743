"""What the active scheduler offers a task: memory, and one core."""

import sys
import threading
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple

import dask
from dask.system import CPU_COUNT
from threadpoolctl import LibController, ThreadpoolController

from tdaflow.core.errors import DataWarning
from tdaflow.core.memory import budgeted, machine_memory

USABLE = 0.6
"""The share of a process's memory that tasks may use. A worker starts to spill above it."""
_SERIAL = ("sync", "synchronous", "single-threaded", dask.get)


class Resources(NamedTuple):
    """The scheduler's threads in all, and the memory and threads of its tightest process."""

    threads: int
    process_memory: float
    process_threads: int

    def task_memory(self, tasks: int = sys.maxsize) -> float:
        """Bytes for each task of a job that has this many."""
        return USABLE * self.process_memory / max(1, min(tasks, self.process_threads))


def resources() -> Resources:
    """What the default client's cluster has or, without one, this machine."""
    workers: Any = ()
    if distributed := _distributed():
        with suppress(ValueError):  # There is no client.
            cluster = distributed.default_client().scheduler_info(n_workers=-1)
            workers = cluster.get("workers", {}).values()
    if sizes := [(w["memory_limit"] or machine_memory(), w["nthreads"]) for w in workers]:
        return Resources(sum(n for _, n in sizes), *min(sizes, key=lambda s: s[0] / s[1]))
    serial = dask.config.get("scheduler", None) in _SERIAL
    threads = 1 if serial else dask.config.get("num_workers", None) or CPU_COUNT
    return Resources(threads, machine_memory(), threads)


@contextmanager
def task_limits(memory: float | None = None) -> Iterator[None]:
    """Inside a task: hold BLAS to one thread, and budget ``memory`` bytes at most."""
    memory = memory or USABLE * machine_memory()
    if distributed := _distributed():  # The cluster may have started after the graph was built.
        with suppress(ValueError):  # This is no worker.
            limit = distributed.get_worker().memory_manager.memory_limit
            memory = min(memory, USABLE * (limit or machine_memory()))
    with budgeted(memory), _one_blas_thread:
        yield


def warn_client(message: str) -> None:
    """Warn in this process and, from a cluster's worker, in the user's too."""
    (_distributed() or warnings).warn(message, DataWarning)


def _distributed() -> Any:
    """The package, if anybody has imported it. Else there is no cluster, and it is slow to load."""
    return import_module("distributed") if "distributed" in sys.modules else None


class _OneBlasThread:
    """Every task sets the limit, which may be its thread's or the process's. The last lifts it."""

    def __init__(self) -> None:
        self._lock, self._tasks = threading.Lock(), 0
        self._usual: dict[str, tuple[LibController, int]] = {}

    def __enter__(self) -> None:
        with self._lock:
            for library in _blas("scipy.linalg" in sys.modules).lib_controllers:
                if (threads := library.num_threads) != 1:
                    self._usual.setdefault(library.filepath, (library, threads))
                    _set_threads([(library, 1)])
            self._tasks += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._tasks -= 1
            if self._usual and not self._tasks:
                _set_threads(self._usual.values())
                self._usual.clear()


def _set_threads(counts: Iterable[tuple[LibController, int]]) -> None:
    # Once a thread has set OpenBLAS, threadpoolctl ignores all others until that thread leaves
    # a limit. So it leaves one on no library, and any task can undo what another did.
    with _blas(False).select().limit(limits=1):
        for library, threads in counts:
            library.set_num_threads(threads)


@cache
def _blas(with_scipy: bool) -> ThreadpoolController:
    """Looking for the libraries takes milliseconds, and only SciPy adds one to NumPy's."""
    return ThreadpoolController().select(user_api="blas")


_one_blas_thread = _OneBlasThread()
