"""One variable of one NetCDF file or Zarr group, as a lazy array with its labels in memory.

Each task opens the file and closes it again. A handle left open would lock out the file's writer,
and could not travel to a worker.
"""

import json
import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
import xarray as xr

from tdaflow.core.errors import InputError, TdaflowError, choices
from tdaflow.core.memory import require_memory
from tdaflow.core.urls import public
from tdaflow.lazy.chunking import BLOCK_BYTES, block_shape
from tdaflow.lazy.tasks import Index, from_tasks, spans
from tdaflow.readers.spelling import folded
from tdaflow.readers.streams import File

Opener = Callable[..., AbstractContextManager[xr.Dataset]]

_UNWRITTEN = 9.969209968386869e36
"""What a NetCDF float holds until it is written, if its variable names no fill value."""
_one_at_a_time = threading.Lock()
"""The NetCDF library is not safe in threads, and xarray does not lock while it reads metadata."""


@contextmanager
def netcdf(file: File, **options: Any) -> Iterator[xr.Dataset]:
    is_path = file.is_local and file.is_seekable
    with file.reading() as stream, _one_at_a_time:
        # The NetCDF library opens only paths, and reads the lost end of a classic file as zeros.
        is_classic = stream.read(4) in (b"CDF\x01", b"CDF\x02")
        engine = "scipy" if is_classic else "netcdf4" if is_path else "h5netcdf"
        stream.seek(0)
        with _explained(file):
            dataset = xr.open_dataset(file.path if is_path else stream, engine=engine, **options)
        with dataset:
            yield dataset


@contextmanager
def zarr(file: File, **options: Any) -> Iterator[xr.Dataset]:
    store = file.path if file.is_local else file.fs.get_mapper(file.path)
    with _explained(file):
        # Asking for consolidated metadata that is absent would only warn.
        is_consolidated = file.fs.exists(f"{file.path}/.zmetadata") or (
            file.fs.exists(root := f"{file.path}/zarr.json")
            and json.loads(file.fs.cat_file(root)).get("consolidated_metadata") is not None
        )
        dataset = xr.open_zarr(store, chunks=None, consolidated=is_consolidated, **options)
    with dataset:
        yield dataset


@contextmanager
def _explained(file: File) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, LookupError, TypeError, EOFError) as error:
        if "unable to decode time" in str(error):
            cause = str(error).split(". Try")[0]
            raise InputError(f"{file}: {cause}. Set decode_times to false.") from error
        raise InputError(
            f"{file} cannot be opened: {public(str(error)):.200}. "
            "Check that it is whole, and in this format."
        ) from error


def read_array(
    file: File,
    opener: Opener,
    variable: str | list[str] | None,
    time: str | None,
    decode_times: bool,
) -> xr.DataArray:
    """The variable, or the variables along ``channel``, with the dimension of time named so."""
    options = {"decode_times": decode_times, "decode_timedelta": False, "decode_coords": "all"}
    with opener(file, **options) as dataset:
        try:
            return _chosen(_with_time(dataset, time), variable, partial(_lazy, file, opener))
        except TdaflowError as error:
            raise type(error)(f"{file} {error}") from None


def _with_time(dataset: xr.Dataset, time: str | None) -> xr.Dataset:
    """The dataset with its dimension of time named so, if it has one."""
    # Times may also lie along a dimension of another name, or be one date for the whole file.
    labels = [n for n in dataset.variables if n in dataset.coords or folded(n) == "time"]
    axes = [*dict.fromkeys([*dataset.dims, *(name for name in labels if dataset[name].ndim < 2)])]
    if time is None:
        dated = [name for name in axes if _is_time(dataset[name])]
        found = [name for name in axes if folded(name) == "time"]
        found = found or [name for name in dated if name in dataset.dims] or dated
        if len(found) > 1:
            raise InputError(f"has several times: {', '.join(map(str, found))}. Name one as time.")
        if not found:
            return dataset
        time = str(found[0])
    name = _find(time, [*dict.fromkeys([*axes, *dataset.data_vars])], "time")
    if name in dataset.data_vars:
        dataset = dataset.set_coords([name])
    if dataset[name].ndim > 1:
        raise InputError(f"has {name!r} along several dimensions. Name a dimension as time.")
    if name != "time" and "time" in axes:
        dataset = dataset.rename(time="time_other")
    if name not in dataset.dims and dataset[name].ndim:
        dataset = dataset.swap_dims({dataset[name].dims[0]: name})
    return dataset if name == "time" else dataset.rename({name: "time"})


def _is_time(axis: xr.DataArray) -> bool:
    return (
        axis.dtype.kind == "M"
        or " since " in str(axis.encoding.get("units", axis.attrs.get("units")))
        or axis.attrs.get("axis") == "T"
    )


def _find(name: str, known: list[Hashable], what: str) -> Hashable:
    found = [name] if name in known else [each for each in known if folded(each) == folded(name)]
    if len(found) != 1:
        raise InputError(f"has no {what} {name!r}. {choices(name, known)}")
    return found[0]


def _chosen(
    dataset: xr.Dataset, variable: str | list[str] | None, lazy: Callable[[xr.DataArray], da.Array]
) -> xr.DataArray:
    if variable is None:
        names = [name for name, each in dataset.items() if each.dtype.kind in "iuf" and each.ndim]
        names = [name for name in names if "time" in dataset[name].dims] or names
        if len(names) != 1:
            raise InputError(
                f"has {len(names)} variables of numbers. Name one as variable, or list several. "
                f"{choices('', dataset.data_vars)}"
            )
        variable = str(names[0])
    if isinstance(variable, str):
        return _labelled(dataset, variable, lazy)
    arrays = [_labelled(dataset, name, lazy) for name in variable]
    if len({frozenset(array.dims) for array in arrays}) != 1 or "channel" in arrays[0].dims:
        shapes = ", ".join(f"{array.name} {array.dims}" for array in arrays)
        raise InputError(
            f"has variables that cannot be joined along a new 'channel': {shapes}. "
            "List some with the same dimensions."
        )
    joined = xr.Dataset({array.name: array for array in arrays}).to_dataarray("channel")
    return joined.transpose(..., "channel").drop_attrs(deep=False)


def _labelled(
    dataset: xr.Dataset, name: str, lazy: Callable[[xr.DataArray], da.Array]
) -> xr.DataArray:
    array = dataset[_find(name, list(dataset.data_vars), "variable")]
    if array.dtype.kind not in "biuf":
        raise InputError(f"holds {array.dtype} under {name!r}. Name a variable of real numbers.")
    labels = array.coords.to_dataset().compute().coords
    array = xr.DataArray(lazy(array), labels, array.dims, name, array.attrs)
    return array.expand_dims("time") if "time" in labels and not labels["time"].ndim else array


def _lazy(file: File, opener: Opener, array: xr.DataArray) -> da.Array:
    """The values, in chunks of a task's size that split no stored one."""
    chunks: Any = [(length,) for length in array.shape]
    is_classic = "chunksizes" not in array.encoding
    if opener is netcdf and (not file.is_seekable or (is_classic and not file.is_local)):
        # Each task would have to fetch the whole file.
        cure = "Copy it to a local disk, uncompressed."
        require_memory(2 * array.nbytes, "can only be read whole, which", cure)
    elif array.size:
        stored = array.encoding.get("chunks") or array.encoding.get("chunksizes")
        slabs = block_shape(array.shape, BLOCK_BYTES // array.dtype.itemsize)
        limits = BLOCK_BYTES, array.dtype, stored
        chunks = da.core.normalize_chunks("auto" if stored else slabs, array.shape, *limits)
    regions = [spans(sizes) for sizes in chunks]

    def call(index: Index) -> tuple[Any, ...]:
        region = tuple(slices[i] for slices, i in zip(regions, index, strict=True))
        return _chunk, file, opener, array.name, region

    return from_tasks("read", call, chunks, dtype=array.dtype)


def _chunk(file: File, opener: Opener, name: str, region: tuple[slice, ...]) -> np.ndarray:
    with opener(file, decode_times=False, create_default_indexes=False) as dataset:
        variable = dataset.variables[name]
        values = variable[region].values
    if values.shape != tuple(part.stop - part.start for part in region):
        raise file.changed()
    if values.dtype.kind == "f" and "_FillValue" not in variable.encoding:
        return np.where(values == _UNWRITTEN, np.nan, values)
    return values
