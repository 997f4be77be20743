"""How a job is cut into tasks."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tdaflow.core.memory import budgeted
from tdaflow.filtrations.base import Cost, Filtration
from tdaflow.lazy.cells import BAR_BYTES, CELL_BYTES
from tdaflow.lazy.resources import resources

TASK_SECONDS = 0.25
"""Long enough to hide the scheduler's two milliseconds a task."""
SHORTEST_TASK = 0.01
MOST_TASKS = 10_000
BLOCK_BYTES = 16 * 2**20
"""What a task may read or return, which keeps memory flat however long the job is."""


class Plan(NamedTuple):
    """How equal items are shared among tasks."""

    cost: Cost
    """Of one item."""
    capacity: int
    """How many items a task takes."""
    memory: float
    """The bytes that a task may use."""


def plan(
    filtration: Filtration, shape: tuple[int, ...], step: int | None, items: int, nbytes: float
) -> Plan:
    """The plan for so many items of this shape, for each of which a task reads ``nbytes``."""
    machine = resources()
    memory = machine.task_memory(items)
    with budgeted(memory):
        cost = filtration.cost(shape, step)
    return Plan(cost, items_per_task(cost, items, nbytes, machine.threads), memory)


def output_bytes(cost: Cost) -> float:
    """The size of one item's diagrams in memory."""
    return BAR_BYTES * cost.bars + 2 * CELL_BYTES


def task_seconds(total: float, threads: int) -> float:
    """How long a task should take, in a job of ``total`` seconds."""
    shared = total if threads == 1 else max(total / (4 * threads), SHORTEST_TASK)
    return max(min(TASK_SECONDS, shared), total / MOST_TASKS, 1e-9)


def items_per_task(cost: Cost, items: int, input_bytes: float, threads: int) -> int:
    """How many of these equal items one task should take."""
    by_time = task_seconds(items * cost.seconds, threads) / cost.seconds
    # Half a block keeps less in memory, which is worth more tasks up to a point.
    by_size = BLOCK_BYTES / max(output_bytes(cost), input_bytes)
    by_size = min(by_size, max(by_size / 2, items / MOST_TASKS))
    return max(1, math.ceil(min(by_time, by_size)))


def balanced(seconds: ArrayLike, nbytes: ArrayLike, threads: int) -> tuple[int, ...]:
    """Sizes of consecutive blocks of unequal items. An item larger than a block stands alone."""
    seconds = np.asarray(seconds, np.float64)
    shares = np.maximum(
        seconds / task_seconds(seconds.sum(), threads), np.asarray(nbytes) / BLOCK_BYTES
    )
    if shares.sum() <= 1:
        return (len(shares),)
    filled = np.concatenate(([0], np.cumsum(shares)))
    edges = [0]
    while edges[-1] < len(shares):
        fits = int(np.searchsorted(filled, filled[edges[-1]] + 1 + 1e-9, side="right")) - 1
        edges.append(max(fits, edges[-1] + 1))
    return tuple(np.diff(edges).tolist())


def block_shape(shape: Sequence[int], capacity: int) -> tuple[int, ...]:
    """Even chunks of at most ``capacity`` entries, as whole as can be along the last axes."""
    chunks = []
    for length in reversed(shape):
        chunks.append(evenly(length, capacity))
        capacity //= chunks[-1]
    return tuple(reversed(chunks))


def cut(length: int, size: int) -> tuple[int, ...]:
    """Chunks of this size, and a last one with what is left."""
    whole, rest = divmod(length, size)
    return (size,) * whole + ((rest,) if rest or not whole else ())


def evenly(length: int, most: int) -> int:
    """The chunk length, up to ``most``, that leaves no sliver at the end."""
    return max(1, math.ceil(length / max(1, math.ceil(length / max(1, most)))))
