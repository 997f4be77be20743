"""The options that say how a table spells its numbers and dates."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator

from tdaflow.core.errors import SpecError
from tdaflow.core.model import Model
from tdaflow.readers.numerals import decimal_mark
from tdaflow.readers.tables import Table
from tdaflow.readers.times import day_comes_first
from tdaflow.readers.zones import zone


class Conventions(Model):
    """What every reader of tables takes. `read_csv` documents them."""

    time_format: str | None = None
    dayfirst: bool | None = None
    timezone: Annotated[str, AfterValidator(lambda name: zone(name).key)] | None = None
    decimal: Literal[".", ","] | None = None

    @classmethod
    def of(cls, reader: str, arguments: Mapping[str, Any]) -> Self:
        """The options among a reader's arguments, whose errors name that reader."""
        given = {name: arguments[name] for name in cls.model_fields if arguments[name] is not None}
        try:
            return cls(**given)
        except SpecError as error:
            raise SpecError(str(error).replace(cls.__name__, reader, 1), error.path) from None

    def shown_by(self, table: Table, numeric: Sequence[int], time: int | None) -> dict[str, Any]:
        """The options left open that the cells of these columns settle."""
        shown: dict[str, Any] = {}
        if self.decimal is None:
            shown["decimal"] = decimal_mark(table, numeric if time is None else [*numeric, time])
        if time is not None and self.dayfirst is None and self.time_format is None:
            shown["dayfirst"] = day_comes_first(table, time)
        return {option: value for option, value in shown.items() if value is not None}
