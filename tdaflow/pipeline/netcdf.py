"""A stored result as one NetCDF file."""

import json
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import dask.threaded
import xarray as xr

from tdaflow.lazy.features import as_dataset
from tdaflow.store.place import Place


def write_netcdf(result: xr.Dataset | xr.DataArray, place: Place) -> None:
    """Write it chunk by chunk. The file appears only once it is whole."""
    data = as_dataset(result).copy()
    parts: list[xr.Dataset | xr.Variable] = [data, *data.variables.values()]
    for each in parts:
        each.attrs = {name: _attribute(value) for name, value in each.attrs.items()}
    encoding = {
        name: {"zlib": True, "complevel": 1, "chunksizes": array.data.chunksize}
        for name, array in data.items()
        if array.chunks and array.size and array.dtype.kind in "biuf"
    }
    # The library writes only to a path, which a cluster's workers could not see.
    with (
        place.replacing() as file,
        TemporaryDirectory() as folder,
        dask.config.set(scheduler=dask.threaded.get),
    ):
        data.to_netcdf(path := Path(folder, "result.nc"), engine="netcdf4", encoding=encoding)
        with path.open("rb") as whole:
            shutil.copyfileobj(whole, file)


def _attribute(value: Any) -> Any:
    """Text and numbers as they are, and what NetCDF has no type for as JSON."""
    parts = value if isinstance(value, list) and value else [value]
    is_plain = isinstance(value, str) or all(type(part) in (int, float) for part in parts)
    return value if is_plain else json.dumps(value, default=str)
