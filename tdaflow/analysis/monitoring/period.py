"""Which windows make the baseline, and how much they overlap."""

import json
import math
from collections.abc import Hashable
from datetime import date
from numbers import Integral
from typing import Any

import numpy as np
import xarray as xr

from tdaflow.analysis.monitoring.usual import windows_needed
from tdaflow.core.errors import InputError, SpecError

MOST_WINDOWS = 2**15
"""A longer baseline is thinned evenly to this many windows, which bounds memory."""


def baseline_period(features: xr.Dataset, baseline: Any, dim: Hashable) -> xr.Dataset:
    """The windows that ``baseline`` names, if they are enough to learn from."""
    if isinstance(baseline, Integral) and not isinstance(baseline, bool) and int(baseline) > 0:
        if int(baseline) > features.sizes[dim]:
            raise InputError(
                f"The baseline is the first {baseline} windows, but there are only "
                f"{features.sizes[dim]}. Wait for more data, or ask for fewer."
            )
        period = features.isel({dim: slice(baseline)})
    elif isinstance(baseline, slice) and baseline.step is None:
        period = _between(features, baseline.start, baseline.stop, dim)
    elif isinstance(baseline, tuple | list) and len(baseline) == 2:
        period = _between(features, baseline[0], baseline[1], dim)
    else:
        raise SpecError(
            f"baseline={baseline!r:.80} names no period. Give a slice or (start, end) of "
            f"{dim!r} labels, a count of windows, or the result of tdaflow.learn_baseline."
        )
    count, needed = period.sizes[dim], windows_needed(overlap(period, dim))
    if count < needed:
        raise InputError(
            f"The baseline is too short: it has {count} windows, and telling what is usual takes "
            f"at least {needed} of these. Choose a longer period, or smaller windows."
        )
    return period


def overlap(features: xr.Dataset, dim: Hashable) -> int:
    """How many positions apart two windows must be to share no sample."""
    count, start = features.sizes[dim], features.coords.get("start")
    if count and start is not None and start.dims == (dim,) and start.chunks is None:
        starts, ends = start.to_index(), features[dim].to_index()
        if starts.dtype.kind == ends.dtype.kind and starts.is_monotonic_increasing:
            # Unlike the settings, labels stay true when the user keeps every n-th window.
            probes = np.arange(0, count, math.ceil(count / 100))
            clear = starts.searchsorted(ends[probes], side="right")
            if len(apart := (clear - probes)[clear < count]):
                return max(1, int(np.median(apart)))
    settings = json.loads(features.attrs.get("windows", "{}"))
    size, step = settings.get("size", 1), settings.get("step", 1)
    return math.ceil(size / step) if isinstance(size, int) and isinstance(step, int) else 1


def _between(features: xr.Dataset, start: Any, end: Any, dim: Hashable) -> xr.Dataset:
    labels = features[dim]
    # As text, a date means the whole day, and fits any calendar.
    ends = [str(label) if isinstance(label, date) else label for label in (start, end)]
    try:
        if labels.dtype.kind in "iuf" and any(isinstance(label, str) for label in ends):
            raise TypeError("text is no number")
        return features.sel({dim: slice(*ends)})
    except (TypeError, KeyError, ValueError) as error:
        raise SpecError(
            f"The baseline from {start!r} to {end!r} does not fit {dim!r}, which holds "
            f"{labels.dtype} labels. Give labels of that kind, or a count of windows."
        ) from error
