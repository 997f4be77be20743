"""From the parts of edge tables to a block of graphs."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tdaflow.core.jit import Ints
from tdaflow.core.memory import require_memory
from tdaflow.filtrations.graphs.block import Combine, GraphBlock
from tdaflow.readers.graphs.edges.grouping import Assigner
from tdaflow.readers.graphs.edges.sheet import EdgeRows, Sheet
from tdaflow.readers.tables import Part, is_text


class Piece(NamedTuple):
    """A part that a task can read again, and its place in its file."""

    sheet: Sheet
    part: Part
    place: int


def loaded(
    pieces: Sequence[Piece], assign: Assigner, rows: Ints, combine: dict[str, Combine]
) -> GraphBlock:
    """The graphs that ``assign`` picks from these pieces, which have this many ``rows`` each."""
    require_memory(
        150.0 * rows.sum(),
        f"Loading {rows.sum():,} edges",
        "Leave the largest graph out with isel, or give each worker thread more memory.",
    )
    return built(_read_again(pieces), assign, len(rows), combine)


def built(
    parts: Iterable[EdgeRows], assign: Assigner, size: int, combine: dict[str, Combine]
) -> GraphBlock:
    """The block of ``size`` graphs that ``assign`` picks from these rows."""
    owners, sources, targets = [np.empty(0, np.int32)], [], []
    values = {name: [np.empty(0)] for name in combine}
    for part in parts:
        rows, graphs = assign(part.keys)
        owners.append(graphs.astype(np.int32))
        sources.append(part.sources.take(rows))
        targets.append(part.targets.take(rows))
        for name, column in values.items():
            column.append(part.values[name][rows])
    keys, limit = _ranks([*sources, *targets])
    del sources, targets  # One graph may be most of a worker's memory.
    keys.reshape(2, -1)[:] += np.concatenate(owners) * np.int64(limit)
    # Vertices are numbered by graph and then by id, so the order of rows changes nothing.
    numbers, vertices = _numbered(keys, size * limit)
    del keys
    counts = np.bincount(vertices // limit, minlength=size)
    joined = {name: np.concatenate(column) for name, column in values.items()}
    return GraphBlock.from_edges(counts, numbers.reshape(2, -1).T, None, joined, combine)


def _ranks(ids: list[Any]) -> tuple[Ints, int]:
    """Numbers below a limit, in the order of the ids: by length, then by text, as integers are."""
    if not any(map(is_text, ids)):
        numbers = np.concatenate([np.empty(0, np.int64), *(part.to_numpy() for part in ids)])
        if numbers.max(initial=0) >= 2**32:
            numbers = pd.factorize(numbers, sort=True)[0]
        return numbers, int(numbers.max(initial=0)) + 1
    coded = pa.chunked_array([part.cast("large_string") for part in ids]).dictionary_encode()
    coded = coded.combine_chunks()
    names = pa.table({"length": pc.binary_length(coded.dictionary), "text": coded.dictionary})
    order = pc.sort_indices(names, [("length", "ascending"), ("text", "ascending")]).to_numpy()
    return np.argsort(order)[coded.indices.to_numpy()], len(order) + 1


def _numbered(keys: Ints, limit: int) -> tuple[Any, Ints]:
    """Each key's place among the distinct keys, which are below ``limit``, and those, ascending."""
    if limit > 4 * len(keys):
        return pd.factorize(keys, sort=True)
    present = np.zeros(limit, bool)
    present[keys] = True
    return (np.cumsum(present, dtype=np.int32) - 1)[keys], np.flatnonzero(present)


def _read_again(pieces: Sequence[Piece]) -> Iterator[EdgeRows]:
    for sheet, group in groupby(pieces, lambda piece: piece.sheet):
        wanted = {piece.place: piece.part for piece in group}
        parts: Iterable[Part] = wanted.values()
        if len(wanted) > 1 and not wanted[min(wanted)].file.is_seekable:
            parts = _in_one_pass(sheet, wanted)
        yield from (sheet.parsed(sheet.read(part)) for part in parts)


def _in_one_pass(sheet: Sheet, wanted: dict[int, Part]) -> Iterator[Part]:
    """Each of these parts would otherwise be found by going through all that precedes it."""
    last = max(wanted)
    for place, part in enumerate(sheet.options.open(wanted[last].file).parts()):
        if place in wanted:
            if vars(part.detached()) != vars(wanted[place]):
                break
            yield part
            if place == last:
                return
    raise wanted[last].file.changed()
