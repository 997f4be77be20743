"""How a user's array reaches the tasks that read it."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import dask.array as da
import numpy as np
import xarray as xr
from dask.task_spec import Task

from tdaflow.core.jit import real
from tdaflow.lazy import chunking
from tdaflow.lazy.tasks import Index, chunk_of, new_name


def as_lazy(data: xr.Variable, sizes: Mapping[Hashable, Any]) -> da.Array:
    """A Dask array with these chunks. Data in memory is copied, and data in a file stays there."""
    if not isinstance(data.dtype, np.dtype):  # Dask knows none of pandas' own types.
        data = xr.Variable(data.dims, data.values)
    if data.chunks is None:
        return data.chunk(sizes, name=new_name("array")).data
    return data.data.rechunk({data.dims.index(dim): size for dim, size in sizes.items()})


class Source:
    """An array along the dimensions of ``sizes``, in chunks of those, and then the ``whole`` ones.

    Attributes
    ----------
    inputs
        What the tasks depend on. That is nothing for a small array, whose parts they hold.
    """

    def __init__(
        self, data: xr.Variable, sizes: Mapping[Hashable, int], whole: Sequence[Hashable]
    ) -> None:
        self._sizes, self._whole = tuple(sizes.values()), (0,) * len(whole)
        axes = [data.dims.index(dim) for dim in (*sizes, *whole)]
        self._array: Any
        if data.chunks is None and 8 * data.size <= chunking.BLOCK_BYTES:
            # A copy, so that what the user does to the data from now on changes nothing.
            self._array, self.inputs = np.array(data.values, np.float64).transpose(axes), []
        else:
            self._array = as_lazy(data, {**sizes, **dict.fromkeys(whole, -1)}).transpose(axes)
            self.inputs = [self._array]

    def chunk(self, index: Index) -> Any:
        """A task's argument that stands for one chunk."""
        if self.inputs:
            return chunk_of(self._array, (*index, *self._whole))
        return self._array[*_region(index, self._sizes), ...]

    def stretch(self, start: int, stop: int, across: Index) -> Any:
        """The same for a range of the first dimension, in one chunk of the others."""
        if not self.inputs:
            return self._array[start:stop, *_region(across, self._sizes[1:])]
        length = self._sizes[0]
        touched = range(start // length, (stop - 1) // length + 1)
        cuts = [slice(max(0, start - i * length), stop - i * length) for i in touched]
        return Task(None, _joined, cuts, *(self.chunk((i, *across)) for i in touched))


def _region(index: Index, sizes: Sequence[int]) -> list[slice]:
    return [slice(i * size, (i + 1) * size) for i, size in zip(index, sizes, strict=True)]


def _joined(cuts: list[slice], *chunks: np.ndarray) -> np.ndarray:
    # Dask arrays may hold masked chunks, whose masks `numpy.concatenate` would drop.
    parts = [real(chunk[cut]) for chunk, cut in zip(chunks, cuts, strict=True)]
    return np.concatenate(parts) if len(parts) > 1 else parts[0]
