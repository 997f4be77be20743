"""Tables in delimited text, cut into parts at line ends and parsed by Arrow."""

import codecs
import csv
import io
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import IO, Self

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow

from tdaflow.core.errors import InputError, SpecError
from tdaflow.readers import passes
from tdaflow.readers.layout import ASIDES, Layout, find_layout
from tdaflow.readers.lines import (
    BLANK,
    last_row_end,
    line_at,
    quotes,
    runs,
    skip,
    without_blank_end,
)
from tdaflow.readers.passes import Result
from tdaflow.readers.streams import File, Span
from tdaflow.readers.tables import Part, Rows, Table, Types, whole

_HEAD_LINES = 300
_NARROW = 256
"""Arrow spends time on each column of each part, so tables with more have larger parts."""


@dataclass(frozen=True, repr=False)
class Transcoded(File):
    """A text file in another encoding, whose content is that text in UTF-8."""

    encoding: str

    @property
    def is_seekable(self) -> bool:
        return False

    @contextmanager
    def reading(self) -> Iterator[IO[bytes]]:
        with super().reading() as stream, _decoding(self, self.encoding):
            yield pa.transcoding_input_stream(pa.input_stream(stream), self.encoding, "utf-8")

    def _range(self, start: int, stop: int) -> bytes:
        with self.reading() as stream:
            skip(stream, start)
            return stream.read(stop - start)


@dataclass(frozen=True, eq=False)
class TextPart(Part):
    delimiter: str
    span: Span
    data: bytes | None

    @property
    def is_plain(self) -> bool:
        marks = (b'"',) if self.delimiter == "," else (b",", b".")
        return self.data is not None and not any(mark in self.data for mark in marks)

    def detached(self) -> Self:
        return replace(self, data=None)

    def read(
        self, columns: Sequence[int], likely: Types | None = None, decimal: str | None = None
    ) -> Rows:
        data = self._text()
        if quotes(data) % 2:
            self._require_closed_quotes(data)
        types = dict.fromkeys(columns, pa.string())
        if likely and pa.int64() in likely.values() and _has_padded_number(data):
            likely = {j: kind for j, kind in likely.items() if kind != pa.int64()}
        if likely:
            with suppress(pa.ArrowInvalid):  # Some cell needs a closer look, as text.
                return self._parsed(data, {**types, **likely}, decimal)
        try:
            return self._parsed(data, types, decimal)
        except pa.ArrowInvalid as error:
            raise self._explain(error) from None

    def place(self, row: int) -> str:
        lines = (line for line, cells in self._records() if len(cells) == len(self.names))
        return f"line {next(islice(lines, row, None))}"

    def _parsed(self, data: bytes, types: Types, decimal: str | None) -> Rows:
        table = arrow.read_csv(
            pa.BufferReader(data or b"\n"),
            arrow.ReadOptions(
                use_threads=False,
                block_size=len(data) + 2,
                column_names=[str(j) for j in range(len(self.names))],
            ),
            arrow.ParseOptions(
                delimiter=self.delimiter,
                newlines_in_values=b'"' in data,
                invalid_row_handler=lambda row: "skip" if _is_aside(row.text) else "error",
            ),
            arrow.ConvertOptions(
                column_types={str(j): kind for j, kind in types.items()},
                include_columns=[str(j) for j in types],
                null_values=[""],
                strings_can_be_null=True,
                decimal_point=decimal or ".",
            ),
        )
        return Rows(self, dict(zip(types, map(whole, table.columns), strict=True)))

    def _text(self) -> bytes:
        """The part's lines, with comments emptied, and one space for each run that delimits."""
        data = self.file.reread(self.span)[0] if self.data is None else self.data
        if b"#" in data or b"%" in data or b"`" in data:
            # Without the space it may be a row, with an id such as #12 or a value such as #N/A.
            data = re.sub(rb"(?m)^([#%]+[ \t]|```)[^\r\n]*", b"", data)
        if len(self.names) == 1 and b" " in data:  # A line of spaces would count as a row.
            data = re.sub(rb"(?m)^ +(?=\r?$)", b"", data)
        if self.delimiter == " ":
            data = data.replace(b"\t", b" ")
            while b"  " in data:
                data = data.replace(b"  ", b" ")
            data = data.replace(b"\n ", b"\n").replace(b" \n", b"\n").replace(b" \r", b"\r")
            data = data.strip(b" ")
        return data

    def _records(self) -> Iterator[tuple[int, list[str]]]:
        """Each row with the number of its line. It is slow, and serves only to word errors."""
        reader = csv.reader(_lines(self._text(), self.file), delimiter=self.delimiter)
        above = line_at(self.file, self.span.start) - 1
        return ((above + reader.line_num, cells) for cells in reader if cells)

    def _explain(self, error: Exception) -> InputError:
        for line, cells in self._records():
            text = self.delimiter.join(cells)
            if len(cells) != len(self.names) and not _is_aside(text):
                return InputError(
                    f"{self.file}, line {line}: {text!r:.80} has {len(cells)} field(s), but the "
                    f"table has {len(self.names)} ({', '.join(self.names):.80}). Complete or "
                    "remove the row, or set delimiter or header if those are not the columns."
                )
        return InputError(f"{self.file} is not a delimited table: {error}")

    def _require_closed_quotes(self, data: bytes) -> None:
        """Arrow would take the lines after an open quote for the rest of that cell."""
        mark = re.escape(self.delimiter).encode()
        # A cell's opening quote, its text, and a closing quote unless more of the cell follows.
        quoted = rb'(?<![^%b\r\n])"((?:[^"]|"")*+)("(?= *(?:[%b\r\n]|$)))?' % (mark, mark)
        for cell in re.finditer(quoted, data):
            if not cell[2] and (cell.end() == len(data) or re.search(rb"[\r\n]", cell[1])):
                within = len(data[: cell.start() + 1].splitlines())
                line = line_at(self.file, self.span.start) + within - 1
                raise InputError(f"{self.file}, line {line}: a quote is never closed. Close it.")


@dataclass(frozen=True, eq=False)
class Delimited(Table):
    layout: Layout
    preamble: bytes
    """All that precedes the first row."""
    body: bytes | None
    """The rest of a small file, which saves opening it again."""

    @property
    def delimiter(self) -> str:
        return self.layout.delimiter

    @property
    def is_empty(self) -> bool:
        return not self.names or not (self.layout.sample or any(self.rows([0])))

    def sample(self, column: int) -> list[str]:
        return [row[column] for row in self.layout.sample]

    def parts(self) -> Iterator[TextPart]:
        if self.body is None:
            found = runs(self.file, self.preamble, min(8, 1 + len(self.names) // _NARROW))
        else:
            found = iter([(len(self.preamble), without_blank_end(self.body))])
        for start, data in found if self.names else ():
            yield TextPart(self.file, self.names, self.delimiter, Span.of(start, data), data)

    def mapped(self, function: Callable[[Part], Result]) -> Iterator[Result]:
        return passes.ahead(function, self.parts())


def open_delimited(
    file: File,
    *,
    delimiter: str | None = None,
    header: bool | None = None,
    encoding: str = "utf-8",
    expect: Collection[str] = (),
) -> Delimited:
    """The table in a delimited file.

    ``delimiter`` and ``header`` are found unless given. A space stands for any run of spaces and
    tabs. ``expect`` are likely names of columns, which tell the header from a title or from units.
    """
    if delimiter is not None and (len(delimiter.encode()) != 1 or delimiter in '"\r\n'):
        raise SpecError(f"delimiter={delimiter!r} does not fit. Give one character, such as ';'.")
    try:
        if codecs.lookup(encoding).name not in ("utf-8", "utf-8-sig"):
            file = Transcoded(file.fs, file.path, encoding, visit=file.visit, end=file.end)
    except LookupError:
        raise SpecError(f"There is no encoding {encoding!r}. Give one such as 'cp1252'.") from None
    with file.reading() as stream:
        # Room for a whole part would cost a small file more than its parsing.
        data = stream.read(first := passes.PART_BYTES // 32)
        data += stream.read(passes.PART_BYTES - first) if len(data) == first else b""
    is_whole = len(data) < passes.PART_BYTES
    size = next((n for n in (2**14, 2**17) if data.count(b"\n", 0, n) > _HEAD_LINES), len(data))
    head = data if is_whole and len(data) <= size else data[: last_row_end(data[:size]) or None]
    lines = _lines(head, file)
    layout = find_layout(lines, delimiter, header, expect)
    start = len(head) - len("".join(lines[layout.skip :]).encode())
    return Delimited(file, layout.names, layout, data[:start], data[start:] if is_whole else None)


def _lines(data: bytes, file: File) -> list[str]:
    """The lines, with their ends."""
    with _decoding(file, "UTF-8"):
        return io.StringIO(data.decode("utf-8-sig"), newline="").readlines()


@contextmanager
def _decoding(file: File, encoding: str) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise InputError(
            f"{file} is not {encoding} text. Set encoding, such as 'cp1252', or 'utf-16' for "
            "Excel's Unicode text. Or save the file as CSV in UTF-8."
        ) from error


def _has_padded_number(data: bytes) -> bool:
    """Whether a cell may be such as 007, -0 or 0x7, whose spelling an integer would lose."""
    codes = np.frombuffer(b"\n" + data + b"\n", np.uint8)
    is_digit = codes - ord("0") < 10
    before, after = codes[:-2], codes[2:]
    opens = (codes[1:-1] == ord("0")) & ~is_digit[:-2] & (before != ord("."))
    return bool((opens & (is_digit[2:] | (after | 32 == ord("x")) | (before == ord("-")))).any())


def _is_aside(line: str) -> bool:
    """Whether a line with the wrong number of fields is a comment or blank, and so no error."""
    return line.lstrip().startswith(ASIDES) or not line.encode().strip(BLANK)
