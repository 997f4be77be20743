"""Labelled collections of whole series, in the formats of the UCR and UEA archives."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from tdaflow.core.errors import InputError
from tdaflow.core.jit import Floats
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
from tdaflow.readers.series.ucr_lines import Form, length_of
from tdaflow.readers.spelling import kind_of
from tdaflow.readers.streams import File, Span


@keeping_secrets()
def read_ucr(
    path: Source,
    *,
    channel: int | list[int] | None = None,
    storage_options: dict[str, Any] | None = None,
) -> Collection:
    """Whole series along ``sample``, with a ``label`` coordinate, from .tsv or .ts files.

    Each is ``(time,)``, or ``(time, channel)`` if it has several channels, without the NaN that
    pads its end. Where there are several files, a ``file`` coordinate tells them apart.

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
    loaders: list[Any] = []
    sizes: list[int] = []
    samples: list[_Sample] = []
    origins: list[str] = []
    files, held = expand(path, storage_options, inside=(".ts", ".tsv")), 0
    for file in files:
        form = Form(file, channel)
        found = _scan(form, held)
        held += sum(sample.size for sample in found if sample.values is not None)
        lengths = np.array([sample.size for sample in found], np.float64)
        # The filtration is not known yet. These seconds lie between those of Sublevel and Rips.
        seconds = 1e-6 * lengths + 1e-9 * lengths**2
        blocks = chunking.balanced(seconds, 8 * lengths, resources().threads) if found else ()
        loaders += [partial(_load, form, found[span]) for span in spans(blocks)]
        sizes += blocks
        samples += found
        origins += [repr(file).rpartition("/")[2]] * len(found)
    if not samples:
        raise NoRowsError(f"{described(path)} holds no series. Check that it was written whole.")
    coords: dict[str, Any] = {"file": origins} if len(files) > 1 else {}
    if any(sample.label is not None for sample in samples):
        coords["label"] = _typed([sample.label or "" for sample in samples])
    bars = float(np.mean([sample.size for sample in samples])) / 4
    attrs = {"source": described(path)}
    return Collection.from_loaders(loaders, sizes, "sample", coords, attrs=attrs, mean_bars=bars)


class _Sample(NamedTuple):
    line: int
    span: Span
    label: str | None
    size: int
    values: Floats | None
    """None where they are to be read again from the file."""


def _scan(form: Form, held: int) -> list[_Sample]:
    """Check every line. ``held`` counts the values that earlier files keep in memory."""
    samples, shapes = [], []
    room = passes.kept_values() if form.file.is_seekable else np.inf
    for lines, series in passes.ahead(lambda lines: (lines, form.values(lines)), form.batches()):
        size = sum(values.size for values in series)
        held += size * (is_kept := held + size <= room)
        cure = "Decompress it, so that it is read in blocks."
        require_memory(8 * held, f"Reading {form.file}", cure)
        for (number, span, label, channels), values in zip(lines, series, strict=True):
            samples.append(_Sample(number, span, label, values.size, values if is_kept else None))
            shapes.append(len(channels) if form.header else length_of(channels[0]))
    _require_alike(form.file, samples, shapes, "channel(s)" if form.header else "value(s)")
    return samples


def _require_alike(file: File, samples: list[_Sample], shapes: list[int], what: str) -> None:
    """Lengths may differ throughout, but one short line among equal ones has been cut."""
    counts = Counter(shapes).most_common()
    is_cut = (
        len(counts) == 2 and counts[1][1] == 1 and counts[1][0] < counts[0][0] and len(shapes) > 3
    )
    if is_cut or (len(counts) > 1 and what == "channel(s)"):
        line = samples[shapes.index(counts[1][0])].line
        raise InputError(
            f"{file}, line {line}: it has {counts[1][0]} {what}, but the others have "
            f"{counts[0][0]}. Complete it, pad it with NaN, or remove it."
        )


def _load(form: Form, samples: Sequence[_Sample]) -> list[Floats]:
    if all(sample.values is not None for sample in samples):
        return [sample.values for sample in samples if sample.values is not None]
    texts = zip(samples, form.file.reread(*(sample.span for sample in samples)), strict=True)
    lines = (form.line(sample.line, sample.span, data) for sample, data in texts)
    return form.values([line for line in lines if line])


def _typed(labels: list[str]) -> np.ndarray:
    """Labels as integers or floats if all are numbers, since old files write 1 as 1.0000e+00."""
    try:
        values = np.array(labels, np.float64)
    except ValueError:
        return np.array(labels)
    if not all(kind_of(label) == "number" for label in set(labels)):
        return np.array(labels)
    return narrowed(values)
