"""Numbers as people write them: with a decimal point or comma, and marks between thousands."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tdaflow.core.errors import InputError
from tdaflow.core.jit import Floats
from tdaflow.readers.errors import AmbiguousError
from tdaflow.readers.spelling import MISSING
from tdaflow.readers.tables import Rows, Table, cast, first_fault, is_text, trimmed

_SPACES = "[ '’\u00a0\u202f]"
_EITHER = r"^[-+−]?[1-9]\d{0,2}[.,]\d{3}$"
"""With one mark before three digits, it may be either kind."""


def _grouped(decimal: str) -> str:
    mark = "," if decimal == "." else r"\."
    return rf"^[-+−]?[1-9]\d{{0,2}}(({mark}|{_SPACES})\d{{3}})+([{decimal}]\d*)?$"


def _written_with(decimal: str) -> str:
    return rf"{_grouped(decimal)}|^[-+−]?\d*[{decimal}]\d+([eE][-+]?\d+)?$"


_WRITTEN_WITH = {mark: re.compile(_written_with(mark)) for mark in ".,"}


def decimal_mark(table: Table, columns: Sequence[int]) -> str | None:
    """The decimal mark of the first number that can be read in only one way.

    None if no number shows it and none depends on it. `AmbiguousError` if one depends on it.
    """
    columns = [j for j in columns if table.holds_text(j)]
    for cell in (cell for j in columns for cell in table.sample(j) if not cell.isdigit()):
        if len(marks := [mark for mark in ".," if _WRITTEN_WITH[mark].match(cell)]) == 1:
            return marks[0]
    doubt = None
    parts = (part for part in table.parts() if not part.is_plain) if columns else ()
    for rows in (part.read(columns) for part in parts):
        for j in columns:
            text = trimmed(rows[j])
            marked = text.filter(pc.invert(pc.ascii_is_decimal(text)))
            point, comma = (pc.match_substring_regex(marked, _written_with(m)) for m in ".,")
            if (row := pc.index(pc.xor(point, comma), True).as_py()) >= 0:
                return "." if point[row].as_py() else ","
            doubt = doubt or _doubt(table, rows, j, text, len(marked) < len(text.drop_null()))
    if doubt:
        raise doubt
    return None


def _doubt(
    table: Table, rows: Rows, column: int, text: Any, has_integers: bool
) -> AmbiguousError | None:
    """The error for a column in which no number shows the decimal mark, if one is due."""
    if (row := pc.index(pc.match_substring_regex(text, _EITHER), True).as_py()) < 0:
        return None
    cell = text[row].as_py()
    delimiter = table.delimiter
    # A point is taken for decimal unless semicolons hint otherwise, or 987 stands beside 1.234:
    # whoever writes three decimals writes them every time.
    if "." in cell and (delimiter == "," or (delimiter != ";" and not has_integers)):
        return None
    return AmbiguousError(
        f"{rows.cite(row, column)}, which may be {re.sub('[.,]', '', cell)} or have three "
        "decimals, and no other number tells. Set decimal to '.' or ','.",
        "decimal",
    )


def numbers(
    rows: Rows, column: int, decimal: str | None = None, missing: Collection[str | float] = ()
) -> Floats:
    """A column as float64. Empty cells, the usual markers and those in ``missing`` are NaN."""
    cells = rows[column]
    if cells.type == pa.float64():
        parsed = cells
    elif is_text(cells):
        parsed = _parsed(rows, column, decimal or ".", missing)
    elif pa.types.is_integer(cells.type):
        parsed = cells.cast("float64", safe=False)
    elif pa.types.is_decimal(cells.type):  # Arrow's direct cast does not round to the nearest.
        parsed = cells.cast("string").cast("float64")
    elif (parsed := cast(cells, "float64")) is None:
        raise InputError(f"{rows.cite(0, column)}, which is not a number. Leave it out of columns.")
    values = parsed.to_numpy(zero_copy_only=False)
    if codes := _codes(missing, decimal or "."):
        # -999.9 in single precision is another number than in double.
        stored = cells.type.to_pandas_dtype() if pa.types.is_floating(cells.type) else np.float64
        return np.where(np.isin(values, np.array(codes, stored)), np.nan, values)
    return values


def narrowed(values: NDArray[Any]) -> NDArray[Any]:
    """Whole numbers as integers, which is what classifiers expect of labels."""
    is_whole = (np.abs(values) < 2**53).all() and (values == values.round()).all()
    return values.astype(np.int64) if is_whole else values


def without_markers(cells: pa.Array, missing: Collection[str | float] = ()) -> pa.Array:
    """Text without padding, and with null for the usual markers and those in ``missing``."""
    text = trimmed(cells)
    absent = pa.array([*MISSING, *(str(marker).lower() for marker in missing)])
    return pc.if_else(pc.is_in(pc.utf8_lower(text), absent), None, text)


def _codes(missing: Collection[str | float], decimal: str) -> list[float]:
    """The markers of missing values that would pass for numbers."""
    codes = []
    for marker in missing:
        with suppress(ValueError):
            codes.append(float(str(marker).replace(decimal, ".")))
    return codes


def _parsed(rows: Rows, column: int, decimal: str, missing: Collection[str | float]) -> Any:
    def pointed(text: Any) -> Any:
        if decimal == ".":
            return text
        return pc.replace_substring(pc.replace_substring(text, ".", "!"), ",", ".")

    if (parsed := cast(pointed(rows[column]), "float64")) is not None:
        return parsed
    text = without_markers(rows[column], missing)
    if (parsed := cast(pointed(text), "float64")) is not None:
        return parsed
    ungrouped = pc.replace_substring_regex(text, rf"[^-−\d{decimal}]", "")
    text = pc.if_else(pc.match_substring_regex(text, _grouped(decimal)), ungrouped, text)
    text = pointed(pc.replace_substring(text, "−", "-"))
    if (parsed := cast(text, "float64")) is not None:
        return parsed
    row = first_fault(text, "float64")
    raise InputError(
        f"{rows.cite(row, column)}, which is not a number with the decimal mark {decimal!r}. "
        "Correct it, add it to the option `missing`, or list only other columns."
    )
