"""From rows in the files' order to an array in order of time, in memory or lazy."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import dask.array as da
import numpy as np
import pandas as pd
from dask.task_spec import List

from tdaflow.core.errors import InputError
from tdaflow.core.jit import Floats, Ints
from tdaflow.core.memory import require_memory
from tdaflow.lazy.chunking import block_shape
from tdaflow.lazy.tasks import Index, chunk_of, from_tasks, shape_at, spans
from tdaflow.readers import passes
from tdaflow.readers.series.scan import Piece, cite
from tdaflow.readers.times import Times

_FILES_PER_TASK = 200


def wide(pieces: list[Piece], times: Times, duplicates: str | None) -> tuple[Any, Times]:
    """The ``(time, channel)`` values, and their times. ``times`` is sorted in place."""
    pieces, rows = _ordered(pieces, times, times, duplicates)
    values = _placed(pieces, rows, range(len(rows)), (len(rows), 1))[:, 0]
    return values, times if isinstance(rows, range) else _distinct(times)


def long(
    pieces: list[Piece], times: Times, ids: Ints, count: int, duplicates: str | None
) -> tuple[Any, Times]:
    """The ``(time, id, channel)`` values of rows with ``count`` different ids, and their times."""
    cells, unique = _ranked(times)
    # Blocks follow the order of the rows, so that each needs few parts of the files.
    by_id = np.count_nonzero(ids[1:] != ids[:-1]) < 2 * count
    if by_id:
        cells += ids.astype(np.int64) * len(unique)
    else:
        cells *= count
        cells += ids
    pieces, rows = _ordered(pieces, cells, times, duplicates)
    cells = _distinct(cells)
    values = _placed(pieces, rows, cells, (count, len(unique)) if by_id else (len(unique), count))
    return values.swapaxes(0, 1) if by_id else values, unique


def _ranked(times: Times) -> tuple[Ints, Times]:
    """Each time's place among the distinct ones, and those."""
    if not (times[1:] >= times[:-1]).all():
        return pd.factorize(times, sort=True)
    opens = np.append(True, times[1:] != times[:-1])
    places = np.cumsum(opens)
    places -= 1
    return places, times[opens]


def _distinct(keys: Any) -> Any:
    """`numpy.unique` in place, which for ten million rows saves hundreds of megabytes."""
    keys.sort(kind="stable")
    opens = np.append(True, keys[1:] != keys[:-1])
    return keys if opens.all() else keys[opens]


def _ordered(
    pieces: list[Piece], keys: Any, times: Times, duplicates: str | None
) -> tuple[list[Piece], Ints | range]:
    """One row for each key, in order of key. Means of repeated rows become one more piece."""
    if (keys[1:] > keys[:-1]).all():
        return pieces, range(len(keys))
    order = np.argsort(keys, kind="stable")
    ascending = keys[order]
    opens = np.append(True, ascending[1:] != ascending[:-1])
    del ascending
    closes = np.append(opens[1:], True)
    if opens.all():
        return pieces, order
    if duplicates in ("first", "last"):
        return pieces, order[opens if duplicates == "first" else closes]

    repeated = ~(opens & closes)
    rows, group = order[repeated], np.cumsum(opens[repeated]) - 1
    values = _values_at(pieces, rows)
    first = np.flatnonzero(opens[repeated])[group]
    same = (values == values[first]) | (np.isnan(values) & np.isnan(values[first]))
    differing = np.flatnonzero(~same.all(axis=1))
    conflicts = np.unique(group[differing])
    if len(conflicts) and duplicates is None:
        one, other = first[differing[0]], differing[0]
        at = times[rows[one]]
        wordy = " or ".join(map(repr, sorted(pieces[0].wordy)))
        column = f"a column such as {wordy:.80}" if wordy else "a column"
        raise InputError(
            f"The time {pd.Timestamp(at) if times.dtype.kind == 'M' else at} has the values "
            f"{values[one].tolist()!s:.80} in {cite(pieces, rows[one])}, but "
            f"{values[other].tolist()!s:.80} in {cite(pieces, rows[other])}. {len(conflicts)} "
            f"time(s) conflict in all. Set duplicates to first, last or mean; or id, if {column} "
            "tells several series apart; or timezone, if the clocks went back."
        )
    if len(conflicts):
        means = pd.DataFrame(values).groupby(group).mean().to_numpy()[conflicts]
        order[np.flatnonzero(repeated & opens)[conflicts]] = len(keys) + np.arange(len(means))
        pieces = [*pieces, replace(pieces[0], size=len(means), held=means)]
    return pieces, order[opens]


def _values_at(pieces: Sequence[Piece], rows: Ints) -> Floats:
    width = len(pieces[0].columns)
    cure = "Set duplicates to first or last."
    require_memory(24 * len(rows) * width, f"Comparing {len(rows):,} repeated rows", cure)
    values = np.empty((len(rows), width))
    for index, within, at in _by_owner(rows, [piece.size for piece in pieces]):
        values[at] = pieces[index].values()[within]
    return values


def _by_owner(rows: Ints, sizes: Sequence[int]) -> list[tuple[int, Ints, Ints]]:
    """For each run of ``sizes`` that holds any of the rows: which there, and where in ``rows``."""
    edges = np.cumsum([0, *sizes])
    order = np.argsort(rows, kind="stable")
    cuts = np.searchsorted(rows[order], edges)
    found = {int(i): order[cuts[i] : cuts[i + 1]] for i in np.flatnonzero(np.diff(cuts))}
    return [(i, rows[at] - edges[i], at) for i, at in found.items()]


def _placed(pieces: list[Piece], rows: Any, cells: Any, shape: tuple[int, int]) -> Any:
    """An array with each row's values in its cell, and NaN elsewhere. Cells ascend in C order."""
    width = len(pieces[0].columns)
    is_held = all(piece.held is not None for piece in pieces)
    if is_held and math.prod(shape) * width <= passes.kept_values():
        return _block([_load(pieces)], [(_index(rows), _index(cells))], (*shape, width))

    groups = _grouped(pieces, passes.BLOCK_VALUES // (2 * width))
    sizes = [sum(piece.size for piece in group) for group in groups]
    loads = from_tasks("read", lambda index: (_load, groups[index[0]]), [sizes])
    block = block_shape(shape, max(1, passes.BLOCK_VALUES // width))
    chunks = da.core.normalize_chunks((*block, width), (*shape, width))
    outer, inner = spans(chunks[0]), spans(chunks[1])

    def call(index: Index) -> tuple[Any, ...]:
        # A block is whole along the inner axis or one deep in the outer, so its cells are a run.
        extent = shape_at(chunks, index)
        start = outer[index[0]].start * shape[1] + inner[index[1]].start
        run = [start, start + extent[0] * extent[1]]
        mine = slice(*(run if isinstance(cells, range) else np.searchsorted(cells, run)))
        targets = _array(cells[mine]) - start
        owners = _by_owner(_array(rows[mine]), sizes)
        moves = [(_index(within), _index(targets[at])) for _, within, at in owners]
        return _block, List(*(chunk_of(loads, (i,)) for i, _, _ in owners)), moves, extent

    return from_tasks("place", call, chunks, [loads], np.float64)


def _grouped(pieces: list[Piece], most: int) -> list[list[Piece]]:
    """Runs of pieces, each for one task to read."""
    groups: list[list[Piece]] = []
    rows = 0
    for piece in pieces:
        if not groups or rows + piece.size > most or len(groups[-1]) == _FILES_PER_TASK:
            groups.append([])
            rows = 0
        groups[-1].append(piece)
        rows += piece.size
    return groups


def _load(pieces: Sequence[Piece]) -> Floats:
    values = [piece.values() for piece in pieces]
    return values[0] if len(values) == 1 else np.concatenate(values)


def _block(loaded: list[Floats], moves: Sequence[Any], shape: tuple[int, ...]) -> Floats:
    cells = shape[0] * shape[1]
    if len(moves) == 1 and all(
        isinstance(at, slice) and at == slice(0, cells, 1) for at in moves[0]
    ):
        return loaded[0][:cells].reshape(shape)
    block = np.full((cells, shape[2]), np.nan)
    for values, (source, target) in zip(loaded, moves, strict=True):
        block[target] = values[source]
    return block.reshape(shape)


def _array(positions: Any) -> Ints:
    if isinstance(positions, range):
        return np.arange(positions.start, positions.stop)
    return positions


def _index(positions: Any) -> Any:
    """The positions as a slice if they are evenly spaced, which keeps them out of the graph."""
    if isinstance(positions, range):
        return slice(positions.start, positions.stop, 1)
    steps = np.diff(positions)
    if not len(steps) or (steps != steps[0]).any():
        return positions.astype(np.int32)
    stop = int(positions[-1] + np.sign(steps[0]))
    return slice(int(positions[0]), None if stop < 0 else stop, int(steps[0]))
