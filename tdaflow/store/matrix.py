"""Stores of a `pairwise` matrix, which resume after a kill and grow with their diagrams."""

import json
import math
import shutil
from collections.abc import Hashable
from typing import Any, TypeGuard

import dask
import xarray as xr

from tdaflow.core.errors import InputError, StaleError, TooLargeError
from tdaflow.core.memory import format_bytes
from tdaflow.lazy.pairs.comparison import Comparison
from tdaflow.lazy.pairs.fingerprints import Fingerprints, fingerprints, pinned
from tdaflow.lazy.pairs.matrix import comparison_of
from tdaflow.lazy.pairs.sizing import Workload
from tdaflow.store.arrays import array_name
from tdaflow.store.commit import Draft, Writer, plain_json
from tdaflow.store.layout import Compressor, chunk_key
from tdaflow.store.matrix_receipts import Receipts, Tiling, clear_receipts
from tdaflow.store.matrix_tiles import Tile, digest, new_tiles, write_tiles
from tdaflow.store.place import Place
from tdaflow.store.snapshot import Snapshot
from tdaflow.store.variables import read_coords, write_at, write_coords

_PADDING_MATTERS = 8
"""Real numbers hardly compress. But with fewer tiles across, much of the chunks is padding."""


class MatrixDraft(Draft):
    """A whole matrix, yet to be committed. This run ``computed`` so many of its tiles."""

    computed = 0

    def commit(self, **notes: Any) -> Snapshot:
        snapshot = super().commit(**notes)
        clear_receipts(self.writer)
        return snapshot


def is_matrix(result: Any) -> TypeGuard[xr.DataArray]:
    """Whether this has the values that `pairwise` gave it, and labels that can grow with them."""
    return comparison_of(result) is not None and not any(
        set(result.dims[-2:]) <= set(labels.dims) for labels in result.coords.values()
    )


def staged_matrix(writer: Writer, matrix: xr.DataArray, append: bool = False) -> MatrixDraft:
    """A draft of a whole result of `pairwise`, which reuses the tiles of an unfinished run.

    With ``append``, a committed matrix is kept, and only new rows and columns are computed. If it
    is not the corner of this one, `StaleError` is raised and no chunk is written.
    """
    comparison = comparison_of(matrix)
    if comparison is None or not is_matrix(matrix):
        raise InputError("Only an unmodified result of pairwise is stored tile by tile.")
    base = writer.current if append else None
    name = array_name(matrix)
    measure = json.dumps(comparison.measure.to_dict(), sort_keys=True)
    job = digest(name, measure, comparison.dtype.name, comparison.symmetric)
    old = _corner(base, name, job, matrix) if base else (0, 0)
    receipts = Receipts(writer)
    _require_disk(writer.place, comparison, old, receipts)

    comparison = pinned(comparison)
    prints = fingerprints(comparison)
    if base and base.record["matrix"]["diagrams"] != _digest_of(prints, old):
        raise _stale(base, "from other diagrams")

    def tiles_of(tiling: Tiling) -> list[Tile]:
        return list(new_tiles(job, comparison, prints, tiling, old))

    tiling = Tiling(*base.record["matrix"]["tiling"]) if base else _tiling(comparison)
    earlier = receipts.tiling if base is None and comparison.tile is None else None
    if earlier and any(tile.receipt in receipts.names for tile in tiles_of(earlier)):
        tiling = earlier
    tiles = tiles_of(tiling)

    started = writer.extend() if base else writer.start("array", matrix.dims[-2])
    draft = MatrixDraft(writer, started.state, started.base)
    done = receipts.take_over(draft, tiling, (tile.receipt for tile in tiles))
    if not tiles:
        return draft
    _declare(draft, name, matrix, tiling, old)
    notes = {"job": job, "tiling": tiling, "diagrams": _digest_of(prints, matrix.shape[-2:])}
    draft.state.record["matrix"] = notes
    if tiles := _undone(draft, name, tiles, done, comparison.symmetric):
        write_tiles(draft, name, comparison, tiles, old)
    draft.computed = len(tiles)
    return draft


def _corner(base: Snapshot, name: str, job: str, matrix: xr.DataArray) -> tuple[int, int]:
    """The committed rows and columns, after every check that needs no diagram."""
    if "matrix" not in base.record:
        raise _stale(base, "not made by pairwise")
    if base.record["matrix"]["job"] != job:
        measure = base.arrays[base.variables[0]]["attributes"].get("measure")
        if measure == matrix.attrs.get("measure"):
            raise _stale(base, "with another name, dtype or choice of columns")
        raise _stale(
            base,
            f"with another measure: {measure!s:.300} and not {matrix.attrs.get('measure')!s:.300}. "
            "To grow it, compare by tdaflow.Spec.from_dict(tdaflow.load(...).attrs['measure'])",
        )
    *leading, rows, columns = base.arrays[name]["shape"]
    found = base.arrays[name]["dimension_names"], leading
    shrunk = rows > matrix.shape[-2] or columns > matrix.shape[-1]
    if shrunk or found != (list(map(str, matrix.dims)), list(matrix.shape[:-2])):
        raise _stale(base, "with other dimensions, or with more diagrams")
    head = {matrix.dims[-2]: slice(rows), matrix.dims[-1]: slice(columns)}
    labels = matrix.coords.to_dataset().isel(head, missing_dims="ignore")
    if not labels.equals(read_coords(base).to_dataset()):
        raise _stale(base, "with other labels")
    return rows, columns


def _stale(base: Snapshot, difference: str) -> StaleError:
    return StaleError(
        f"{base.place} holds a result already, {difference}. Pass overwrite=True to replace it, "
        "or choose another path."
    )


def _digest_of(prints: Fingerprints, shape: tuple[int, ...]) -> str:
    return digest(prints.rows[..., : shape[0]], prints.columns[..., : shape[1]])


def _tiling(comparison: Comparison) -> Tiling:
    side = comparison.tile
    height, width = (side, side) if side else Workload.of(comparison).stored_tile()
    return Tiling(height, width, comparison.shape[-2] < _PADDING_MATTERS * height)


def _require_disk(
    place: Place, comparison: Comparison, old: tuple[int, int], receipts: Receipts
) -> None:
    if not place.is_local:
        return
    entries = math.prod(comparison.shape) - math.prod((*comparison.shape[:-2], *old))
    if receipts.tiling:  # Whatever job they are from, these chunks will be kept or written over.
        entries -= len(receipts.names) * (1 + comparison.symmetric) * math.prod(receipts.tiling[:2])
    needed, free = entries * comparison.dtype.itemsize, shutil.disk_usage(place.path).free
    if needed > free:
        raise TooLargeError(
            f"The matrix needs {format_bytes(needed)} at {place}, and that disk has "
            f"{format_bytes(free)} free. Save it elsewhere, pass dtype='float32', or compare "
            "fewer diagrams: nearest and nystrom need no full matrix."
        )


def _declare(
    draft: Draft, name: str, matrix: xr.DataArray, tiling: Tiling, old: tuple[int, int]
) -> None:
    """Give the draft the matrix's shape, and write the labels of its new rows and columns."""
    rows, columns = matrix.dims[-2:]
    pending = _write_labels(draft, matrix, columns, old[1])
    if draft.base is None:
        pending += write_coords(draft, matrix.coords)
        chunks = (*[1] * (matrix.ndim - 2), tiling.height, tiling.width)
        compressor: Compressor | None = "zstd" if tiling.compress else None
        draft.create(name, matrix.sizes, chunks, matrix.dtype, matrix.attrs, compressor)
        draft.state.record["name"] = None if matrix.name is None else str(matrix.name)
    else:
        pending += _write_labels(draft, matrix, rows, old[0])
        draft.resize(name, matrix.shape)
        draft.state.arrays[name]["attributes"] = plain_json(matrix.attrs)
    dask.compute(*pending)


def _write_labels(draft: Draft, matrix: xr.DataArray, dim: Hashable, start: int) -> list[Any]:
    labels = matrix.coords.to_dataset()
    if dim in labels.xindexes and labels.indexes[dim].nlevels > 1:
        labels = labels.reset_index(dim)
    return [
        pending
        for name, variable in labels.variables.items()
        if variable.sizes.get(dim, 0) > start
        for pending in write_at(draft, str(name), variable[{dim: slice(start, None)}], start, dim)
    ]


def _undone(
    draft: Draft, name: str, tiles: list[Tile], done: set[str], symmetric: bool
) -> list[Tile]:
    """The tiles that lack a receipt, or whose chunks have been deleted since."""
    metadata, present = draft.state.arrays[name], set((draft.writer.place / name).names())

    def is_done(tile: Tile) -> bool:
        chunks = tile.chunks(symmetric)
        return tile.receipt in done and all(chunk_key(metadata, at) in present for at in chunks)

    return [tile for tile in tiles if not is_done(tile)]
