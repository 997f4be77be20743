"""Times with a zone, which NumPy cannot hold and xarray holds only in part."""

from collections.abc import Callable
from datetime import tzinfo
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr


def zone_of(times: Any) -> tzinfo | None:
    """The time zone of an index or array, if it has one."""
    return getattr(getattr(times, "dtype", None), "tz", None)


def bare(times: pd.Index) -> np.ndarray:
    """Times as a NumPy array, in UTC if they have a zone."""
    return (times.tz_convert(None) if zone_of(times) else times).to_numpy()


def zoned(times: np.ndarray, zone: tzinfo | str | None) -> Any:
    """`bare` times in their zone again. Only one dimension can have one."""
    if zone is None or times.ndim != 1:
        return times
    return pd.DatetimeIndex(times, tz="UTC").tz_convert(zone)


def keeping_zones(operation: Callable[..., xr.DataArray], *arrays: xr.DataArray) -> xr.DataArray:
    """The operation's result. xarray can join and stack times with a zone only in an index."""
    zones, plain = {}, []
    for array in arrays:
        in_utc = {}
        for name, label in array.coords.variables.items():
            if name not in array.xindexes and (zone := zone_of(label)):
                zones[name], in_utc[name] = zone, (label.dims, bare(label.to_index()), label.attrs)
        plain.append(array.assign_coords(in_utc) if in_utc else array)
    result = operation(*plain)
    for name, zone in zones.items():
        label = result.coords.variables[name]
        result.coords[name] = label.dims, zoned(label.values, zone), label.attrs
    return result
