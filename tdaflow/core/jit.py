"""The one Numba policy.

Loops release the GIL and start no threads: Dask owns those, and concurrent calls into Numba's
parallel mode can abort the process. There is no ``fastmath``, because bars hold infinities.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]

_LEAN: dict[str, Any] = {"_nrt": False, "no_cfunc_wrapper": True}


def jit(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """Compile ``function`` on its first call, and keep the machine code on disk."""
    options = {"nogil": True, "error_model": "numpy", **options}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # No cache folder is writable, as in a read-only container.
        return numba.njit(**options)(function)


def inline(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a small helper into its callers, which spares them reference counting."""
    return jit(function, inline="always")


def jit_sum(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a loop whose sums may be reordered, so that they vectorise."""
    return jit(function, fastmath={"reassoc", "contract"})


def loop(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """Compile a loop that allocates nothing, and so needs no reference counts on its arrays."""
    return jit(function, **_LEAN, **options)


def stage(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """Compile a part of such a loop. Python cannot call it, which shortens its compilation.

    It is kept on disk only inside its loop. A cache of its own could hold several signatures, which
    Numba can mix up when two processes write them at once. It counts no references, so it must
    never return an array to a `jit` function, which would free that array twice.
    """
    options |= {"error_model": "numpy", "no_cpython_wrapper": True}
    return numba.njit(**_LEAN, **options)(function)


def part(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a part that is called too often to pay for a call."""
    return stage(function, forceinline=True)


def plain(array: ArrayLike, dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """A writable C-ordered array. Any other layout would compile a second signature."""
    array = np.asarray(array, dtype, order="C")
    return array if array.flags.carray else array.copy()


def real(values: ArrayLike) -> Floats:
    """A user's numbers as a `plain` array, with NaN where masked. Complex ones are a TypeError."""
    array = np.asanyarray(values)
    if array.dtype.kind == "c":
        raise TypeError("complex numbers")
    if isinstance(array, np.ma.MaskedArray):
        array = np.ma.filled(array.astype(np.float64), np.nan)
    return plain(array)
