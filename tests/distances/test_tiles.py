"""Blocks of many diagrams, sums over homology, and limits."""

import numpy as np
import pytest

import tdaflow as tda
from tdaflow.core.memory import budgeted

THREE, TWO = [(0, 2), (1, 4), (3, 3.5)], [(0.5, 2.5), (2, 6)]


@pytest.mark.parametrize(
    "measure",
    [tda.SlicedWasserstein(3), tda.BettiDistance(2, True), tda.BettiDistance(3)],
    ids=repr,
)
def test_a_sweep_over_several_groups_equals_pair_by_pair_merging(measure):
    rng = np.random.default_rng(0)
    diagrams = [np.sort(rng.integers(0, 12, (rng.integers(5), 2))) / 3 for _ in range(600)]
    bars, (rows, cols) = tda.Bars.from_list(diagrams), rng.integers(600, size=(2, 3000))
    truth = measure.paired(measure.prepare(bars.take(rows)), measure.prepare(bars.take(cols)))
    for matrix in (measure(diagrams), measure(diagrams, diagrams)):
        np.testing.assert_allclose(matrix[rows, cols], truth, rtol=1e-10)


def test_a_long_list_against_a_short_one_is_cut_without_a_seam():
    diagrams = [*np.sort(np.random.default_rng(0).random((300, 20, 2))), None]
    measure = tda.SlicedWasserstein(100)
    blocks = (measure.prepare(tda.Bars.from_list(side)) for side in (diagrams, [THREE, TWO]))
    truth = measure.between(*blocks)
    np.testing.assert_allclose(measure(diagrams, [THREE, TWO]), truth, rtol=1e-12)
    np.testing.assert_allclose(measure([THREE, TWO], diagrams), truth.T, rtol=1e-12)


def test_sliced_wasserstein_uses_all_its_directions():
    assert tda.SlicedWasserstein(10)([THREE], [TWO]) == pytest.approx(2.3922379829461335, rel=1e-14)


@pytest.mark.parametrize(
    "measure",
    [
        tda.FisherDistance(0.5),
        tda.KernelDistance(tda.ScaleSpaceKernel(0.4)),
        tda.SlicedWasserstein(),
        tda.BettiDistance(),
        tda.LandscapeDistance(),
    ],
    ids=repr,
)
def test_the_order_of_bars_leaves_a_distance_of_exactly_zero(measure):
    bars = [(0.09, 0.32), (0.8, 1.38), (0.09, 0.53), (0.48, 0.64), (0.73, 0.85)]
    assert measure([bars, TWO], [THREE, bars[::-1]])[0, 1] == 0


def test_homology_weights_sum_the_matrices_of_each_dimension():
    series = np.random.default_rng(1).normal(size=(3, 20))
    components = tda.persistence(list(series), tda.Sublevel()).compute()
    plain = tda.BettiDistance()
    doubled = plain.replace(homology_weights={0: 2})(components)
    np.testing.assert_allclose(doubled, 2 * plain(components.sel(homology=0)))
    both = plain.replace(homology_weights={0: 1, 1: 3})
    assert both({0: [[(0, 1)]], 1: [[(0, 2)]]}, {0: [[]], 1: [[]]}) == 7
    np.testing.assert_array_equal(both([[[(0, 1)], [(0, 2)]], None], [[[], TWO]]), [[16], [np.nan]])
    for lacking in (components, [THREE], [[THREE]]):
        with pytest.raises(tda.InputError, match="needs diagrams of homology"):
            both(lacking)


@pytest.mark.parametrize(
    ("measure", "diagrams"),
    [(tda.Bottleneck(), [[]] * 2000), (tda.SlicedWasserstein(10**6), [THREE])],
)
def test_a_job_beyond_memory_is_refused(measure, diagrams):
    with budgeted(5e7), pytest.raises(tda.TooLargeError, match=r"tdaflow\.pairwise"):
        measure(diagrams)


def test_only_blocks_of_one_length_pair_up():
    one, two = (tda.Bottleneck().prepare(tda.Bars.from_list([TWO] * size)) for size in (1, 2))
    with pytest.raises(tda.InputError, match="1 diagrams cannot be paired with 2"):
        tda.Bottleneck().paired(one, two)
