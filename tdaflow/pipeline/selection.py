"""Selecting by labels that a user typed."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tdaflow.core.errors import InputError, choices
from tdaflow.pipeline.labels import count_until


def selected(data: Any, labels: Mapping[str, Any]) -> Any:
    """The entries with this label, or list of labels, along each dimension.

    A time stands for the last entry that is not after it, and a number on an even grid, such as
    of latitudes, for the cell that it lies in.
    """
    for dim, wanted in labels.items():
        if dim not in data.dims:
            raise InputError(f"There is no dimension {dim!r} to select. {choices(dim, data.dims)}")
        several = isinstance(wanted, list)
        positions = [_position(data, dim, label) for label in (wanted if several else [wanted])]
        data = data.isel({dim: positions if several else positions[0]})
    return data


def _position(data: Any, dim: str, label: Any) -> int:
    if dim == "time":
        if count := count_until(data[dim].to_index(), label):
            return count - 1
        raise InputError(f"There is no time up to {label}. The first is {data[dim].values[0]}.")
    known = data[dim].values.tolist()
    for position, each in enumerate(known):
        if each == label or str(each) == str(label):
            return position
    if data[dim].dtype.kind == "f" and isinstance(label, int | float) and len(known) > 2:
        steps, distances = np.diff(known), np.abs(np.subtract(known, label))
        if np.allclose(steps, steps[0], rtol=0.05, atol=0) and 2 * min(distances) <= abs(steps[0]):
            return int(distances.argmin())
    raise InputError(f"There is no {dim} {label!r}. {choices(label, known[:50])}")
