"""A text file of comma-separated numbers, checked once from the top and then read by rows."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import csv

from tdaflow.core.errors import InputError
from tdaflow.readers import passes
from tdaflow.readers.lines import runs
from tdaflow.readers.streams import File, Span


class Piece(NamedTuple):
    """Whole lines of the file: their bytes, their rows and, if they were kept, their numbers."""

    span: Span
    first: int
    last: int
    numbers: NDArray[Any] | None


@dataclass
class Matrix:
    """The file's pieces, as far as `scan` has gone. With ``keep``, nothing is parsed twice."""

    file: File
    keep: bool
    whole: bool = False
    """Whether every number must be an integer."""
    width: int | None = None
    pieces: list[Piece] = field(default_factory=list)

    def __len__(self) -> int:
        return self.pieces[-1].last if self.pieces else 0

    def scan(self) -> Iterator[tuple[int, NDArray[Any]]]:
        """Each piece's first row and its numbers."""
        try:
            for span, numbers in passes.ahead(self._spanned, self._texts()):
                first, kept = len(self), numbers if self.keep else None
                self.pieces.append(Piece(span, first, first + len(numbers), kept))
                yield first, numbers
        except pa.ArrowInvalid as error:
            found = re.search(r"Row #(\d+): (.*)", str(error), re.DOTALL)
            row, cause = (int(found[1]), found[2]) if found else (1, str(error))
            raise InputError(
                f"{self.file} is cut short or damaged at row {len(self) + row:,}: {cause:.100}. "
                f"Every row needs {self.width} {'whole ' * self.whole}number(s), between commas."
            ) from error

    def scanned(self) -> Self:
        """This matrix, after a whole scan."""
        for _ in self.scan():
            pass
        return self

    def within(self, first: int, last: int) -> Self:
        """Just what `rows` needs for these rows, which keeps a task small."""
        return replace(self, pieces=[p for p in self.pieces if p.first < last and p.last > first])

    def rows(self, first: int, last: int) -> NDArray[Any]:
        """The numbers in the rows from ``first`` to ``last``."""
        parts = [
            self._numbers(piece)[max(0, first - piece.first) : last - piece.first]
            for piece in self.within(first, last).pieces
        ]
        if len(parts) == 1:
            return parts[0]
        return np.concatenate([np.empty((0, self.width or 1), np.int32), *parts])

    def _texts(self) -> Iterator[tuple[int, bytes]]:
        """Runs of whole lines, with their offsets. The first line sets the width."""
        for start, text in runs(self.file):
            if text := text.rstrip():
                self.width = self.width or text.lstrip().split(b"\n", 1)[0].count(b",") + 1
                yield start, text

    def _spanned(self, run: tuple[int, bytes]) -> tuple[Span, NDArray[Any]]:
        return Span.of(*run), self._parsed(run[1])

    def _numbers(self, piece: Piece) -> NDArray[Any]:
        kept = piece.numbers
        return self._parsed(*self.file.reread(piece.span)) if kept is None else kept

    def _parsed(self, text: bytes) -> NDArray[Any]:
        names = [str(column) for column in range(self.width or 1)]
        kind = pa.int64() if self.whole else pa.float64()
        table = csv.read_csv(
            pa.BufferReader(text),
            csv.ReadOptions(use_threads=False, block_size=len(text) + 1, column_names=names),
            convert_options=csv.ConvertOptions(
                column_types=dict.fromkeys(names, kind), null_values=[] if self.whole else None
            ),
        )
        return np.column_stack([column.to_numpy() for column in table.columns])
