"""Generated signals, where it is known what changed and what did not."""

from collections.abc import Iterator

import numpy as np
import xarray as xr
from scipy.signal import lfilter

import tdaflow as tda
from benchmarks.monitoring import detectors


def false_alarms() -> Iterator[list[str]]:
    """The share of later windows that alert, over many stationary series, and after a doubling."""
    size, step, later, rates = 40, 4, 100, (0.05, 0.01, 0.001)
    random, shape = np.random.default_rng(2026), (size * (101 + later), 100)
    sine = np.sin(np.arange(shape[0]) / 3)[:, None]
    signals = {
        "white noise": random.normal(size=shape),
        "autoregression, 0.9": lfilter([1], [1, -0.9], random.normal(size=shape), axis=0),
        "noisy sine": sine + 0.3 * random.normal(size=shape),
        "heavy tails, t(4)": random.standard_t(4, size=shape),
        "clean sine": sine + 0.1 * random.normal(size=shape),
        "very clean sine": sine + 0.03 * random.normal(size=shape),
    }

    def described(values: np.ndarray) -> xr.Dataset:
        windows = tda.windows(xr.DataArray(values, dims=("time", "series")), size, step)
        specs = {"total": tda.TotalPersistence(), "statistics": tda.Statistics()}
        return tda.describe(tda.persistence(windows, tda.Sublevel()), specs).compute()

    asked = (f"asked {rate:.1%}" for rate in rates)
    yield ["signal", "baseline, in window lengths", *asked, "doubled, at 0.1%"]
    for name, values in signals.items():
        features, doubled = described(values), described(2 * values[-5 * size :])
        unseen = features.isel(time=slice(-later * size // step, None))
        for lengths in (3, 10, 100):
            usual = [tda.learn_baseline(features, lengths * size // step, rate) for rate in rates]
            shares = (tda.monitor(unseen, each)["alert"].values.mean() for each in usual)
            found = tda.monitor(doubled, usual[-1])["alert"].values.mean()
            yield [name, str(lengths), *(f"{share:.2%}" for share in shares), f"{found:.0%}"]


def changes() -> Iterator[list[str]]:
    """The share of windows that alert after each change to a noisy wave, over five draws."""
    size, known, length = 64, 2400, 2880
    random, time = np.random.default_rng(2026), np.arange(length)
    noise = 0.1 * random.normal(size=(5, length))

    def wave(period: float = 16) -> np.ndarray:
        return np.interp(time / period % 1, [0, 0.7, 1], [-1, 1, -1])

    usual = wave() + noise
    changed = {
        "nothing": usual,
        "level up by 0.3": usual + 0.3,
        "amplitude up by 30%": 1.3 * wave() + noise,
        "period halved, same mean and variance": wave(8) * wave().std() / wave(8).std() + noise,
        "order shuffled within each period": random.permuted(usual.reshape(5, -1, 16), axis=2),
        "played backwards": usual[:, ::-1],
    }
    watchers = (detectors.sublevel, detectors.rips, detectors.rolling)
    yield ["change", "`Sublevel`", "`Rips` on delays", "rolling mean and deviation"]
    for name, after in changed.items():
        draws = np.where(time < known, usual, after.reshape(usual.shape))
        series = [xr.DataArray(d[:, None], {"time": time}, ("time", "sensor")) for d in draws]
        alerts = ([watch(each, known, size)[1][size:] for each in series] for watch in watchers)
        yield [name, *(f"{np.mean(each):.0%}" for each in alerts)]
