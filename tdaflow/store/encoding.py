"""Values of any type as the numbers or text that Zarr holds, with the attributes xarray expects."""

import math
from base64 import b64decode, b64encode
from contextlib import suppress
from datetime import timezone, tzinfo
from numbers import Real
from typing import Any

import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from tdaflow.core.errors import StoreError
from tdaflow.lazy.zones import bare, zone_of

_CALENDAR = "proleptic_gregorian"
_SINCE = {"microseconds since 1970-01-01": "us", "nanoseconds since 1970-01-01": "ns"}
_DURATIONS = {"days": "D", "hours": "h", "minutes": "m", "seconds": "s"}
_DURATIONS |= {"milliseconds": "ms", "microseconds": "us", "nanoseconds": "ns"}


def encoded(name: str, variable: xr.Variable, units: Any = None) -> xr.Variable:
    """The variable as numbers or text. Times are counted in ``units``, if those are of time."""
    if zone_of(variable):
        data = bare(pd.DatetimeIndex(variable.data))
    else:  # What objects and text are to become can be told only from their values.
        is_lazy = variable.chunks is not None and variable.dtype.kind not in "OST"
        data = variable.data if is_lazy else variable.values
    attrs = dict(variable.attrs)
    fill = attrs.pop("_FillValue", None)
    if data.dtype.kind == "f" and fill is not None:  # As xarray spells a float in Zarr 3.
        attrs["_FillValue"] = b64encode(np.array(fill, "<f8").tobytes()).decode()
    elif data.dtype.kind in "iu" and isinstance(fill, Real) and math.isfinite(fill):
        attrs["_FillValue"] = fill  # With any other, xarray would not open the store.

    if data.dtype.kind in "Mm":
        data, notes = _times(name, data, units)
    elif data.dtype.kind in "OST":
        data, notes = _objects(name, data)
    elif data.dtype.kind == "U":
        data, notes = data.astype(object), {}
    elif data.dtype.char in "?bhilqBHILQefdFD":
        notes = {}
    else:
        raise _cannot_hold(name, f"{data.dtype} values")
    return xr.Variable(variable.dims, data, attrs | notes, fastpath=True)


def decoded(dims: list[str], data: Any, attrs: dict[str, Any]) -> xr.Variable:
    """Undoes `encoded`. Numbers that came with units of their own stay numbers."""
    attrs = dict(attrs)
    if data.dtype.kind == "f" and "_FillValue" in attrs:
        attrs["_FillValue"] = np.frombuffer(b64decode(attrs["_FillValue"]), "<f8").item()
    unit = data.dtype == np.int64 and "calendar" in attrs and _SINCE.get(str(attrs.get("units")))
    if unit and attrs["calendar"] == _CALENDAR:
        del attrs["units"], attrs["calendar"]
        data = data.view(f"datetime64[{unit}]")  # Without the copies that xarray would make.
    elif unit or str(attrs.get("dtype")).startswith("timedelta64"):
        raw = xr.Dataset({"_": (dims, data, attrs)})
        times = xr.coders.CFDatetimeCoder(time_unit="us")
        found = xr.decode_cf(raw, mask_and_scale=False, decode_times=times, decode_coords=False)
        return found.drop_encoding().variables["_"]
    return xr.Variable(dims, data, attrs, fastpath=True)


def scale_of(attrs: dict[Any, Any]) -> tuple[Any, Any]:
    """What encoded values count. The Gregorian calendars count alike."""
    calendar = attrs.get("calendar")
    return attrs.get("units"), _CALENDAR if calendar in ("standard", "gregorian") else calendar


def zone_name(name: str, zone: tzinfo) -> str:
    """The text from which pandas makes this time zone again."""
    if key := getattr(zone, "key", None) or getattr(zone, "zone", None):  # zoneinfo, or pytz.
        return key
    if (offset := zone.utcoffset(None)) is None:
        raise StoreError(
            f"The time zone of {name!r} has no name that a store could keep. "
            "Give it one, as with .tz_convert('Europe/Paris')."
        )
    return str(timezone(offset))


def _times(name: str, data: Any, units: Any) -> tuple[Any, dict[str, str]]:
    """By hand: xarray loses dates after 2262, and picks a unit that an append may not fit."""
    known = _SINCE if data.dtype.kind == "M" else _DURATIONS
    own = np.datetime_data(data.dtype)[0]
    own = "ns" if own in ("ps", "fs", "as") else own if own in ("ms", "us", "ns") else "s"
    own = "us" if known is _SINCE and own != "ns" else own
    if str(units) not in known:
        units = next(text for text, unit in known.items() if unit == own)
    notes = {"calendar": _CALENDAR} if known is _SINCE else {"dtype": f"timedelta64[{own}]"}
    if isinstance(data, da.Array):
        meta = np.empty((0,) * data.ndim, np.int64)
        return data.map_blocks(_counts, known[units], name, meta=meta), {"units": units, **notes}
    return _counts(data, known[units], name), {"units": units, **notes}


def _counts(times: NDArray[Any], unit: str, name: str) -> NDArray[np.int64]:
    with suppress(OverflowError):  # Before NumPy 2.5 a cast wraps around, and it still rounds.
        cast = np.asarray(times, f"{times.dtype.kind}8[{unit}]")
        if cast is times or np.array_equal(cast.astype(times.dtype), times, equal_nan=True):
            return cast.view(np.int64)
    raise StoreError(
        f"{name!r} has times of a finer type, or further from 1970, than the store's count of "
        f"{unit} can hold. Round or drop them or, if they are appended, rebuild the store."
    )


def _objects(name: str, data: NDArray[Any]) -> tuple[NDArray[Any], dict[Any, Any]]:
    """Text, or the dates of cftime."""
    try:
        data = np.asarray(np.strings.decode(data) if data.dtype.kind == "S" else data, object)
        with suppress(TypeError):  # Not text.
            "".join(data.flat).encode()
            return data, {}
    except UnicodeError as error:
        raise _cannot_hold(name, "bytes or text that are no UTF-8") from error
    if np.any(pd.isna(data)):
        raise StoreError(
            f"{name!r} has missing values among its text or objects, which a store cannot "
            "mark. Fill them in, as with .fillna('')."
        )
    encoding = {"units": next(iter(_SINCE)), "dtype": np.dtype(np.int64)}
    with suppress(TypeError):  # Dates of several calendars, or among other things.
        dates = xr.coders.CFDatetimeCoder().encode(xr.Variable("_", data.ravel(), {}, encoding))
        if dates.dtype == np.int64:
            return dates.values.reshape(data.shape), dates.attrs
    raise _cannot_hold(name, "Python objects")


def _cannot_hold(name: str, what: str) -> StoreError:
    return StoreError(
        f"{name!r} holds {what}, which a store cannot. "
        "Convert it to numbers, times or text, or drop it."
    )
