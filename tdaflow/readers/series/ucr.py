"""Labelled collections of whole series, in the formats of the UCR and UEA archives."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import PurePath
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from tdaflow.core.bars import offsets_of
from tdaflow.core.jit import Floats, Ints
from tdaflow.core.memory import require_memory
from tdaflow.core.urls import keeping_secrets
from tdaflow.lazy import chunking
from tdaflow.lazy.collection import Collection
from tdaflow.lazy.resources import resources
from tdaflow.lazy.tasks import spans
from tdaflow.readers import passes
from tdaflow.readers.errors import NoRowsError
from tdaflow.readers.files import Source, described, expand
from tdaflow.readers.numerals import narrowed
from tdaflow.readers.series.ucr_lines import Places, Run, runs_of
from tdaflow.readers.spelling import kind_of
from tdaflow.readers.streams import File


@keeping_secrets()
def read_ucr(
    path: Source,
    *,
    channel: int | list[int] | None = None,
    storage_options: dict[str, Any] | None = None,
) -> Collection:
    """Whole series along ``sample``, with a ``label`` coordinate, from .tsv or .ts files.

    Each is ``(time,)``, or ``(time, channel)`` if it has several channels, without the NaN that
    pads its end. A folder, glob or list adds a ``file`` coordinate.

    Parameters
    ----------
    path
        A file, folder, glob or URL, or a list of them.
    channel
        The position of one channel, from 0, or a list of them. By default, all.
    storage_options
        Options for the fsspec filesystem.

    Examples
    --------
    >>> import fsspec, tdaflow as tda
    >>> _ = fsspec.filesystem("memory").pipe("/two.tsv", b"1 0 3 1 4\\n2 5 6 NaN NaN")
    >>> samples = tda.read_ucr("memory://two.tsv")
    >>> samples.coords["label"].values
    array([1, 2])
    """
    files = expand(path, storage_options, inside=(".ts", ".tsv"))
    pieces: list[_Piece] = []
    totals, held = [], 0
    for file in files:
        pieces += (found := _scan(file, channel, held))
        held += sum(piece.sizes.sum() for piece in found if piece.series)
        totals.append(sum(len(piece.sizes) for piece in found))
    if not pieces:
        raise NoRowsError(f"{described(path)} holds no series. Check that it was written whole.")
    lengths = np.concatenate([piece.sizes for piece in pieces]).astype(np.float64)
    # The filtration is not known yet. These seconds lie between those of Sublevel and Rips.
    seconds = 1e-6 * lengths + 1e-9 * lengths**2
    blocks = chunking.balanced(seconds, 8 * lengths, resources().threads)
    edges = offsets_of([len(piece.sizes) for piece in pieces])

    def loader(span: slice) -> Callable[[], list[Floats]]:
        first, stop = edges.searchsorted(span.start, "right") - 1, edges.searchsorted(span.stop)
        parts = []
        for piece, edge in zip(pieces[first:stop], edges[first:stop], strict=True):
            own = slice(max(0, span.start - edge), span.stop - edge)
            parts.append((piece.run, own, piece.series and piece.series[own]))
        return partial(_load, parts)

    coords: dict[str, Any] = {}
    names = [repr(file).rpartition("/")[2] for file in files]
    # A folder or a glob may gain files, which must not change the labels of a store.
    if isinstance(path, list | tuple) or names != [PurePath(described(path).split("::")[0]).name]:
        coords["file"] = np.repeat(names, totals)
    labels = pa.concat_arrays([piece.labels for piece in pieces])
    if labels.null_count < len(labels):
        coded = labels.fill_null("").dictionary_encode()
        coords["label"] = _typed(coded.dictionary.to_pylist())[coded.indices.to_numpy()]
    about: Any = {"attrs": {"source": described(path)}, "mean_bars": float(lengths.mean()) / 4}
    return Collection.from_loaders([*map(loader, spans(blocks))], blocks, "sample", coords, **about)


class _Piece(NamedTuple):
    run: Run
    labels: pa.Array
    sizes: Ints
    series: list[Floats] | None
    """None where they are to be read again from the file."""


def _scan(file: File, channel: int | list[int] | None, held: int) -> list[_Piece]:
    """Check every line. ``held`` counts the values that earlier files keep in memory."""
    pieces, offsets, shapes = [], [], []
    room = passes.kept_values() if file.is_seekable else np.inf
    for run, found in passes.ahead(lambda at: (at[0], at[0].read(at[1])), runs_of(file, channel)):
        if not found.series:
            continue
        sizes = np.array([values.size for values in found.series])
        held += sizes.sum() * (is_kept := held + sizes.sum() <= room)
        require_memory(8 * held, f"Reading {file}", "Decompress it, so that it is read in blocks.")
        pieces.append(_Piece(run, found.labels, sizes, found.series if is_kept else None))
        offsets.append(found.offsets)
        shapes.append(found.shapes)
    if pieces:
        _require_alike(pieces[-1].run, np.concatenate(offsets), np.concatenate(shapes))
    return pieces


def _require_alike(run: Run, offsets: Ints, shapes: Ints) -> None:
    """Lengths may differ throughout, but one short line among equal ones has been cut."""
    if (shapes == shapes[0]).all():
        return
    (usual, _), (odd, times), *others = Counter(shapes.tolist()).most_common()
    if run.header or (not others and times == 1 and odd < usual and len(shapes) > 3):
        cause = (
            f"it has {odd} {'channel' if run.header else 'value'}(s), but the others have {usual}"
        )
        cure = "Complete it, pad it with NaN, or remove it."
        raise Places(run.file, offsets).fault((shapes == odd).argmax(), cause, cure)


def _load(parts: Sequence[tuple[Run, slice, list[Floats] | None]]) -> list[Floats]:
    return [values for run, own, held in parts for values in held or run.read().series[own]]


def _typed(labels: list[str]) -> np.ndarray:
    """Labels as integers or floats if all are numbers, since old files write 1 as 1.0000e+00."""
    try:
        values = np.array(labels, np.float64)
    except ValueError:
        return np.array(labels)
    if not all(kind_of(label) == "number" for label in labels):
        return np.array(labels)
    return narrowed(values)
