"""What every descriptor offers: numbers of a fixed shape for each diagram."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from tdaflow.core.bars import Bars, unnested
from tdaflow.core.diagram_spec import DiagramSpec, Warn, derived, warn_here
from tdaflow.core.errors import InputError, SpecError
from tdaflow.core.jit import Floats, Ints, plain
from tdaflow.core.memory import require_memory
from tdaflow.core.model import Homology

LARGEST = 10**7
"""The most entries along one axis of a result."""
Size = Annotated[int, Field(ge=1, le=LARGEST)]


class Batch(NamedTuple):
    """The diagrams of an eager call."""

    bars: Bars
    shape: tuple[int, ...]
    """The leading shape of the result."""
    dimensions: Sequence[int]
    """The dimensions of homology that each run of consecutive diagrams goes through."""


class Descriptor(DiagramSpec):
    """A scalar, curve, surface or vector that depends on one diagram and nothing else.

    A subclass declares its parameters as fields, and defines `evaluate` and, unless it is a
    scalar, `axes`.
    """

    homology: Homology | None = Field(default=None, kw_only=True)
    """The dimensions of homology to describe, or all that the diagrams have."""

    @property
    def joins_homology(self) -> bool:
        """Whether all dimensions of homology make one result.

        `evaluate` then sees their union as one diagram, in which bars of even dimension run
        upwards and bars of odd dimension downwards.
        """
        return False

    def axes(self) -> dict[str, NDArray[Any]]:
        """The name and labels of each axis of one diagram's result. A scalar has none."""
        return {}

    @abstractmethod
    def evaluate(self, bars: Bars) -> Floats:
        """The formula, on admitted bars: one row for each diagram, followed by the axes."""

    @derived
    def result_shape(self) -> tuple[int, ...]:
        """The shape of one diagram's result."""
        return tuple(map(len, self.axes().values()))

    def of_bars(self, bars: Bars, dimensions: Any = (0,), warn: Warn = warn_here) -> Floats:
        """The result for a block, with NaN for missing diagrams.

        If the descriptor joins homology, each row comes from as many consecutive diagrams as
        there are ``dimensions``.
        """
        bars = self.admit(bars, warn)
        if self.joins_homology:
            bars = _signed_union(bars, np.asarray(dimensions))
        shape = (len(bars), *self.result_shape())
        require_memory(
            8 * math.prod(shape),
            f"{type(self).__name__}, with a result of shape {shape},",
            "Make it smaller, or use tdaflow.describe, which works block by block.",
        )
        self.review(bars, warn)
        values = plain(self.evaluate(bars))
        if values.shape != shape:
            raise SpecError(
                f"{type(self).__name__}.evaluate returned shape {values.shape}, not {shape}. "
                "Return one row for each diagram, followed by what axes() declares."
            )
        if np.count_nonzero(bars.missing):
            values = values.copy()
            values[bars.missing] = np.nan
        return values

    def __call__(self, diagrams: Any) -> Floats:
        """The result for a list of ``(n, 2)`` arrays: one row for each, followed by the axes.

        Each entry may instead be a list with a diagram for each dimension of homology from 0, as
        a filtration returns. Unless the descriptor joins them, they make the second axis.
        """
        self.require_fitted()
        bars, shape, dimensions = self.gather(diagrams)
        values = self.of_bars(bars, dimensions)
        return values if len(shape) == 1 else values.reshape(*shape, *values.shape[1:])

    def gather(self, diagrams: Any) -> Batch:
        """What an eager call was given, in the chosen homology. `Diagrams` come in C order."""
        if hasattr(diagrams, "to_bars"):
            diagrams = self.select(diagrams)
            dimensions = np.ravel(diagrams.coords.get("homology", 0)).tolist()
            each = len(dimensions) if self.joins_homology else 1
            return Batch(diagrams.to_bars(), (diagrams.size // each,), dimensions)
        bars, shape = unnested(diagrams)
        if len(shape) == 1:
            return Batch(bars, shape, (self.homology or (0,))[:1])
        samples, each = shape
        dimensions = _positions(self.homology, range(each))
        if len(dimensions) < each:
            bars = bars.take(np.add.outer(np.arange(samples) * each, dimensions).ravel())
        shape = (samples,) if self.joins_homology else (samples, len(dimensions))
        return Batch(bars, shape, dimensions)

    def select(self, diagrams: Any) -> Any:
        """Of `Diagrams`, those in the chosen homology, which comes last if it is to be joined."""
        diagrams = chosen(diagrams, self.homology)
        if not self.joins_homology or not np.ndim(diagrams.coords.get("homology", 0)):
            return diagrams
        if "homology" not in diagrams.dims:
            raise InputError(
                f"{type(self).__name__} joins the dimensions of homology, but these diagrams have "
                "them stacked with something else. Describe them before stacking."
            )
        return diagrams.transpose(..., "homology")


def chosen(diagrams: Any, homology: tuple[int, ...] | None) -> Any:
    """Of `Diagrams`, those in these dimensions of homology, or all of them."""
    if homology is None:
        return diagrams
    labels = diagrams.coords.get("homology", ())
    positions = _positions(homology, np.ravel(labels).tolist())
    if len(positions) == labels.size:
        return diagrams
    return diagrams.isel({labels.dims[0]: positions})


def _positions(homology: tuple[int, ...] | None, labels: Sequence[int]) -> list[int]:
    present = sorted(set(labels))
    if not set(homology or ()) <= set(present):
        raise InputError(
            f"homology={list(homology or ())} was asked for, but the diagrams have "
            f"{present or 'none'}. Ask for those, or compute the diagrams with that homology."
        )
    return [at for at, label in enumerate(labels) if label in (homology or present)]


def _signed_union(bars: Bars, dimensions: Ints) -> Bars:
    each = len(dimensions)
    odd = np.repeat(np.tile(dimensions % 2 == 1, len(bars) // each), bars.counts)
    missing = np.asarray(bars.missing.reshape(-1, each).any(axis=1))
    points = bars.upright().points
    points = np.where(odd[:, None], points[:, ::-1], points)
    return Bars(points, bars.offsets[::each].copy(), missing, np.zeros_like(missing))
