"""Boxes within an array, and values that lie in one. Their slices have both ends, and no step."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from numpy.typing import NDArray

from tdaflow.lazy.tasks import Region


class Piece(NamedTuple):
    """The values in one region of an array."""

    region: Region
    values: NDArray[Any]

    def fill_from(self, other: "Piece") -> None:
        """Copy the values that lie in both regions."""
        both = overlap(self.region, other.region)
        self.values[_within(both, self.region)] = other.values[_within(both, other.region)]


def whole(shape: Iterable[int]) -> Region:
    return tuple(slice(0, length) for length in shape)


def shape_of(region: Region) -> tuple[int, ...]:
    return tuple(part.stop - part.start for part in region)


def overlap(one: Region, other: Region) -> Region:
    return tuple(
        slice(start := max(a.start, b.start), max(start, min(a.stop, b.stop)))
        for a, b in zip(one, other, strict=True)
    )


def with_span(region: Region, axis: int, start: int, stop: int) -> Region:
    """The region with another extent along one axis."""
    return (*region[:axis], slice(start, stop), *region[axis + 1 :])


def _within(part: Region, outer: Region) -> tuple[Any, ...]:
    pairs = zip(part, outer, strict=True)
    return (*(slice(a.start - b.start, a.stop - b.start) for a, b in pairs), ...)
