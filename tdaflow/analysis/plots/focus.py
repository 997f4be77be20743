"""The series and windows that a report dwells on."""

import json
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from tdaflow.analysis.labels import descriptor_axes, window_dim
from tdaflow.analysis.monitoring.layout import named_part
from tdaflow.analysis.plots.bounded import COLUMNS, thinned


class Focus(NamedTuple):
    """The highest alert. Both fields are empty if there is none."""

    series: dict[Any, str]
    """Its labels along the dimensions of the series, and along those that were pooled."""
    scores: dict[str, xr.DataArray]
    """Its score under "alert", and under "usual" the median one among its series' quiet windows."""

    @classmethod
    def on_highest(cls, monitored: xr.Dataset, events: pd.DataFrame) -> "Focus":
        if events["peak"].isna().all():
            return cls({}, {})
        dim, event = window_dim(monitored), events.loc[events["peak"].idxmax()]
        at = {}
        for each in monitored["threshold"].dims:
            label = event.get(f"series_{each}", event[each])
            at[each] = monitored[each].to_index().get_indexer_for([label])[0]
        one = monitored.isel(at)
        # Several windows may end at one time.
        peaks = one.isel({dim: one[dim].to_index() == event["peak_time"]}).compute()
        peak = peaks.isel({dim: int(np.nanargmax(peaks["score"].values))})
        scores = {"alert": peak["score"]}
        quiet = thinned(one["score"].where(~one["alert"]), **{dim: COLUMNS}).compute().dropna(dim)
        if quiet.size:
            scores["usual"] = quiet[np.argsort(quiet.values)[quiet.size // 2]]
        _, pooled = named_part(json.loads(peak["driver"].attrs["parts"]), int(peak["driver"]))
        pooled.pop("homology", None)
        return cls(
            {each: str(monitored[each].values[i]) for each, i in at.items()} | pooled, scores
        )

    def select(self, data: Any) -> Any:
        """The data at those of the series' labels that it has."""
        if data is None:
            return None
        axes = descriptor_axes(data) if isinstance(data, xr.DataArray) else []
        for dim in self.series.keys() & set(data.dims) - set(axes):
            labels = list(map(str, data[dim].values))
            if self.series[dim] in labels:
                data = data.isel({dim: labels.index(self.series[dim])})
        return data

    def note(self, selected: Any, opening: str = "Of") -> str:
        """The sentence that says what `select` chose, if anything."""
        chosen = set() if selected is None else set(selected.coords) - set(selected.dims)
        named = [f"{dim} {label}" for dim, label in self.series.items() if dim in chosen]
        return f"{opening} {', '.join(named)}, which has the highest alert." if named else ""
