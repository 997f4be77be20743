"""How a reader's first pass goes through its files, and how much it keeps for the tasks."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

import dask
from dask.system import CPU_COUNT

from tdaflow.lazy.resources import resources

PART_BYTES = 2**21
"""The text that is parsed at a time."""
BLOCK_VALUES = 2**20
"""The numbers in one chunk of a lazy series."""
KEPT_BYTES = 64 * 2**20
"""A source up to this size is parsed once, and stays in memory. Tasks read a larger one again."""

_AHEAD = 16

Item = TypeVar("Item")
Result = TypeVar("Result")


def kept_values() -> int:
    """How many of a series' numbers may stay in memory."""
    # What is kept would travel to a cluster inside the graph, and through its scheduler.
    is_cluster = dask.config.get("scheduler", None) == "dask.distributed"
    return min(KEPT_BYTES // 8, BLOCK_VALUES) if is_cluster else KEPT_BYTES // 8


def ahead(
    function: Callable[[Item], Result], items: Iterable[Item], threads: int | None = None
) -> Iterator[Result]:
    """`map`, while threads fetch the next few items and work on them. Errors keep their order.

    By default there are as many threads as Dask would use on this machine.
    """
    items = iter(items)
    first = list(islice(items, 2))
    items = chain(first, items)
    threads = 1 if len(first) < 2 else threads or min(resources().threads, CPU_COUNT)
    if threads == 1:
        yield from map(function, items)
        return

    feeder, workers = ThreadPoolExecutor(1), ThreadPoolExecutor(threads)

    def begin() -> Future[Result] | None:
        return next((workers.submit(function, item) for item in items), None)

    try:
        begun = deque(feeder.submit(begin) for _ in range(min(2 * threads, _AHEAD)))
        while (work := begun.popleft().result()) is not None:
            begun.append(feeder.submit(begin))
            yield work.result()
    finally:
        feeder.shutdown(cancel_futures=True)
        workers.shutdown(cancel_futures=True)
