"""The ids of vertices and graphs. They are text, but a whole number has one spelling."""

from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc

from tdaflow.core.errors import InputError
from tdaflow.readers.spelling import MISSING
from tdaflow.readers.tables import Rows, cast, is_text, labels

_AS_FLOAT = r"^-?(\d+\.0+|\d\.\d+[eE]\+[01]\d)$"
"""How pandas, NumPy and spreadsheets write whole numbers in a column of floats."""


def ids_of(rows: Rows, column: int) -> pa.Array:
    """A column of ids: integers where that loses nothing, since they are quicker, else text."""
    if (whole := whole_numbers(rows[column])) is not None:
        return whole
    coded = labels(rows, column).dictionary_encode()
    names = coded.dictionary
    floats = pc.match_substring_regex(names, _AS_FLOAT)
    spelt = pa.array(map(_as_integer, names.filter(floats).to_pylist()), pa.string())
    names = pc.replace_with_mask(names, floats, spelt)
    # Among words, NA may be Namibia. Among numbers, it would join all the rows that lack an id.
    absent = pc.is_in(pc.utf8_lower(names), pa.array(MISSING))
    if pc.any(absent).as_py() and whole_numbers(names.filter(pc.invert(absent))):
        row = pc.index(absent.take(coded.indices), True).as_py()
        raise InputError(f"{rows.cite(row, column)}, among numbers. Give every row an id.")
    return names.take(coded.indices)


def whole_numbers(ids: pa.Array) -> pa.Array | None:
    """The ids as integers, if none is negative and their text would come back the same."""
    if not (is_text(ids) or pa.types.is_integer(ids.type)):
        return None
    if is_text(ids):
        padded = pc.and_(pc.starts_with(ids, "0"), pc.greater(pc.binary_length(ids), 1))
        if not pc.all(pc.ascii_is_decimal(ids), skip_nulls=False).as_py() or pc.any(padded).as_py():
            return None
    whole = cast(ids, "int64")
    return None if whole is None or whole.null_count or (pc.min(whole).as_py() or 0) < 0 else whole


def _as_integer(text: str) -> str:
    number = Decimal(text)
    return str(int(number)) if len(text) < 40 and number == int(number) else text
