"""The bottleneck and Wasserstein distances, beyond the sizes that brute force reaches."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching

import tdaflow as tda
from tests import strategies
from tests.distances.oracles import expected, matching_cost

INF = np.inf
THREE, TWO = [(0, 2), (1, 4), (3, 3.5)], [(0.5, 2.5), (2, 6)]
KINDS = {
    "uniform": lambda rng, size: np.sort(rng.random((size, 2))),
    "tied": lambda rng, size: np.sort(rng.integers(0, 9, (size, 2))).astype(float),
    "one birth": lambda rng, size: rng.gamma(3, size=(size, 1)) * [0, 1],
    "one death": lambda rng, size: rng.integers(0, 30, (size, 1)) * [1.0, 0] + [0, 40],
    "one length": lambda rng, size: (
        rng.normal(size=(size, 1)) + rng.normal([0, 1], 0.01, (size, 2))
    ),
    "drifting": lambda rng, size: np.sort(rng.random((size, 2))) * rng.uniform(1, 3) + rng.random(),
    "shifted": lambda rng, size: rng.random((size, 2)) + rng.random(2) + [0, 10],
    "both ways": lambda rng, size: rng.normal(size=(size, 2)),
}


def full_costs(a, b, ground):
    """The square matrix in which each diagram is joined by the other's number of diagonals."""
    costs = np.zeros((len(a) + len(b),) * 2)
    costs[: len(a), : len(b)] = np.linalg.norm(a[:, None] - b, ground, axis=2)
    costs[: len(a), len(b) :] = abs(np.diff(a)) / 2 * 2 ** (1 / ground)
    costs[len(a) :, : len(b)] = abs(np.diff(b)).T / 2 * 2 ** (1 / ground)
    return costs


@pytest.mark.parametrize(
    ("measure", "a", "b", "value"),
    [
        (tda.Bottleneck(), [(5, 12), (4, 14)], [(7, 12), (9, 12), (4, 10), (6, 12)], 2.5),
        (tda.Bottleneck(), [(1.5, 7)], [(1.5, 7)], 0),
        (tda.Bottleneck(), [(0, 2), (1, INF)], [(0, 2), (4, INF)], 3),
        (tda.Wasserstein(), [(0, INF), (1, INF), (0, 1)], [(0, INF)], INF),
        (tda.Wasserstein(), THREE, TWO, 2.75),
        (tda.Wasserstein(), THREE, THREE[::-1], 0),
        (
            tda.Wasserstein(p=2),
            [(0, 1), (1, 3), (0.25, 1e16)],
            [(10, 14), (20, 30), (0.75, 1e16)],
            30.5**0.5,
        ),
        (tda.Bottleneck(), [(-1e308, 1e308), (0, INF)], [(0, INF)], 1e308),
        (tda.Wasserstein(p=2), [(0, 3e200)], [(0, 4e200)], 1e200),
    ],
)
def test_known_values(measure, a, b, value):
    assert measure([a], [b])[0, 0] == pytest.approx(value, rel=1e-14, abs=0)


@pytest.mark.parametrize("kind", KINDS)
def test_bottleneck_is_the_least_cost_with_a_perfect_matching(kind):
    rng = np.random.default_rng(0)
    for least in [1] * 15 + [256] * 3:
        a, b = (KINDS[kind](rng, least + rng.integers(60)) for _ in "ab")
        costs, distance = full_costs(a, b, INF), tda.Bottleneck()([a], [b])[0, 0]
        assert (maximum_bipartite_matching(csr_array(costs <= distance)) >= 0).all()
        assert (maximum_bipartite_matching(csr_array(costs < distance)) < 0).any()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("p", "ground"), [(1, INF), (2, 2), (3, 1)])
def test_wasserstein_equals_the_full_assignment(kind, p, ground):
    rng = np.random.default_rng(1)
    for _ in range(10):
        a, b = (KINDS[kind](rng, rng.integers(1, 120)) for _ in "ab")
        costs = full_costs(a, b, ground) ** p
        truth = costs[linear_sum_assignment(costs)].sum() ** (1 / p)
        assert tda.Wasserstein(p, ground)([a], [b])[0, 0] == pytest.approx(truth, rel=1e-11)


@pytest.mark.parametrize(
    ("measure", "size"), [(tda.Bottleneck(), 20_000), (tda.Wasserstein(), 1500)]
)
def test_large_diagrams_get_the_exact_distance(measure, size):
    """Long bars on a unit grid, each moved by less than a half, must match their own copies."""
    rng = np.random.default_rng(2)
    a = np.stack(np.divmod(np.arange(size), 150), axis=1) + np.array([0.0, 500.0])
    b = a + rng.uniform(-0.4, 0.4, a.shape)
    moves = abs(a - b).max(axis=1)
    truth = moves.max() if isinstance(measure, tda.Bottleneck) else moves.sum()
    assert measure([a], [rng.permutation(b)])[0, 0] == pytest.approx(truth, rel=1e-12)


@pytest.mark.parametrize("sizes", [(31, 32), (64, 65), (257, 128), (33, 300)])
@pytest.mark.parametrize("kind", ["shifted", "tied"])
def test_wasserstein_stays_exact_as_samples_of_uneven_sizes_are_doubled(kind, sizes):
    rng = np.random.default_rng(4)
    a, b = (KINDS[kind](rng, size) for size in sizes)
    costs = full_costs(a, b, INF)
    truth = costs[linear_sum_assignment(costs)].sum()
    assert tda.Wasserstein()([a], [b])[0, 0] == pytest.approx(truth, rel=1e-12)
    assert costs[tuple(tda.Wasserstein().matching(a, b).T)].sum() == pytest.approx(truth, rel=1e-12)


def test_bars_whose_lengths_round_to_the_same_are_still_told_apart():
    bars = np.array([(-1e17, 0), (-1e17, 1), (-1e17, 2), (-1e30, 1e30)])
    for some in (bars[:3], bars):
        assert tda.Wasserstein()([some], [some[::-1]]) == 0
    bars[3] = (-1e17, 1e30)
    assert tda.Wasserstein()([bars], [bars[::-1]]) == 0


def test_long_h0_diagrams_are_aligned_across_bands():
    """Deaths ten apart, each moved by less than one, match their own copies. Short bars leave."""
    rng = np.random.default_rng(3)
    deaths, moves, short = 100 + 10 * np.arange(6000), rng.uniform(-1, 1, 6000), rng.random(500)
    a, b = (np.outer(ends, (0, 1)) for ends in (deaths, np.append(deaths + moves, short)))
    for ours, theirs in ((a, b), (b, a)):
        assert tda.Wasserstein()([ours], [theirs]) == pytest.approx(
            abs(moves).sum() + short.sum() / 2
        )


@given(*[strategies.diagrams(most=3, infinite=True)] * 2, st.sampled_from([1, 2]))
def test_the_matching_uses_each_bar_once_and_costs_the_distance(a, b, p):
    measure = tda.Wasserstein(p)
    pairs = measure.matching(a, b)
    for column, diagram in zip(pairs.T, (a, b), strict=True):
        assert sorted(column[column >= 0]) == list(range(len(diagram)))
    distance = measure([a], [b])[0, 0]
    assert matching_cost(a, b, pairs, p, INF) == pytest.approx(distance)
    assert distance == pytest.approx(expected(measure, a, b))
    assert tda.Bottleneck()([a], [b]) == expected(tda.Bottleneck(), a, b)


def test_the_matching_names_rows_as_given_when_infinite_bars_are_dropped():
    pairs = tda.Wasserstein(essential="drop").matching([(0, INF), (0, 4)], [(9, 10), (0, 5)])
    assert pairs.tolist() == [[1, 1], [-1, 0]]


@given(st.lists(st.tuples(strategies.smooth, st.floats(-1, 1)), min_size=2, max_size=40))
def test_the_stability_theorem(samples):
    series, noise = np.transpose(samples)
    diagrams = tda.persistence([series, series + noise], tda.Sublevel()).sel(homology=0).compute()
    bottleneck = tda.Bottleneck()(diagrams)[0, 1]
    assert bottleneck <= abs(series + noise - series).max()
    assert tda.LandscapeDistance(INF)(diagrams)[0, 1] <= abs(noise).max() + 1e-12


@given(strategies.diagrams(), strategies.diagrams())
def test_other_measures_are_stable_in_the_wasserstein_distance(a, b):
    bound = tda.Wasserstein()([a], [b]) + 1e-9
    assert tda.SlicedWasserstein()([a], [b]) <= 2 * 2**0.5 * bound
    assert tda.BettiDistance()([a], [b]) <= 2 * bound
    assert tda.KernelDistance(tda.ScaleSpaceKernel(1))([a], [b]) <= bound / (8 * np.pi) ** 0.5
