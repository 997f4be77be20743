"""What every filtration of arrays owes its users. Those of graphs have a suite of their own."""

import json
import sys

import dask.array as da
import numpy as np
import pytest
import xarray as xr

import tdaflow as tda
from tdaflow.core.memory import budgeted
from tdaflow.core.spec import registry
from tdaflow.lazy import chunking
from tests.filtrations.oracles import ORACLES
from tests.strategies import ordered

SIZE = 24
EXAMPLES = [
    (tda.Alpha(), (2,)),
    (tda.Alpha((0, 1, 2), tda.Takens(3, 2)), ()),
    (tda.Cubical(), (6,)),
    (tda.DtmRips(neighbors=3), (2,)),
    (tda.DtmRips((1, 2), tda.Takens(3, 1)), ()),
    (tda.Rips(), (3,)),
    (tda.Rips(), ()),
    (tda.Rips(0, threshold=0.7), (2,)),
    (tda.Rips(1, tda.Takens(2, 3), threshold=1.8), (2,)),
    (tda.Rips((0, 2)), (5,)),
    (tda.Rips(metric="cityblock"), (2,)),
    (tda.Rips(landmarks=12), (3,)),
    (tda.Rips(metric="chebyshev", landmarks=12), (3,)),
    (tda.Rips(coefficients=3), (3,)),
    (tda.Sublevel(), ()),
]
every_example = pytest.mark.parametrize(("spec", "channels"), EXAMPLES, ids=repr)


def noise(length, channels, seed=0):
    return np.random.default_rng(seed).normal(size=(length, *channels))


def flat(results):
    return [None if bars is None else bars.tolist() for result in results for bars in result]


def cut(series, size, step):
    return [series[i : i + size] for i in range(0, len(series) - size + 1, step)]


def lazily(data, spec):
    return flat([tda.persistence(data, spec).to_list()])


def test_every_built_in_filtration_has_an_oracle_and_an_example():
    built_in = {
        name
        for name, kind in registry(tda.Filtration).items()
        if kind.__module__.startswith("tdaflow.") and ".graphs." not in kind.__module__
    }
    assert built_in == set(ORACLES) == {spec.yaml_name for spec, _ in EXAMPLES}


@every_example
def test_it_equals_its_oracle(spec, channels):
    items = [noise(SIZE - seed, channels, seed) for seed in range(4)]
    for item, result in zip(items, spec(items), strict=True):
        for actual, expected in zip(result, ORACLES[spec.yaml_name](spec, item), strict=True):
            assert actual.dtype == np.float64
            assert actual.flags.c_contiguous
            tolerance = 1e-5 if spec.yaml_name == "alpha" else 1e-12
            assert len(actual) == len(expected)
            np.testing.assert_allclose(ordered(actual), ordered(expected), rtol=tolerance)


@every_example
@pytest.mark.parametrize("step", [1, 7, 30])
def test_windows_lists_and_chunks_give_the_same_arrays(spec, channels, step, monkeypatch):
    series = noise(SIZE + 9 * step, channels).round(1)
    items = cut(series, SIZE, step)
    expected = flat(spec([item])[0] for item in items)
    assert flat(spec(items)) == expected
    assert lazily(items, spec) == expected

    dims = ("time", "channel")[: series.ndim]
    options = {"channels": "channel"} if channels else {}
    assert lazily(tda.windows(series, SIZE, step, **options), spec) == expected
    monkeypatch.setattr(chunking, "items_per_task", lambda *_: 4)
    chunked = xr.DataArray(da.from_array(series, 11), dims=dims)
    assert lazily(tda.windows(chunked, SIZE, step, **options), spec) == expected
    stack = xr.DataArray(np.array(items), dims=("sample", *dims))
    assert flat([tda.persistence(stack, spec, dims).to_list()]) == expected


@every_example
@pytest.mark.parametrize("flaw", [np.nan, np.inf, -np.inf])
def test_only_the_windows_with_a_flaw_are_missing(spec, channels, flaw):
    series = noise(2 * SIZE + 8, channels)
    expected = spec(cut(series, SIZE, 1))
    series.reshape(len(series), -1)[SIZE + 3, -1] = flaw
    expected[4 : SIZE + 4] = [[None] * len(spec.homology)] * SIZE
    assert flat([spec.of_windows(series, SIZE, 1).to_list()]) == flat(expected)
    if not (spec.yaml_name == "cubical" and np.isnan(flaw)):  # There, a NaN masks one cell.
        assert flat(spec(cut(series, SIZE, 1))) == flat(expected)


@every_example
def test_empty_is_not_missing_and_batch_mates_change_nothing(spec, channels):
    assert spec([]) == []
    items = [noise(n, channels, n) for n in (12, 20, 12, 16)]
    items += [np.full_like(items[0], np.nan), 1e-200 * items[1], items[1]]
    if not getattr(spec, "embedding", None):
        items.insert(1, noise(0, channels))
        assert flat(spec(items[1:2])) == [[]] * len(spec.homology)
    assert flat(spec(items)) == flat(spec([item])[0] for item in items)


@every_example
def test_inputs_stay_untouched_in_any_layout(spec, channels):
    series = noise(2 * SIZE, channels).astype(np.float32).astype(float)
    original = series.copy()
    expected = flat([spec.of_windows(series, SIZE, 1).to_list()]), flat(spec([series]))
    np.testing.assert_array_equal(series, original)
    original.flags.writeable = False
    for other in (original, np.asfortranarray(series), series.astype(np.float32)):
        assert (flat([spec.of_windows(other, SIZE, 1).to_list()]), flat(spec([other]))) == expected


@every_example
def test_it_survives_json_and_computes_nothing_early(spec, channels, no_compute):
    assert tda.Filtration.from_dict(json.loads(json.dumps(spec.to_dict()))) == spec
    series = xr.DataArray(da.ones((99, *channels)), dims=("time", "channel")[: 1 + len(channels)])
    with no_compute():
        windows = tda.windows(series, SIZE, channels="channel" if channels else None)
        assert tda.fit(spec, windows) == spec
        assert tda.persistence(windows, spec).sizes == {"time": 76, "homology": len(spec.homology)}


@pytest.mark.parametrize(("spec", "channels"), EXAMPLES[:-1], ids=repr)
def test_an_item_beyond_the_memory_budget_is_refused_from_its_shape(spec, channels):
    with budgeted(1e8), pytest.raises(tda.TooLargeError, match="memory"):
        spec.cost((10**8, *channels))


@pytest.mark.parametrize("spec", [tda.Alpha(), tda.Cubical(), tda.Rips(2)], ids=repr)
def test_a_missing_gudhi_is_named(spec, monkeypatch):
    for module in ("", ".sklearn.rips_persistence"):
        monkeypatch.setitem(sys.modules, f"gudhi{module}", None)
    with pytest.raises(tda.TdaflowError, match="needs gudhi"):
        spec([np.ones((2, 2, 2)) if isinstance(spec, tda.Cubical) else noise(9, (2,))])
