"""The exponential and the logarithm that vectorise, against the C library's."""

import numba
import numpy as np
from numpy.testing import assert_allclose

from tdaflow.core.elementary import fall, log, rise


@numba.njit(fastmath={"reassoc", "contract"})
def _all(xs, out):
    for index, x in enumerate(xs):
        out[0, index], out[1, index], out[2, index] = fall(x), rise(x), log(x)


def test_they_are_accurate_to_rounding_even_in_a_loop_that_reorders():
    steady = np.linspace(0, 700, 20_001)[1:]
    xs = np.concatenate([steady, np.geomspace(1e-300, 1, 999), 1 + steady / 1e9, [1e3, 1e300]])
    xs = np.append(xs, [0, np.inf])
    _all(xs, out := np.empty((3, len(xs))))
    assert_allclose(out[0], np.exp(-xs), 1e-15)
    assert_allclose(out[1], -np.expm1(-xs), 1e-15)
    assert_allclose(out[2, :-2], np.log(xs[:-2]), 1e-15)
    assert np.isfinite(out[2, -2])
