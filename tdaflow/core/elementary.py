"""The exponential and the logarithm in plain arithmetic, to within a few roundings.

A loop that calls the C library's cannot vectorise, and is several times slower.
"""

import math
from functools import partial

import numpy as np

from tdaflow.core.jit import stage

_EXP_SERIES = tuple(1 / math.factorial(k) for k in range(13, 0, -1))
_LOG_SERIES = tuple(2 / k for k in range(21, 0, -2))
_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10
"""Their sum is ln 2, and the first has so few bits that its multiples are exact."""
_ROUNDER = 1.5 * 2.0**52
"""Adding this leaves the nearest integer in a float's lowest bits."""
_UNDERFLOW = 708.0
_BITS_OF_ROOT_HALF = int(np.float64(math.sqrt(0.5)).view(np.int64))

# With flags of their own, these keep the order of their sums inside a loop that reorders its own.
_fused = partial(stage, forceinline=True, fastmath={"contract"})


@_fused
def fall(x: float) -> float:
    """exp(-x), for x ≥ 0."""
    power, rest = _reduced(x)
    return power * (1 + rest) if x < _UNDERFLOW else 0.0


@_fused
def rise(x: float) -> float:
    """1 - exp(-x), for x ≥ 0, with all its digits however small x is."""
    power, rest = _reduced(x)
    return (1 - power) - power * rest


@_fused
def _reduced(x: float) -> tuple[float, float]:
    """exp(-x) as 2^n (1 + rest). The rest is exp(r) - 1 for |r| ≤ ln(2)/2, a short series."""
    x = x if x < _UNDERFLOW else _UNDERFLOW
    shifted = _ROUNDER - x * (1 / math.log(2))
    n = shifted - _ROUNDER
    r, series = -x - n * _LN2_HIGH - n * _LN2_LOW, 0.0
    for coefficient in _EXP_SERIES:
        series = series * r + coefficient
    return np.int64((np.float64(shifted).view(np.int64) + 1023) << 52).view(np.float64), series * r


@_fused
def log(x: float) -> float:
    """ln x, for finite x ≥ 0. Below the least normal float it stays near -709."""
    # x = 2^n m, with m between √½ and √2, and ln m = 2 artanh((m - 1)/(m + 1)).
    bits = np.float64(x).view(np.int64)
    n = (bits - _BITS_OF_ROOT_HALF) >> 52
    m = np.int64(bits - (n << 52)).view(np.float64)
    ratio, series = (m - 1) / (m + 1), 0.0
    for coefficient in _LOG_SERIES:
        series = series * (ratio * ratio) + coefficient
    return np.int32(n) * math.log(2) + series * ratio
