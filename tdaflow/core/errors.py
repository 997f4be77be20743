"""The errors that tdaflow raises on purpose. Each names the thing, the cause and the cure."""

from collections.abc import Iterable
from difflib import get_close_matches


class TdaflowError(Exception):
    """A failure that the user can act on. The command line prints it without a traceback."""


class InputError(TdaflowError, ValueError):
    """The data cannot be used as it is."""


class SelectionError(InputError, KeyError, IndexError):
    """There is no such label, position or dimension. It is caught as xarray's errors are."""

    __str__ = Exception.__str__  # KeyError's would put the message in quotes.


class TooLargeError(InputError):
    """The job needs more memory or disk than there is."""


class SpecError(TdaflowError, ValueError):
    """A parameter, catalog or pipeline is wrong. ``path`` leads to the key at fault."""

    def __init__(self, message: str, path: tuple[str | int, ...] = ()) -> None:
        super().__init__(message)
        self.path = path


class StoreError(TdaflowError):
    """A store is absent, unfinished, damaged, or in the way."""


class LockedError(StoreError):
    """Another run is writing to the store."""


class StaleError(StoreError):
    """Stored results no longer follow from their input or parameters."""


class DataWarning(UserWarning):
    """The data is usable, but has a trait that the user should know of."""


def choices(wrong: object, known: Iterable[object]) -> str:
    """The sentence that ends an error about an unknown name."""
    names = [str(name) for name in known]
    if close := get_close_matches(str(wrong), names, n=1):
        return f"Did you mean {close[0]!r}?"
    return f"Choose from: {', '.join(names)}." if names else "There is none to choose from."
