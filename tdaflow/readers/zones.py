"""From the times on a local clock to UTC."""

from collections.abc import Callable
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from tdaflow.core.errors import InputError, SpecError
from tdaflow.core.jit import Bools, Ints
from tdaflow.readers.times import Times


def zone(name: str) -> ZoneInfo:
    """The time zone of this name."""
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise SpecError(
            f"There is no timezone {name!r}. Give one such as 'Europe/Paris'."
        ) from None


def to_utc(
    times: Times, zoned: Bools, timezone: str | None, ids: Ints | None, cite: Callable[[int], str]
) -> Times:
    """One file's times in UTC. The order of an id's rows settles an hour that the clocks repeat."""
    if zoned.all() or (timezone is None and not zoned.any()):
        return times
    if timezone is None:
        raise InputError(
            f"{cite(int(zoned.argmin()))}: this time has no UTC offset, while others have one. "
            "Set timezone to say where it was taken."
        )
    local = pd.DatetimeIndex(times)
    utc = np.where(zoned, times, _localised(local, timezone, "NaT"))
    unclear = np.flatnonzero(np.isnat(utc))
    groups = pd.Series(unclear).groupby(0 * unclear if ids is None else ids[unclear])
    for label, group in groups:
        own = np.arange(len(times)) if ids is None else np.flatnonzero(ids == label)
        way = 1 if times[own[0]] <= times[own[-1]] else -1
        at, own = group.to_numpy()[::way], own[::way]
        for year in np.unique(local[at].year):
            rows = at[local[at].year == year]
            is_end = len(own) > len(rows) and np.array_equal(own[-len(rows) :], rows)
            _settle(utc, rows, own[-len(rows) - 1] if is_end else None, local, timezone, cite)
    return utc


def _settle(
    utc: Times,
    at: Ints,
    lead: int | None,
    local: pd.DatetimeIndex,
    timezone: str,
    cite: Callable[[int], str],
) -> None:
    """Fill in the times of one year's clock changes, which are at these rows, oldest first.

    If they end the series, ``lead`` is the row before them.
    """
    readings = [_localised(local[at], timezone, np.full(len(at), dst)) for dst in (True, False)]
    first, second = np.minimum(*readings), np.maximum(*readings)
    back = np.flatnonzero(np.diff(local[at].to_numpy()) <= np.timedelta64(0, "s"))
    # A growing file has run straight into the first pass, and the second is yet to come.
    is_near = lead is not None and utc[lead] < first[0] <= utc[lead] + (second[0] - first[0])
    is_early = is_near and not len(back)
    if np.isnat(first).any():
        row, problem = at[np.isnat(first).argmax()], "never came, as the clocks went forward"
    elif len(back) != 1 and not is_early:
        row, problem = at[0], "came twice, as the clocks went back, and the rows do not show which"
    else:
        utc[at] = first if is_early else np.where(np.arange(len(at)) > back[0], second, first)
        return
    raise InputError(
        f"{cite(int(row))}: in {timezone}, {local[row]} {problem}. Write times with their UTC "
        "offset, or set timezone to a fixed one such as 'Etc/GMT-1' if this clock never changes."
    )


def _localised(local: pd.DatetimeIndex, timezone: str, ambiguous: Any) -> Times:
    aware = local.tz_localize(zone(timezone), ambiguous=ambiguous, nonexistent="NaT")
    return aware.tz_convert(None).to_numpy()
