import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import tdaflow as tda
from tdaflow.core.training import Training
from tdaflow.lazy.fit import training

LEARNERS = [
    tda.BettiCurve(),
    tda.Landscape(),
    tda.Silhouette(),
    tda.PersistenceImage(),
    tda.ScaleSpaceMap(),
    tda.TentFunctions(),
    tda.PathSignature(),
    tda.Atol(4, sample=200),
    *(tda.BagOfWords(4, variant=v, sample=200) for v in ("plain", "weighted", "stable")),
]
every_learner = pytest.mark.parametrize("spec", LEARNERS, ids=lambda spec: spec.yaml_name)


def drawn(seed, count=40):
    rng = np.random.default_rng(seed)
    return [np.sort(rng.random((rng.integers(30), 2))).round(2) for _ in range(count)]


def test_a_span_is_that_of_the_finite_values():
    diagrams = [[(0, 2), (1, np.inf)], [(0, 2), (1, 4), (3, 3.5)], None, []]
    assert tda.fit(tda.BettiCurve(), diagrams).span == (0, 4)
    landscape = tda.fit(tda.Landscape(), diagrams)
    assert landscape.essential > 4
    assert landscape.span == (0, landscape.essential)


def test_fields_that_are_set_stay():
    diagrams = [[(1, 3), (2, 10)]]
    image = tda.fit(tda.PersistenceImage(resolution=4, births=(0, 40)), diagrams)
    assert (image.births, image.lifetimes, image.sigma) == ((0, 40), (0, 8), 10)
    tents = tda.fit(tda.TentFunctions(4, origin=-10), diagrams)
    assert (tents.origin, tents.delta) == (-10, 3)
    words = tda.fit(tda.BagOfWords(centres=[(0, 1)], variant="weighted"), diagrams)
    assert words.centres == ((0, 1),)
    assert_allclose(words.ramp, (2.3, 7.7))


def test_a_descriptor_learns_only_from_its_homology():
    diagrams = [[[(0, 9)], [(2, 3)]]]
    fitted = tda.fit({"all": tda.BettiCurve(), "loops": tda.BettiCurve(homology=1)}, diagrams)
    assert (fitted["all"].span, fitted["loops"].span) == ((0, 9), (2, 3))


def test_an_image_of_equal_births_keeps_the_mass_of_its_bars():
    diagrams = [[(0, 1), (0, 2)], [(0, 4)]]
    assert tda.fit(tda.PersistenceImage(), diagrams)(diagrams)[0].sum() == pytest.approx(3, 1e-5)


@every_learner
def test_fit_depends_on_neither_chunks_nor_the_order_of_bars(spec):
    diagrams = drawn(0)
    other = tda.Diagrams.from_list([diagram[::-1] for diagram in diagrams]).chunk(sample=7)
    assert tda.fit(spec, other) == tda.fit(spec, diagrams)


def test_fit_on_a_cluster_gives_the_same(client):
    diagrams = tda.Diagrams.from_list(drawn(0))
    spec = tda.BagOfWords(4, sample=200)
    assert tda.fit(spec, diagrams.chunk(sample=20)) == spec.fitted(Training.of(diagrams.to_bars()))


def test_the_seed_decides_the_sample():
    first, second = (tda.fit(tda.Atol(4, sample=50, seed=seed), drawn(0)) for seed in (0, 1))
    assert first.centres != second.centres


def test_bars_are_drawn_in_proportion_to_their_weight():
    source = training(tda.Diagrams.from_list([[(0, 0.25)] * 8 + [(0, 1), (0, 0)]] * 2000))
    assert len(source.sample_bars(10**6)) == 20_000
    for weigh, shares in ((None, [0.1, 0.8, 0.1]), (lambda bars: bars.lifetimes, [2 / 3, 1 / 3])):
        counts = np.unique(source.sample_bars(3000, 0, weigh)[:, 1], return_counts=True)[1]
        assert_allclose(counts / 3000, shares, atol=0.04)


@pytest.mark.parametrize("variant", ["plain", "stable"])
def test_a_codebook_finds_the_clusters(variant):
    rng = np.random.default_rng(0)
    diagrams = [np.array([(0, 2), (5, 9), (5, 9)]) + rng.normal(0, 0.1, (3, 2)) for _ in range(200)]
    words = tda.fit(tda.BagOfWords(2, variant=variant, sampling="uniform"), diagrams)
    assert_allclose(words.centres, [(0, 2), (5, 4)], atol=0.03)
    if variant == "stable":
        assert_allclose(words.priors, [1 / 3, 2 / 3])
        assert_allclose(words.variances, [(0.01, 0.02)] * 2, 0.3)


@every_learner
@pytest.mark.filterwarnings("error")
def test_the_user_learns_when_data_leaves_a_fitted_range(spec):
    fitted = tda.fit(spec, drawn(0))
    tda.describe(drawn(1), fitted).compute()
    for moved in ([d + 5 for d in drawn(1)], [d * 10 for d in drawn(1)]):
        with pytest.warns(tda.DataWarning, match="largely outside"):
            lazy = tda.describe(moved, fitted).values
        with pytest.warns(tda.DataWarning, match=type(spec).__name__):
            fitted(moved)
        assert_array_equal(fitted.replace(warn_outside=False)(moved), lazy)


@pytest.mark.filterwarnings("error")
def test_a_range_chosen_on_purpose_gives_no_warning():
    for spec in (tda.BettiCurve(span=(5, 6)), tda.PersistenceImage(lifetimes=(0, 0.01))):
        fitted = tda.fit(spec, drawn(0))
        assert not fitted.warn_outside
        tda.describe(drawn(1), fitted).compute()


def test_infinite_bars_count_as_out_of_range_by_their_births():
    fitted = tda.fit(tda.BettiCurve(), [[(1, np.inf), (3, np.inf)]])
    assert_array_equal(fitted.share_outside(tda.Bars.from_list([[(2, np.inf)]])), [0])
    with pytest.warns(tda.DataWarning, match="largely outside"):
        fitted([[(7, np.inf)]])


def test_an_embedding_is_learned_from_the_selected_series_alone():
    waves = [np.sin(np.arange(200) / scale) for scale in (2, 2, 9, 9)]
    series = tda.Collection.from_loaders([lambda: waves[:3], lambda: waves[3:]], [3, 1], "sample")
    assert tda.fit(tda.Takens(), series[2:]) == tda.fit(tda.Takens(), waves[2:])
    assert tda.fit(tda.Takens(), series[2:]) != tda.fit(tda.Takens(), waves[:2])


def test_labels_with_an_index_go_by_it():
    diagrams = tda.Diagrams.from_list([[], [], []])
    labels = xr.DataArray(["c", "a", "b", "d"], {"sample": [2, 0, 1, 3]})
    assert training(diagrams, labels).labels.tolist() == ["a", "b", "c"]
    with pytest.raises(tda.InputError, match="other entries along 'sample'"):
        training(diagrams, labels[1:])
    with pytest.raises(tda.InputError, match="2 of the labels are missing"):
        training(diagrams, ["a", np.nan, ""])


def test_the_terms_of_a_sum_are_fitted_with_its_essential():
    diagrams = tda.Diagrams.from_list([[(0, np.inf)], [(10, np.inf), (0, np.inf)]], homology=0)
    kernel = tda.KernelSum({0: tda.ExponentialKernel(tda.BettiDistance())}, essential=15)
    assert tda.fit(kernel, diagrams).kernels[0].sigma == 5
