"""The tasks that prepare blocks of diagrams and compare them."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import dask.array as da
import numpy as np
from dask.task_spec import Task, TaskRef
from numpy.typing import NDArray

from tdaflow.core.bars import Bars
from tdaflow.core.jit import Floats
from tdaflow.distances.base import Measure, Prepared
from tdaflow.lazy.blocks import Block
from tdaflow.lazy.diagrams import Diagrams
from tdaflow.lazy.pairs.comparison import Comparison
from tdaflow.lazy.pairs.sizing import Workload
from tdaflow.lazy.resources import resources, task_limits, warn_client
from tdaflow.lazy.tasks import Index, chunk_of, from_tasks, spans

Operand = tuple[Bars | Prepared, ...]
"""A block of diagrams for each term of a measure, prepared or not."""


@dataclass(frozen=True)
class Formula:
    """A measure as a weighted sum, of one term if need be."""

    measures: tuple[Measure, ...]
    weights: tuple[float, ...]
    positions: tuple[Index, ...]
    """Where each term finds its diagrams along the homology axis, if there is one."""

    @classmethod
    def of(cls, measure: Measure) -> "Formula":
        if not measure.terms():
            return cls((measure,), (1.0,), ((),))
        homology, weights, measures = zip(*measure.terms(), strict=True)
        return cls(measures, weights, tuple((sorted(set(homology)).index(h),) for h in homology))

    @task_limits()
    def prepare(self, partners: float, *blocks: Bars | Prepared) -> Operand:
        """The blocks, ready for each diagram to meet about so many others."""
        return tuple(
            measure.prepare(block, warn_client, partners) if isinstance(block, Bars) else block
            for measure, block in zip(self.measures, blocks, strict=True)
        )

    @task_limits()
    def tile(self, dtype: np.dtype[Any], rows: Operand, columns: Operand | None) -> NDArray[Any]:
        """Rows against columns or, without any, against themselves."""
        if columns is None:
            tile = self._sum("within", self.prepare(len(rows[0]) / 2, *rows))
        else:
            height, width = len(rows[0]), len(columns[0])
            tile = self._sum("between", self.prepare(width, *rows), self.prepare(height, *columns))
        return tile.astype(dtype, copy=False)

    @task_limits()
    def paired(self, rows: Operand, columns: Operand) -> Floats:
        return self._sum("paired", self.prepare(1, *rows), self.prepare(1, *columns))

    def _sum(self, method: str, *prepared: Operand) -> Floats:
        def term(measure: Measure, weight: float, *blocks: Prepared) -> Floats:
            values = getattr(measure, method)(*blocks)
            return values if weight == 1 else np.multiply(values, weight, out=values)

        terms = map(term, self.measures, self.weights, *prepared)
        return sum(terms, next(terms))


class Side:
    """The rows or the columns of a comparison, regrouped into one block for each of ``parts``.

    Given how many ``partners`` a diagram meets in all, a block is prepared here for all its tiles.
    Otherwise each tile prepares it.
    """

    def __init__(
        self,
        comparison: Comparison,
        diagrams: Diagrams,
        parts: Sequence[slice],
        partners: float = 0,
    ) -> None:
        self.formula = Formula.of(comparison.measure)
        self._axes = [i for i, dim in enumerate(comparison.leading) if dim in diagrams.dims]
        self._source = diagrams.blocks()
        self._edges = [list(accumulate(sizes, initial=0)) for sizes in self._source.chunks]

        def call(index: Index) -> tuple[Any, ...]:
            rows = [(*index[:-1], *homology) for homology in self.formula.positions]
            blocks = [self._gather(row, parts[index[-1]]) for row in rows]
            return (self.formula.prepare, partners, *blocks) if partners else (_together, *blocks)

        counts = (*diagrams.shape[: len(self._axes)], len(parts))
        label = "prepare" if partners else "gather"
        self.blocks = from_tasks(label, call, [(1,) * n for n in counts], [self._source])

    def block(self, leading: Index, position: int) -> TaskRef:
        """The `Operand` of one part, for one entry of the comparison's leading dimensions."""
        return chunk_of(self.blocks, (*(leading[axis] for axis in self._axes), position))

    def _gather(self, row: Index, part: slice) -> Task:
        *across, along = self._edges
        outer = [bisect_right(edges, at) - 1 for edges, at in zip(across, row, strict=True)]
        inner = tuple(at - edges[i] for edges, at, i in zip(across, row, outer, strict=True))
        touched = range(bisect_right(along, part.start) - 1, bisect_left(along, part.stop))
        cuts = [(max(0, part.start - along[i]), part.stop - along[i]) for i in touched]
        sources = (chunk_of(self._source, (*outer, i)) for i in touched)
        return Task(None, _joined, inner, cuts, *sources)


class Grid:
    """The tiles of a comparison, as calls for tasks to make."""

    def __init__(
        self, comparison: Comparison, heights: Sequence[int], widths: Sequence[int]
    ) -> None:
        self.comparison, self.heights, self.widths = comparison, heights, widths
        # Every prepared block stays in memory until its last tile. If that is too much, tiles
        # prepare their own, which costs little beside a tile of a matrix so large.
        work, room = Workload.of(comparison), resources().task_memory(tasks=1) / 4

        def side(diagrams: Diagrams, sizes: Sequence[int], others: Sequence[int]) -> Side:
            fits = work.matrices * sum(sizes) * work.cost.nbytes <= room
            partners = sum(others) / (2 if comparison.symmetric else 1)
            return Side(comparison, diagrams, spans(sizes), partners if fits and others[1:] else 0)

        self.rows = self.columns = side(comparison.rows, heights, widths)
        if not comparison.symmetric:
            self.columns = side(comparison.columns, widths, heights)

    @property
    def inputs(self) -> Iterable[da.Array]:
        return self.rows.blocks, self.columns.blocks

    @property
    def chunks(self) -> tuple[Sequence[int], ...]:
        leading = ((1,) * length for length in self.comparison.leading.values())
        return (*leading, self.heights, self.widths)

    def is_mirrored(self, index: Index) -> bool:
        """Whether this tile is the transpose of one that is computed."""
        return self.comparison.symmetric and index[-2] > index[-1]

    def call(self, index: Index) -> tuple[Any, ...]:
        """The function and arguments that give a tile, without its leading axes."""
        leading, (i, j) = index[:-2], index[-2:]
        diagonal = self.comparison.symmetric and i == j
        columns = None if diagonal else self.columns.block(leading, j)
        return self.rows.formula.tile, self.comparison.dtype, self.rows.block(leading, i), columns


def mirror_of(index: Index) -> Index:
    return (*index[:-2], index[-1], index[-2])


def _joined(row: Index, cuts: list[tuple[int, int]], *blocks: Block) -> Bars:
    """These stretches of one row of each block, end to end."""
    parts = zip(blocks, cuts, strict=True)
    return Bars.concat([block.at(block.positions()[row][a:b]).bars for block, (a, b) in parts])


def _together(*blocks: Bars) -> Operand:
    return blocks
