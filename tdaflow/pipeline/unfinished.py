"""Last lines that a logger is still writing.

Such a line may read well, as 10 for 1009.3, and the alert that it raises cannot be taken back. But
many finished files lack their last line end too, so that alone proves nothing.
"""

import os
import time
from pathlib import Path

from tdaflow.readers.streams import File

PATIENCE = 24 * 3600
"""Seconds without a change, after which a file counts as finished."""
_TAIL_BYTES = 2**16


def live(files: list[File], apart: bool) -> list[File]:
    """The files that may be growing, and whose last row can come later without being late.

    ``apart`` says that each file is a series of its own.
    """
    if not all(file.is_local for file in files):
        return []
    changed = {file.path: Path(file.path).stat().st_mtime for file in files}
    if not apart:
        *older, newest = sorted(files, key=lambda file: changed[file.path])
        # Where finished files lack a line end too, the newest may be any of a batch of copies.
        files = [] if older and older[-1].is_seekable and _tail(older[-1])[1] else [newest]
    return [f for f in files if f.is_seekable and time.time() - changed[f.path] < PATIENCE]


def finished_bytes(file: File, growing: bool) -> tuple[int, bool]:
    """Where the file's finished lines end, and whether an unfinished one follows.

    A last line without its end is judged by the lines before it. It must have as many fields. In a
    source that is known to be ``growing`` it must be as long as their longest, and in any other as
    their shortest.
    """
    size, lines = _tail(file)
    if not lines:
        return size, False
    last, whole = lines[-1], list(filter(None, lines[1:-1]))  # The first is a header, or a part.
    lengths = list(map(len, whole))
    least = max(lengths, default=_TAIL_BYTES) if growing else min(lengths, default=0)
    is_cut = len(last) < least or _delimiters(last) < min(map(_delimiters, whole), default=0)
    return size - len(last) * is_cut, is_cut


def _delimiters(line: bytes) -> int:
    return sum(map(line.count, b",;\t|"))


def _tail(file: File) -> tuple[int, list[bytes]]:
    """The file's size and, if the last of them has no line end, its last lines."""
    with file.reading() as stream:
        start = stream.seek(max(0, stream.seek(0, os.SEEK_END) - _TAIL_BYTES))
        tail = stream.read(_TAIL_BYTES)
    lines = tail.splitlines()
    # Neither UTF-16 nor a line longer than the tail can be cut here.
    is_open = not tail.endswith((b"\n", b"\r")) and b"\0" not in tail and len(lines) > bool(start)
    return start + len(tail), lines if is_open else []
