"""Times as people write them, to datetime64 in naive UTC."""

import re
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tdaflow.core.errors import InputError, SpecError
from tdaflow.core.jit import Bools
from tdaflow.readers.errors import AmbiguousError
from tdaflow.readers.numerals import numbers
from tdaflow.readers.spelling import kind_of
from tdaflow.readers.tables import Rows, Table, cast, is_text, texts, trimmed

Times = NDArray[Any]

UNITS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1, "excel": 86_400 * 10**9}
"""The values of ``time_format`` that make dates of numbers, with the nanoseconds in each."""

_EXCEL_1970 = 25_569
_YEAR_LAST = re.compile(
    r"^(?P<a>\d\d?)(?P<mark>[-/.])(?P<b>\d\d?)[-/.](?P<year>\d{4}|\d\d)(?P<rest>\D.*|)$"
)
_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ][\d:.]+)?")
_MOST_FORMATS = 12


def day_comes_first(table: Table, column: int) -> bool | None:
    """Whether dates such as 01/02/2024 begin with the day, as a part above 12 shows.

    None if there are no such dates. `AmbiguousError` if there are, and none shows it.
    """
    if not any(map(_YEAR_LAST.match, table.sample(column))):
        return None
    doubt = None
    for rows in table.rows([column]):
        days = pc.utf8_slice_codeunits(trimmed(rows[column]), 0, 10)
        distinct = days.unique()
        found = pc.extract_regex(distinct, _YEAR_LAST.pattern)
        at = np.flatnonzero(found.is_valid().to_numpy(zero_copy_only=False))
        a, b, year = (found.take(at).field(k).cast("int64").to_numpy() for k in ("a", "b", "year"))
        # 24/01/31 may also begin with the year, unless that part runs through more values.
        is_year_last = (year > 31).all() or len(np.unique(a)) > max(2, len(np.unique(year)))
        if len(telling := np.flatnonzero((b > 12) | ((a > 12) & is_year_last))):
            return bool(a[telling[0]] > 12)
        if doubt is None and len(unclear := at[(a != b) | (year < 100)]):
            row = pc.index(days, distinct[unclear[0]]).as_py()
            doubt = _doubt(rows.cite(row, column))
    if doubt:
        raise doubt
    return None


def _doubt(cited: str) -> AmbiguousError:
    return AmbiguousError(
        f"{cited}, and it is not clear which part is the day. "
        "Set dayfirst to true or false, or give a time_format such as '%d/%m/%Y'.",
        "dayfirst",
    )


def likely_type(table: Table, column: int) -> pa.DataType:
    """The type in which a column of times can probably be parsed at once."""
    first = next(iter(table.sample(column)), "")
    return pa.timestamp("ns") if _ISO.fullmatch(first) else pa.string()


def plain_times(rows: Rows, column: int, decimal: str | None = None) -> Times:
    """Times that are numbers: int64 if they are written as integers, else float64."""
    cells = trimmed(rows[column]) if is_text(rows[column]) else rows[column]
    if not pa.types.is_floating(cells.type) and (whole := cast(cells, "int64")) is not None:
        return whole.to_numpy(zero_copy_only=False)
    values = numbers(rows, column, decimal)
    if not (finite := np.isfinite(values)).all():
        raise InputError(f"{rows.cite(int(finite.argmin()), column)}. Give every row a time.")
    return values


def dates(
    rows: Rows,
    column: int,
    time_format: str | None = None,
    dayfirst: bool | None = None,
    decimal: str | None = None,
) -> tuple[Times, Bools]:
    """A column without blanks as datetime64[ns], and which of them are known to be in UTC."""
    cells = rows[column]
    if cells.type == pa.timestamp("ns"):
        return cells.to_numpy(zero_copy_only=False), np.zeros(len(rows), bool)
    is_typed = pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type)
    if time_format in UNITS and not is_typed:
        is_utc = np.full(len(rows), time_format != "excel")
        return _counted(rows, column, time_format, decimal), is_utc
    if is_typed or (time_format is None and is_text(cells)):
        # A cast that fails is slow, so the first cell chooses which to try.
        for tz in ["UTC"] if getattr(cells.type, "tz", None) else [None, "UTC"]:
            to = pa.timestamp("ns", tz)
            if cast(cells[:1], to) is not None and (parsed := cast(cells, to)) is not None:
                return parsed.to_numpy(zero_copy_only=False), np.full(len(rows), bool(tz))
    if is_text(cells):
        spelling = time_format or _format_of(cells[0].as_py(), bool(dayfirst))
        is_guess = not time_format and _is_guess(spelling, dayfirst)
        if spelling and not is_guess and (times := _rearranged(cells, spelling)) is not None:
            return times, np.zeros(len(rows), bool)
    return _spelt(rows, column, time_format, dayfirst)


def _rearranged(cells: Any, spelling: str) -> Times | None:
    """Dates of one width, by moving their digits to where ISO 8601 has them, or else None.

    That is many times quicker than strptime. Arrow's own would take 30 February for 1 March.
    """
    pattern = re.sub(r"%([mdHMS])", r"\1\1", spelling).replace("%Y", "YYYY")
    written = np.frombuffer(pattern.encode(), np.uint8)
    codes = "".join(sorted(re.findall("%(.)", spelling), key="YmdHMS".find))
    if codes not in ("Ymd", "YmdHM", "YmdHMS") or re.search("(?<!%)[YmdHMS]", spelling):
        return None
    if (fixed := cast(cells, pa.binary(len(written)))) is None:
        return None
    text = np.ndarray(
        (len(cells), len(written)), np.uint8, fixed.buffers()[1], fixed.offset * len(written)
    )
    is_mark = ~np.isin(written, list(codes.encode()))
    if (text[:, is_mark] != written[is_mark]).any():
        return None
    iso = np.tile(np.frombuffer(b"YYYY-mm-dd 00:00:00", np.uint8), (len(cells), 1))
    for code in codes:
        start = "YYYY-mm-dd HH:MM:SS".index(code)
        digits = np.flatnonzero(written == ord(code))
        iso[:, start : start + len(digits)] = text[:, digits[0] : digits[-1] + 1]
    moved = pa.Array.from_buffers(pa.binary(19), len(cells), [None, pa.py_buffer(iso)])
    parsed = cast(moved.cast("binary").view("string"), "timestamp[ns]")
    return None if parsed is None else parsed.to_numpy()


def _counted(rows: Rows, column: int, unit: str, decimal: str | None) -> Times:
    values = plain_times(rows, column, decimal) - (_EXCEL_1970 if unit == "excel" else 0)
    if (beyond := np.abs(values) >= 2**63 / UNITS[unit]).any():
        raise InputError(
            f"{rows.cite(int(beyond.argmax()), column)}, which is outside the years 1678 to 2261 "
            f"with time_format={unit!r}. Choose the unit from: {', '.join(UNITS)}."
        )
    # Digits beyond these are the float's rounding, not part of the time.
    tick = min(UNITS[unit], 10**6 if unit == "excel" else 10**3)
    whole = values.astype(np.int64)
    ticks = np.rint((values - whole) * (UNITS[unit] // tick)).astype(np.int64)
    return (whole * UNITS[unit] + ticks * tick).view("M8[ns]")


def _spelt(
    rows: Rows, column: int, time_format: str | None, dayfirst: bool | None
) -> tuple[Times, Bools]:
    """Dates in several spellings, as when a spreadsheet leaves out the time at midnight."""
    text = texts(rows, column).to_numpy(zero_copy_only=False)
    times, zoned = np.empty(len(text), "M8[ns]"), np.zeros(len(text), bool)
    left = np.arange(len(text))
    for _ in range(_MOST_FORMATS):
        spelling = time_format or _format_of(text[left[0]], bool(dayfirst))
        if spelling is None:
            break
        # Dates like these may begin below the rows that were searched for their order.
        for row in left.tolist() if not time_format and _is_guess(spelling, dayfirst) else ():
            if (found := _YEAR_LAST.match(text[row])) and int(found["a"]) != int(found["b"]):
                raise _doubt(rows.cite(row, column))
        try:
            parsed = pd.to_datetime(text[left], format=spelling, errors="coerce", utc=True)
        except (ValueError, re.error) as error:
            raise SpecError(f"time_format={spelling!r} does not fit: {error}") from None
        # pandas takes the words "now" and "today" for dates in any format.
        good = (parsed.year > 1677) & (parsed.year < 2262) & ~np.isin(text[left], ["now", "today"])
        if not good[0]:
            break
        times[left[good]] = parsed[good].tz_localize(None).as_unit("ns")
        zoned[left[good]] = "%z" in spelling.lower() or spelling.endswith("Z")
        if not len(left := left[~good]):
            return times, zoned
    wanted = f"in the format {time_format!r}" if time_format else "in a known spelling"
    raise InputError(
        f"{rows.cite(left[0], column)}, which is not a date {wanted}, in the years 1678 to 2261. "
        "Correct or remove the row, or give a time_format such as '%d.%m.%Y %H:%M'."
    )


def _is_guess(spelling: str | None, dayfirst: bool | None) -> bool:
    """Whether the month comes first in this format only because nothing said otherwise."""
    return dayfirst is None and re.match("%m.%d", spelling or "") is not None


@lru_cache(256)
def _format_of(cell: str, dayfirst: bool) -> str | None:
    """The strptime format of one date."""
    if re.fullmatch(r"[A-Za-z]{3} [A-Za-z]{3} +\d\d? \d\d:\d\d:\d\d \d{4}", cell):
        return "%a %b %d %H:%M:%S %Y"
    if found := re.fullmatch(r"(?:([A-Za-z]+)|\d\d?)([-/ ])\d{4}", cell):  # A month.
        return ("%m" if not found[1] else "%b" if len(found[1]) == 3 else "%B") + found[2] + "%Y"
    if kind_of(cell) != "date":
        return None
    if found := _YEAR_LAST.match(cell):
        parts = ["%d", "%m"] if dayfirst else ["%m", "%d"]
        date = found["mark"].join([*parts, "%Y" if len(found["year"]) == 4 else "%y"])
        rest = found["rest"]
    elif found := re.fullmatch(r"\d\d?(?P<mark>[- ])[A-Za-z]{3}(?P=mark)\d\d(?P<rest>\D.*|)", cell):
        date, rest = found["mark"].join(["%d", "%b", "%y"]), found["rest"]
    elif found := re.fullmatch(r"(.*?)((T|,? +)\d\d?:.*)", cell):
        date, rest = _guess(found[1]), found[2]
    else:
        return _guess(cell)
    # pandas guesses by matching the parts' values, which goes wrong where two are equal.
    if re.search(r"[AaPp][Mm]\b", rest):
        clock = [(r"\d\d?:\d\d", "%I:%M"), (r"[AaPp][Mm]\b", "%p")]
    else:
        clock = [(r"\d\d?:\d\d", "%H:%M")]
    clock += [(r"(?<=M):\d\d", ":%S"), (r"(?<=S[.,])\d+", "%f")]
    for written, code in [*clock, (r"([+-]\d\d(:?\d\d)?|Z)$", "%z"), (r"(UTC|GMT)$", "%Z")]:
        rest = re.sub(written, code, rest, count=1)
    # Other letters name a zone, such as CST, which means different things around the world.
    return None if date is None or re.search(r"(?<!%)[A-Za-z]{2}", rest) else date + rest


def _guess(date: str) -> str | None:
    """The format of a date that names its month or begins with its year. Others are ambiguous."""
    if not re.match(r"\d{4}[-/.]?(0?[1-9]|1[0-2])(\D|\d\d(?!\d)|$)|.*[A-Za-z]{3}", date):
        return None
    guess = pd.tseries.api.guess_datetime_format(date)
    return guess if guess and re.match(r"%Y.?%m|.*%[bB]", guess) else None
