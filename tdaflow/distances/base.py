"""What every distance and kernel offers: tiles of a matrix, from blocks that were prepared once.

Whoever fills a matrix calls `Measure.terms`, `cost`, `prepare`, `between`, `within` and `paired`.
Whoever writes a measure supplies `cost`, `summarise`, `compare`, `compare_paired` and, if large
tiles want an index of some kind, `arrange`.
"""

import math
import sys
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from pydantic import Field, NonNegativeInt

from tdaflow.core.bars import Bars, unnested
from tdaflow.core.diagram_spec import DiagramSpec, Warn, derived, warn_here
from tdaflow.core.errors import InputError
from tdaflow.core.jit import Bools, Floats, jit, plain
from tdaflow.core.memory import require_memory
from tdaflow.core.model import Positive

Definiteness = Literal["positive", "conditionally positive", "indefinite"]
Order = Annotated[float, Field(ge=1)]
HomologyWeights = Annotated[dict[NonNegativeInt, Positive], Field(min_length=1)]

_SLICE_BYTES = 2**23
"""Of prepared diagrams, where an eager call need not hold them all."""


class Cost(NamedTuple):
    """Rough needs on one core, from which tiles are sized."""

    pair: float
    """Seconds for one entry of a tile."""
    prepare: float
    """Seconds to prepare one diagram."""
    nbytes: float
    """Bytes of one prepared diagram."""


class Term(NamedTuple):
    """One part of a weighted sum: a measure that has no terms itself, on one dimension."""

    homology: int
    weight: float
    measure: "Measure"


@dataclass(frozen=True, slots=True, eq=False)
class Prepared:
    """A block of diagrams, after the work that one measure does for each alone."""

    summary: Any
    """Arrays, `Bars` and numbers, in tuples of any depth."""
    missing: Bools

    def __len__(self) -> int:
        return len(self.missing)

    def __sizeof__(self) -> int:
        return _nbytes((self.summary, self.missing))


class Measure(DiagramSpec):
    """A number for each pair of diagrams, that depends on those two and nothing else.

    A tile is a new float64 array, with NaN wherever a diagram is missing. While it is computed,
    it may take three times its own memory.
    """

    homology_weights: HomologyWeights | None = Field(default=None, kw_only=True)
    """Sum over these dimensions of homology, each times its weight, as in {0: 1, 1: 2}."""

    def __hash__(self) -> int:
        return hash((type(self), self.essential))  # Pydantic's own would fail on the weights.

    @property
    def is_metric(self) -> bool:
        """Whether this is a distance that obeys the triangle inequality."""
        return False

    @property
    def definiteness(self) -> Definiteness:
        """What holds for every matrix of a kernel, or for minus every matrix of a distance.

        "positive" is positive semi-definite. "conditionally positive" is the same once the
        matrix is centred. "indefinite" promises nothing.
        """
        return "indefinite"

    @property
    def homology(self) -> tuple[int, ...] | None:
        """The dimensions of homology that are summed over, if any."""
        return tuple(sorted({term.homology for term in self.terms()})) or None

    @derived
    def terms(self) -> tuple[Term, ...]:
        """The parts of a weighted sum over homology, or none for a plain measure.

        If there are terms, a tile is the sum of theirs, each times its weight.
        """
        if self.homology_weights is None:
            return ()
        each = self.replace(homology_weights=None)
        return tuple(Term(*item, each) for item in sorted(self.homology_weights.items()))

    @abstractmethod
    def cost(self, bars: float) -> Cost:
        """What to expect for diagrams with this mean number of bars."""

    def prepare(self, bars: Bars, warn: Warn = warn_here, partners: float = math.inf) -> Prepared:
        """Apply `admit`, then do the work that each diagram needs only once.

        ``partners`` is about how many diagrams each of these will meet. It decides only the speed.
        """
        bars = self.admit(bars, warn)
        self.review(bars, warn)
        return Prepared(self.arrange(self.summarise(bars), partners), bars.missing)

    def between(self, a: Prepared, b: Prepared) -> Floats:
        """The tile of every diagram of ``a`` against every diagram of ``b``."""
        return _blanked(self.compare(a.summary, b.summary, False), a, b)

    def within(self, a: Prepared) -> Floats:
        """The tile of a block against itself, exactly symmetric."""
        tile = plain(self.compare(a.summary, a.summary, True))
        _mirror_upper(tile)
        return _blanked(tile, a, a)

    def paired(self, a: Prepared, b: Prepared) -> Floats:
        """Each diagram of ``a`` against the one at the same position of ``b``, in linear time."""
        if len(a) != len(b):
            raise InputError(f"{len(a)} diagrams cannot be paired with {len(b)}. Give as many.")
        return np.where(a.missing | b.missing, np.nan, self.compare_paired(a.summary, b.summary))

    def summarise(self, bars: Bars) -> Any:
        """What the comparisons need of admitted bars. A missing diagram looks empty."""
        return bars

    def arrange(self, summary: Any, partners: float) -> Any:
        """The summary, with whatever speeds up tiles and pays off over so many partners."""
        return summary

    @abstractmethod
    def compare(self, a: Any, b: Any, upper: bool) -> Floats:
        """The formula, for every pair from two summaries.

        With ``upper``, ``a`` is ``b``, and entries below the diagonal may be left at 0.
        """

    @abstractmethod
    def compare_paired(self, a: Any, b: Any) -> Floats:
        """The formula, for the pairs at equal positions of two summaries."""

    def __call__(self, diagrams: Any, against: Any = None) -> Floats:
        """The matrix of a list of ``(n, 2)`` arrays, against itself or against another list.

        For a sum over homology, pass `Diagrams`, a mapping from each dimension to its list, or a
        list with each sample's diagrams from dimension 0 up, as a filtration returns.
        """
        self.require_fitted()
        sides = (diagrams,) if against is None else (diagrams, against)
        if not (terms := self.terms()):
            return self.of_bars(*map(_block, sides))
        tiles = (
            weight * measure.of_bars(*(_in_dimension(side, at) for side in sides))
            for at, weight, measure in terms
        )
        return sum(tiles, next(tiles))

    def of_bars(self, a: Bars, b: Bars | None = None, *, warn: Warn = warn_here) -> Floats:
        """The whole matrix of a block, against itself or another, for a measure with no terms."""
        height, width = len(a), len(a if b is None else b)
        require_memory(
            3 * 8 * height * width,
            f"A matrix of {height:,} by {width:,}",
            "Use tdaflow.pairwise and tdaflow.save, which work tile by tile.",
        )
        if b is None:
            return self.within(self.prepare(a, warn, height / 2))
        if height < width:
            return plain(self.of_bars(b, a, warn=warn).T)
        # The longer side is prepared a slice at a time, which keeps it in the cache.
        columns = self.prepare(b, warn, height)
        nbytes = 1 + self.cost(len(a.points) / max(1, height)).nbytes
        if height <= (step := max(width, 64, int(_SLICE_BYTES / nbytes))):
            return self.between(self.prepare(a, warn, width), columns)
        slices = (a.part(top, top + step) for top in range(0, height, step))
        return np.concatenate([self.between(self.prepare(s, warn, width), columns) for s in slices])


class Distance(Measure):
    """A measure that is 0 for equal diagrams and grows as they differ."""

    @property
    def is_metric(self) -> bool:
        return True

    @property
    def negative_type(self) -> float:
        """The greatest power of this distance that is always conditionally negative definite.

        Up to that power, exp(-distance^power) is a positive kernel. It is 0 if there is none.
        """
        return 0.0

    @property
    def definiteness(self) -> Definiteness:
        return "conditionally positive" if self.negative_type >= 1 else "indefinite"

    def within(self, a: Prepared) -> Floats:
        """The tile of a block against itself: exactly symmetric, and exactly 0 on the diagonal."""
        tile = super().within(a)
        np.fill_diagonal(tile, np.where(a.missing, np.nan, 0.0))
        return tile


def _block(diagrams: Any) -> Bars:
    if not hasattr(diagrams, "to_bars"):
        return Bars.from_list(diagrams)
    if len(set(np.ravel(diagrams.coords.get("homology", 0)))) > 1:
        raise InputError(
            "These diagrams have several dimensions of homology, which one matrix would "
            "mix. Select one with .sel(homology=...), or use tdaflow.pairwise."
        )
    return diagrams.to_bars()


def _in_dimension(diagrams: Any, homology: int) -> Bars:
    if isinstance(diagrams, Mapping):
        if homology in diagrams:
            return _block(diagrams[homology])
    elif hasattr(diagrams, "to_bars"):
        if "homology" in diagrams.dims and homology in diagrams["homology"]:
            return _block(diagrams.sel(homology=homology))
    else:
        bars, (_, *each) = unnested(diagrams)
        if each and homology < each[0]:
            return bars.take(np.arange(homology, len(bars), each[0]))
    raise InputError(
        f"The sum needs diagrams of homology {homology}, and these have none. Pass Diagrams with "
        "that dimension, a mapping such as {0: components, 1: cycles}, or a list of such pairs."
    )


def _blanked(tile: Floats, a: Prepared, b: Prepared) -> Floats:
    if np.count_nonzero(a.missing) or np.count_nonzero(b.missing):
        tile[a.missing] = np.nan
        tile[:, b.missing] = np.nan
    return tile


def _nbytes(value: Any) -> int:
    if isinstance(value, tuple):
        return sum(map(_nbytes, value))
    return value.nbytes if isinstance(value, np.ndarray) else sys.getsizeof(value)


@jit
def _mirror_upper(tile: Floats) -> None:
    # A band of columns at a time, so that the rows it is read from stay in the cache.
    for start in range(0, len(tile), 32):
        for row in range(start, len(tile)):
            for column in range(start, min(start + 32, row)):
                tile[row, column] = tile[column, row]
