"""The little of a result that a picture has room for, however large the result is."""

import math
from collections.abc import Hashable, Iterable, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from tdaflow.analysis.labels import descriptor_axes
from tdaflow.core.errors import InputError
from tdaflow.core.jit import Floats
from tdaflow.lazy.source import as_lazy
from tdaflow.lazy.tasks import visit_chunks
from tdaflow.lazy.windows import require_real

COLUMNS = 1500
"""About as many as a figure has pixels across."""
PANELS = 6
CURVES = 2000
"""The most curves that go into a mean."""


class Entries(NamedTuple):
    """The first few entries of some dimensions, by name, and a note if there are more."""

    named: list[tuple[str, Any]]
    note: str


def entries(data: Any, keep: Iterable[Hashable], most: int = PANELS) -> Entries:
    """The data at each of the first ``most`` places along the dimensions that are not kept."""
    kept = set(keep)
    dims = [dim for dim in data.dims if dim not in kept]
    shape = [data.sizes[dim] for dim in dims]
    named = []
    for index in islice(np.ndindex(*shape), most):
        at = dict(zip(dims, index, strict=True))
        name = ", ".join(label(dim, data[dim][i].values) for dim, i in at.items())
        named.append((name, data.isel(at)))
    total = math.prod(shape)
    return Entries(named, f"first {most} of {total:,}" if total > most else "")


def label(dim: Hashable, value: Any) -> str:
    """One entry of a dimension, for people to read."""
    value = np.asarray(value)
    if value.dtype.kind == "M":
        return str(np.datetime_as_string(value, "auto")).replace("T", " ")
    shown = f"{value:g}" if value.dtype.kind == "f" else str(value)
    return f"H{shown}" if dim == "homology" else f"{dim} {shown}"


def thinned(data: Any, /, **most: int) -> Any:
    """At most so many evenly spaced entries along each of these dimensions."""
    steps = {dim: -(-data.sizes[dim] // count) for dim, count in most.items()}
    # Positions stand in for absent labels before they are lost.
    bare = {dim: np.arange(data.sizes[dim]) for dim in most if dim not in data.coords}
    return data.assign_coords(bare).isel({dim: slice(None, None, n) for dim, n in steps.items()})


def sampled(array: xr.DataArray, dim: Hashable) -> tuple[xr.DataArray, str]:
    """Up to `CURVES` entries of a collection, and the words for how many."""
    few, total = thinned(array, **{str(dim): CURVES}), array.sizes[dim]
    return few, f"{total:,}" if total <= CURVES else f"{few.sizes[dim]:,} in {total:,}"


def collection_dim(array: xr.DataArray, axes: Sequence[Hashable]) -> Hashable:
    """The first dimension, beside the axes, that is too long to draw entry by entry, if any."""
    return next((dim for dim in array.dims if dim not in axes and array.sizes[dim] > PANELS), None)


def axes_of(array: Any, count: int, what: str) -> list[Hashable]:
    """The last ``count`` axes of the array's descriptor or, if it has none, of the array."""
    require_array(array)
    axes = descriptor_axes(array) if "descriptor" in array.attrs else list(array.dims)
    if len(axes) < count:
        raise InputError(
            f"{what} needs values with {count} {'axis' if count == 1 else 'axes'}, and "
            f"{array.name or 'this array'} has {len(axes)}. Let tdaflow.plot choose the kind."
        )
    return axes[len(axes) - count :]


def require_array(array: Any) -> xr.DataArray:
    """The argument, if it is a DataArray with numbers to draw."""
    if not isinstance(array, xr.DataArray):
        raise InputError(
            f"This plot draws a DataArray, not {type(array).__name__}. "
            "Pass the result of tdaflow.describe, or one variable of it."
        )
    require_real(array)
    if not array.ndim or not array.size:
        raise InputError(f"There is nothing to plot in an array of shape {array.shape}.")
    return array


def envelope(array: xr.DataArray, dim: Hashable) -> tuple[xr.DataArray, Floats, Floats]:
    """Labels for up to `COLUMNS` stretches of ``dim``, and the least and greatest value in each.

    Every value is read, block by block, so that no spike is lost.
    """
    labels = thinned(array[dim], **{str(dim): COLUMNS})[dim]
    stride = -(-array.sizes[dim] // COLUMNS)
    low, high = np.full((2, len(labels)), np.nan)
    lazy = as_lazy(array.variable.transpose(dim, ...), {} if array.chunks else {dim: "auto"})
    for at, least, greatest in visit_chunks("envelope", _extremes, lazy, stride):
        low[at], high[at] = np.fmin(low[at], least), np.fmax(high[at], greatest)
    return labels, low, high


def _extremes(block: Floats, region: tuple[slice, ...], stride: int) -> tuple[Any, Floats, Floats]:
    stretches, starts = np.unique(np.r_[region[0]] // stride, return_index=True)
    rows = block.reshape(len(block), math.prod(block.shape[1:])).astype(np.float64)
    rows[np.isinf(rows)] = np.nan
    least, greatest = (f.reduceat(f.reduce(rows, axis=1), starts) for f in (np.fmin, np.fmax))
    return stretches, least, greatest
