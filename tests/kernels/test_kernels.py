"""Fitting, nesting and normalising kernels, and the routes that larger diagrams take."""

import sys
import warnings

import numpy as np
import pytest

import tdaflow as tda

PAIRS = [[(0, 2), (3, 6)], [(0, 4), (3, 8)], [(1, 2), (4, 6)]]


@pytest.mark.parametrize("s", [3, 0.1, 0.02, 0.001])
@pytest.mark.parametrize("tail", [1, -1], ids=["uniform", "heavy tails"])
def test_kept_features_strips_and_direct_sums_all_equal_the_formula(s, tail):
    rng = np.random.default_rng(0)
    diagrams = [np.sort(rng.random((size, 2)) ** tail) for size in (90, 70, 0, 110, 80)]
    diagrams[1] += 0.3
    diagrams[4][:60] = diagrams[0][:60]

    def total(a, b, weight):
        squares = np.square(a[:, None] - b).sum(axis=2)
        return weight(a) @ np.exp(-squares / (2 * s**2)) @ weight(b)

    def ones(diagram):
        return np.ones(len(diagram))

    formulas = {
        tda.ScaleSpaceKernel(s**2 / 4): lambda a, b: (
            (total(a, b, ones) - total(a, b[:, ::-1], ones)) / (2 * np.pi * s**2)
        ),
        tda.WeightedGaussianKernel(s, c=2): lambda a, b: total(
            a, b, lambda diagram: np.arctan(2 * np.diff(diagram)[:, 0])
        ),
    }
    for kernel, formula in formulas.items():
        truth = np.array([[formula(a, b) for b in diagrams] for a in diagrams])
        close = {"rtol": 0, "atol": 1e-11 * truth.max()}
        np.testing.assert_allclose(kernel(diagrams), truth, **close)
        np.testing.assert_allclose(kernel(diagrams[:2], diagrams[2:]), truth[:2, 2:], **close)
        a, b = (kernel.prepare(tda.Bars.from_list(part)) for part in (diagrams[:2], diagrams[3:]))
        np.testing.assert_allclose(kernel.between(a, b), truth[:2, 3:], **close)
        np.testing.assert_allclose(kernel.within(a), truth[:2, :2], **close)
        np.testing.assert_allclose(kernel.paired(a, b), truth[[0, 1], [3, 4]], **close)


def test_a_narrow_kernel_does_not_keep_its_many_features():
    bars = tda.Bars.from_list(np.sort(np.random.default_rng(1).random((100, 100, 2))))
    kernel = tda.WeightedGaussianKernel(0.01, c=1)
    assert sys.getsizeof(kernel.prepare(bars)) < len(bars) * kernel.cost(100).nbytes


def test_outliers_do_not_stretch_the_lattice():
    diagrams = np.sort(np.random.default_rng(1).standard_cauchy((300, 50, 2)))
    kernel = tda.fit(tda.ScaleSpaceKernel(), diagrams)
    crowd = kernel.prepare(tda.Bars.from_list(diagrams)).summary.crowd
    assert crowd.features is not None
    assert 0 < len(crowd.strays.weights) < len(crowd.masses.weights) / 10


@pytest.mark.parametrize("kind", [tda.LinearKernel, tda.GaussianKernel])
def test_a_nested_descriptor_warns_once_through_the_caller(kind):
    kernel, messages = tda.fit(kind(tda.BettiCurve()), PAIRS), []
    with warnings.catch_warnings(action="error"):
        kernel.prepare(tda.Bars.from_list([[(50, 60)]]), messages.append)
    assert len(messages) == 1
    assert "largely outside the span" in messages[0]


def test_the_fisher_kernel_can_be_indefinite_and_says_so():
    kernel = tda.FisherKernel(sigma=1, t=1)
    gram = kernel([[(1, 2), (1, 2)], [(0, 2)], [(2, 3)]])
    truth = [0.9613520653436626, 0.9286163765649975, 0.7578887498752598]
    np.testing.assert_allclose(gram[np.triu_indices(3, 1)], truth, rtol=1e-12)
    assert np.linalg.eigvalsh(gram)[0] == pytest.approx(-0.01149709320553187)
    assert kernel.definiteness == "indefinite"


def test_fit_takes_bandwidths_from_the_median_distance_between_bars():
    assert tda.fit(tda.FisherDistance(), PAIRS).sigma == 5
    assert tda.fit(tda.ScaleSpaceKernel(), PAIRS).sigma == 25 / 4
    kernel = tda.fit(tda.WeightedGaussianKernel(p=2), PAIRS)
    assert (kernel.sigma, kernel.c, kernel.tau) == (5, pytest.approx(2.5**-2), None)


@pytest.mark.parametrize(
    ("kernel", "exponent"),
    [
        (tda.SlicedWassersteinKernel(), 1),
        (tda.FisherKernel(), 1),
        (tda.WeightedGaussianKernel(tau="median"), 0.5),
        (tda.ExponentialKernel(tda.FisherDistance()), 1),
        (tda.GaussianKernel(tda.Landscape()), 0.5),
    ],
    ids=repr,
)
def test_fit_scales_a_kernel_to_the_median_distance(kernel, exponent):
    with pytest.raises(tda.SpecError, match=r"tdaflow\.fit"):
        kernel(PAIRS)
    pairs = np.array(PAIRS) ** 1.1  # So that no two distances are equal.
    fitted = tda.fit(kernel, [*pairs, None])
    assert not fitted.unset()
    assert tda.fit(fitted, [[(0, 99)]]) == fitted
    assert np.median(fitted(pairs)[np.triu_indices(3, 1)]) == pytest.approx(np.exp(-exponent))


@pytest.mark.parametrize("diagrams", [[[], []], [[(0, 1)]], [None, []]])
def test_fit_copes_with_data_that_has_no_scale(diagrams):
    for kernel in (tda.WeightedGaussianKernel(tau="median"), tda.FisherKernel()):
        assert np.isfinite(tda.fit(kernel, diagrams)(PAIRS)).all()


def test_fit_and_the_rule_for_infinite_bars_reach_a_nested_spec():
    cycles = [[(0, np.inf)], [(10, np.inf), (0, np.inf)]]
    kernel = tda.ExponentialKernel(tda.BettiDistance())
    assert tda.fit(kernel, cycles) == tda.ExponentialKernel(tda.BettiDistance(essential=11), 1)
    assert tda.fit(kernel.replace(essential=15), cycles).sigma == 5
    assert tda.GaussianKernel(tda.BettiCurve()).unset() == ["vectoriser.span", "sigma"]
    both = tda.KernelSum({0: kernel, 1: tda.ScaleSpaceKernel()}, essential=15)
    assert both.unset() == ["kernels.0.sigma", "kernels.1.sigma"]
    assert tda.fit(both, [[diagram, []] for diagram in cycles]).kernels[0].sigma == 5


@pytest.mark.parametrize(
    ("build", "reason"),
    [
        (lambda: tda.BettiKernel(cosine=True), "diagonal, which is 0"),
        (lambda: tda.ExponentialKernel(tda.Bottleneck(homology_weights={0: 1})), "one diagram"),
        (lambda: tda.LinearKernel(tda.TotalPersistence(homology=1)), "one diagram"),
        (lambda: tda.ExponentialKernel(tda.BettiKernel()), "not a distance"),
        (lambda: tda.KernelDistance(tda.BettiKernel()), "distance of the same name"),
        (lambda: tda.KernelSum({0: "betti_kernel"}, homology_weights={1: 1}), "same dimensions"),
    ],
)
def test_a_kernel_that_makes_no_sense_is_refused(build, reason):
    with pytest.raises(tda.SpecError, match=reason):
        build()


def test_cosine_has_a_unit_diagonal_except_for_empty_diagrams():
    gram = tda.ScaleSpaceKernel(1, cosine=True)([*PAIRS, [], None])
    np.testing.assert_array_equal(gram.diagonal(), [1, 1, 1, 0, np.nan])
    assert (gram[3, :4] == 0).all()


def test_wkpi_puts_its_weight_where_the_classes_differ():
    rng = np.random.default_rng(3)
    labels = np.arange(60) % 2

    def diagram(label):
        births = np.append(rng.uniform(6, 10, 8), 1 + rng.normal(0, 0.1))
        lifetimes = np.append(rng.uniform(1, 9, 8), 4 + 2 * label)
        return np.stack([births, births + lifetimes], axis=1)

    diagrams = [diagram(label) for label in labels]
    image = tda.PersistenceImage(0.5, 10, births=(0, 10), lifetimes=(0, 10))
    kernel = tda.fit(tda.WkpiKernel(image), diagrams[:40], labels=labels[:40])
    assert kernel.weights().sum() == pytest.approx(1)
    learned = kernel.replace(mixture=kernel.mixture[:-1]).weights()  # The last Gaussian is flat.
    assert learned[:4].sum() > 0.9 * learned.sum()
    nearest = kernel(diagrams[40:], diagrams[:40]).argmax(axis=1)
    np.testing.assert_array_equal(labels[nearest], labels[40:])
    for useless in (None, 0 * labels):
        with pytest.raises(tda.InputError, match="at least two classes"):
            tda.fit(tda.WkpiKernel(image), diagrams, labels=useless)


def test_wkpi_loses_nothing_to_even_weights_on_fine_images(data):
    graphs = tda.read_tu(data / "tu/MUTAG.zip")
    cycles = tda.persistence(graphs, tda.GraphFiltration("ricci", extended=True))[:, 1].compute()
    scores = []
    for mixture in (None, [(0, 0, 1e6, 1e6, 1)]):
        kernel = tda.fit(tda.WkpiKernel(mixture=mixture), cycles, "label")
        gram = tda.pairwise(cycles, kernel).drop_attrs()  # The score is flattered, yet can fall.
        scores.append(tda.cross_validate(gram, "label", folds=5)["score"])
    assert scores[0] > scores[1] - 0.03
