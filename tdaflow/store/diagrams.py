"""Stores of diagrams. Each block has a slot of ``points`` that its task fills in one pass."""

import math
from collections.abc import Hashable
from operator import attrgetter
from typing import Any, NamedTuple

import dask
import dask.array as da
import numpy as np
import xarray as xr

from tdaflow.core.bars import Bars
from tdaflow.core.diagram_spec import only_roots
from tdaflow.core.errors import StoreError
from tdaflow.core.jit import Ints
from tdaflow.lazy.blocks import Block
from tdaflow.lazy.cells import BAR_BYTES, CELL_BYTES
from tdaflow.lazy.chunking import BLOCK_BYTES, block_shape
from tdaflow.lazy.diagrams import Diagrams, concat
from tdaflow.lazy.tasks import Chunks, Index, Region, chunk_of, from_tasks, spans
from tdaflow.store.chunks import Source, Target
from tdaflow.store.commit import Draft, plain_json
from tdaflow.store.regions import Piece, whole, with_span
from tdaflow.store.snapshot import BLOCK_SIZE, POINTS, Snapshot
from tdaflow.store.variables import read_coords, write_at, write_coords

INDEX = ("bar_block", "bar_start", "bar_count")
"""Where each diagram's bars lie in ``points``. A count of -1 marks a missing diagram."""
_CHUNK_BARS = 2**17
_SMALL_BLOCK = 2**21
"""Bytes below which a block is topped up by the next append."""


class _Written(NamedTuple):
    """One block's part of the `INDEX`, and whether it has an infinite bar that is no root."""

    bar_block: Ints
    bar_start: Ints
    bar_count: Ints
    infinite: bool


def write_diagrams(draft: Draft, diagrams: Diagrams) -> None:
    """Compute and write the diagrams, after those of the draft's base if it has one."""
    record = draft.state.record
    pending = write_coords(draft, diagrams.coords)
    kept: list[int] = []
    if draft.base is None:
        draft.state.attrs.update(plain_json(diagrams.attrs))
        record.update(dims=list(map(str, diagrams.dims)), connected=diagrams.connected)
        record.update(missing=0, finite=True)
        sizes = {"block": 0, "point": 0, "endpoint": 2}
        if taken := {*sizes, *INDEX, POINTS, BLOCK_SIZE} & {*diagrams.dims, *diagrams.coords}:
            raise StoreError(f"A diagram store needs the name {min(taken)!r}. Rename that label.")
        draft.create(POINTS, sizes, (1, _CHUNK_BARS, 2), np.dtype(np.float64))
    else:
        diagrams, kept = _continued(draft.base, diagrams)
    blocks, dims = diagrams.blocks(), diagrams.dims
    first_slot = len(kept) * math.prod(blocks.numblocks[1:])
    again = draft.base.length - sum(kept) if draft.base else 0
    points = draft.array(POINTS)

    def write(at: Index) -> tuple[Any, ...]:
        return _write_block, chunk_of(blocks, at), points, first_slot + _position(at, blocks.chunks)

    written = from_tasks("save", write, blocks.chunks, [blocks], np.int64)
    index = xr.Variable(dims, written)
    for name in INDEX:
        pending += write_at(draft, name, index, sum(kept), pick=attrgetter(name))

    def tally(at: Index) -> tuple[Any, ...]:
        return _tally, chunk_of(written, at[:-1]), again if at[0] == 0 else 0

    threes = [*((1,) * n for n in blocks.numblocks), (3,)]
    tallies = from_tasks("tally", tally, threes, [written], int)
    filled, missing, infinite = dask.compute(tallies, *pending)[0].reshape(-1, 3).T

    write_at(draft, BLOCK_SIZE, xr.Variable("block", filled), first_slot, "block")
    widest = max(draft.state.arrays[POINTS]["shape"][1], filled.max())
    draft.resize(POINTS, (first_slot + len(filled), widest, 2))
    chunks = [list(map(int, sizes)) for sizes in blocks.chunks]
    record["blocks"] = [kept + chunks[0], *chunks[1:]] if chunks else []
    record["missing"] += int(missing.sum())
    record["finite"] &= not infinite.any()
    record["bars"] = int(draft.state.block_sizes().sum())


def read_diagrams(snapshot: Snapshot, start: int = 0) -> Diagrams:
    """The stored diagrams, lazily, from position ``start`` of their first dimension."""
    record = snapshot.record
    regions = [spans(sizes) for sizes in record["blocks"]]
    skipped = sum(span.stop <= start for span in regions[0][:-1]) if start else 0
    chunks = [sizes[0 if axis else skipped :] for axis, sizes in enumerate(record["blocks"])]
    points, counts = snapshot.array(POINTS), snapshot.array(INDEX[-1])

    def call(index: Index) -> tuple[Any, ...]:
        at = (index[0] + skipped, *index[1:]) if index else ()
        region = tuple(slices[i] for slices, i in zip(regions, at, strict=True))
        return _read_block, points, counts, _position(at, record["blocks"]), region

    first = regions[0][skipped].start if start else 0
    diagrams = Diagrams.from_blocks(
        from_tasks("load", call, chunks),
        record["dims"],
        read_coords(snapshot, first),
        finite=record["finite"],
        connected=record["connected"],
        mean_bars=record["bars"] / max(1, math.prod(counts.metadata["shape"])),
        attrs=snapshot.result_attrs,
    )
    return diagrams[start - first :] if start > first else diagrams


def cut_blocks(state: Snapshot, length: int) -> int:
    """Drop the blocks that reach beyond ``length`` from a state. Says where the rest end."""
    record, counts = state.record, state.array(INDEX[-1])
    along, *across = record["blocks"]
    kept = [span.stop - span.start for span in spans(along) if span.stop <= length]
    if kept:
        dropped = counts.lazy(with_span(counts.region, 0, sum(kept), state.length))
        bars, missing = dask.compute(np.maximum(dropped, 0).sum(), (dropped < 0).sum())
        record["bars"] -= int(bars)
        record["missing"] -= int(missing)
        record["blocks"] = [kept, *across]
        state.shorten("block", math.prod(map(len, record["blocks"])))
        state.shorten("point", int(state.block_sizes().max()))
    return sum(kept)


def _continued(base: Snapshot, new: Diagrams) -> tuple[Diagrams, list[int]]:
    """The diagrams to write, in the store's blocks, and the leading block sizes that stay.

    A last block with room left is written again with the first new diagrams behind it, so that
    many small appends do not make many small blocks.
    """
    kept, *across = base.record["blocks"]
    along, *others = base.record["dims"]
    row = math.prod(map(max, across))
    most = max(1, int(BLOCK_BYTES / (row * (BAR_BYTES * new.mean_bars + CELL_BYTES))))
    new = new.transpose(along, *others).chunk()
    sizes = [n for size in (new.chunks or [()])[0] for n in _split(size, most)]
    slots, bars = math.prod(map(len, across)), base.block_sizes()
    filled = BAR_BYTES * bars[-slots:].max() + CELL_BYTES * row * kept[-1]
    # An append that was killed may have left its own sizes for the blocks that it topped up.
    if filled < _SMALL_BLOCK or bars.sum() != base.record["bars"]:
        new = concat([read_diagrams(base, base.length - kept[-1]), new], along)
        kept, sizes[0] = kept[:-1], sizes[0] + kept[-1]
    chunks: dict[Hashable, Any] = dict(zip(new.dims, map(tuple, (sizes, *across)), strict=True))
    return new.chunk(chunks), kept


def _split(size: int, most: int) -> tuple[int, ...]:
    return da.core.normalize_chunks(block_shape([size], most), (size,))[0]


def _position(index: Index, chunks: Chunks) -> int:
    """Blocks are numbered in C order, so growth along the first dimension renumbers none."""
    return int(np.ravel_multi_index(index, tuple(map(len, chunks)))) if index else 0


def _write_block(block: Block, points: Target, slot: int) -> _Written:
    bars = block.bars
    region = _slot(slot, len(bars.points))
    points.write(region, [Piece(region, bars.points[None])])
    return _Written(
        np.broadcast_to(slot, block.shape),
        bars.offsets[:-1].reshape(block.shape),
        bars.marked_counts.reshape(block.shape),
        not only_roots(bars, np.flatnonzero(bars.deaths == np.inf)),
    )


def _tally(written: _Written, again: int) -> Ints:
    """A block's bars, its missing diagrams but for rows written ``again``, and ``infinite``."""
    counts = np.atleast_1d(written.bar_count)
    totals = np.maximum(counts, 0).sum(), (counts[again:] < 0).sum(), written.infinite
    return np.array(totals, ndmin=written.bar_count.ndim + 1)


def _read_block(points: Source, counts: Source, slot: int, region: Region) -> Block:
    sizes = counts.read(region)
    bars = Bars.from_counts(points.read(_slot(slot, int(np.maximum(sizes, 0).sum()))), sizes)
    if np.isnan(bars.points[-1:]).any():
        raise StoreError(f"Block {slot} of {points.place} is short of bars. Rebuild the store.")
    return Block(bars, sizes.shape)


def _slot(slot: int, rows: int) -> Region:
    return slice(slot, slot + 1), *whole((rows, 2))
