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
    times: Times,
    zoned: Bools,
    timezone: str | None,
    ids: Ints | None,
    cite: Callable[[int], str],
    ties: bool = False,
) -> Times:
    """One file's times in UTC. The order of an id's rows settles an hour that the clocks repeat.

    With ``ties``, rows may share a time, which is then no sign that the clocks went back.
    """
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
    owners = 0 * unclear if ids is None else ids[unclear]
    for (owner, _), group in pd.Series(unclear).groupby([owners, local[unclear].year]):
        own = np.arange(len(times)) if ids is None else np.flatnonzero(ids == owner)
        way = 1 if times[own[0]] <= times[own[-1]] else -1
        at, own = group.to_numpy()[::way], own[::way]
        readings = [_localised(local[at], timezone, np.full(len(at), dst)) for dst in (True, False)]
        first, second = np.minimum(*readings), np.maximum(*readings)
        if (skipped := np.isnat(first)).any():
            row, problem = at[skipped.argmax()], "never came, as the clocks went forward"
        elif (count := _first_pass(at, own, first, second, utc, ties)) is None:
            row, problem = (
                at[0],
                "came twice, as the clocks went back, and the rows do not show which",
            )
        else:
            utc[at] = np.concatenate((first[:count], second[count:]))
            continue
        raise InputError(
            f"{cite(int(row))}: in {timezone}, {local[row]} {problem}. Write times with their UTC "
            "offset or, if this clock never changes, set a fixed timezone such as 'Etc/GMT-1'."
        )
    return utc


def _first_pass(
    at: Ints, own: Ints, first: Times, second: Times, utc: Times, ties: bool
) -> int | None:
    """How many of the rows ``at`` a repeated hour precede the change, if their order shows it.

    ``first`` and ``second`` are their two readings. ``own`` are all rows of their id, oldest first.
    """
    start = int((own == at[0]).argmax())
    if not np.array_equal(own[start : start + len(at)], at):
        return None  # Other rows lie between them, so their order is not that of time.
    back = np.flatnonzero(first[1:] < first[:-1] if ties else first[1:] <= first[:-1])
    if len(back) == 1:
        return int(back[0]) + 1
    # A growing file has run straight into the first pass, and the second is yet to come.
    lead = utc[own[start - 1]]
    is_near = lead < first[0] <= lead + (second[0] - first[0])
    return len(at) if not len(back) and at[-1] == own[-1] and is_near else None


def _localised(local: pd.DatetimeIndex, timezone: str, ambiguous: Any) -> Times:
    aware = local.tz_localize(zone(timezone), ambiguous=ambiguous, nonexistent="NaT")
    return aware.tz_convert(None).to_numpy()
