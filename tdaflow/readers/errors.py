"""The errors of readers that a caller may want to tell from the rest."""

from tdaflow.core.errors import InputError


class NoRowsError(InputError):
    """Every file is empty, or holds only a header."""


class AmbiguousError(InputError):
    """A file can be read in two ways, and ``option`` settles which."""

    def __init__(self, message: str, option: str = "") -> None:
        super().__init__(message)
        self.option = option
