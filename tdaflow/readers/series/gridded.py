"""Series and fields from NetCDF and Zarr, lazily."""

from typing import Any, Literal

import dask.array as da
import numpy as np
import xarray as xr

from tdaflow.core.errors import InputError, SpecError, choices
from tdaflow.core.urls import keeping_secrets
from tdaflow.lazy.chunking import block_shape
from tdaflow.readers import passes
from tdaflow.readers.errors import NoRowsError
from tdaflow.readers.files import ENDINGS, Source, described, expand
from tdaflow.readers.series.containers import Container, Netcdf, Zarr
from tdaflow.readers.series.datasets import read_array
from tdaflow.readers.series.report import reported
from tdaflow.readers.spelling import folded
from tdaflow.readers.streams import File

_SMALL = 2**16
"""Reading this many values costs about as much as opening their file."""


@keeping_secrets()
def read_netcdf(
    path: Source,
    *,
    variable: str | list[str] | None = None,
    time: str | None = None,
    duplicates: Literal["first", "last", "mean"] | None = None,
    decode_times: bool = True,
    storage_options: dict[str, Any] | None = None,
) -> xr.DataArray:
    """One variable of NetCDF files, lazily, with the files joined in order of time.

    Parameters
    ----------
    path
        A file, folder, glob or URL, or a list of them.
    variable
        Its name, needed if there are several besides bounds. A list is joined along ``channel``.
    time
        The dimension to be named ``time``. By default, the one with that name or with dates.
    duplicates
        What to keep of samples with one time and different values: the ``first`` or ``last`` in
        the files, or their ``mean``. By default they are an error.
    decode_times
        False keeps times as the numbers that are stored.
    storage_options
        Options for the fsspec filesystem.

    Examples
    --------
    >>> import tempfile, xarray as xr, tdaflow as tda
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     xr.Dataset({"sst": ("time", [2.5, 1.5])}, {"time": [1, 0]}).to_netcdf(f"{folder}/a.nc")
    ...     tda.read_netcdf(f"{folder}/*.nc").values
    array([1.5, 2.5])
    """
    files = expand(path, storage_options, ENDINGS["netcdf"])
    files = [file for file in files if file.info["size"] != 0]
    return _series(path, Netcdf, files, variable, time, duplicates, decode_times)


@keeping_secrets()
def read_zarr(
    path: Source,
    *,
    variable: str | list[str] | None = None,
    time: str | None = None,
    duplicates: Literal["first", "last", "mean"] | None = None,
    decode_times: bool = True,
    storage_options: dict[str, Any] | None = None,
) -> xr.DataArray:
    """One variable of Zarr groups that xarray can read, with the options of `read_netcdf`.

    Examples
    --------
    >>> import xarray as xr, tdaflow as tda
    >>> plant = xr.Dataset({"flow": ("time", [1.0, 2.0]), "heat": ("time", [3.0, 4.0])})
    >>> _ = plant.to_zarr("memory://plant.zarr", mode="w", consolidated=False)
    >>> tda.read_zarr("memory://plant.zarr", variable=["heat", "flow"]).values
    array([[3., 1.],
           [4., 2.]])
    """
    files = expand(path, storage_options)
    return _series(path, Zarr, files, variable, time, duplicates, decode_times)


def _series(
    path: Source,
    kind: type[Container],
    files: list[File],
    variable: str | list[str] | None,
    time: str | None,
    duplicates: str | None,
    decode_times: bool,
) -> xr.DataArray:
    if duplicates not in (None, "first", "last", "mean"):
        known = ("first", "last", "mean")
        raise SpecError(f"duplicates={duplicates!r} does not fit. {choices(duplicates, known)}")
    count = len(files) * (len(variable) if isinstance(variable, list) else 1)
    room = min(_SMALL, passes.kept_values() // max(1, count)) if len(files) > 1 else 0
    found = ((file, read_array(kind(file, room), variable, time, decode_times)) for file in files)
    if not (arrays := [(file, array) for file, array in found if array.size]):
        raise NoRowsError(f"{described(path)} holds no data. Check that it was written whole.")
    series = arrays[0][1] if len(arrays) == 1 else _joined(arrays)
    if "time" in series.indexes:
        origins = np.array([file for file, _ in arrays])
        origins = origins.repeat([array.sizes["time"] for _, array in arrays])
        series = _ordered(series, origins, duplicates)
    if series.chunks is None:
        chunks = block_shape(series.shape, passes.BLOCK_VALUES)
        series.data = da.from_array(series.data, chunks, name=False)
    return reported(series.drop_encoding(), path, stacklevel=4)


def _joined(arrays: list[tuple[File, xr.DataArray]]) -> xr.DataArray:
    first, model = arrays[0]
    for file, array in arrays:
        if "time" not in array.indexes:
            raise InputError(
                f"{file} has no times to join it to other files by. Name them as time."
            )
        if differing := _difference(model, array):
            raise InputError(f"{first} and {file} differ in {differing}. Read them one by one.")
    shared = set.intersection(*(set(array.coords) for _, array in arrays))
    alike = [array.drop_vars(set(array.coords) - shared) for _, array in arrays]
    return xr.concat(alike, "time", coords="different", compat="equals", join="exact")


def _difference(one: xr.DataArray, other: xr.DataArray) -> str | None:
    """What keeps two files' arrays from being one series, if anything."""

    def calendar(array: xr.DataArray) -> Any:
        return array["time"].dtype.kind in "iuf", getattr(array.indexes["time"], "calendar", None)

    def units(array: xr.DataArray) -> Any:
        return array.attrs.get("units"), array["time"].attrs.get("units")

    if folded(one.name) != folded(other.name) or set(one.dims) != set(other.dims):
        return f"their variable: {one.name} {one.dims} and {other.name} {other.dims}"
    if calendar(one) != calendar(other):
        return "their calendar"
    if units(one) != units(other):
        return f"their units of value and time: {units(one)} and {units(other)}"
    unequal = (d for d in one.dims if d != "time" and not one[d].variable.equals(other[d].variable))
    return next((f"their {dim!r}" for dim in unequal), None)


def _ordered(series: xr.DataArray, origins: np.ndarray, duplicates: str | None) -> xr.DataArray:
    """The series with ascending, unique times. ``origins`` are the files of its samples."""
    index = series.indexes["time"]
    if index.hasnans:
        at = int(index.isna().argmax())
        raise InputError(f"{origins[at]} has a sample without a time. Correct or remove it.")
    if index.is_monotonic_increasing and index.is_unique:
        return series
    repeats = np.flatnonzero(index.duplicated())
    if len(repeats) and duplicates is None:
        firsts = np.flatnonzero(~index.duplicated())
        twins = firsts[index[firsts].get_indexer(index[repeats])]
        one, other = (series.variable.isel(time=at) for at in (twins, repeats))
        differs = (one != other) & (one.notnull() | other.notnull())
        differs = differs.any([dim for dim in series.dims if dim != "time"]).values
        if differs.any():
            a, b = twins[differs.argmax()], repeats[differs.argmax()]
            raise InputError(
                f"The time {index[a]} has different values in {origins[a]} and {origins[b]}. "
                f"{differs.sum()} time(s) conflict in all. Set duplicates to first, last or mean."
            )
    unique = series.drop_duplicates("time", keep="last" if duplicates == "last" else "first")
    if len(repeats) and duplicates == "mean":
        alone = ~index.duplicated(keep=False)
        means = series.isel(time=~alone).groupby("time").mean().variable
        shared = unique.isel(time=~unique.indexes["time"].isin(index[alone])).sortby("time")
        parts = [series.isel(time=alone), shared.copy(data=means.transpose(*series.dims).data)]
        unique = xr.concat(parts, "time", coords="minimal", compat="override", join="exact")
    return unique.sortby("time")
