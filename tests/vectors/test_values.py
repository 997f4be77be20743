"""Values worked out by hand or by brute force, and those of other libraries."""

import math
import pickle
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import tdaflow as tda
from tdaflow.core.landscapes import landscapes
from tdaflow.core.memory import budgeted
from tdaflow.vectors.gaussians import pixel_masses
from tests import strategies
from tests.vectors import oracles

THREE = [(0, 2), (1, 4), (3, 3.5)]
IMAGE = tda.PersistenceImage(0.5, 2, births=(-1, 1), lifetimes=(0, 4), essential="drop")


@pytest.mark.parametrize(
    ("spec", "diagram", "wanted"),
    [
        (IMAGE, [], [[0, 0], [0, 0]]),
        (IMAGE, [(0, 1), (0, 3), (0, np.inf)], [[0.48810736410970434, 1.3774621163324634]] * 2),
        (tda.ScaleSpaceMap(0.5, 4, (0, 3)), [(2, 2), (2, 2)], np.zeros((4, 4))),
        (tda.BettiCurve(5, (0, 4)), THREE, [1, 2, 1, 2, 0]),
        (tda.TopologicalVector(3), THREE, [1, 0.25, 0.25]),
        (tda.PathSignature("landscape", 2, 1, (0, 4)), THREE[:2], [4, 0, 8, -3, 3, 0]),
        (tda.Landscape(1, 3, (1, 3)), [(0, 1e16)], [[1, 2, 3]]),
        (tda.Silhouette(3, (1, 3), p=40), [(0, 1e16)], [1, 2, 3]),
        (tda.BettiCurve(3, (1, 3)), [(-1e308, 1e308)], [1, 1, 1]),
        (tda.LandscapeNorm(50), [(0, 2e10)], 1e10 * (2e10 / 51) ** (1 / 50)),
    ],
)
def test_known_values(spec, diagram, wanted):
    assert_allclose(spec([diagram])[0], wanted, 1e-13, 1e-14)


def test_a_gaussian_narrower_than_a_pixel_keeps_its_mass():
    image = tda.PersistenceImage(0.05, (2, 3), births=(0, 2), lifetimes=(0, 3))
    assert image([[(1, 2)]]).sum() == pytest.approx(1, 1e-14)


def test_a_ragged_batch_is_not_padded():
    diagrams = [[(0, 1)], [], [(0, 2), (1, 3), (2, 5)]]
    assert_array_equal(tda.TotalPersistence()(diagrams), [1, 0, 7])


@given(st.integers(2, 60), strategies.smooth, st.floats(1e-6, 50))
def test_a_bar_that_starts_and_ends_on_the_grid_covers_only_its_start(resolution, low, width):
    spec = tda.BettiCurve(resolution, (low, low + width))
    curves = spec([[bar] for bar in pairwise(spec.grid())])
    assert_array_equal(curves, np.eye(resolution - 1, resolution))


@given(strategies.diagrams(infinite=True), st.booleans())
def test_exact_betti_steps(diagram, normalize):
    missing, steps = tda.BettiCurve(normalize=normalize).exact([None, diagram])
    times = np.unique(diagram[np.isfinite(diagram)])
    heights = np.array([oracles.betti(diagram, t) for t in times], float)
    changes = np.diff(heights, prepend=0) != 0
    heights /= heights.max(initial=1) if normalize else 1
    assert missing is None
    assert_array_equal(steps, np.column_stack([times, heights])[changes])


@given(st.lists(strategies.diagrams(most=9), max_size=3), st.sampled_from([1, 2, 9]))
def test_exact_landscape_breakpoints(diagrams, most):
    for diagram, layers in zip(diagrams, tda.Landscape(most).exact(diagrams), strict=True):
        assert all(layer[:, 1].any() and (np.diff(layer[:, 0]) >= 0).all() for layer in layers)
        for t in oracles.corners(diagram):
            heights = [np.interp(t, *layer.T) for layer in layers] + [0] * (most - len(layers))
            assert_allclose(heights, oracles.layers(diagram, t, most), atol=1e-12)


def test_an_exact_landscape_too_large_for_memory_is_refused():
    crossing = tda.Bars.from_list([np.arange(10**6)[:, None] + (0, 10**7)])
    with budgeted(2**24), pytest.raises(tda.TooLargeError, match="fewer layers"):
        landscapes(crossing)


@pytest.mark.parametrize("decimals", [1, 2, 12])
@pytest.mark.parametrize("widths", [(1, 1), (0, 1), (1, 0)])
def test_topological_vector_of_a_tight_cluster(decimals, widths):
    bars = (np.random.default_rng(0).random((150, 2)) * widths + (0, 4)).round(decimals)
    spec = tda.TopologicalVector(5)
    assert_array_equal(spec([bars])[0], oracles.expected(spec, bars.tolist()))


def test_sums_do_not_depend_on_where_pieces_are_cut():
    bars = np.sort(np.random.default_rng(0).uniform(-3, 7, (12_000, 2)))
    for spec in (IMAGE, tda.ScaleSpaceMap(1, 5, (0, 4)), tda.Atol(centres=oracles.CENTRES)):
        parts = spec(np.split(bars, 4000)).sum(axis=0)
        assert_allclose(spec([bars])[0], parts, 1e-11, 1e-10)


def test_signatures_do_not_depend_on_where_a_block_is_sliced():
    rng = np.random.default_rng(0)
    diagrams = [np.sort(rng.random((size, 2))) for size in (0, 3000, 0, 9000, 5, 2000, 0)]
    spec = tda.PathSignature(span=(0, 1))
    assert_array_equal(spec(diagrams), np.concatenate([spec([diagram]) for diagram in diagrams]))


def test_what_a_spec_remembers_stays_out_of_its_copies():
    spec, twin = tda.BettiCurve(3, (0, 2)), tda.BettiCurve(3, (0, 2))
    assert spec([THREE]).tolist() == [[1, 2, 1]]
    assert (spec, hash(spec), pickle.dumps(spec)) == (twin, hash(twin), pickle.dumps(twin))
    for copy in (spec.replace(resolution=2), spec.model_copy(update={"resolution": 2})):
        assert copy([THREE]).tolist() == [[1, 1]]
    with pytest.raises(ValueError, match="read-only"):
        spec.grid()[0] = 1


def test_gaussians_are_accurate_to_rounding():
    centres = np.linspace(-10, 10, 20_001)
    wanted = [math.erfc(centre / math.sqrt(2)) / 2 for centre in centres]
    assert_allclose(pixel_masses(centres, np.array([-1e300, 0]), 1.0)[0], wanted, 0, 5e-16)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: tda.BettiCurve()([THREE]), "has no span.*tdaflow.fit"),
        (lambda: tda.BettiCurve(10**12), "resolution"),
        (lambda: tda.Atol(size=3, centres=[(0, 1)]), "size is 3"),
        (lambda: tda.BagOfWords(centres=[(0, 1)], variant="stable"), "variances and priors"),
        (lambda: tda.BagOfWords(centres=[(0, 1)], variant="weighted")([THREE]), "has no ramp"),
        (lambda: tda.PathSignature("betti", time=False), "time=True"),
        (lambda: tda.PathSignature(level=16), "too many"),
    ],
)
def test_parameters_that_cannot_work_are_explained(make, message):
    with pytest.raises(tda.SpecError, match=message):
        make()


def test_a_result_too_large_for_memory_is_refused():
    huge = IMAGE.replace(resolution=10**6)
    for run in (huge, lambda diagrams: tda.describe(diagrams, huge)):
        with pytest.raises(tda.TooLargeError, match="PersistenceImage"):
            run([THREE])


@pytest.fixture(scope="module")
def diagrams():
    rng = np.random.default_rng(0)
    return [np.sort(rng.random((count, 2))) for count in (1, 5, 12)]


@pytest.fixture(scope="module")
def gudhi():
    return pytest.importorskip("gudhi.representations")


def test_curves_and_entropy_agree_with_gudhi(gudhi, diagrams):
    grid = {"resolution": 30, "sample_range": [0, 1]}
    for ours, theirs, factor in [
        (tda.BettiCurve(30, (0, 1)), gudhi.BettiCurve(**grid), 1),
        (tda.Landscape(4, 30, (0, 1)), gudhi.Landscape(4, **grid), math.sqrt(2)),
        (tda.Silhouette(30, (0, 1)), gudhi.Silhouette(np.ptp, **grid), math.sqrt(2)),
        (tda.Entropy(), gudhi.Entropy(), 1),
    ]:
        wanted = theirs.fit_transform(diagrams) / factor
        assert_allclose(ours(diagrams).reshape(3, -1), wanted, atol=1e-14)


@pytest.mark.parametrize("transform", "RST")
def test_polynomials_agree_with_gudhi(gudhi, diagrams, transform):
    ours = tda.ComplexPolynomial(6, transform)(diagrams) @ (1, 1j)
    assert_allclose(ours, gudhi.ComplexPolynomial(transform, 6).transform(diagrams), 1e-12)


@pytest.mark.parametrize("contrast", ["laplacian", "gaussian", "indicator"])
def test_atol_agrees_with_gudhi(gudhi, diagrams, contrast):
    from sklearn.cluster import KMeans

    theirs = gudhi.Atol(KMeans(3, random_state=0), contrast=contrast).fit(diagrams)
    ours = tda.Atol(centres=theirs.centers, contrast=contrast)
    assert_allclose(ours(diagrams), theirs.transform(diagrams), 1e-11)


def test_images_agree_with_persim(diagrams):
    persim = pytest.importorskip("persim")
    imager = persim.PersistenceImager((0, 1), (0, 1), 0.25, kernel_params={"sigma": 0.1**2})
    ours = tda.PersistenceImage(0.1, 4, (0, 1), (0, 1))
    assert_allclose(ours(diagrams), imager.transform(diagrams), atol=1e-14)
