"""The signature of a path X made from the diagram: S^(wi) = ∫ S^w dX^i, for words of coordinates.

Every path is made of lines or parabolas, so the integrals are exact and need no grid.

Source: Chevyrev, Nanda and Oberhauser, "Persistence paths and signature features in topological
data analysis".
"""

from itertools import pairwise, product
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from tdaflow.core.bars import Bars
from tdaflow.core.jit import Floats, Ints, jit, part, plain
from tdaflow.core.model import Span
from tdaflow.core.spec import given
from tdaflow.vectors import paths
from tdaflow.vectors.base import LARGEST, Size
from tdaflow.vectors.ranges import Spanned

_SLICE = 2**12
"""About how many bars become paths at a time. Those take a hundred times their memory."""


class PathSignature(Spanned):
    """The iterated integrals of a path made from the diagram, up to a level.

    Examples
    --------
    >>> import tdaflow as tda
    >>> signature = tda.PathSignature("landscape", level=2, layers=1, span=(0, 4))
    >>> tda.describe([[(0, 2), (1, 4)]], signature)[0].to_series().round(9).to_dict()
    {'t': 4.0, 'l1': 0.0, 't.t': 8.0, 't.l1': -3.0, 'l1.t': 3.0, 'l1.l1': 0.0}
    """

    path: Literal["integrated_landscape", "landscape", "envelope", "betti", "euler"] = (
        "integrated_landscape"
    )
    """What the path follows. Only the first is stable, and Euler's joins all of homology."""
    level: Annotated[int, Field(ge=1, le=16)] = 3
    """The length of the longest words."""
    layers: Size = 3
    """For the landscape paths, how many layers are coordinates."""
    span: Span | None = None
    """The filtration values that the path runs between. The envelope has no need of it."""
    time: bool = True
    """Whether time is a coordinate: the filtration value or, for the envelope, a bar's rank."""

    @model_validator(mode="after")
    def _informative(self) -> Self:
        letters = len(self._letters())
        if letters == 1 and self.path != "integrated_landscape":
            raise ValueError("a path that only goes up and down again has none. Pass time=True")
        if letters**self.level > LARGEST:
            raise ValueError(f"{letters}^{self.level} terms are too many. Lower level or layers")
        return self

    @property
    def keeps_infinite(self) -> bool:  # type: ignore[override]
        return self.path in ("betti", "euler")

    @property
    def joins_homology(self) -> bool:
        return self.path == "euler"

    def unset(self) -> list[str]:
        return [] if self.path == "envelope" else super().unset()

    def share_outside(self, bars: Bars) -> Floats:
        return np.zeros(len(bars)) if self.path == "envelope" else super().share_outside(bars)

    def axes(self) -> dict[str, NDArray[Any]]:
        words = (product(self._letters(), repeat=n) for n in range(1, self.level + 1))
        return {"term": np.array([".".join(word) for level in words for word in level], object)}

    def evaluate(self, bars: Bars) -> Floats:
        signatures, first = np.zeros((len(bars), *self.result_shape())), 0 if self.time else 1
        cuts = bars.offsets.searchsorted(np.arange(_SLICE, len(bars.points), _SLICE)).tolist()
        for start, stop in pairwise(sorted({0, *cuts, len(bars)})):
            moves, bends, offsets = self._paths(bars.part(start, stop))
            arcs = plain(moves[:, first:]), plain(bends[:, first:])
            _integrate(*arcs, offsets, self.level, signatures[start:stop])
        return signatures

    def _letters(self) -> list[str]:
        if self.path.endswith("landscape"):
            letters = [f"l{layer + 1}" for layer in range(self.layers)]
        else:
            letters = ["birth", "death"] if self.path == "envelope" else [self.path]
        return ["t", *letters] if self.time else letters

    def _paths(self, bars: Bars) -> paths.Paths:
        if self.path == "envelope":
            return paths.envelope(bars)
        if self.path == "landscape":
            return paths.landscape(bars, given(self.span), self.layers)
        if self.path == "integrated_landscape":
            return paths.integrated_landscape(bars, given(self.span), self.layers)
        return paths.staircase(bars if self.joins_homology else bars.upright(), given(self.span))


@jit
def _integrate(moves: Floats, bends: Floats, offsets: Ints, level: int, signatures: Floats) -> None:
    """Word 0 is empty, and word w followed by letter i is word ``1 + w × letters + i``."""
    stems = signatures.shape[1] // moves.shape[1]
    # Along one arc, the integral of a word of length n is a polynomial in s of degree 2n.
    series, inverses = np.zeros((stems, 2 * level)), 1 / np.arange(1.0, 2 * level + 2)
    series[0, 0] = 1
    for diagram in range(len(signatures)):
        arcs = slice(offsets[diagram], offsets[diagram + 1])
        _follow(moves[arcs], bends[arcs], series, inverses, signatures[diagram])


@part
def _follow(moves: Floats, bends: Floats, series: Floats, inverses: Floats, terms: Floats) -> None:
    """Carry the terms along each arc. Stems, the words that longer ones extend, come in order."""
    letters = moves.shape[1]
    for arc in range(len(moves)):
        move, bend, degree, longer = moves[arc], bends[arc], 0, 1
        for stem in range(len(series)):
            if stem == longer:
                degree, longer = degree + 2, 1 + longer * letters
            own, ends = series[stem], terms[stem * letters :]
            mean = tilt = 0.0
            for k in range(degree + 1):
                mean += own[k] * inverses[k]
                tilt += own[k] * inverses[k + 1]
            for letter in range(letters if 1 + stem * letters < len(series) else 0):
                child, start = series[1 + stem * letters + letter], move[letter] - bend[letter] / 2
                child[0], below = ends[letter], 0.0
                for k in range(degree + 2):
                    child[k + 1] = (start * own[k] + bend[letter] * below) * inverses[k]
                    below = own[k]
            tilt -= mean / 2
            for letter in range(letters):
                ends[letter] += move[letter] * mean + bend[letter] * tilt
