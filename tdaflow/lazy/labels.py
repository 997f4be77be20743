"""Labelling by xarray's cheapest routes, which neither align labels nor copy them."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from tdaflow.core.errors import InputError, SelectionError
from tdaflow.lazy.zones import zone_of

Label = tuple[tuple[Hashable, ...], Any]
"""The dimensions and values of a coordinate."""


class Labels:
    """Coordinates, some of which wait as plain arrays until xarray's own are asked for.

    Indexing a coordinate takes longer than all the work on a few diagrams.
    """

    def __init__(
        self, coords: xr.Coordinates | None = None, waiting: Mapping[str, Label] | None = None
    ) -> None:
        # One attribute, so that another thread sees both parts as they were or as they are.
        self._parts = coords, dict(waiting or {})

    def plus(self, labels: Mapping[str, Label]) -> "Labels":
        """A copy with these added, or in place of those of their name."""
        coords, waiting = self._parts
        return Labels(None if coords is None else coords.copy(), {**waiting, **labels})

    @property
    def coords(self) -> xr.Coordinates:
        """All the labels, as xarray has them."""
        coords, waiting = self._parts
        if coords is None or waiting:
            new = xr.Coordinates(waiting)
            new = new if coords is None else merged(coords, new)
            self._parts = (coords := new), {}
        return coords

    def __contains__(self, name: Hashable) -> bool:
        coords, waiting = self._parts
        return name in waiting or (coords is not None and name in coords.variables)

    def get(self, name: Any) -> Label | None:
        """One coordinate, if it is there, with its values as a NumPy array."""
        coords, waiting = self._parts
        if name in waiting:
            return waiting[name][0], np.asarray(waiting[name][1])
        if coords is None or name not in coords.variables:
            return None
        return coords.variables[name].dims, np.asarray(coords.variables[name].data)

    def computed(self, **options: Any) -> "Labels":
        """A copy in which no coordinate is lazy."""
        coords, waiting = self._parts
        if coords is None or all(each.chunks is None for each in coords.variables.values()):
            return self.plus({})
        return Labels(coords.to_dataset().compute(**options).coords, waiting)


def merged(first: xr.Coordinates, second: xr.Coordinates) -> xr.Coordinates:
    """The coordinates of both, unaligned. Of two with one name, the second stays."""
    kept = {name: index for name, index in first.xindexes.items() if name not in second.variables}
    return xr.Coordinates({**first.variables, **second.variables}, {**kept, **second.xindexes})


def one_each(labels: Mapping[str, Any], dim: str, length: int) -> dict[str, Label]:
    """Copies of a user's labels, which have one value for each entry of a dimension."""
    for name, values in labels.items():
        if np.shape(values) != (length,):
            raise InputError(
                f"The labels {name!r} have shape {np.shape(values)}. "
                f"Give one label for each of the {length} entries of {dim!r}."
            )
    return {name: ((dim,), _copied(values)) for name, values in labels.items()}


def _copied(values: Any) -> Any:
    if not zone_of(values):
        return np.array(values)
    return values.to_index() if isinstance(values, xr.DataArray) else pd.Index(values, copy=True)


def labelled(
    data: Any,
    dims: Sequence[Hashable],
    coords: Mapping[Any, Any],
    attrs: Mapping[str, Any] | None = None,
    name: str | None = None,
) -> xr.DataArray:
    """A DataArray that shares its labels. Its own constructor would copy every one of them."""
    array = xr.Dataset({"_data": (dims, data, attrs)}, coords)["_data"]
    array.name = name
    return array


@contextmanager
def explained(method: str, sizes: Mapping[Any, int]) -> Iterator[None]:
    """Turn what xarray raises about a method's arguments into a `SelectionError`."""
    try:
        yield
    except (LookupError, TypeError, ValueError) as error:
        reason = str(error.args[0] if error.args else error).rstrip(".")
        raise SelectionError(
            f"{method} cannot take these arguments: {reason}. Check them against the sizes, "
            f"{dict(sizes)}, and the labels in .coords."
        ) from error
