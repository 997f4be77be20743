import dask.array as da
import gudhi
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from gudhi.sklearn.rips_persistence import RipsPersistence
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist, squareform

import tdaflow as tda
from tdaflow.core.memory import budgeted
from tdaflow.filtrations.rips.clouds import Clouds
from tdaflow.filtrations.rips.direct import direct
from tdaflow.filtrations.rips.greedy import components
from tdaflow.filtrations.rips.shared import shared
from tests.filtrations import oracles
from tests.strategies import assert_same_diagrams, ordered

INF = np.inf
RECTANGLE = np.array([(0, 0), (3, 0), (3, 4), (0, 4)], float)
OF_MATRICES = tda.Rips(metric="precomputed")

KINDS = {
    "noise": lambda rng, t, d: rng.normal(size=(t, d)),
    "ties": lambda rng, t, d: rng.integers(0, rng.integers(2, 9), (t, d)) * 1.0,
    "duplicates": lambda rng, t, d: rng.normal(size=(12, d))[rng.integers(0, 12, t)],
    "near duplicates": lambda rng, t, d: rng.integers(0, 3, (t, d)) + 1e-13 * rng.random((t, d)),
    "constant": lambda rng, t, d: np.full((t, d), 2.5),
    "stuck": lambda rng, t, d: rng.normal(size=(t, d)) * (np.arange(t) // 25 % 2)[:, None],
    "outliers": lambda rng, t, d: rng.standard_cauchy((t, d)) ** 3,
    "offset": lambda rng, t, d: 1e15 + 3 * rng.normal(size=(t, d)),
    "walk": lambda rng, t, d: rng.normal(size=(t, d)).cumsum(axis=0),
    "circle": lambda rng, t, d: np.sin(np.pi * (np.arange(t)[:, None] / 16 + np.arange(d) / 2)),
    "wave": lambda rng, t, d: np.sin(np.arange(t)[:, None] / 9 + np.arange(d) + rng.random((t, d))),
    "clusters": lambda rng, t, d: rng.normal(size=(t, d)) + 20 * rng.integers(0, 2, (t, d)),
}


def by_gudhi(matrix, threshold=None, homology=(0, 1)):
    limit = threshold or np.finfo(float).max
    rips = RipsPersistence(list(homology), limit, "full distance matrix", homology_coeff_field=2)
    return rips.fit_transform([matrix])[0]


def check_every_route(seed, kind, n, coordinates, step, count, share):
    """``share`` places a threshold exactly on the length of some edge."""
    series = KINDS[kind](np.random.default_rng(seed), n + (count - 1) * step, coordinates)
    lengths = np.sort(np.append(pdist(series[:n]), 0))
    threshold = (share and lengths[int(share * (len(lengths) - 1))]) or None
    clouds = Clouds.of_series(series, (n, coordinates), 1, step)
    matrices = np.array([squareform(pdist(series[i * step :][:n])) for i in range(count)])
    expected = [ordered(bars) for matrix in matrices for bars in by_gudhi(matrix, threshold)]
    for route, source, homology in [
        (direct, clouds, (0, 1)),
        (direct, Clouds.of_matrices(matrices), (0, 1)),
        (shared, clouds, (0, 1)),
        (shared, clouds, (0,)),
        (shared, clouds, (1,)),
        (lambda clouds, _, threshold: components(clouds, threshold), clouds, (0,)),
    ]:
        actual = [
            list(map(tuple, b.tolist())) for b in route(source, homology, threshold).to_list()
        ]
        assert actual == [bars for i, bars in enumerate(expected) if i % 2 in homology]


@pytest.mark.parametrize("kind", KINDS)
@given(
    seed=st.integers(0, 999),
    n=st.one_of(st.integers(1, 70), st.sampled_from([50, 57, 64, 65, 100, 129])),
    coordinates=st.sampled_from([1, 2, 3, 4, 9]),
    step=st.integers(1, 3),
    count=st.sampled_from([1, 4, 9]),
    share=st.sampled_from([None, None, 0.05, 0.3]),
)
def test_every_route_equals_gudhi_to_the_bit(kind, seed, n, coordinates, step, count, share):
    check_every_route(seed, kind, n, coordinates, step, count, share)


@given(st.integers(0, 999), st.integers(1, 90), st.sampled_from([3, 10**6]), st.floats(0, 0.9))
def test_matrices_need_be_neither_metric_nor_complete(seed, n, levels, absent):
    rng = np.random.default_rng(seed)
    lengths = rng.integers(0, levels, n * (n - 1) // 2) * 1.0
    matrix = squareform(np.where(rng.random(len(lengths)) < absent, INF, lengths))
    expected = by_gudhi(matrix)
    assert_same_diagrams(OF_MATRICES([matrix])[0], expected)
    assert_same_diagrams(OF_MATRICES.replace(homology=0)([matrix])[0], expected[:1])


@pytest.mark.parametrize(
    ("spec", "item", "h0", "h1"),
    [
        (tda.Rips(), RECTANGLE, [3, 3, 4, INF], [(4, 5)]),
        (tda.Rips(threshold=4.5), RECTANGLE, [3, 3, 4, INF], [(4, INF)]),
        (tda.Rips(threshold=5), RECTANGLE, [3, 3, 4, INF], [(4, 5)]),
        (tda.Rips(threshold=3), RECTANGLE, [3, 3, INF, INF], []),
        (tda.Rips(threshold=1e300), RECTANGLE, [3, 3, 4, INF], [(4, 5)]),
        (tda.Rips(threshold=1e-300), RECTANGLE, [INF] * 4, []),
        (tda.Rips(), [0, 1, 3], [1, 2, INF], []),
        (tda.Rips(), [(7, 7)], [INF], []),
        (tda.Rips(), [0, 1e-200, 1e200], [1e-200, 1e200, INF], []),
        (OF_MATRICES, squareform([0, 2, 5]), [2, INF], []),
        (OF_MATRICES, squareform([-0.0, 2, 5]), [2, INF], []),
        (OF_MATRICES, squareform([3, 5, 4, 4, 5, 3]), [3, 3, 4, INF], [(4, 5)]),
        (OF_MATRICES, squareform([1, INF, 2, 1, INF, 1]), [1, 1, 1, INF], [(2, INF)]),
        (OF_MATRICES, [[1e-16, 1 + 1e-15], [1, -1e-16]], [1, INF], []),
    ],
)
def test_small_cases_worked_by_hand(spec, item, h0, h1):
    for coefficients in (2, 3):
        actual = spec.replace(coefficients=coefficients)([item])[0]
        assert_same_diagrams(actual, [[(0, death) for death in h0], h1])


@pytest.mark.parametrize("exponent", [-1000, -520, 520, 1000])
def test_squares_neither_overflow_nor_underflow(exponent):
    series = np.random.default_rng(0).normal(size=(40, 3))
    expected = tda.Rips().of_windows(series, 30, 1)
    actual = tda.Rips().of_windows(np.ldexp(series, exponent), 30, 1)
    np.testing.assert_array_equal(actual.points, np.ldexp(expected.points, exponent))


def test_a_lattice_has_a_bar_for_each_square():
    (h1,) = tda.Rips(1)([np.indices((30, 30)).reshape(2, -1).T])[0]
    assert h1.tolist() == [[1, 2**0.5]] * 29**2


def two_sides(n):
    """Every edge between the sides comes before any within one, so n * n cycles live at once."""
    side = np.arange(2 * n) % 2
    return np.where(side[:, None] == side, 2.0, 1.0) * (1 - np.eye(2 * n))


def test_room_grows_with_the_live_classes_until_the_budget_refuses():
    small = squareform(np.arange(1.0, 60 * 119 + 1))
    results = OF_MATRICES([small, two_sides(60), small])
    assert results[1][1].tolist() == [[1, 2]] * 59**2
    assert_same_diagrams(results[2], by_gudhi(small))
    with budgeted(3e7), pytest.raises(tda.TooLargeError, match=r"room for .* cycles"):
        OF_MATRICES([two_sides(200)])


def test_a_small_matrix_with_many_live_classes_leaves_the_small_route():
    ring = squareform(pdist(KINDS["circle"](None, 24, 2)))
    before, crowded, after = OF_MATRICES([ring, two_sides(12), ring])
    assert crowded[1].tolist() == [[1, 2]] * 11**2
    assert_same_diagrams(before + after, by_gudhi(ring) * 2)
    assert_same_diagrams(OF_MATRICES([ring])[0], before)  # The thread's room was left clean.


def test_overlapping_windows_with_many_cycles_outgrow_their_first_room():
    side = np.arange(90) % 2
    series = np.linalg.cholesky(np.eye(90) + 0.02 * (side[:, None] != side))
    actual = tda.Rips().of_windows(series, 80, 1).to_list()
    assert len(actual[1]) == 39**2
    expected = [bars for i in range(11) for bars in by_gudhi(squareform(pdist(series[i:][:80])))]
    assert_same_diagrams(actual, expected)


@pytest.mark.parametrize("kind", ["noise", "ties", "stuck", "wave"])
@pytest.mark.parametrize("threshold", [None, 1.2])
def test_whole_groups_of_windows_equal_the_direct_route(kind, threshold):
    for n, step, count in (50, 1, 200), (50, 7, 20), (150, 1, 120), (300, 2, 50):
        series = KINDS[kind](np.random.default_rng(n), n + (count - 1) * step, 3)
        clouds = Clouds.of_series(series, (n, 3), 1, step)
        actual, expected = (route(clouds, (0, 1), threshold) for route in (shared, direct))
        np.testing.assert_array_equal(actual.offsets, expected.offsets)
        np.testing.assert_array_equal(actual.points, expected.points)


def test_a_large_cloud_with_a_threshold_needs_no_matrix():
    cloud = np.random.default_rng(0).random((6000, 2))
    tree = gudhi.RipsComplex(points=cloud, max_edge_length=0.015).create_simplex_tree(2)
    with budgeted(3e7):
        actual = tda.Rips(threshold=0.015)([cloud])[0]
        with pytest.raises(tda.TooLargeError, match="edges"):
            tda.Rips(threshold=0.5)([cloud])
        assert len(tda.Rips(0)([cloud])[0][0]) == 6000
    assert_same_diagrams(actual, oracles.intervals(tree, (0, 1)))
    assert [ordered(bars) for bars in actual] == [list(map(tuple, bars)) for bars in actual]


def test_a_sphere_has_one_void_with_or_without_edge_collapse():
    for n in (23, 110):
        cloud = np.random.default_rng(n).normal(size=(n, 3))
        cloud /= np.linalg.norm(cloud, axis=1, keepdims=True)
        actual = tda.Rips((0, 1, 2))([cloud])[0]
        assert_same_diagrams(actual, by_gudhi(squareform(pdist(cloud)), homology=(0, 1, 2)))
        assert (np.diff(actual[2]) > 0.2).sum() == 1


@pytest.mark.parametrize("kind", ["ties", "duplicates", "constant", "outliers", "circle"])
@pytest.mark.parametrize("threshold", [None, 1e-9, 2])
def test_edge_collapse_keeps_ties_duplicates_and_thresholds(kind, threshold):
    spec = tda.Rips((0, 1, 2), threshold=threshold)
    cloud = KINDS[kind](np.random.default_rng(1), 30, 4)
    assert_same_diagrams(spec([cloud])[0], oracles.rips(spec, cloud))


def test_the_projective_plane_has_a_cycle_only_over_two():
    triangles = ["012", "023", "034", "045", "015", "124", "245", "235", "135", "134"]
    faces = {frozenset(t) - set(out) for t in triangles for out in ("", *t, t[:2], t[1:], t[::2])}
    matrix = [[0 if a == b else 1 if a < b or b < a else INF for a in faces] for b in faces]
    assert OF_MATRICES([matrix])[0][1].tolist() == [[1, INF]]
    assert OF_MATRICES.replace(coefficients=3)([matrix])[0][1].tolist() == []


@pytest.mark.parametrize("metric", ["cosine", "correlation", "mahalanobis", "seuclidean"])
def test_a_metric_that_is_undefined_on_a_cloud_leaves_it_missing(metric):
    spec, cloud = tda.Rips(metric=metric), np.random.default_rng(0).normal(size=(15, 3))
    undefined, defined = spec([np.zeros((15, 3)), cloud])
    assert undefined == [None, None]
    assert_same_diagrams(defined, oracles.rips(spec, cloud))


def test_a_matrix_with_a_nan_is_missing():
    assert OF_MATRICES([squareform([1, np.nan, 1], checks=False)]) == [[None, None]]


@pytest.mark.parametrize(
    ("spec", "item", "message"),
    [
        (OF_MATRICES, squareform([0.3, -0.5, 0.8]), r"\(0, 2\) .* is -0.5, .* negative"),
        (OF_MATRICES, squareform([1, 1, -INF]), r"\(1, 2\) .* is -inf, .* negative"),
        (OF_MATRICES, [[0, 1], [2, 0]], r"\(0, 1\) .* is 1.0, but \(1, 0\) is 2.0"),
        (OF_MATRICES, [[0, INF], [2, 0]], "asymmetric"),
        (OF_MATRICES, [[1, 0.5], [0.5, 1]], r"\(0, 0\) .* diagonal"),
        (OF_MATRICES, RECTANGLE, "square distance matrices"),
        (tda.Rips(), np.ones((2, 2, 2)), r"shape \(2, 2, 2\)"),
        (tda.Rips(), [-1.5e308, 1.5e308], "Rescale"),
        (tda.Rips(metric="mahalanobis"), np.eye(3), "more points than coordinates"),
        (tda.Rips(embedding=tda.Takens(3, 8)), np.ones(16), "at least 17 samples"),
    ],
)
def test_bad_input_is_named(spec, item, message):
    with pytest.raises(tda.InputError, match=message):
        spec([item])


@pytest.mark.parametrize(
    "params",
    [
        {"metric": "euclid"},
        {"threshold": -1},
        {"coefficients": 4},
        {"homology": []},
        {"embedding": {"dimension": 0}},
        {"embedding": {"dimension": 2, "delay": 1}, "metric": "precomputed"},
    ],
)
def test_bad_parameters_are_named(params):
    with pytest.raises(tda.SpecError, match=r"|".join([*params, "dimension"])):
        tda.Rips(**params)


def test_windows_that_cannot_work_are_refused_before_any_work(no_compute):
    series = xr.DataArray(da.zeros(10**7), dims="time")
    with no_compute():
        with pytest.raises(tda.TooLargeError, match="1,000,000 points"):
            tda.persistence(tda.windows(series, 10**6), tda.Rips())
        with pytest.raises(tda.InputError, match="at least 17 samples"):
            tda.persistence(tda.windows(series, 16), tda.Rips(embedding=tda.Takens(3, 8)))
        with pytest.raises(tda.InputError, match="not windows"):
            tda.persistence(tda.windows(series, 16), OF_MATRICES)


def test_a_cluster_gives_the_same_arrays(client):
    series = KINDS["wave"](np.random.default_rng(0), 6000, 3)
    diagrams = tda.persistence(tda.windows(series, 50, channels="channel"), tda.Rips())
    expected = tda.Rips().of_windows(series, 50, 1)
    np.testing.assert_array_equal(np.concatenate(diagrams.to_list()), expected.points)


@pytest.mark.parametrize("size", [50, 100])
def test_the_stock_indices_give_the_published_landscape_norms(data, size):
    files = sorted((data / "indices").glob("*.csv"))
    prices = pd.concat([pd.read_csv(f, index_col="Date")["Adj Close"] for f in files], axis=1)
    returns = np.diff(np.log(prices.sort_index().to_numpy()), axis=0)
    diagrams = tda.persistence(tda.windows(returns, size, channels="channel"), tda.Rips(1))
    norms = [(np.diff(bars) ** 2).sum() / 4 for bars in diagrams.to_list()]
    reference = pd.read_csv(data / "reference" / "indices_landscape_l1.csv")
    expected = reference[next(name for name in reference if str(size) in name)].dropna()
    # The reference was computed in single precision.
    np.testing.assert_allclose(norms, expected, rtol=1e-4, atol=1e-11)
