"""Labelled collections of whole series, in the formats of the UCR and UEA archives."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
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
from tdaflow.readers.spelling import MISSING, PADDING, kind_of
from tdaflow.readers.streams import File, Span

_COMMENT = re.compile(rb"(\xef\xbb\xbf)? *[#%]")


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
        form, found = _scan(file, channel, held)
        held += sum(sample.size for sample in found if sample.values is not None)
        lengths = np.array([sample.size for sample in found], np.float64)
        # The filtration is not known yet. These seconds lie between those of Sublevel and Rips.
        seconds = 1e-6 * lengths + 1e-9 * lengths**2
        blocks = chunking.balanced(seconds, 8 * lengths, resources().threads) if found else ()
        loaders += [partial(_load, file, form, found[span]) for span in spans(blocks)]
        sizes += blocks
        samples += found
        origins += [file.path.rpartition("/")[2]] * len(found)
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


@dataclass(frozen=True)
class _Form:
    """How a file's lines are written. ``header`` holds the @ lines of a .ts file, in lower case."""

    header: dict[str, str]
    channel: int | list[int] | None

    def says(self, key: str) -> bool:
        return self.header.get(key, "").startswith("true")

    def split(self, line: str) -> tuple[str | None, list[list[str]]]:
        """A line's label, and the cells of each channel."""
        if not self.header:
            label, *cells = line.split(next((mark for mark in "\t;," if mark in line), None))
            return label.strip(PADDING), [cells]
        if self.says("timestamps"):
            line = re.sub(r"\([^()]*,([^,()]*)\)", r"\1", line)
        channels = line.split(":")
        is_labelled = self.says("classlabel") or self.says("targetlabel")
        return channels.pop().strip() if is_labelled else None, [c.split(",") for c in channels]

    def check(self, label: str | None, channels: list[list[str]]) -> None:
        """Raise `ValueError` if a line is not what the header promises, as when it is cut short."""
        count = self.header.get("dimensions", "1" if self.says("univariate") else "")
        length = self.header.get("serieslength", "") if self.says("equallength") else ""
        classes = self.header.get("classlabel", "").split()[1:]
        if not channels or not any(channels[0]) or label == "":
            raise ValueError("it lacks its label or its values")
        if count.isdigit() and len(channels) != int(count):
            raise ValueError(f"it has {len(channels)} channel(s), but the header says {count}")
        if length.isdigit() and (wrong := {*map(len, channels)} - {int(length)}):
            raise ValueError(f"it has {wrong.pop()} value(s), but the header says {length}")
        if classes and str(label).lower() not in classes:
            raise ValueError(f"its label {label!r:.40} is not among those of the header")

    def values(self, channels: list[list[str]]) -> Floats:
        wanted: Any = range(len(channels)) if self.channel is None else self.channel
        wanted = [wanted] if np.ndim(wanted) == 0 else wanted
        if not len(wanted) or any(j not in range(len(channels)) for j in wanted):
            raise InputError(
                f"channel={self.channel!r} does not fit series with {len(channels)} channel(s). "
                f"Choose from 0 to {len(channels) - 1}."
            )
        values = np.full((max(len(channels[j]) for j in wanted), len(wanted)), np.nan)
        for column, j in enumerate(wanted):
            values[: len(channels[j]), column] = _numbers(channels[j])
        # A series of only NaN keeps one, so that its diagram is missing rather than empty.
        values = values[: np.flatnonzero(~np.isnan(values).all(axis=1)).max(initial=0) + 1]
        return values[:, 0].copy() if len(wanted) == 1 else values


def _numbers(cells: list[str]) -> Any:
    try:
        return np.array(cells, np.float64)
    except ValueError:
        return [_number(cell.strip(PADDING)) for cell in cells]


def _number(cell: str) -> float:
    try:
        return np.nan if cell.lower() in MISSING else float(cell)
    except ValueError:
        raise ValueError(f"{cell!r:.40} is not a number") from None


def _lines(file: File) -> Iterator[tuple[int, int, bytes]]:
    """Each line with its number and its offset."""
    with file.reading() as stream:
        start = 0
        lines = (line for run in stream for line in run.splitlines(keepends=True))
        for number, line in enumerate(lines, 1):
            yield number, start, line
            start += len(line)


def _text(line: bytes) -> str:
    """A line's text. A comment has none, since those of the archive are in several encodings."""
    return "" if _COMMENT.match(line) else line.decode("utf-8-sig").strip("\r\n ")


def _scan(file: File, channel: Any, held: int) -> tuple[_Form, list[_Sample]]:
    """Check every line. ``held`` counts the values that earlier files keep in memory."""
    form, samples, shapes = _Form({}, channel), [], []
    room = passes.kept_values() if file.is_seekable else np.inf
    for number, start, line in _lines(file):
        try:
            text = _text(line)
            if not text.strip("\t,; "):
                continue
            if text.startswith("@"):
                key, *words = text[1:].lower().split() or [""]
                form.header[key] = " ".join(words)
                continue
            label, channels = form.split(text)
            form.check(label, channels)
            values = form.values(channels)
        except InputError:
            raise
        except ValueError as error:
            raise InputError(f"{file}, line {number}: {error}. Correct or remove it.") from None
        kept = values if held + values.size <= room else None
        held += values.size * (kept is not None)
        require_memory(8 * held, f"Reading {file}", "Decompress it, so that it is read in blocks.")
        samples.append(_Sample(number, Span.of(start, line), label, values.size, kept))
        shapes.append(len(channels) if form.header else len(channels[0]))
    _require_alike(file, samples, shapes, "channel(s)" if form.header else "value(s)")
    return form, samples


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


def _load(file: File, form: _Form, samples: Sequence[_Sample]) -> list[Floats]:
    if all(sample.values is not None for sample in samples):
        return [sample.values for sample in samples if sample.values is not None]
    lines = file.reread(*(sample.span for sample in samples))
    return [form.values(form.split(_text(line))[1]) for line in lines]


def _typed(labels: list[str]) -> np.ndarray:
    """Labels as integers or floats if all are numbers, since old files write 1 as 1.0000e+00."""
    try:
        values = np.array(labels, np.float64)
    except ValueError:
        return np.array(labels)
    if not all(kind_of(label) == "number" for label in set(labels)):
        return np.array(labels)
    return narrowed(values)
