import gudhi
import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

import tdaflow as tda
from tdaflow.core.memory import budgeted
from tdaflow.filtrations.alpha import _most_simplices
from tests.filtrations import oracles
from tests.strategies import assert_same_diagrams

INF, NAN = np.inf, np.nan
RECTANGLE = np.array([(0, 0), (3, 0), (3, 4), (0, 4)], float)


@pytest.mark.parametrize(
    ("cloud", "h0", "h1"),
    [
        (RECTANGLE, [1.5, 1.5, 2, INF], [(2, 2.5)]),
        (np.tile(RECTANGLE, (3, 1)), [1.5, 1.5, 2, INF], [(2, 2.5)]),
        (np.pad(RECTANGLE, ((0, 0), (0, 2))), [1.5, 1.5, 2, INF], [(2, 2.5)]),
        (RECTANGLE + 2**40, [1.5, 1.5, 2, INF], [(2, 2.5)]),
        ([(0, 0), (3, 4), (6, 8), (12, 16)], [2.5, 2.5, 5, INF], []),
        ([0, 1, 3], [0.5, 1, INF], []),
        (np.zeros((5, 3)), [INF], []),
    ],
)
@pytest.mark.parametrize("scale", [1, 2.0**-700, 2.0**700])
def test_alpha_gives_radii_on_degenerate_clouds_at_any_scale(cloud, h0, h1, scale):
    expected = [[(0, scale * death) for death in h0], scale * np.array(h1)]
    assert_same_diagrams(tda.Alpha()([scale * np.array(cloud)])[0], expected)


def test_alpha_refuses_many_coordinates():
    with pytest.raises(tda.TooLargeError, match="use Rips"):
        tda.Alpha()([np.ones((200, 30))])


def overtones(length):
    phase = np.arange(length) / 6.4
    return np.sin(phase) + 0.6 * np.sin(2 * phase + 1) + 0.3 * np.sin(3 * phase)


@pytest.mark.parametrize(("coordinates", "samples"), [(3, 1500), (4, 400)])
def test_alpha_refuses_a_smooth_curve_but_not_as_many_other_points(coordinates, samples):
    spec = tda.Alpha(embedding=tda.Takens(coordinates, 8))
    noise = np.random.default_rng(0).normal(size=samples)
    others = [noise, np.resize(overtones(40), samples)]
    expected = spec(others)
    with budgeted(4e7):
        with pytest.raises(tda.TooLargeError, match="smooth curve"):
            spec([overtones(samples)])
        for actual, wanted in zip(spec(others), expected, strict=True):
            assert_same_diagrams(actual, wanted)


@pytest.mark.parametrize("coordinates", [1, 2, 3, 4, 5, 7])
@pytest.mark.parametrize("n", [1, 4, 9, 14])
def test_the_moment_curve_has_nearly_the_most_simplices(n, coordinates):
    curve = np.arange(n)[:, None] ** np.arange(1, coordinates + 1)
    count = gudhi.DelaunayComplex(curve * 1.0).create_simplex_tree().num_simplices()
    assert count <= _most_simplices(n, coordinates) <= 2 * count


def test_an_image_need_not_be_square():
    image = [[0, 0, 0, 9], [0, 5, 0, 9], [0, 0, 0, 1]]
    assert_same_diagrams(tda.Cubical()([image])[0], [[(0, INF)], [(0, 5)]])


def test_a_mask_leaves_infinite_bars_and_a_wholly_masked_frame_is_missing():
    image = np.array([[0, 0, 0, NAN, 2], [0, NAN, 1, NAN, 2], [0, 0, 0, NAN, 3]])
    masked = np.ma.masked_equal(np.nan_to_num(image, nan=-99), -99)
    first, second, third = tda.Cubical()([image, masked, image * NAN])
    assert_same_diagrams(first + second, [[(0, INF), (2, INF)], [(1, INF)]] * 2)
    assert third == [None, None]


@given(
    arrays(
        float,
        array_shapes(max_dims=3, max_side=6),
        elements=st.sampled_from([0, 1, 2, 3, NAN]),
        fill=st.nothing(),
    ).filter(lambda grid: not np.isnan(grid).all())
)
def test_masked_grids_equal_the_full_cubical_complex(grid):
    spec = tda.Cubical(homology=(0, 1, 2))
    assert_same_diagrams(spec([grid])[0], oracles.cubical(spec, grid))


def test_every_ring_of_lower_neighbours_equals_the_full_cubical_complex():
    rng, spec = np.random.default_rng(0), tda.Cubical()
    images = rng.random((512, 5, 5))
    lower = np.unpackbits(np.arange(512).astype(np.uint8)[:, None], axis=1)
    signs = np.insert(0.5 - lower, 4, 0, axis=1).reshape(-1, 3, 3)
    images[:, 1:4, 1:4] = 0.5 + signs * images[:, 1:4, 1:4]
    for image, diagrams in zip(images, spec(images), strict=True):
        assert_same_diagrams(diagrams, oracles.cubical(spec, image))


@pytest.mark.parametrize("masked", [0, 0.1, 0.5])
def test_a_batch_of_mixed_frames_equals_the_full_cubical_complex(masked):
    rng, spec, grids = np.random.default_rng(1), tda.Cubical(homology=(0, 1, 2)), []
    for shape in [(37, 49), (2, 30), (30, 1), (3, 4, 5), (40,), (49, 37)]:
        noise = np.where(rng.random(shape) < masked, NAN, 1) * rng.normal(size=shape)
        grids += [noise, noise.round(), np.nancumsum(noise, 0)[::-1], 1e300 * noise.T]
    for grid, diagrams in zip(grids, spec(grids), strict=True):
        assert_same_diagrams(diagrams, oracles.cubical(spec, grid))


def test_sea_temperature_frames_keep_their_times(data):
    with xr.open_dataset(next((data / "netcdf").glob("ostia*")), chunks={}) as dataset:
        field = dataset["surface_temperature"].isel(time=slice(8))
        diagrams = tda.persistence(field, tda.Cubical()).compute()
        last = field[-1].to_numpy().astype(float)
    assert diagrams.sizes == {"time": 8, "homology": 2}
    np.testing.assert_array_equal(diagrams.coords["time"], field["time"])
    assert_same_diagrams(diagrams.to_list()[-2:], oracles.cubical(tda.Cubical(), last))
