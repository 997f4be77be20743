"""Labelled variables into a draft and out of a snapshot."""

import math
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr

from tdaflow.core.errors import StoreError
from tdaflow.lazy.chunking import block_shape
from tdaflow.lazy.zones import zone_of, zoned
from tdaflow.store.chunks import Pick
from tdaflow.store.commit import Draft
from tdaflow.store.encoding import decoded, encoded, scale_of, zone_name
from tdaflow.store.layout import Compressor, Metadata, dtype_of
from tdaflow.store.regions import Piece, whole, with_span
from tdaflow.store.snapshot import Snapshot

_CHUNK = 2**16
"""Entries in a chunk: few enough that an append rewrites little."""
_LARGEST_CHUNK = 2**21
_TEXT_CHUNK = 2**12


def write_coords(draft: Draft, coords: xr.Coordinates) -> list[da.Array]:
    """Write labels, and note in the record what Zarr cannot hold of them."""
    labels = coords.to_dataset()
    stacked = {
        str(dim): list(index.names)
        for dim, index in labels.indexes.items()
        if isinstance(index, pd.MultiIndex) and dim in labels.dims
    }
    # One entry of a stacked dimension is labelled by a tuple, and by each of its levels too.
    tuples = [
        n for n, v in labels.variables.items() if not v.ndim and isinstance(v.values[()], tuple)
    ]
    labels = labels.drop_vars(tuples).reset_index(list(stacked))
    names = [str(name) for name in labels.coords]
    if draft.base is None:
        zones = {n: zone_name(n, tz) for n in names if (tz := zone_of(labels[n]))}
        draft.state.record.update(coords=names, stacked=stacked, zones=zones)
        if beside := [name for name in names if name not in labels.dims]:
            draft.state.attrs["coordinates"] = " ".join(beside)
    return write_variables(draft, labels.variables, draft.state.record["coords"])


def write_variables(
    draft: Draft, variables: Mapping[Any, xr.Variable], stored: Iterable[str]
) -> list[da.Array]:
    """Create these variables or, in a draft that extends, append to the ``stored`` that grow.

    Values in memory are written at once. The result is what remains to be computed.
    """
    base, along = draft.base, draft.state.record["along"]
    named = {str(name): variable for name, variable in variables.items()}
    if base:
        named = {name: variable for name, variable in named.items() if along in variable.dims}
        growing = {name for name in stored if along in base.arrays[name]["dimension_names"]}
        if odd := growing ^ named.keys():
            has, lacks = ("stored", "new") if min(odd) in growing else ("new", "stored")
            raise StoreError(
                f"The {has} entries of {base.place} have {min(odd)!r} along {along!r}, and the "
                f"{lacks} ones do not. Give the new ones the same labels, or rebuild the store."
            )
    start = base.length if base else 0
    return [each for name in named for each in write_at(draft, name, named[name], start)]


def write_at(
    draft: Draft,
    name: str,
    variable: xr.Variable,
    start: int,
    along: Hashable = None,
    pick: Pick = np.asarray,
) -> list[da.Array]:
    """Write a variable from position ``start`` of the growing dimension, to its new end."""
    along = along or draft.state.record["along"]
    stored = draft.state.arrays.get(name)
    if len(set(variable.dims)) < variable.ndim:
        raise StoreError(f"{name!r} has one dimension twice: {variable.dims}. Rename one of them.")
    compressor: Compressor = "blosc" if variable.encoding.get("shuffle") else "zstd"
    variable = encoded(name, variable, stored and stored["attributes"].get("units"))
    if stored is None:
        chunks = _chunks(variable, along)
        draft.create(name, variable.sizes, chunks, variable.dtype, variable.attrs, compressor)
    else:
        variable = _aligned(name, variable, stored, along)
    data, region = variable.data, whole(variable.shape)
    if along in variable.dims:
        axis = variable.get_axis_num(along)
        region = with_span(region, axis, start, start + variable.shape[axis])
        draft.resize(name, [part.stop for part in region])
    if isinstance(data, da.Array):
        return [draft.array(name).lazy_write(region, data, pick)]
    draft.array(name).write(region, [Piece(region, data)])
    return []


def read_coords(snapshot: Snapshot, start: int = 0) -> xr.Coordinates:
    """The labels, in memory, from position ``start`` of the growing dimension."""
    record = snapshot.record
    labels: dict[str, Any] = {}
    for name in record["coords"]:
        variable = _variable(snapshot, name, start, lazy=False)
        values = variable.values
        if zone := record["zones"].get(name):
            values = zoned(values, zone)
        elif variable.dims == (name,) and values.dtype.kind in "Mif" and values.itemsize > 2:
            values = pd.Index(values, copy=False)  # xarray would copy them into its index.
        labels[name] = (variable.dims, values, variable.attrs)
    return xr.Dataset(coords=labels).set_index(record["stacked"]).coords


def read_variables(snapshot: Snapshot, start: int = 0) -> dict[Hashable, xr.Variable]:
    """Every array that is no label, lazily, from position ``start`` of the growing dimension."""
    return {name: _variable(snapshot, name, start, lazy=True) for name in snapshot.variables}


def _variable(snapshot: Snapshot, name: str, start: int, lazy: bool) -> xr.Variable:
    array, along = snapshot.array(name), snapshot.record["along"]
    metadata, region = array.metadata, array.region
    if along in (dims := metadata["dimension_names"]):
        region = with_span(region, dims.index(along), min(start, snapshot.length), snapshot.length)
    data = array.lazy(region) if lazy else array.read(region)
    return decoded(dims, data, metadata["attributes"])


def _aligned(name: str, variable: xr.Variable, stored: Metadata, along: Hashable) -> xr.Variable:
    """New values with their axes in the stored order, if the stored array can take them."""
    sizes = dict(zip(stored["dimension_names"], stored["shape"], strict=True))
    if {**variable.sizes, along: 0} != {**sizes, along: 0}:
        raise StoreError(
            f"The new values of {name!r} have the sizes {dict(variable.sizes)}, which cannot "
            f"follow {sizes}. Rebuild the store."
        )
    dtype = dtype_of(stored)
    fits = variable.dtype == dtype if dtype.kind == "O" else np.can_cast(variable.dtype, dtype)
    if not fits or scale_of(variable.attrs) != scale_of(stored["attributes"]):
        raise StoreError(
            f"The new values of {name!r} are of a finer type, or in other units or another "
            "calendar, than the stored ones. Rebuild the store."
        )
    return variable.transpose(*sizes)


def _chunks(variable: xr.Variable, along: Hashable) -> list[int]:
    """Chunks that follow Dask's across, and leave room along the dimension that grows."""
    across = [dim for dim in variable.dims if dim != along]
    given = {dim: max(sizes) for dim, sizes in variable.chunksizes.items()}
    lengths = block_shape([given.get(d, variable.sizes[d]) for d in across], _LARGEST_CHUNK)
    row = math.prod(lengths)
    least = (_TEXT_CHUNK if variable.dtype == object else _CHUNK) // row
    length = max(1, least, min(given.get(along, 1), _LARGEST_CHUNK // row))
    return [dict(zip(across, lengths, strict=True)).get(dim, length) for dim in variable.dims]
