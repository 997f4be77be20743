"""One variable of one NetCDF file or Zarr group, as an array with its labels in memory."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

import xarray as xr

from tdaflow.core.errors import InputError, TdaflowError, choices
from tdaflow.readers.series.containers import Container
from tdaflow.readers.spelling import folded, matching


def read_array(
    container: Container, variable: str | list[str] | None, time: str | None, decode_times: bool
) -> xr.DataArray:
    """The variable, or the variables along ``channel``, with the dimension of time named so."""
    with container.opened() as stored:
        # xarray fails to decode the times of a file that has no records yet.
        dated: Any = {name: bool(each.size) for name, each in stored.variables.items()}
        dataset = xr.decode_cf(
            stored, decode_times=decode_times and dated, decode_timedelta=False, decode_coords="all"
        )
        try:
            if (name := _time_name(dataset, time)) is not None:
                dataset = _with_time(dataset, name)
            if name not in stored.variables:
                name = None
            elif container.unwritten(stored.variables[name].load()).any():
                raise InputError("has a sample without a time. Correct or remove it.")
            return _chosen(dataset, variable, partial(container.values, stored=stored, time=name))
        except TdaflowError as error:
            raise type(error)(f"{container.file} {error}") from None


def _time_name(dataset: xr.Dataset, time: str | None) -> Hashable | None:
    """The dimension or variable that holds the time, if any does."""
    # Times may also lie along a dimension of another name, or be one date for the whole file.
    labels = [n for n in dataset.variables if n in dataset.coords or folded(n) == "time"]
    axes = [*dict.fromkeys([*dataset.dims, *(name for name in labels if dataset[name].ndim < 2)])]
    if time is None:
        dated = [name for name in axes if _is_time(dataset[name])]
        found = [name for name in axes if folded(name) == "time"]
        found = found or [name for name in dated if name in dataset.dims] or dated
        if len(found) > 1:
            raise InputError(f"has several times: {', '.join(map(str, found))}. Name one as time.")
        return next(iter(found), None)
    return _find(time, [*dict.fromkeys([*axes, *dataset.data_vars])], "time")


def _with_time(dataset: xr.Dataset, name: Hashable) -> xr.Dataset:
    """The dataset with that as its dimension ``time``."""
    if name in dataset.data_vars:
        dataset = dataset.set_coords([name])
    if dataset[name].ndim > 1:
        raise InputError(f"has {name!r} along several dimensions. Name a dimension as time.")
    if any(isinstance(label, str | bytes) for label in dataset[name].values.flat[:1]):
        raise InputError(f"has text under {name!r}. Name numbers or dates as time.")
    if name != "time" and "time" in (*dataset.dims, *dataset.variables):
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
    if len(found := matching(name, known)) != 1:
        raise InputError(f"has no {what} {name!r}. {choices(name, known)}")
    return known[found[0]]


def _chosen(
    dataset: xr.Dataset, variable: str | list[str] | None, values: Callable[[xr.DataArray], Any]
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
        return _labelled(dataset, variable, values)
    arrays = [_labelled(dataset, name, values) for name in variable]
    if len({frozenset(array.dims) for array in arrays}) != 1 or "channel" in arrays[0].dims:
        shapes = ", ".join(f"{array.name} {array.dims}" for array in arrays)
        raise InputError(
            f"has variables that cannot be joined along a new 'channel': {shapes}. "
            "List some with the same dimensions."
        )
    joined = xr.Dataset({array.name: array for array in arrays}).to_dataarray("channel")
    return joined.transpose(..., "channel").drop_attrs(deep=False)


def _labelled(
    dataset: xr.Dataset, name: str, values: Callable[[xr.DataArray], Any]
) -> xr.DataArray:
    array = dataset[_find(name, list(dataset.data_vars), "variable")]
    if array.dtype.kind not in "biuf":
        raise InputError(f"holds {array.dtype} under {name!r}. Name a variable of real numbers.")
    labels = array.coords.to_dataset().compute().coords
    array = xr.DataArray(values(array), labels, array.dims, name, array.attrs)
    return array.expand_dims("time") if "time" in labels and not labels["time"].ndim else array
