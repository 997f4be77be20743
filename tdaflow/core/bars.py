"""A ragged block of diagrams, as flat arrays that one loop can run over."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, chain, count, pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from tdaflow.core.errors import InputError
from tdaflow.core.jit import Bools, Floats, Ints, loop, plain, real

_NO_BARS = np.empty((0, 2))
_PLAIN = frozenset([np.ndarray])


@dataclass(frozen=True, slots=True, eq=False)
class Bars:
    """Diagram ``i`` of the block is ``points[offsets[i]:offsets[i + 1]]``.

    Attributes
    ----------
    points
        ``(bars, 2)`` births and deaths. Births are finite; a death may be ``+inf``.
    offsets
        One more entry than there are diagrams, from 0 to ``len(points)``.
    missing
        True for a diagram that could not be computed. It holds no bars.
    rooted
        True for the H0 diagram of a filtration that ends connected. Its oldest infinite bar
        says nothing about the data, so it is the one bar that may be dropped unasked.
    """

    points: Floats
    offsets: Ints
    missing: Bools
    rooted: Bools

    @classmethod
    def from_counts(cls, points: ArrayLike, counts: ArrayLike) -> Self:
        """A block with ``counts[i]`` bars in diagram ``i``, or -1 where it is missing."""
        counts = np.asarray(counts, np.int64).ravel()
        offsets = offsets_of(np.maximum(counts, 0))
        return cls(plain(points).reshape(-1, 2), offsets, counts < 0, np.zeros(len(counts), bool))

    @classmethod
    def from_list(cls, diagrams: Iterable[ArrayLike | None]) -> Self:
        """Check and copy users' ``(n, 2)`` arrays, with ``None`` for a missing diagram."""
        arrays: list[Any] = list(diagrams)
        missing, rooted = np.zeros(len(arrays), bool), np.zeros(len(arrays), bool)
        try:
            points, offsets = _joined(arrays)
        except (TypeError, ValueError):  # Some need converting, or are at fault.
            missing = np.array([array is None for array in arrays], bool)
            points, offsets = _joined(list(map(_as_diagram, arrays, count())))
        bars = cls(points, offsets, missing, rooted)
        if (row := _first_invalid(points)) >= 0:
            raise InputError(
                f"Diagram {bars.owners[row]} has the bar {tuple(points[row].tolist())}. A birth "
                "must be finite, and a death finite or +inf. Pass None for a missing diagram."
            )
        return bars

    @classmethod
    def concat(cls, blocks: Sequence["Bars"]) -> "Bars":
        """The diagrams of several blocks, one after another."""
        if len(blocks) <= 1:
            return blocks[0] if blocks else cls.from_counts([], [])
        return cls(
            np.concatenate([block.points for block in blocks]),
            offsets_of(np.concatenate([block.counts for block in blocks])),
            np.concatenate([block.missing for block in blocks]),
            np.concatenate([block.rooted for block in blocks]),
        )

    def __len__(self) -> int:
        return len(self.missing)

    def __sizeof__(self) -> int:
        # Dask weighs results by this when it decides what to spill.
        return self.points.nbytes + self.offsets.nbytes + 2 * len(self)

    @property
    def births(self) -> Floats:
        return self.points[:, 0]

    @property
    def deaths(self) -> Floats:
        return self.points[:, 1]

    @property
    def lifetimes(self) -> Floats:
        return np.abs(self.deaths - self.births)

    @property
    def counts(self) -> Ints:
        """The number of bars in each diagram."""
        return self.offsets[1:] - self.offsets[:-1]

    @property
    def marked_counts(self) -> Ints:
        """`counts` with -1 for a missing diagram, as `from_counts` takes them."""
        return np.where(self.missing, -1, self.counts)

    @property
    def owners(self) -> Ints:
        """The diagram that each bar belongs to."""
        return np.arange(len(self)).repeat(self.counts)

    def to_list(self) -> list[Floats | None]:
        """Each diagram as an ``(n, 2)`` view, or ``None`` where it is missing."""
        points = self.points
        arrays: list[Floats | None] = [points[a:b] for a, b in pairwise(self.offsets.tolist())]
        for index in self.missing.nonzero()[0].tolist():
            arrays[index] = None
        return arrays

    def part(self, start: int, stop: int) -> Self:
        """The diagrams from ``start`` up to ``stop``, whose points are a view of these."""
        offsets, run = self.offsets[start : stop + 1], slice(start, stop)
        points = self.points[offsets[0] : offsets[-1]]
        return type(self)(points, offsets - offsets[0], self.missing[run], self.rooted[run])

    def take(self, indices: ArrayLike) -> Self:
        """The diagrams at these positions."""
        indices = np.asarray(indices, np.int64)
        starts = self.offsets[:-1][indices]
        counts = self.offsets[1:][indices] - starts
        offsets = offsets_of(counts)
        rows = (starts - offsets[:-1]).repeat(counts)
        rows += np.arange(len(rows))
        points = self.points.take(rows, axis=0)
        return type(self)(points, offsets, self.missing[indices], self.rooted[indices])

    def without(self, rows: Ints) -> Self:
        """The same diagrams, less the bars in these ascending rows of ``points``."""
        if not len(rows):
            return self
        # As one complex number, a bar is copied by NumPy's fast one-dimensional path.
        points = np.delete(self.points.view(np.complex128).ravel(), rows).view(np.float64)
        offsets = self.offsets - np.searchsorted(rows, self.offsets)
        return replace(self, points=points.reshape(-1, 2), offsets=offsets)

    def scattered(self, positions: Ints, size: int) -> "Bars":
        """A block of ``size`` diagrams: these at ascending ``positions``, and the rest missing."""
        if size == len(self):
            return self
        counts = np.full(size, -1)
        counts[positions] = self.marked_counts
        return Bars.from_counts(self.points, counts)

    def upright(self) -> Self:
        """Each bar as the interval it covers. Extended persistence has bars that run downwards."""
        if not np.count_nonzero(self.deaths < self.births):
            return self
        return replace(self, points=np.sort(self.points, axis=1))


def offsets_of(counts: ArrayLike) -> Ints:
    """Where each of these consecutive runs starts, and where the last one ends."""
    counts = np.asarray(counts, np.int64).ravel()
    offsets = np.zeros(len(counts) + 1, np.int64)
    np.add.accumulate(counts, out=offsets[1:])
    return offsets


def is_nested(row: object) -> bool:
    """Whether this is a list of diagrams, one for each dimension of homology, not one diagram."""
    try:
        return isinstance(row, (list, tuple)) and any(np.ndim(diagram) == 2 for diagram in row)
    except ValueError:  # Ragged, so neither. Reading it as a diagram will say so.
        return False


def unnested(samples: Iterable[Any], each: int | None = None) -> tuple[Bars, tuple[int, ...]]:
    """Users' diagrams and their shape: one for each sample, or a list with ``each`` for each.

    Without ``each``, the samples show which it is.
    """
    samples = list(samples)
    if each is None:
        first = next((s for s in samples if s is not None and not _is_bare_list(s)), None)
        if not is_nested(first):
            return Bars.from_list(samples), (len(samples),)
        each = len(first)  # type: ignore[arg-type]
    rows = [[None] * each if row is None else row for row in samples]
    if not all(hasattr(row, "__len__") and len(row) == each for row in rows):
        raise InputError(f"Each sample needs {each} diagrams, one for each dimension.")
    return Bars.from_list(chain.from_iterable(rows)), (len(rows), each)


def _is_bare_list(sample: object) -> bool:
    """Whether this is a list without a number in it, which would fit either form."""
    return isinstance(sample, (list, tuple)) and all(
        part is None or (isinstance(part, (list, tuple)) and not part) for part in sample
    )


def _joined(arrays: list[Floats]) -> tuple[Floats, Ints]:
    """The points and offsets of plain, real ``(n, 2)`` arrays. Anything else raises."""
    if not _PLAIN.issuperset(map(type, arrays)):  # NumPy would overlook a mask.
        raise TypeError
    offsets = np.fromiter(accumulate(map(len, arrays), initial=0), np.int64, len(arrays) + 1)
    points = np.empty((offsets[-1], 2))
    return np.concatenate(arrays or [_NO_BARS], out=points), offsets


def _as_diagram(diagram: ArrayLike | None, index: int) -> Floats:
    if diagram is None:
        return _NO_BARS
    try:
        array = real(diagram)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"Diagram {index} is not an array of (birth, death) rows. "
            "Pass a list with one (n, 2) array of real numbers for each diagram."
        ) from error
    if array.ndim == 2 and array.shape[1] == 2:
        return array
    if array.size == 0:
        return _NO_BARS
    raise InputError(
        f"Diagram {index} has shape {array.shape}, not (n, 2). Pass a list with one array of "
        "(birth, death) rows for each diagram, even if there is only one."
    )


@loop
def _first_invalid(points: Floats) -> int:
    """The first row that is no bar, or -1. A NaN fails both comparisons."""
    for row in range(len(points)):
        if not (abs(points[row, 0]) < np.inf and points[row, 1] > -np.inf):
            return row
    return -1
