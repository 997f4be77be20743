"""The labelled, ragged, lazy container of persistence diagrams."""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, Self

import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from tdaflow.core.bars import Bars, offsets_of, unnested
from tdaflow.core.errors import InputError
from tdaflow.core.jit import Bools, Floats
from tdaflow.lazy.blocks import Block
from tdaflow.lazy.contents import Content, Deferred, InMemory
from tdaflow.lazy.labels import Label, Labels, labelled, one_each
from tdaflow.lazy.selection import CELL, Selectable
from tdaflow.lazy.zones import keeping_zones

_FEW_BARS = 2**16
"""Up to so many bars, a pass over them takes about as long as starting Dask."""


class Diagrams(Selectable):
    """Persistence diagrams, labelled like a DataArray and never padded.

    `tdaflow.persistence`, `tdaflow.load` and `from_list` make them. Selecting, stacking and
    joining are lazy. `compute`, `to_list` and `to_frame` do the work.

    Attributes
    ----------
    connected
        Whether H0 has one infinite bar that descriptors drop unless told otherwise.
    finite
        Whether they are known to have no other infinite bar, which spares `tdaflow.fit` a pass.

    Examples
    --------
    >>> import tdaflow as tda
    >>> diagrams = tda.Diagrams.from_list([[(0, 1), (2, 5)], [], None])
    >>> diagrams.sizes
    {'sample': 3}
    >>> diagrams.isel(sample=[1, 2]).to_list()
    [array([], shape=(0, 2), dtype=float64), None]
    """

    def __init__(
        self,
        content: Content,
        dims: Sequence[Hashable],
        labels: Labels,
        *,
        connected: bool = False,
        finite: bool = False,
        mean_bars: float = 1.0,
        attrs: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(content, dims, labels, attrs or {})
        self.connected, self.finite, self._expected_bars = connected, finite, mean_bars

    @classmethod
    def from_blocks(
        cls, blocks: da.Array, dims: Sequence[Hashable], coords: xr.Coordinates, **traits: Any
    ) -> Self:
        """Lazy diagrams from an array whose chunks are blocks, with `Diagrams`' other arguments."""
        return cls(Deferred(blocks), dims, Labels(coords), **traits)

    @classmethod
    def from_list(
        cls,
        arrays: Iterable[Any],
        homology: int | Sequence[int] | None = None,
        coords: Mapping[str, ArrayLike] | None = None,
    ) -> Self:
        """Diagrams from elsewhere, along ``sample``.

        Parameters
        ----------
        arrays
            An ``(n, 2)`` array for each sample, or ``None`` where it is missing. Or, for each
            sample, a list with one such array for each dimension of homology.
        homology
            The dimension or dimensions of the diagrams. For lists, the default counts from 0.
        coords
            Labels, each with one value for each sample.
        """
        given = None if homology is None else np.array(homology)
        if given is not None and (given.dtype.kind not in "iu" or given.ndim > 1 or not given.size):
            raise InputError(f"homology={homology!r} is no dimension. Give 0, say, or (0, 1).")
        bars, shape = unnested(arrays, len(given) if given is not None and given.ndim else None)
        dims = ("sample", "homology")[: len(shape)]
        labels: dict[str, Label] = {"sample": (("sample",), np.arange(shape[0]))}
        if coords:
            labels |= one_each(coords, "sample", shape[0])
        if given is not None and given.ndim < len(shape) - 1:
            raise InputError(
                f"Each sample has {shape[1]} diagrams, but homology={homology} names one. "
                "Give the dimension of each, or one array for each sample."
            )
        if given is not None or len(shape) > 1:
            labels["homology"] = dims[1:], np.arange(shape[1]) if given is None else given
        return cls(InMemory(Block(bars, shape)), dims, Labels(None, labels))

    @property
    def mean_bars(self) -> float:
        """About how many bars a diagram has, which sizes tasks."""
        if isinstance(self._content, InMemory):
            return len(self._content.block.bars.points) / max(1, self.size)
        return self._expected_bars

    @property
    def is_small(self) -> bool:
        """Whether they are in memory, and so few that a pass is quicker without Dask."""
        return isinstance(self._content, InMemory) and self._content.weight <= _FEW_BARS

    def find_label(self, name: Hashable) -> Label | None:
        """The dimensions and NumPy values of a coordinate, if it is there."""
        return self._labels.get(name)

    def copy_labels(self) -> Labels:
        """A copy of the labels, for a result to add its own to."""
        return self._labels.plus({})

    def row_layout(self) -> list[Any]:
        """All that tells apart the diagrams of one entry of the first dimension, to compare."""
        others = self.dims[1:]
        labels = map(self.find_label, dict.fromkeys((*others, "homology")))
        return [others, self.shape[1:], *(label and label[1].tolist() for label in labels)]

    def usual_chunks(self) -> tuple[tuple[int, ...], ...]:
        """`chunks` or, in memory, those that `chunk` would choose."""
        return self._content.usual_chunks()

    def chunk(self, chunks: Mapping[Any, Any] | None = None, **sizes: Any) -> Self:
        """Set the block sizes of some dimensions. Diagrams in memory become lazy."""
        other = super().chunk(chunks, **sizes)
        other._expected_bars = self.mean_bars
        return other

    def leading_blocks(self, start: int, stop: int) -> Self:
        """The diagrams in this range of blocks along the first dimension."""
        whole, dim = self.chunk(), self.dims[0]
        blocks = whole._lazy_blocks()
        part = slice(sum(blocks.chunks[0][:start]), sum(blocks.chunks[0][:stop]))
        coords = self.coords.to_dataset().isel({dim: part}, missing_dims="ignore").coords
        return whole._with(Deferred(blocks.blocks[start:stop]), Labels(coords))

    def to_bars(self) -> Bars:
        """All the diagrams as one block, in C order. It may share their memory."""
        block, rooted = self._content.computed().block, self._rooted()
        return (block if rooted is None else block.rooted(rooted)).bars

    def to_list(self) -> list[Floats | None]:
        """The ``(n, 2)`` arrays in C order, with ``None`` for a missing diagram."""
        bars = self._content.computed().block.bars
        return Bars(bars.points.copy(), bars.offsets, bars.missing, bars.rooted).to_list()

    def to_frame(self) -> pd.DataFrame:
        """One row for each bar: its diagram's coordinates, ``birth`` and ``death``."""
        if taken := {"birth", "death"} & {*self.dims, *self.coords}:
            raise InputError(f"The bars need the column {min(taken)!r}. Rename that label.")
        bars = self.to_bars()
        owners = np.unravel_index(bars.owners, self.shape or (1,))
        at = {dim: xr.Variable("bar", index) for dim, index in zip(self.dims, owners, strict=False)}
        stacked = [d for d in self.dims if isinstance(self.coords.indexes.get(d), pd.MultiIndex)]
        names = [name for name in dict.fromkeys((*self.dims, *self.coords)) if name not in stacked]
        labels = {name: _column(self._coordinate(name).variable, at) for name in names}
        return pd.DataFrame({**labels, "birth": bars.births, "death": bars.deaths})

    def blocks(self) -> da.Array:
        """A Dask array of this shape whose chunks are `Block` objects, for verbs to map over."""
        content, rooted = self._content.chunked({}), self._rooted()
        return content.blocks if rooted is None else content.rooted(rooted)

    def __repr__(self) -> str:
        sizes = ", ".join(f"{dim}: {length}" for dim, length in self.sizes.items())
        state = "in memory"
        if self.chunks is not None:
            state = f"lazy, in {math.prod(map(len, self.chunks))} block(s)"
        notes = [f"{name}: {value}" for name, value in self.attrs.items()]
        return "\n".join([f"<tdaflow.Diagrams ({sizes})> {state}", repr(self.coords), *notes])

    def _rooted(self) -> Bools | None:
        """Which diagrams are rooted, if any are, in a shape to broadcast."""
        if not self.connected:
            return None
        along, homology = self.find_label("homology") or ((), np.array(0))
        order = [along.index(dim) for dim in self.dims if dim in along]
        shape = [length if dim in along else 1 for dim, length in self.sizes.items()]
        rooted = np.array(homology == 0).transpose(order).reshape(shape)
        return rooted if np.count_nonzero(rooted) else None


def concat(parts: Iterable[Diagrams], dim: Any = None) -> Diagrams:
    """Join diagrams along ``dim``: a new dimension, or by default their first.

    Examples
    --------
    >>> import tdaflow as tda
    >>> one = tda.Diagrams.from_list([[(0, 1)], [(0, 2)]])
    >>> tda.concat([one, one], "site").sizes
    {'site': 2, 'sample': 2}
    """
    parts = list(parts)
    if not parts or not all(isinstance(part, Diagrams) for part in parts):
        raise InputError("concat joins one or more Diagrams. For arrays, use xarray.concat.")
    if dim is None and not parts[0].dims:
        raise InputError("Single diagrams have no dimension to be joined along. Name one as dim.")
    if any(part.chunks is not None for part in parts):
        source, cells = parts[0].chunk(), [part.chunk()._cells() for part in parts]
    else:  # The cells are positions among the diagrams of all the parts.
        bars = Bars.concat([part._content.computed().block.bars for part in parts])
        source = parts[0]._with(InMemory(Block(bars, (len(bars),))))
        cells = [
            labelled(part._content.cells + first, (*part.dims, CELL), part.coords, part.attrs)
            for part, first in zip(parts, offsets_of([p.size for p in parts]), strict=False)
        ]

    def join(*arrays: xr.DataArray) -> xr.DataArray:
        return xr.concat(
            arrays,
            parts[0].dims[0] if dim is None else dim,
            coords="different",
            compat="equals",
            join="exact",
            combine_attrs="drop_conflicts",
        )

    try:
        together = keeping_zones(join, *cells)
    except ValueError as error:
        raise InputError(f"Diagrams to join must agree on their other labels: {error}") from error
    joined = source._holding(together)
    joined.connected = all(part.connected for part in parts)
    joined.finite = all(part.finite and part.connected == joined.connected for part in parts)
    joined._expected_bars = sum(part.mean_bars * part.size for part in parts) / max(1, joined.size)
    return joined


def as_diagrams(diagrams: Any) -> Diagrams:
    """What a verb was given, as `Diagrams`."""
    if isinstance(diagrams, Diagrams):
        return diagrams
    if not isinstance(diagrams, (list, tuple, np.ndarray)):
        raise InputError(
            f"Expected diagrams, not a {type(diagrams).__name__}. "
            "Make them with tdaflow.persistence, tdaflow.load or Diagrams.from_list."
        )
    return Diagrams.from_list(diagrams)


def _column(labels: xr.Variable, at: Mapping[Hashable, xr.Variable]) -> Any:
    if labels.ndim == 1:  # As an index, which keeps a time zone.
        return labels.to_index().take(at[labels.dims[0]].values)
    return labels.isel(at, missing_dims="ignore").values[()]
