"""The tasks that run descriptors over blocks."""

import math
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import dask.array as da
import numpy as np

from tdaflow.core.errors import InputError
from tdaflow.core.jit import Bools, Floats
from tdaflow.core.memory import require_memory
from tdaflow.lazy import chunking
from tdaflow.lazy.blocks import Block
from tdaflow.lazy.diagrams import Diagrams
from tdaflow.lazy.resources import task_limits, warn_client
from tdaflow.lazy.tasks import Index, chunk_of, computed_chunks, from_tasks
from tdaflow.vectors.base import Descriptor


class Evaluation(NamedTuple):
    """A descriptor as a function of a block, which holds all the homology if it chooses some."""

    spec: Descriptor
    axis: int | None
    """The axis of homology, if the descriptor leaves out or joins its entries."""
    positions: list[int]
    """The entries that it takes."""
    dimensions: list[int]
    """Their dimensions of homology."""

    @classmethod
    def of(cls, spec: Descriptor, diagrams: Diagrams) -> "Evaluation":
        if spec.homology is None and not spec.joins_homology:
            return cls(spec, None, [], [])
        along, labels = diagrams.find_label("homology") or ((), np.array(0))
        present = labels.ravel().tolist()
        positions = [i for i, k in enumerate(present) if k in (spec.homology or present)]
        is_cut = along and (spec.joins_homology or len(positions) < len(present))
        axis = diagrams.dims.index(along[0]) if is_cut else None
        return cls(spec, axis, positions, [present[i] for i in positions])

    def __call__(self, block: Block) -> Floats:
        """Values along the block's axes, less that of joined homology, and then the result's."""
        if self.axis is not None:
            order = block.positions().take(self.positions, self.axis)
            block = block.at(np.moveaxis(order, self.axis, -1) if self.joins else order)
        values = self.spec.of_bars(block.bars, self.dimensions, warn_client)
        return values.reshape((block.shape[:-1] if self.joins else block.shape) + values.shape[1:])

    @property
    def joins(self) -> bool:
        """Whether the axis of homology is gone from the result."""
        return self.axis is not None and self.spec.joins_homology


def bounded(
    diagrams: Diagrams, evaluations: Iterable[Evaluation], whole: Sequence[Hashable]
) -> Diagrams:
    """The diagrams in blocks whose results stay small, and that hold all of some dimensions."""
    nbytes = 1
    for spec, *_ in evaluations:
        nbytes += (size := 8 * math.prod(spec.result_shape()))
        require_memory(size, f"One result of {type(spec).__name__}", "Make it smaller.")
    row = math.prod(diagrams.sizes[dim] for dim in whole)
    capacity = max(1, 2 * chunking.BLOCK_BYTES // (nbytes * max(1, row)))
    chunks = dict(zip(diagrams.dims, diagrams.usual_chunks(), strict=True))
    free = {dim: sizes for dim, sizes in chunks.items() if dim not in whole}
    most = chunking.block_shape([max(sizes) for sizes in free.values()], capacity)
    split = {
        dim: tuple(n for size in sizes for n in chunking.cut(size, length))
        for (dim, sizes), length in zip(free.items(), most, strict=True)
    }
    return diagrams.chunk(split | {dim: (diagrams.sizes[dim],) for dim in whole})


def mapped(evaluation: Evaluation, blocks: da.Array, shown: list[int]) -> da.Array:
    """The lazy values. If it cuts homology, they have the entries at the ``shown`` positions."""
    axis, chunks, slots = evaluation.axis, list(blocks.chunks), None
    if axis is not None and evaluation.joins:
        del chunks[axis]
    elif axis is not None:
        chunks[axis], slots = (len(shown),), np.isin(shown, evaluation.positions)

    def call(index: Index) -> tuple[Any, ...]:
        at = index[: len(chunks)]
        at = (*at[:axis], 0, *at[axis:]) if evaluation.joins else at
        return _padded, chunk_of(blocks, at), evaluation, slots

    added = [(length,) for length in evaluation.spec.result_shape()]
    return from_tasks(evaluation.spec.yaml_name, call, [*chunks, *added], [blocks], np.float64)


@task_limits()
def _padded(block: Block, evaluation: Evaluation, slots: Bools | None) -> Floats:
    """The values in these slots of the axis of homology, with NaN in the others."""
    values, axis = evaluation(block), evaluation.axis
    if slots is None or axis is None or slots.all():
        return values
    padded = np.full((*values.shape[:axis], len(slots), *values.shape[axis + 1 :]), np.nan)
    padded.swapaxes(0, axis)[slots] = values.swapaxes(0, axis)
    return padded


def feature_rows(diagrams: Diagrams, specs: Iterable[Descriptor]) -> Floats:
    """What `describe` would give, computed, with a row for each entry of the first dimension.

    Each descriptor has only the homology that it chose. `describe` has checked them.
    """
    evaluations = [Evaluation.of(spec, diagrams) for spec in specs]
    if any(evaluation.axis == 0 for evaluation in evaluations):
        raise InputError(
            "The samples differ in homology, so choosing some would leave rows out. "
            "Select the samples first."
        )
    if diagrams.is_small:
        return _rows(Block(diagrams.to_bars(), diagrams.shape), evaluations)
    blocks = bounded(diagrams, evaluations, diagrams.dims[1:]).blocks()

    def call(index: Index) -> tuple[Any, ...]:
        return _rows_in_task, chunk_of(blocks, index), evaluations

    return np.concatenate(computed_chunks(from_tasks("features", call, blocks.chunks, [blocks])))


@task_limits()
def _rows_in_task(block: Block, evaluations: list[Evaluation]) -> Floats:
    return _rows(block, evaluations)


def _rows(block: Block, evaluations: list[Evaluation]) -> Floats:
    parts = [evaluate(block) for evaluate in evaluations]
    parts = [part.reshape(len(part), math.prod(part.shape[1:])) for part in parts]
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)
