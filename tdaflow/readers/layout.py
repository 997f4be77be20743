"""Where the table is in a delimited file: its delimiter, its header and its first row.

Arrow parses the rows, but has to be told these. The sniffers at hand (DuckDB's and Python's) take
a title for the header, or lose the delimiter, on files that spreadsheets write every day.
"""

import csv
import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import islice, takewhile
from typing import NamedTuple

from tdaflow.readers.spelling import PADDING, folded, kind_of, kind_of_column, names_time

DELIMITERS = ("\t", ";", "|", ",", " ")
"""A space stands for any run of spaces and tabs."""
ASIDES = ("#", "%", "```")
"""How comments begin."""

_SAMPLE = 12
_PREAMBLE = 200
_COMMENT = re.compile(r"\s*([#%]+(\s|$)|```|\"?sep=.\"?\s*$)")

Lines = dict[int, list[str]]
"""The fields of lines, by line number from zero."""


class Layout(NamedTuple):
    delimiter: str
    names: tuple[str, ...]
    """Columns without a header are named by position, from "0"."""
    skip: int
    """Lines above the first row."""
    sample: list[list[str]]


def find_layout(
    lines: Sequence[str], delimiter: str | None, header: bool | None, expect: Collection[str]
) -> Layout:
    """The layout of a file that begins with these lines. ``expect`` are likely column names."""
    top_lines = [line.rstrip("\r\n") for line in lines[:_SAMPLE]]
    if header is not False and lines and (tidy := _tidy(top_lines, delimiter)):
        return tidy
    lines = [line.rstrip("\r\n") for line in lines]
    content = (i for i, line in enumerate(lines) if line.strip() and not _COMMENT.match(line))
    text = {i: lines[i] for i in islice(content, _SAMPLE)}
    if sum(line[:1].isdigit() for line in text.values()) < _SAMPLE - 1:  # A long preamble, maybe.
        text |= {i: lines[i] for i in islice(content, _PREAMBLE)}
    delimiter = delimiter or _delimiter(list(text.values()))
    rows = {i: row for i, line in text.items() if any(row := fields(line, delimiter))}
    if not rows:
        return Layout(delimiter, (), len(lines), [])
    body = [row for row in rows.values() if _values(row)] or list(rows.values())
    width = _usual_width(body[-5:])
    body = [row for row in body[-_SAMPLE:] if len(row) == width]
    top, skip = _header(rows, body, header, expect)
    names = [str(j) for j in range(width)]
    if top is not None:
        names = _fitted(rows[top], body[-1])
    elif header is None and skip and lines[skip - 1].startswith("#"):  # As numpy.savetxt writes it.
        above = fields(lines[skip - 1].lstrip("# "), delimiter)
        names = above if len(above) == width else names
    sample = [row for i, row in rows.items() if i >= skip and len(row) == len(names)]
    return Layout(delimiter, tuple(names), skip, sample)


def _tidy(lines: Sequence[str], delimiter: str | None) -> Layout | None:
    """The layout if names are followed at once by rows of values. Most files take this shortcut."""
    marks = [mark for mark in delimiter or DELIMITERS[:-1] if mark in lines[0]]
    if len(marks) != 1 or lines[0].startswith(ASIDES):
        return None
    names, *rows = (fields(line, marks[0]) for line in lines if line)
    is_even = {*map(len, rows)} == {len(names)} and _values(rows[0]) == len(names)
    if is_even and all(names) and not _values(names):
        return Layout(marks[0], tuple(names), 1, rows)
    return None


def fields(line: str, delimiter: str) -> list[str]:
    """The fields of one line, without padding or quotes."""
    if delimiter == " ":
        line = " ".join(line.split())
    if '"' not in line:
        return list(map(str.strip, line.split(delimiter)))
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=delimiter != " "))
    return [cell.strip(PADDING) for cell in cells]


def _delimiter(lines: list[str]) -> str:
    """The delimiter that cuts the last lines into equally many fields, with the most values."""
    tail = [line.strip(" ") for line in lines if line.strip(",;|\t ")][-_SAMPLE:]
    present = [mark for mark in DELIMITERS if mark in "".join(tail[-3:])]
    marks = [mark for mark in present if mark != " "]
    if marks == [","] and _is_one_column_with_commas(lines):
        return ";"
    if not marks and any(kind_of(line) == "date" for line in tail):
        return ","
    if marks == ["\t"] and _is_numbers_and_spaces(tail[-1]):
        return " "
    if len(marks) == 1 and all(marks[0] in line for line in tail):
        return marks[0]

    def merit(mark: str) -> tuple[bool, int, int]:
        rows = [fields(line, mark) for line in tail]
        width = _usual_width([row for row in rows if _values(row)][-5:] or rows)
        even = [row for row in rows if len(row) == width] if width > 1 else []
        values = sum(map(_values, even))
        # Spaces are common inside the fields of other tables, so they are the last resort.
        return mark != " " and values > 0 and 2 * len(even) > len(rows), values, len(even)

    best = max(present, key=merit, default=",")
    return best if merit(best)[2] else ","


def _is_numbers_and_spaces(line: str) -> bool:
    """Whether tabs alone would leave two numbers in one field, as in many lists of edges."""
    is_cut_badly = "text" in map(kind_of, fields(line, "\t"))
    return is_cut_badly and {*map(kind_of, line.split())} == {"number"}


def _is_one_column_with_commas(lines: list[str]) -> bool:
    """Whether one name heads numbers such as 12,5, which are not to be cut in two."""
    numbers = all(kind_of(line.strip()) in ("number", "empty") for line in lines[1:])
    return numbers and "," not in lines[0] and all(line.count(",") <= 1 for line in lines)


def _header(
    rows: Lines, body: list[list[str]], header: bool | None, expect: Collection[str]
) -> tuple[int | None, int]:
    """The line of the header, if there is one, and the line where the rows begin.

    ``body`` are rows far enough down to be data. A faulty row must never pass for part of the
    preamble, where it would vanish, so any likeness to them makes a row data.
    """
    width, columns = len(body[0]), list(zip(*body, strict=True))
    kinds = [kind_of_column(cells) for cells in columns]
    typed = [j for j, kind in enumerate(kinds) if kind not in ("text", "empty")]
    asked = {*map(folded, expect)}

    def has_words(row: list[str]) -> bool:
        return any(kind_of(row[j]) == "text" for j in typed if j < len(row))

    def is_data(row: list[str]) -> bool:
        return (_values(row) > 0 and not has_words(row)) or any(
            kind == kind_of(cell) == "date" or (kind == "text" and cell and cell in cells[1:])
            for cell, kind, cells in zip(row, kinds, columns, strict=True)
        )

    def is_units(row: list[str]) -> bool:
        return (has_words(row) and not _values(row)) or {*row} == {"-"}

    def merit(i: int) -> tuple[int, ...]:
        row = rows[i]
        fits = len(_fitted(row, body[-1])) == width
        named = len(asked.intersection(map(folded, row)))
        return named, fits, not _values(row), any(map(names_time, row)), len({*row} - {""}), i

    even = [i for i, row in rows.items() if len(row) == width]
    first = next((i for i in even if is_data(rows[i])), None) if typed else None
    if first is None:  # Only words, so nothing sets a header apart from the rows.
        first = max(even, key=lambda i: (merit(i)[0], -i))
        return (None, even[0]) if header is False else (first, first + 1)
    absent = [i for i in even if all(kind_of(cell) == "empty" for cell in rows[i])]
    above = [i for i in rows if i < first and i not in absent and _may_name(rows[i], width)]
    # pandas leaves the name of its index empty, and numbers the columns.
    counted = rows[first] == ["", *map(str, range(width - 1))]
    if header is not False and (counted or (header and not above)):
        return first, first + 1
    if header is False or not above:
        return None, min([first, *absent, *(i for i in rows if _values(rows[i][:1]))])
    top = max(above, key=merit)
    if width == 1:  # A faulty value looks like a name, so only a blank line sets a title apart.
        while top - 1 in above and not merit(top)[0]:
            top -= 1
        return top, top + 1
    units = takewhile(lambda i: is_units(rows[i]), (i for i in rows if top < i < first))
    return top, max([top, *units]) + 1


def _may_name(row: list[str], width: int) -> bool:
    """Whether a row could be a header, and is not a title in the first cell alone."""
    return width == 1 or (len(row) > 1 and (width == 2 or any(row[1:])))


def _fitted(names: list[str], row: list[str]) -> list[str]:
    """The header, less a closing delimiter that the rows lack, or plus one that they have."""
    if any(names[len(row) :]) or any(row[len(names) :]):
        return names
    return (names + [""] * len(row))[: len(row)]


def _values(row: list[str]) -> int:
    return sum(kind_of(cell) not in ("text", "empty") for cell in row)


def _usual_width(rows: list[list[str]]) -> int:
    counts = Counter(map(len, rows))
    return max(counts, key=lambda width: (counts[width], width), default=0)
