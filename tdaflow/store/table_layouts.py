"""Features as a stream of Arrow tables, in the tidy or the wide layout."""

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from itertools import product

import numpy as np
import pandas as pd
import pyarrow as pa
import xarray as xr

from tdaflow.core.errors import InputError
from tdaflow.lazy.chunking import block_shape
from tdaflow.lazy.features import column_names, wide_arrays
from tdaflow.lazy.tasks import spans

_BLOCK_VALUES = 2**21
_MOST_COLUMNS = 100_000


def tidy(dataset: xr.Dataset, dims: Sequence[Hashable]) -> Iterator[pa.Table]:
    """A row for each number."""
    if other := [name for name, array in dataset.items() if array.dtype.kind not in "biuf"]:
        raise InputError(
            f"{other[0]!r} does not hold real numbers, as a tidy table's one column of values "
            'does. Use layout="wide", or drop it.'
        )
    for block in _blocks(dataset, dims):
        labels = _labels(block, [*dims, *block.dims])
        for name, array in wide_arrays(block, dims).items():
            columns = [
                _spread(array[label], array.sizes)
                if label in array.coords
                else pa.nulls(array.size, _column(block[label].variable).type)
                for label in labels
            ]
            values = pa.array(np.ravel(array).astype(np.float64), from_pandas=True)
            yield _table(
                [*columns, pa.repeat(str(name), array.size), values], [*labels, "feature", "value"]
            )


def wide(dataset: xr.Dataset, dims: Sequence[Hashable]) -> Iterator[pa.Table]:
    """A row for each entry of ``dims``."""
    arrays = wide_arrays(dataset, dims)
    if (count := sum(math.prod(a.shape[len(dims) :]) for a in arrays.values())) > _MOST_COLUMNS:
        raise InputError(
            f"A wide table would have {count:,} columns, and the limit is {_MOST_COLUMNS:,}. "
            'Use layout="tidy", or name more dimensions in rows.'
        )
    names = column_names(arrays, len(dims))
    for block in _blocks(dataset, dims):
        sizes, labels = {dim: block.sizes[dim] for dim in dims}, _labels(block, dims)
        columns = [_spread(block[label], sizes) for label in labels]
        for array in wide_arrays(block, dims).values():
            width = math.prod(array.shape[len(dims) :])
            flat = array.values.reshape(math.prod(sizes.values()), width)
            columns += [pa.array(column, from_pandas=True) for column in flat.T.copy()]
        yield _table(columns, [*labels, *names])


def _blocks(dataset: xr.Dataset, dims: Sequence[Hashable]) -> Iterator[xr.Dataset]:
    """Computed pieces, each of whole chunks, so that no chunk is computed twice."""
    dataset = dataset.assign_coords(
        {dim: dataset[dim] for dim in dataset.dims if dim not in dataset.coords}
    )
    first = next(iter(dataset.data_vars.values()))
    chunks = [first.chunksizes.get(dim) or (1,) * first.sizes[dim] or (0,) for dim in dims]
    values = sum(array.size for array in dataset.data_vars.values())
    fitting = _BLOCK_VALUES * math.prod(map(len, chunks)) // max(1, values)
    together = block_shape([len(sizes) for sizes in chunks], fitting)
    cuts = [
        spans(sum(sizes[i : i + n]) for i in range(0, len(sizes), n))
        for sizes, n in zip(chunks, together, strict=True)
    ]
    for region in product(*cuts):
        yield dataset.isel(dict(zip(dims, region, strict=True))).compute()


def _labels(dataset: xr.Dataset, dims: Sequence[Hashable]) -> list[str]:
    """The coordinates along these dimensions. A stacked one is left to its levels."""
    along = [name for name, coord in dataset.coords.items() if set(coord.dims) <= set(dims)]
    return [
        str(name)
        for name in dict.fromkeys([*dims, *along])
        if not (name in dims and isinstance(dataset.indexes.get(name), pd.MultiIndex))
    ]


def _spread(coord: xr.DataArray, sizes: Mapping[Hashable, int]) -> pa.Array:
    """The coordinate's value at each entry of an array of these sizes, in C order."""
    places = xr.Variable(coord.dims, np.arange(coord.size).reshape(coord.shape))
    return _column(coord.variable).take(places.set_dims(dict(sizes)).values.ravel())


def _column(coord: xr.Variable) -> pa.Array:
    # Through pandas, times keep their zone. Objects, such as dates of other calendars, become text.
    values = pd.Series(coord.data if coord.ndim == 1 else np.ravel(coord))
    if values.dtype.kind in "biufmM":
        return pa.array(values)
    return pa.array(values.astype(object).map(str, na_action="ignore"), pa.string())


def _table(columns: list[pa.Array], names: list[str]) -> pa.Table:
    if (repeated := pd.Index(names)).has_duplicates:
        name = repeated[repeated.duplicated()][0]
        raise InputError(f"Two columns would be named {name!r}. Rename or relabel one of them.")
    return pa.table(columns, names)
