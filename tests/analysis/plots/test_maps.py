import numpy as np
import pytest
import xarray as xr

import tdaflow as tda


@pytest.fixture(scope="module")
def monitored():
    """Land at (50, 0), and a spike at (52, 1) in the last window."""
    values = np.random.default_rng(0).uniform(size=(60, 3, 4))
    values[:, 0, 0], values[-1, 2, 1] = np.nan, 50
    coords = {"time": np.arange(60), "lat": [50, 51, 52], "lon": np.arange(4.0)}
    return tda.monitor(xr.DataArray(values, coords), 50, 1e-5).compute()


@pytest.mark.parametrize(("time", "kind"), [(-1, None), (slice(None), "map")])
def test_a_map_marks_the_cells_that_alert(monitored, time, kind):
    cells, dots = tda.plot(monitored.isel(time=time).chunk(lon=2), kind).axes[0].collections
    assert dots.get_offsets().tolist() == [[1, 52]]
    assert np.argwhere(cells.get_array().mask).tolist() == [[0, 0]]


def test_a_large_grid_loses_no_spike():
    values = xr.DataArray(np.zeros((5, 1001)), dims=("y", "x"))
    values[3, 1000] = values[1, 4] = 7
    (cells,) = tda.plot(values).axes[0].collections
    assert cells.get_array().shape == (5, 334)
    assert cells.get_array().sum() == 14


def test_what_lies_on_no_grid_gets_another_plot(monitored):
    latest = monitored.isel(time=-1, lat=2)
    assert tda.plot(latest).axes[0].get_xlabel() == "score"
    with pytest.raises(tda.InputError, match="two dimensions"):
        tda.plot_map(latest)
    with pytest.raises(tda.InputError, match="no dimension 'time'"):
        tda.plot_scores(latest)
