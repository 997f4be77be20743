"""What the dimensions of a result mean."""

import json
from collections.abc import Hashable, Iterable
from typing import Any

import pandas as pd
import xarray as xr

from tdaflow.core.errors import InputError, choices
from tdaflow.lazy.classes import given_labels
from tdaflow.lazy.zones import bare
from tdaflow.vectors.base import Descriptor


def descriptor_axes(array: xr.DataArray) -> list[Hashable]:
    """The dimensions that the array's descriptor added, if it says which descriptor made it."""
    if "descriptor" not in array.attrs:
        return []
    axes = Descriptor.from_dict(json.loads(array.attrs["descriptor"])).axes()
    # Where two descriptors label an axis differently, each has its name put in front.
    found: list[Hashable] = []
    for axis in axes:
        renamed = [dim for dim in array.dims if str(dim).endswith(f"_{axis}")]
        found += [axis] if axis in array.dims else renamed[-1:]
    return found


def window_dim(result: Any) -> str:
    """The name of the dimension that the windows slid along, which is "time" unless noted."""
    noted = json.loads(result.attrs.get("monitor") or result.attrs.get("windows", "{}")).get("dim")
    return noted if noted in (*result.dims, *result.coords) else "time"


def labels_of(array: xr.DataArray, by: Any, dim: Hashable = None) -> xr.DataArray:
    """A named label for each entry of one dimension, from a coordinate's name or from values.

    Values that have an index are matched by it. Blank text is a missing label.
    """
    require_dims(array, [] if dim is None else [dim])
    by = given_labels(array, by, dim)
    if by.ndim != 1 or dim not in (None, *by.dims):
        raise InputError(
            f"There are labels for {dict(by.sizes)}, but the data has {dict(array.sizes)}. "
            "Give one label for each entry of the collection."
        )
    return by.rename(by.name or "group")


def instants(labels: xr.DataArray) -> pd.Index:
    """Labels as an index without a time zone, which xarray drops when it selects or stacks."""
    return pd.Index(bare((labels if labels.ndim else labels.variable.set_dims("one")).to_index()))


def coords_along(result: Any, dims: Iterable[Hashable]) -> xr.Coordinates:
    """The result's coordinates that have no other dimensions than these."""
    labels = result.coords.to_dataset()
    return labels.drop_dims(set(labels.dims) - set(dims)).coords


def require_dims(result: Any, dims: Iterable[Hashable]) -> None:
    """Raise `InputError` unless the result has these dimensions."""
    for dim in dims:
        if dim not in result.dims:
            raise InputError(f"The data has no dimension {dim!r}. {choices(dim, result.dims)}")
