"""Dask arrays built straight from tasks, which is many times quicker than through `delayed`."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, pairwise, product
from typing import Any
from uuid import uuid4

import dask.array as da
import numpy as np
from dask.base import get_scheduler
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import DataNode, Task, TaskRef
from numpy.typing import DTypeLike

Chunks = Sequence[Sequence[int]]
Index = tuple[int, ...]
Region = tuple[slice, ...]


def from_tasks(
    label: str,
    call: Callable[[Index], tuple[Any, ...]],
    chunks: Chunks,
    inputs: Iterable[Any] = (),
    dtype: DTypeLike = object,
) -> da.Array:
    """An array whose chunk at ``index`` is what ``call(index) = (function, *arguments)`` gives.

    An argument made by `chunk_of` stands for that chunk of one of the ``inputs``.
    """
    name = new_name(label)
    layer = {(name, *index): Task((name, *index), *call(index)) for index in indices(chunks)}
    return from_layer(name, layer, chunks, inputs, dtype)


def from_values(label: str, values: Iterable[Any], chunks: Chunks) -> da.Array:
    """An array whose chunks, in C order, are these objects."""
    name = new_name(label)
    keys = ((name, *index) for index in indices(chunks))
    layer = {key: DataNode(key, value) for key, value in zip(keys, values, strict=True)}
    return from_layer(name, layer, chunks, (), object)


def new_name(label: str) -> str:
    """A name of its own. A hash would read all the data, and overlook a change to the code."""
    return f"{label}-{uuid4().hex}"


def from_layer(
    name: str, layer: dict[Any, Any], chunks: Chunks, inputs: Iterable[Any], dtype: DTypeLike
) -> da.Array:
    """An array from tasks that may refer to one another, as those of `from_tasks` cannot."""
    graph = HighLevelGraph.from_collections(name, layer, dependencies=list(inputs))
    meta = np.empty((0,) * len(chunks), dtype)
    return da.Array(graph, name, tuple(map(tuple, chunks)), meta=meta)


def chunk_of(array: da.Array, index: Index) -> TaskRef:
    """A task's argument that stands for one chunk of an array."""
    return TaskRef((array.name, *index))


def spans(sizes: Iterable[int], start: int = 0) -> list[slice]:
    """The slice that each of these consecutive chunks covers."""
    return [slice(a, b) for a, b in pairwise(accumulate(sizes, initial=start))]


def indices(chunks: Chunks) -> Iterator[Index]:
    """The index of every chunk, in C order."""
    return product(*(range(len(sizes)) for sizes in chunks))


def regions(chunks: Chunks) -> list[Region]:
    """The slices that every chunk covers, in C order."""
    return list(product(*map(spans, chunks)))


def shape_at(chunks: Chunks, index: Index) -> tuple[int, ...]:
    """The shape of one chunk."""
    return tuple(sizes[i] for sizes, i in zip(chunks, index, strict=True))


def computed_chunks(
    array: da.Array, scheduler: Any = None, optimize_graph: bool = True, **options: Any
) -> list[Any]:
    """Compute the chunks, and list them in C order. The options are those of `dask.compute`.

    That would join them in one last task, and takes a millisecond even for a single one.
    """
    graph, keys = array.dask, [(array.name, *index) for index in indices(array.chunks)]
    if optimize_graph and len(graph.layers) > 1:
        graph = array.__dask_optimize__(graph, keys)
    get: Any = get_scheduler(scheduler=scheduler, collections=[array])
    return list(get(graph, keys, **options))


def visit_chunks(
    label: str, function: Callable[..., Any], array: da.Array, *arguments: Any
) -> list[Any]:
    """Compute ``function(chunk, region, *arguments)`` for every chunk, in C order."""
    region = dict(zip(indices(array.chunks), regions(array.chunks), strict=True))

    def call(index: Index) -> tuple[Any, ...]:
        return function, chunk_of(array, index), region[index], *arguments

    return computed_chunks(from_tasks(label, call, array.chunks, [array]))
