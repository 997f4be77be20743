"""A text file as runs of whole lines, which can be parsed one without the other."""

from collections.abc import Iterator
from typing import IO

import numpy as np

from tdaflow.core.errors import InputError
from tdaflow.core.memory import format_bytes
from tdaflow.readers import passes
from tdaflow.readers.streams import File

BLANK = b",;|\t \r\n\x1a"
"""All that a row without cells may hold."""
_LONGEST = 250_000_000
"""Bytes in a line. Arrow counts those of a run in 32 bits."""


def runs(file: File, preamble: bytes = b"", scale: int = 1) -> Iterator[tuple[int, bytes]]:
    """What follows the preamble, ``scale`` parts' worth at a time, each run with its offset."""
    start, size = len(preamble), scale * passes.PART_BYTES
    with file.reading() as stream:
        if stream.read(start) != preamble:
            raise file.changed()
        rest, data = b"", stream.read(size)
        while more := stream.read(max(size, len(rest))):
            if len(rest) > _LONGEST:
                raise InputError(
                    f"{file}, line {line_at(file, start)}: it is over {format_bytes(_LONGEST)} "
                    "long. Check that the file is text, with a line for each row."
                )
            if end := last_row_end(data, quotes(rest)):
                yield start, b"".join((rest, memoryview(data)[:end]))
                start += len(rest) + end
            rest, data = data[end:] if end else rest + data, more
        yield start, without_blank_end(rest + data)


def line_at(file: File, offset: int) -> int:
    """The number, from 1, of the line that holds this byte."""
    with file.reading() as stream:
        return skip(stream, offset) + 1


def skip(stream: IO[bytes], size: int) -> int:
    """Read past ``size`` bytes, and say how many lines they hold."""
    lines, last = 0, b""
    while size and (data := stream.read(min(size, passes.PART_BYTES))):
        lines += data.count(b"\n") + data.count(b"\r") - (last + data).count(b"\r\n")
        size, last = size - len(data), data[-1:]
    return lines


def last_row_end(data: bytes, before: int = 0) -> int:
    """Where the last whole row ends, outside quotes. So many quotes come ``before`` the data."""
    newline = b"\n" if b"\n" in data else b"\r"
    end = last = data.rfind(newline) + 1
    count = before + quotes(data, end)
    while count % 2 and end:
        earlier = data.rfind(newline, 0, max(0, data.rfind(b'"', 0, end))) + 1
        count, end = count - data.count(b'"', earlier, end), earlier
    return end or last  # A lone quote, as in 5" pipe, opens nothing.


def quotes(data: bytes, stop: int | None = None) -> int:
    """How many come before ``stop``. `bytes.count` takes ten times as long."""
    if b'"' not in data:
        return 0
    return int(np.count_nonzero(np.frombuffer(data, np.uint8)[:stop] == ord('"')))


def without_blank_end(data: bytes) -> bytes:
    """The text without the rows of bare delimiters that spreadsheets leave below a table."""
    end = len(data.rstrip(BLANK))
    return data[: end + len(data[end:].split(b"\n")[0].split(b"\r")[0])]
