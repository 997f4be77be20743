"""Stores of a Dataset or a DataArray: features, scores and series."""

import dask
import xarray as xr

from tdaflow.store.commit import Draft, plain_json
from tdaflow.store.snapshot import Snapshot
from tdaflow.store.variables import read_coords, read_variables, write_coords, write_variables


def array_name(array: xr.DataArray) -> str:
    """What a store calls the values: their own name, unless a label or a dimension has it."""
    name = "values" if array.name in (None, *array.coords, *array.dims) else str(array.name)
    while name in array.coords or name in array.dims:
        name += "_"
    return name


def write_arrays(draft: Draft, data: xr.Dataset | xr.DataArray) -> None:
    """Compute and write every variable in one pass."""
    if isinstance(data, xr.DataArray):
        draft.state.record["name"] = None if data.name is None else str(data.name)
        data = data.to_dataset(name=array_name(data))
    draft.state.attrs.update(plain_json(data.attrs))
    variables = {name: array.variable for name, array in data.data_vars.items()}
    pending = write_coords(draft, data.coords)
    dask.compute(*pending, *write_variables(draft, variables, draft.state.variables))


def read_arrays(snapshot: Snapshot, start: int = 0) -> xr.Dataset | xr.DataArray:
    """What was written, lazily."""
    variables, coords = read_variables(snapshot, start), read_coords(snapshot, start)
    data = xr.Dataset(variables, coords, snapshot.result_attrs)
    if snapshot.record["kind"] == "dataset":
        return data
    (array,) = data.data_vars.values()
    return array.rename(snapshot.record["name"])
