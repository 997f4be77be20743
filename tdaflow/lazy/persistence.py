"""The verb that turns windows, collections and arrays into lazy diagrams."""

import json
import math
from collections import Counter
from collections.abc import Hashable, Sequence
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from tdaflow.core.errors import InputError, choices
from tdaflow.core.jit import Floats, real
from tdaflow.core.memory import budgeted
from tdaflow.filtrations.base import Filtration
from tdaflow.filtrations.graphs.base import GraphSpec
from tdaflow.filtrations.graphs.objects import as_block, is_networkx
from tdaflow.lazy import chunking
from tdaflow.lazy.blocks import Block
from tdaflow.lazy.collection import Collection
from tdaflow.lazy.contents import Content, Deferred, InMemory
from tdaflow.lazy.diagrams import Diagrams
from tdaflow.lazy.graphs.collection import GraphCollection, own_labels
from tdaflow.lazy.labels import Labels, one_each
from tdaflow.lazy.resources import resources, task_limits
from tdaflow.lazy.sliding import window_blocks
from tdaflow.lazy.source import Source
from tdaflow.lazy.tasks import Index, from_tasks, shape_at, spans
from tdaflow.lazy.windows import Windows, require_real

_LISTS: Any = (list, tuple, np.ndarray)


def persistence(
    data: Any, filtration: Filtration, dims: Hashable | Sequence[Hashable] | None = None
) -> Diagrams:
    """The lazy persistence diagrams of every window, graph, cloud, series or image.

    Parameters
    ----------
    data
        Windows, a collection, a list of arrays or graphs, or a DataArray of whole series or images.
    filtration
        Such as `Rips` or `Sublevel`.
    dims
        For a DataArray, the dimensions that make one item. The default is ``time`` for a series,
        and the last two for a cloud or an image.

    Examples
    --------
    >>> import tdaflow as tda
    >>> rectangle = [(0, 0), (3, 0), (3, 4), (0, 4)]
    >>> tda.persistence([rectangle], tda.Rips()).sel(homology=1).to_list()
    [array([[4., 5.]])]
    """
    filtration = _checked(filtration)
    if isinstance(data, xr.DataArray):
        return _of_labelled(data, filtration, _item_dims(data, filtration, dims))
    if dims is not None:
        raise InputError("dims names the dimensions of a DataArray. Leave it out for other data.")
    if isinstance(data, Windows):
        return _of_windows(data, filtration)
    if _holds_arrays(data, filtration):
        return _of_arrays(data, filtration)
    if isinstance(data, _LISTS):
        data = GraphCollection.from_list(data)
    if isinstance(data, Collection):
        return _of_collection(data, filtration)
    raise InputError(
        f"persistence cannot take a {type(data).__name__}. Pass tdaflow.windows(...), "
        "a collection from a reader, a list of arrays or graphs, or a DataArray."
    )


def computed_persistence(data: Any, filtration: Filtration) -> Diagrams:
    """The diagrams in memory. A few items are filtered here, sooner than Dask could start."""
    filtration = _checked(filtration)
    if _holds_arrays(data, filtration):
        return _of_arrays(data, filtration, lazily=False)
    if isinstance(data, _LISTS) and isinstance(filtration, GraphSpec):
        return _of_graphs(data, filtration)
    return persistence(data, filtration).compute()


def _checked(filtration: Any) -> Filtration:
    filtration = Filtration.from_dict(filtration)
    filtration.require_fitted()
    return filtration


def _holds_arrays(data: Any, filtration: Filtration) -> bool:
    """Whether this is a list, and its items are not graphs."""
    if not isinstance(data, _LISTS):
        return False
    filtration.require_several(data)
    return not (isinstance(filtration, GraphSpec) or any(map(is_networkx, data[:1])))


def _of_windows(windows: Windows, filtration: Filtration) -> Diagrams:
    blocks, cost = window_blocks(windows, filtration)
    dims = (windows.dim, *(dim for dim in windows.dims if dim != windows.dim))
    attrs = _origin(windows.data.attrs) | {"windows": json.dumps(windows.settings())}
    diagrams = _diagrams(Deferred(blocks), dims, windows.labels(), filtration, cost.bars, attrs)
    return diagrams if dims == windows.dims else diagrams.transpose(*windows.dims, "homology")


def _of_labelled(data: xr.DataArray, filtration: Filtration, item: list[Hashable]) -> Diagrams:
    require_real(data)
    dims = [dim for dim in data.dims if dim not in item]
    extent, shape = (tuple(data.sizes[dim] for dim in each) for each in (dims, item))
    plan = chunking.plan(filtration, shape, None, math.prod(extent), 8 * math.prod(shape))
    sizes = chunking.block_shape(extent, plan.capacity)
    source = Source(data.variable, dict(zip(dims, sizes, strict=True)), item)
    chunks = tuple(map(chunking.cut, extent, sizes))

    def call(index: Index) -> tuple[Any, ...]:
        at = index[:-1]
        return _filter_stack, source.chunk(at), filtration, plan.memory, shape_at(chunks, at)

    blocks = from_tasks("persistence", call, (*chunks, (len(filtration.homology),)), source.inputs)
    labels = Labels(data.coords.to_dataset().drop_dims(item, errors="ignore").coords)
    origin = _origin(data.attrs)
    return _diagrams(Deferred(blocks), dims, labels, filtration, plan.cost.bars, origin)


def _of_arrays(items: Any, filtration: Filtration, lazily: bool = True) -> Diagrams:
    machine = resources()
    memory = machine.task_memory(len(items))
    with budgeted(memory):
        arrays = filtration.gather(items)
        shapes = [array.shape for array in arrays]
        counts = Counter(shapes)
        costs = {shape: filtration.cost(shape) for shape in counts}
    content: Content
    if not lazily and sum(n * costs[s].seconds for s, n in counts.items()) < chunking.SHORTEST_TASK:
        content = InMemory(_filter(arrays, filtration))
    else:
        needs = {
            shape: (cost.seconds, max(chunking.output_bytes(cost), 8 * math.prod(shape)))
            for shape, cost in costs.items()
        }
        table = np.fromiter(map(needs.get, shapes), (float, 2), len(shapes))
        parts = spans(sizes := chunking.balanced(table[:, 0], table[:, 1], machine.threads))
        if lazily:  # What the user does to the items from now on must change nothing.
            arrays = [array.copy() for array in arrays]

        def call(index: Index) -> tuple[Any, ...]:
            return _filter_list, arrays[parts[index[0]]], filtration, memory

        content = Deferred(from_tasks("persistence", call, (sizes, (len(filtration.homology),))))
    bars = sum(n * costs[shape].bars for shape, n in counts.items()) / max(1, len(shapes))
    labels = Labels(None, {"sample": (("sample",), np.arange(len(shapes)))})
    content = content if lazily else content.computed()
    return _diagrams(content, ["sample"], labels, filtration, bars, {})


def _of_graphs(graphs: Any, filtration: GraphSpec) -> Diagrams:
    """The diagrams of a list of graphs, in memory."""
    block, labels = as_block(graphs), own_labels(graphs)
    seconds, _, bars = map(np.sum, filtration.costs(block.shapes))
    if seconds > chunking.SHORTEST_TASK or not len(block):
        return _of_collection(GraphCollection.from_block(block, labels), filtration).compute()
    along = one_each({"graph": np.arange(len(block)), **labels}, "graph", len(block))
    content = InMemory(_filter(block, filtration))
    return _diagrams(content, ["graph"], Labels(None, along), filtration, bars / len(block), {})


def _of_collection(collection: Collection, filtration: Filtration) -> Diagrams:
    memory, each = resources().task_memory(len(collection)), len(filtration.homology)
    with budgeted(memory):
        costs = collection.costs(filtration)
    task = partial(_filter_loaded, filtration=filtration, memory=memory)
    blocks, order = collection.map_stored("persistence", task, costs, [(each,)])
    content = Deferred(blocks)
    if order is not None:
        content = content.holding(content.cells[order])
    bars = collection.mean_bars * each
    if costs is not None and len(collection):
        bars = float(np.mean(costs.bars))
    labels, origin = Labels(collection.coords), _origin(collection.attrs)
    return _diagrams(content, collection.dims, labels, filtration, bars, origin)


def _filter(items: Any, filtration: Filtration) -> Block:
    return Block(filtration.of_items(items), (len(items), len(filtration.homology)))


def _filter_list(arrays: list[Floats], filtration: Filtration, memory: float) -> Block:
    with task_limits(memory):
        return _filter(arrays, filtration)


def _filter_loaded(items: Any, filtration: Filtration, memory: float) -> Block:
    with task_limits(memory):
        return _filter(filtration.gather(items), filtration)


def _filter_stack(
    array: np.ndarray, filtration: Filtration, memory: float, shape: tuple[int, ...]
) -> Block:
    """The block of the items that lie along these leading axes."""
    items = real(array).reshape(math.prod(shape), *array.shape[len(shape) :])
    return Block(_filter_loaded(items, filtration, memory).bars, (*shape, len(filtration.homology)))


def _item_dims(data: xr.DataArray, filtration: Filtration, dims: Any) -> list[Hashable]:
    if dims is None:
        if filtration.item_ndim == 1 and "time" in data.dims:
            return ["time"]
        return list(data.dims[-filtration.item_ndim :])
    dims = [dims] if isinstance(dims, str) else list(dims)
    for dim in dims:
        if dim not in data.dims:
            raise InputError(f"The array has no dimension {dim!r}. {choices(dim, data.dims)}")
    return dims


def _origin(attrs: dict[Any, Any]) -> dict[str, str]:
    """Readers note what they read under ``source``, free of credentials."""
    return {"input": str(attrs["source"])} if "source" in attrs else {}


def _diagrams(
    content: Content,
    dims: Sequence[Hashable],
    labels: Labels,
    filtration: Filtration,
    bars: float,
    attrs: dict[str, str],
) -> Diagrams:
    """The diagrams of items that have these dimensions and labels, and ``bars`` in all each."""
    if "homology" in dims or "homology" in labels:
        raise InputError("The data has a label named 'homology', which diagrams need. Rename it.")
    return Diagrams(
        content,
        (*dims, "homology"),
        labels.plus({"homology": (("homology",), np.array(filtration.homology))}),
        connected=filtration.ends_connected,
        mean_bars=bars / len(filtration.homology),
        attrs={"filtration": json.dumps(filtration.to_dict()), **attrs},
    )
