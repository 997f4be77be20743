"""Times and other labels, as a pipeline's files and reports give them."""

from typing import Any

import pandas as pd

from tdaflow.core.errors import SpecError

Time = int | float | str
"""As YAML gives it. Among dates, a whole number is a year."""


def count_until(times: pd.Index, until: Any, before: bool = False) -> int:
    """How many of these ascending times are not after ``until``, or else are ``before`` it.

    A date stands for all of that day.
    """
    if until is None:
        return len(times)
    try:
        if times.dtype.kind in "iuf":
            return int(times.searchsorted(float(until), side="left" if before else "right"))
        if times.dtype.kind == "M" and (moment := pd.Timestamp(str(until))).tz is not None:
            until = moment.tz_convert(None).isoformat()
        return int(times.slice_locs(str(until), str(until))[0 if before else 1])
    except (TypeError, ValueError, KeyError) as error:
        raise SpecError(
            f"{until!r} is not a time like those of the data. Give one such as {times[0]}."
        ) from error


def plain(label: Any) -> Any:
    """A time or other label as JSON data."""
    if pd.isna(label):
        return None
    if hasattr(label, "isoformat"):
        return label.isoformat()
    return label.item() if hasattr(label, "item") else label
