"""What every series reader says about its result."""

import warnings

import xarray as xr

from tdaflow.core.errors import DataWarning
from tdaflow.lazy.spacing import gaps
from tdaflow.readers.files import Source, described


def reported(series: xr.DataArray, path: Source, stacklevel: int) -> xr.DataArray:
    """Note the source and the number of gaps in ``attrs``, and warn if there are any."""
    series.attrs["source"] = described(path)
    if "time" in series.dims:
        found = gaps(series)
        series.attrs["gaps"] = len(found)
        if found:
            warnings.warn(
                f"{described(path)} has {found}. Windows count samples, so they reach across gaps. "
                "To prevent that, resample the series, or use windows(max_gap=...).",
                DataWarning,
                stacklevel=stacklevel + 1,
            )
    return series
