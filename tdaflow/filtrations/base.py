"""What every filtration offers: diagrams of a batch of items, or of the windows of a series."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from tdaflow.core.bars import Bars
from tdaflow.core.errors import InputError
from tdaflow.core.jit import Bools, Floats, Ints, plain, real
from tdaflow.core.model import Homology
from tdaflow.core.spec import Spec

_FLOAT = np.dtype(np.float64)


class Cost(NamedTuple):
    """A rough estimate for one item, from which blocks are sized and runs are planned."""

    seconds: float
    memory: float
    """Bytes of working memory."""
    bars: float
    """Bars in all its diagrams together."""


class Filtration(Spec):
    """A way from data to diagrams.

    Every method that returns `Bars` gives, item after item, one diagram for each entry of
    ``homology``. Bars of length zero are left out.
    """

    homology: Homology = Field(default=(0, 1), kw_only=True)
    """The dimensions of homology to compute."""

    @property
    def ends_connected(self) -> bool:
        """Whether H0 has one infinite bar that says nothing about the data."""
        return True

    @property
    def item_ndim(self) -> int:
        """How many dimensions of a labelled array make one item, unless the user names them."""
        return 1

    @abstractmethod
    def cost(self, shape: tuple[int, ...], step: int | None = None) -> Cost:
        """The cost of an item of this shape, or of one of many windows ``step`` apart.

        Raises `InputError` for a shape that the filtration cannot take, and `TooLargeError`
        for one that cannot fit the memory budget.
        """

    @abstractmethod
    def of_items(self, items: Sequence[Any]) -> Bars:
        """The diagrams of each item. An array with a NaN or an infinity has missing ones."""

    def of_windows(self, series: Floats, size: int, step: int) -> Bars:
        """The diagrams of each window of a ``(time,)`` or ``(time, channel)`` array.

        A window with a NaN or an infinity has missing ones.
        """
        series = plain(series)
        self.cost((size, *series.shape[1:]), step)
        starts = np.arange(0, len(series) - size + 1, step)
        flawed = np.flatnonzero(~np.isfinite(series)) // max(1, math.prod(series.shape[1:]))
        clean = np.flatnonzero(
            np.searchsorted(flawed, starts) == np.searchsorted(flawed, starts + size)
        )
        runs = np.split(starts[clean], np.flatnonzero(np.diff(clean) > 1) + 1) if len(clean) else []
        bars = Bars.concat([self._slide(series[r[0] : r[-1] + size], size, step) for r in runs])
        return self._scatter(bars, clean, len(starts))

    def _slide(self, series: Floats, size: int, step: int) -> Bars:
        """`of_windows` where every window is finite. Override it to share work between them."""
        return self.of_items([series[i : i + size] for i in range(0, len(series) - size + 1, step)])

    def _scatter(self, bars: Bars, present: Ints, total: int) -> Bars:
        """Place the diagrams of the ``present`` items among ``total``, the others missing."""
        if len(present) == total:
            return bars
        each = len(self.homology)
        return bars.scattered(diagram_numbers(present, each).ravel(), total * each)

    def __call__(self, items: Sequence[Any]) -> list[list[Floats | None]]:
        """For each item, a list with its ``(n, 2)`` diagram in each dimension of ``homology``."""
        self.require_fitted()
        self.require_several(items)
        diagrams, each = self.of_items(self.gather(items)).to_list(), len(self.homology)
        return [diagrams[i : i + each] for i in range(0, len(diagrams), each)]

    def require_several(self, items: Any) -> None:
        """Raise `InputError` for one bare cloud or image, whose rows would each be an item."""
        if isinstance(items, np.ndarray) and items.ndim == self.item_ndim == 2:
            raise InputError(
                f"{type(self).__name__} takes a list of arrays, and this is one array of shape "
                f"{items.shape}. Pass [array] for its diagrams, or list(array) for each row's."
            )

    def gather(self, items: Sequence[Any]) -> Sequence[Any]:
        """Users' items as `of_items` takes them: checked float64 arrays, in any layout."""
        arrays = list(map(as_array, items, count()))
        for shape in {array.shape for array in arrays}:
            self.cost(shape)
        return arrays


def diagram_numbers(items: Ints, each: int) -> Ints:
    """A row for each item with the positions of its diagrams, in a block with ``each`` an item."""
    return items[:, None] * each + np.arange(each)


def interleaved(items: int, low: Bars, high: Bars) -> Bars:
    """Item after item, its diagrams in one block and then those in the other."""
    numbers = np.arange(len(low) + len(high))
    rows = numbers[: len(low)].reshape(items, -1), numbers[len(low) :].reshape(items, -1)
    return Bars.concat([low, high]).take(np.hstack(rows).ravel())


def all_within(flags: Bools, offsets: Ints) -> Bools:
    """For each run between two offsets, whether all its flags are set."""
    unset = (~flags).nonzero()[0].searchsorted(offsets)
    return unset[1:] == unset[:-1]


def as_array(item: ArrayLike, index: int) -> Floats:
    """One of a user's items as a float64 array, with NaN where it was masked."""
    if type(item) is np.ndarray and item.dtype is _FLOAT and item.ndim:
        return item
    try:
        array = real(item)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"Item {index} is not an array of real numbers. Pass a list of NumPy arrays."
        ) from error
    if array.ndim == 0:
        raise InputError(
            f"Item {index} is a single number. Pass a list of arrays, even if there is only one."
        )
    return array
