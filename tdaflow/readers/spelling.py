"""What a cell of text looks like: a number, a date, a time of day, a missing value, or words."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from typing import Literal

Kind = Literal["empty", "number", "date", "clock", "text"]

MISSING = frozenset({"", "-", "?", "na", "n/a", "#n/a", "<na>", "nan", "none", "null", "\\n"})
"""What stands for a missing number, in lower case."""
PADDING = ' \t"\u00a0'

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_CLOCK = r"\d\d?:\d\d(:\d\d([.,]\d+)?)?( ?[ap]m)?( ?(z|[a-z]{3,4}|[+-]\d\d(:?\d\d)?))*"
_SHAPES: dict[Kind, str] = {
    "date": rf"""(\d{{1,4}}(?P<mark>[-/.])\d\d?(?P=mark)\d{{1,4}} | \d{{4}}[-/]\d\d
        | \d{{8}}(?=[t\ ]\d)
        | ([a-z]+,?\ )?(\d\d?[-\ ]?{_MONTH}|{_MONTH}(\ +\d\d?,?)?)[-\ ]?\d{{2,4}})
        (([t_]|,?\ +)({_CLOCK.replace(" ", "[ ]")}|\d{{2,6}}z?))?""",
    "clock": _CLOCK.replace(" ", "[ ]"),
    # A sign such as % makes the cell an error, which is better than leaving its column out unseen.
    "number": r"[-+−$€£]{0,2}([.,]?\d([\d.,'’]|\s(?=\d{3}))*(e[-+]?\d+)?|inf|infinity)\s?[%$€£]?",
}
_PATTERNS = {kind: re.compile(shape, re.VERBOSE) for kind, shape in _SHAPES.items()}
_DIGITS = str.maketrans("123456789", "000000000")
_TIME_NAME = re.compile(
    r"(t|ts|time|time_?stamp|date|date[ _]?time|year|epoch|unix_?time|(time_?)?step)"
    r"([ _]?(s|ms|us|ns|utc)| ?[(\[].*)?"
)


def kind_of(cell: str) -> Kind:
    """The kind of one cell.

    >>> [kind_of(cell) for cell in ("1.234,5", "31 Jan 2024", "10:30", "n/a", "ca. 5")]
    ['number', 'date', 'clock', 'empty', 'text']
    """
    return _kind_of_shape(cell.translate(_DIGITS))


@lru_cache(4096)
def _kind_of_shape(shape: str) -> Kind:
    shape = shape.strip(PADDING).lower()
    if shape in MISSING:
        return "empty"
    return next((kind for kind, pattern in _PATTERNS.items() if pattern.fullmatch(shape)), "text")


def kind_of_column(cells: Iterable[str], missing: Collection[object] = ()) -> Kind:
    """The kind that most distinct cells have, so that a stray word leaves a column numeric."""
    if absent := {*map(folded, missing)}:
        cells = (cell for cell in cells if folded(cell) not in absent)
    cells = set(cells)
    shapes = set("\0".join(cells).translate(_DIGITS).split("\0"))
    if len(kinds := set(map(_kind_of_shape, shapes))) == 1:
        return kinds.pop()
    counts = Counter(map(kind_of, cells))
    del counts["empty"]
    return max(counts, key=lambda kind: (counts[kind], kind != "text"), default="empty")


def canonical(text: str) -> str:
    """One spelling for texts that look the same, such as an accent written in two ways."""
    return unicodedata.normalize("NFC", text).replace("\u00a0", " ")


@lru_cache(4096, typed=True)
def folded(name: object) -> str:
    """A column's name as it is compared: without letter case or padding."""
    return canonical(str(name)).strip(PADDING).casefold()


def matching(name: object, names: Sequence[object]) -> list[int]:
    """The positions of this name: as it is spelt or, failing that, in any letter case."""
    exact = [j for j, each in enumerate(names) if each == str(name)]
    return exact or [j for j, each in enumerate(names) if folded(each) == folded(name)]


def names_time(name: str) -> bool:
    """Whether a column's name says that it holds the time."""
    return _TIME_NAME.fullmatch(folded(name)) is not None
