"""What every method is made of: specs, ragged blocks, errors and the Numba policy."""

from tdaflow.core.bars import Bars
from tdaflow.core.errors import (
    DataWarning,
    InputError,
    LockedError,
    SelectionError,
    SpecError,
    StaleError,
    StoreError,
    TdaflowError,
    TooLargeError,
)
from tdaflow.core.spec import Spec

__all__ = [
    "Bars",
    "DataWarning",
    "InputError",
    "LockedError",
    "SelectionError",
    "Spec",
    "SpecError",
    "StaleError",
    "StoreError",
    "TdaflowError",
    "TooLargeError",
]
