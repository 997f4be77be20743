"""The level that a new score exceeds at a given rate, from scores that were taken out of sample."""

import numpy as np

from tdaflow.core.jit import Floats

_TAIL_WINDOWS = 20
"""How many independent windows the tail of the scores is fitted to."""
_TAIL_POWER = 1.25
"""The power of a score that has an exponential tail: 2 for normal features, 1 for skewed ones."""


def threshold(scores: Floats, overlap: int, rate: float) -> Floats:
    """For each row of scores, the higher of two estimates.

    Beyond the quantile u that a share p of the scores exceed, the tail is taken as exponential.
    With a mean excess β from m independent windows, a new score exceeds u + x with probability
    p (1 + x/mβ)^-m, which allows for the error in β.

    That fit can pass under a few high scores, so the other estimate is the scores' own quantile.
    """
    powers = scores**_TAIL_POWER
    # Windows that overlap by half say almost as much of the tail as separate ones.
    independent = (~np.isnan(scores)).sum(axis=-1, keepdims=True) / max(1, overlap / 2)
    share = np.maximum(rate, np.minimum(0.5, _TAIL_WINDOWS / independent))
    level, seen = quantiles(powers, 1 - share, 1 - rate)
    excess = np.fmax(powers - level, 0).sum(axis=-1, keepdims=True)
    excess /= (powers > level).sum(axis=-1, keepdims=True).clip(1)
    count = share * independent
    level += excess * count * ((share / rate) ** (1 / count) - 1)
    # A constant baseline scores 0 throughout, and rounding alone must not alert.
    return np.maximum(np.maximum(level, seen)[..., 0] ** (1 / _TAIL_POWER), 0.5)


def quantiles(values: Floats, *shares: Floats | float) -> list[Floats]:
    """Of the numbers in each row. `numpy.nanquantile` would loop over rows in Python."""
    ordered, count = np.sort(values, axis=-1), (~np.isnan(values)).sum(axis=-1, keepdims=True)
    ranks = (np.minimum(np.ceil(share * (count + 1)), count).astype(np.int64) for share in shares)
    return [np.take_along_axis(ordered, (rank - 1).clip(0), axis=-1) for rank in ranks]
