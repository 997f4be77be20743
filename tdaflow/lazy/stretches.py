"""A bounded, evenly spread part of any series, from which an embedding is learned."""

import math
from collections.abc import Sequence
from typing import Any

import dask
import numpy as np
import xarray as xr

from tdaflow.core.errors import InputError
from tdaflow.core.jit import Floats, Ints
from tdaflow.filtrations.base import as_array
from tdaflow.lazy.collection import Collection
from tdaflow.lazy.diagrams import Diagrams
from tdaflow.lazy.tasks import computed_chunks
from tdaflow.lazy.windows import Windows, windows

LENGTH, TOTAL = 4096, 32768
"""The samples in one stretch, and about as many as there are in all."""
MOST_STRETCHES = 64


def stretches(data: Any) -> tuple[list[Floats], int]:
    """Some ``(time, channel)`` arrays, and the length of the windows or the shortest series."""
    if isinstance(data, Diagrams | xr.Dataset):
        raise InputError(
            f"An embedding is learned from series, not from {type(data).__name__}. "
            "Pass windows, a DataArray, or a list of arrays."
        )
    if isinstance(data, Collection):
        return _of_items(_picked(data))
    if isinstance(data, list | tuple) and not (data and np.isscalar(data[0])):
        return _of_items(data)
    if not isinstance(data, Windows):
        if not np.ndim(data) or not np.size(data):
            return [], 0
        data = _whole(data)
    return _of_windows(data), data.size


def _whole(data: Any) -> Windows:
    """A series as one window. A plain array is ``(time,)`` or ``(time, channel)``."""
    if not isinstance(data, xr.DataArray):
        data = xr.DataArray(data)
        return windows(data, data.shape[0], 1, data.dims[0], (*data.dims, None)[1])
    dim = "time" if "time" in data.dims else data.dims[-1]
    return windows(data, data.sizes[dim], 1, dim)


def _of_windows(cut: Windows) -> list[Floats]:
    others = [dim for dim in cut.dims if dim != cut.dim]
    data = cut.data.variable.transpose(*others, cut.dim, ...)
    extent, time = data.shape[: len(others)], data.sizes[cut.dim]
    length = min(time, LENGTH)
    grid = (*extent, time // length)
    places = np.transpose(np.unravel_index(_spread(math.prod(grid), length), grid)).tolist()
    parts = [data.data[*at, k * length : (k + 1) * length] for *at, k in places]
    return [as_array(part, 0).reshape(length, -1) for part in dask.compute(*parts)]


def _of_items(items: Sequence[Any]) -> tuple[list[Floats], int]:
    arrays = [as_array(item, index) for index, item in enumerate(items)]
    if any(array.ndim > 2 for array in arrays):
        raise InputError("An embedding is learned from (time,) or (time, channel) arrays only.")
    arrays = [array.reshape(len(array), -1) for array in arrays if array.size]
    size = min(map(len, arrays), default=1)
    return [arrays[i][:LENGTH] for i in _spread(len(arrays), min(size, LENGTH))], size


def _picked(collection: Collection) -> list[Any]:
    """Items from all over a collection."""
    lists, _ = collection[_spread(len(collection), 1)].map_stored("pick", list)
    return [item for items in computed_chunks(lists) for item in items]


def _spread(available: int, length: int) -> Ints:
    """Which of so many stretches of this length to read."""
    count = min(available, MOST_STRETCHES, TOTAL // length)
    # Golden steps, unlike even ones, do not fall in with the layout of sensors and times.
    steps = np.arange(count) * (math.sqrt(5) - 1) / 2 % 1
    return np.arange(count) if count == available else np.unique((steps * available).astype(int))
