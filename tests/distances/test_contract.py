"""What holds for every distance and kernel in the registry."""

import json
import pickle
import sys
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tdaflow as tda
from tdaflow.core.spec import registry
from tdaflow.kernels import direct
from tdaflow.kernels.gaussian_sums import GaussianSum
from tests import strategies
from tests.distances.oracles import ORACLES, expected

IMAGE = tda.PersistenceImage(sigma=1, resolution=(3, 4), births=(-4, 8), lifetimes=(0, 8))
MEASURES = [
    tda.Bottleneck(),
    tda.Wasserstein(),
    tda.Wasserstein(p=2, ground=2),
    tda.Wasserstein(p=1.5, ground=1),
    tda.Wasserstein(p=80, ground=3),
    tda.SlicedWasserstein(7),
    *(tda.FisherDistance(sigma) for sigma in (1e-9, 0.7, 1e4)),
    tda.BettiDistance(),
    tda.BettiDistance(p=2, normalize=True),
    tda.BettiDistance(p=3, power=0.5),
    tda.BettiDistance(p=np.inf),
    *(tda.LandscapeDistance(p) for p in (1, 2, 3, np.inf)),
    *(tda.ScaleSpaceKernel(sigma) for sigma in (1e-18, 1e-3, 0.5, 1e12)),
    tda.ScaleSpaceKernel(2, cosine=True),
    *(tda.WeightedGaussianKernel(sigma, c=0.5, p=2) for sigma in (1e-9, 1, 1e6)),
    tda.WeightedGaussianKernel(1, c=1, tau=2),
    tda.WeightedGaussianKernel(1, c=1, tau=1e-6),
    *(tda.KernelDistance(tda.ScaleSpaceKernel(sigma)) for sigma in (1e-4, 1)),
    tda.KernelDistance(tda.WeightedGaussianKernel(1, c=1, tau=2)),
    tda.KernelDistance(tda.LinearKernel(IMAGE)),
    tda.SlicedWassersteinKernel(4, sigma=2),
    tda.FisherKernel(0.7, t=2),
    tda.BettiKernel(),
    tda.BettiKernel(p=2, power=2),
    tda.LandscapeKernel(),
    tda.LandscapeKernel(cosine=True),
    tda.ExponentialKernel(tda.BettiDistance(p=2), sigma=3, power=2),
    tda.ExponentialKernel(tda.Bottleneck(), sigma=1),
    tda.LinearKernel(IMAGE),
    tda.GaussianKernel(IMAGE, sigma=2),
    tda.GaussianKernel(tda.TotalPersistence(), sigma=1e-7),
    tda.WkpiKernel(IMAGE, sigma=0.5, mixture=[(0, 2, 3, 2, 1), (4, 4, 1, 5, 0.5)]),
]
SUM = tda.KernelSum({0: tda.BettiKernel(), 1: tda.LandscapeKernel()}, homology_weights={0: 2, 1: 3})


def each(measures):
    return pytest.mark.parametrize("measure", measures, ids=lambda spec: repr(spec)[:70])


def _families():
    rng = np.random.default_rng(0)
    smooth = [np.sort(rng.uniform(-3, 6, (size, 2))) for size in (4, 3, 1, 4)]
    tied = [[(0, 2), (0, 2), (1, 2)], [(0, 2), (2, 4), (1, 3)], [(2, 2), (0, 4)], [(1, 1)], []]
    first = smooth[0]
    return {
        "smooth": [*smooth, []],
        "tied": tied,
        "downwards": [[(3, 1), (0, 2)], [(1, 3), (2, 0.5)], [(2.5, 1)], [(4, -1), (4, -1)]],
        "offset": [*(diagram + 1e12 for diagram in smooth[:3]), smooth[3], first - 3e9],
        "astride a round number": [diagram + 2.0**40 for diagram in smooth],
        "near-equal": [first, first[::-1], first + rng.normal(0, 3e-8, first.shape), first[:3]],
        "tiny": [diagram * 1e-9 for diagram in smooth],
        "huge bar": [[*smooth[1], (0.25, 1e16)], [*smooth[2], (0.75, 1e16)], first, smooth[3]],
    }


FAMILIES = _families()


def assert_equals_oracle(measure, diagrams, matrix):
    """Each entry is within 1e-9 of the scale of its own two diagrams."""
    truth = np.array([[expected(measure, a, b) for b in diagrams] for a in diagrams])
    if isinstance(measure, tda.FisherDistance):
        scale = 1.0  # An angle.
    elif isinstance(measure, tda.Distance | tda.BettiKernel) and not isinstance(
        measure, tda.LandscapeDistance | tda.KernelDistance
    ):
        scale = abs(truth)
    elif isinstance(measure, tda.Distance):
        sizes = np.abs([expected(measure, diagram, []) for diagram in diagrams])
        scale = np.maximum.outer(sizes, sizes)
    else:
        # Upright, because in the scale-space kernel a downward bar can cancel an upward one.
        upright = [np.sort(np.reshape(diagram, (-1, 2))) for diagram in diagrams]
        norms = np.sqrt([expected(measure, diagram, diagram) for diagram in upright])
        scale = np.outer(norms, norms)
    assert (np.abs(matrix - truth) <= 1e-9 * scale).all(), (matrix, truth)


def prepared(measure, diagrams):
    return measure.prepare(tda.Bars.from_list(diagrams))


def test_every_built_in_measure_has_an_oracle_and_an_example():
    built_in = {kind for kind in registry(tda.Measure).values() if "tdaflow." in kind.__module__}
    assert built_in == set(ORACLES) == {type(measure) for measure in [*MEASURES, SUM]}


@each(MEASURES)
@pytest.mark.parametrize("family", FAMILIES)
def test_every_tiling_equals_the_oracle(measure, family):
    assert_tilings_equal_oracle(measure, FAMILIES[family])


@each([m for m in MEASURES if isinstance(getattr(m, "kernel", m), GaussianSum)])
@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("crowd", [0, 2])
def test_it_does_not_matter_which_bars_are_on_the_lattice(measure, family, crowd, monkeypatch):
    monkeypatch.setattr(direct, "_CROWD", crowd)
    assert_tilings_equal_oracle(measure, FAMILIES[family])


def assert_tilings_equal_oracle(measure, diagrams):
    size = len(diagrams)
    assert_equals_oracle(measure, diagrams, measure(diagrams))
    whole = prepared(measure, diagrams)
    assert_equals_oracle(measure, diagrams, measure.within(whole))
    for cuts in ([0, 2, size], range(size + 1)):
        blocks = [prepared(measure, diagrams[a:b]) for a, b in pairwise(cuts)]
        tiles = [[measure.between(a, b) for b in blocks] for a in blocks]
        assert_equals_oracle(measure, diagrams, np.block(tiles))
    unarranged = measure.prepare(tda.Bars.from_list(diagrams), partners=1)
    assert_equals_oracle(measure, diagrams, measure.between(whole, unarranged))
    paired, rows = np.empty((size, size)), np.arange(size)
    for turn in range(size):
        turned = prepared(measure, diagrams[turn:] + diagrams[:turn])
        paired[rows, (rows + turn) % size] = measure.paired(whole, turned)
    assert_equals_oracle(measure, diagrams, paired)


@settings(max_examples=4 * settings().max_examples)
@given(st.sampled_from(MEASURES), st.lists(strategies.diagrams(most=4), min_size=2, max_size=3))
def test_any_small_diagrams_equal_the_oracle(measure, diagrams):
    assert_equals_oracle(measure, diagrams, measure(diagrams))


@each(MEASURES)
def test_a_diagonal_tile_is_exactly_symmetric_and_marks_missing_diagrams(measure):
    diagrams = [*FAMILIES["smooth"], None, *FAMILIES["tied"]]
    missing = np.array([diagram is None for diagram in diagrams])
    block = prepared(measure, diagrams)
    tile = measure.within(block)
    np.testing.assert_array_equal(tile, tile.T)
    for matrix in (tile, measure.between(block, block)):
        np.testing.assert_array_equal(np.isnan(matrix), missing[:, None] | missing)
    np.testing.assert_array_equal(np.isnan(measure.paired(block, block)), missing)
    if isinstance(measure, tda.Distance):
        assert (tile.diagonal()[~missing] == 0).all()


@each(MEASURES)
def test_blocks_may_hold_no_diagram_or_no_bar(measure):
    some = FAMILIES["tied"]
    assert measure([]).shape == (0, 0)
    assert measure([], some).shape == (0, 5)
    assert measure(some, []).shape == (5, 0)
    assert measure.paired(prepared(measure, []), prepared(measure, [])).shape == (0,)
    assert_equals_oracle(measure, [[], []], measure([[], []]))


@each(MEASURES)
def test_a_prepared_block_travels_and_knows_its_size(measure):
    bars = tda.Bars.from_list(np.sort(np.random.default_rng(1).uniform(0, 8, (40, 20, 2))))
    before = bars.points.copy()
    block = measure.prepare(bars)
    packed = pickle.dumps(block)
    np.testing.assert_array_equal(measure.within(pickle.loads(packed)), measure.within(block))
    np.testing.assert_array_equal(bars.points, before)
    assert sys.getsizeof(block) == pytest.approx(len(packed), rel=0.05, abs=500)
    assert sys.getsizeof(block) < 2 * len(bars) * measure.cost(20).nbytes
    assert measure.cost(0).pair > 0


@each([*MEASURES, SUM, tda.Bottleneck(homology_weights={1: 2})])
def test_a_measure_survives_json(measure):
    copy = tda.Measure.from_dict(json.loads(json.dumps(measure.to_dict(), allow_nan=False)))
    assert copy == measure
    assert hash(copy) == hash(measure)


@each(MEASURES)
def test_infinite_bars_are_dropped_cut_kept_or_refused(measure):
    given, other = [(0, 2), (1, np.inf)], [(0, 3), (2, np.inf)]
    for essential, a, b in (("drop", [(0, 2)], [(0, 3)]), (5, [(0, 2), (1, 5)], [(0, 3), (2, 5)])):
        assert measure.replace(essential=essential)([given], [other]) == measure([a], [b])
    if getattr(measure, "distance", measure).keeps_infinite:
        assert measure([given], [other]) == pytest.approx(expected(measure, given, other))
    else:
        with pytest.raises(tda.InputError, match="essential"):
            measure([given])
        assert np.isfinite(tda.fit(measure, [given, other])([given, other])).all()


def _population():
    rng = np.random.default_rng(2)
    grid = [np.sort(rng.integers(0, 5, (rng.integers(4), 2))) for _ in range(20)]
    return grid + [np.sort(rng.uniform(0, 4, (rng.integers(6), 2))) for _ in range(20)]


@settings(max_examples=4 * settings().max_examples)
@given(
    st.sampled_from([measure for measure in MEASURES if measure.is_metric]),
    st.lists(strategies.diagrams(), min_size=3, max_size=6),
)
def test_a_metric_obeys_the_axioms(measure, diagrams):
    matrix = measure(diagrams, [diagram[::-1] for diagram in diagrams])
    slack = 1e-9 * matrix.max() + 1e-12
    assert (matrix >= 0).all()
    assert (matrix.diagonal() <= slack).all()
    assert (abs(matrix - matrix.T) <= slack).all()
    assert (matrix[:, None] <= matrix[:, :, None] + matrix + slack).all()


@settings(max_examples=4 * settings().max_examples)
@given(
    st.sampled_from([measure for measure in MEASURES if measure.definiteness != "indefinite"]),
    st.lists(strategies.diagrams(), max_size=5),
)
def test_a_measure_is_as_definite_as_it_says(measure, diagrams):
    matrix = measure(diagrams + _population())
    if isinstance(measure, tda.Distance):
        matrix = -(matrix**measure.negative_type)
    if measure.definiteness == "conditionally positive":
        centring = np.eye(len(matrix)) - 1 / len(matrix)
        matrix = centring @ matrix @ centring
    eigenvalues = np.linalg.eigvalsh(matrix)
    assert eigenvalues[0] >= -1e-9 * eigenvalues[-1]


def test_a_sum_of_kernels_equals_its_oracle():
    diagrams = FAMILIES["smooth"]
    truth = [[expected(SUM, a, b) for b in diagrams] for a in diagrams]
    np.testing.assert_allclose(SUM({0: diagrams, 1: diagrams}), truth, rtol=1e-9)
