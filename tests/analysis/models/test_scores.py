"""The two-sample test and the cross-validated score."""

from itertools import combinations

import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.svm import SVC

import tdaflow as tda
from tdaflow.analysis.models.search import Search
from tests.lazy.pairs.toys import Gap, counted, gaps, lines


def discrepancy(kernel, group):
    rest = [i for i in range(len(kernel)) if i not in group]
    within = sum(np.mean([kernel[p] for p in combinations(g, 2)]) for g in (group, rest))
    return within - 2 * np.mean([kernel[i, j] for i in group for j in rest])


@pytest.mark.parametrize("profile", [np.negative, lambda distance: np.exp(-distance / 4)])
def test_the_test_approaches_the_exact_permutation_test_in_one_pass(profile):
    lengths = [1, 2, 6, 2, 5, 7, 9]
    kernel = profile(gaps(lengths))
    every = np.array([discrepancy(kernel, group) for group in combinations(range(7), 3)])
    matrix = profile(tda.pairwise(lines([None, *lengths, 3]), Gap(), tile=5))
    with counted() as work:
        result = tda.mmd_test(matrix, [*"aaaabbbb", None], permutations=3000)
    assert work["tiles"] == 3 + 4  # Beyond the pass, the diagonal and the first row.
    assert result.left_out == 2
    assert_allclose(result.statistic, every[0])
    assert np.abs(result.null.values[:, None] - every).min(axis=1).max() < 1e-12
    assert_allclose(result.pvalue, np.mean(every >= every[0] - 1e-12), atol=0.03)
    assert_allclose(tda.mmd_test(matrix.compute(), [*"aaaabbbb", None], 3000).null, result.null)


def test_equal_diagrams_give_no_evidence():
    assert tda.mmd_test(np.full((30, 30), 0.1), np.arange(30) < 11).pvalue == 1


@pytest.mark.parametrize("penalties", [[0.1, 10], [1000, 1, 100, 10]])
def test_the_score_is_that_of_a_nested_search_in_scikit_learn(diagrams, penalties):
    matrix, labels = tda.pairwise(diagrams[:90], tda.BettiKernel()), diagrams[:90]["sort"].values
    result = tda.cross_validate(matrix, "sort", folds=3, c=penalties)
    kernel, expected = matrix.values, np.empty_like(labels)
    for train, test in StratifiedKFold(3, shuffle=True, random_state=0).split(labels, labels):
        scaled = kernel / -kernel[np.ix_(train, train)].mean()
        inner = StratifiedKFold(5, shuffle=True, random_state=0)
        search = GridSearchCV(SVC(kernel="precomputed"), {"C": penalties}, cv=inner)
        search.fit(scaled[np.ix_(train, train)], labels[train])
        expected[test] = search.predict(scaled[np.ix_(test, train)])
    assert_array_equal(result.prediction[0], expected)
    assert_allclose(result.score, np.mean(expected == labels))


def test_each_fold_chooses_the_matrix_that_tells_whatever_its_scale():
    rng = np.random.default_rng(1)
    lengths = rng.uniform(1, 9, 60)
    matrices = {"noise": -gaps(rng.uniform(size=60)), "signal": -1e-9 * gaps([None, *lengths[1:]])}
    result = tda.cross_validate(matrices, 1e6 * lengths, "svr", folds=3, repeats=2, c=[1, 10])
    assert (result["matrix"] == "signal").all()
    assert result.score > 0.98
    assert_allclose(result.prediction[1], 1e6 * lengths[1:], atol=6e5)


def test_folds_along_time_keep_neighbouring_windows_together():
    rng = np.random.default_rng(0)
    drifting = -tda.pairwise(lines(range(60)), Gap()).rename(sample="time")
    walk = np.cumsum(rng.normal(size=60))
    assert tda.cross_validate(drifting, walk, "svr", folds=3, c=10, shuffle=True).score > 0.7
    assert tda.cross_validate(drifting, walk, "svr", folds=3, c=10).score < 0


def overlapping(seed, length=260):
    """The kernel of windows of noise, which slide along ``step``."""
    noise = xr.DataArray(np.random.default_rng(seed).normal(size=length), dims="step")
    diagrams = tda.persistence(tda.windows(noise, 20, 2, dim="step"), tda.Sublevel())
    return tda.pairwise(diagrams.sel(homology=0), tda.BettiKernel()).compute()


def test_no_fold_trains_on_a_sample_that_it_tests(monkeypatch):
    matrix, seen, splits = overlapping(0), [], Search.splits

    def watched(search, rows, *rest):
        found = splits(search, rows, *rest)
        seen.extend((rows[train], rows[test]) for train, test in found)
        return found

    monkeypatch.setattr(Search, "splits", watched)
    tda.cross_validate(matrix, np.arange(len(matrix)) // 30 % 2, folds=3, c=1)
    assert len(seen) == 3 + 3 * 5
    assert min(np.abs(train[:, None] - test).min() for train, test in seen if len(train)) == 10
    with pytest.raises(tda.InputError, match="share no sample"):
        tda.cross_validate(matrix[:14, :14], np.arange(14.0), "svr", folds=2)


def test_overlapping_windows_of_one_noise_do_not_differ():
    halves = np.arange(121) < 60
    results = [tda.mmd_test(overlapping(seed), halves, 99) for seed in range(20)]
    assert results[0].left_out == 121 - 13
    assert sum(result.pvalue <= 0.05 for result in results) <= 3


def test_a_kernel_that_has_seen_the_labels_is_refused(diagrams):
    few, image = diagrams[:30], tda.PersistenceImage(resolution=4)
    learned = tda.fit(tda.WkpiKernel(image), few, "sort")
    with pytest.raises(tda.InputError, match="learned its weights from labels"):
        tda.cross_validate(tda.pairwise(few, learned), "sort", folds=2)
    for fair in (
        tda.pairwise(diagrams[30:60], learned).drop_attrs(),
        tda.pairwise(few, learned.replace(mixture=[(0, 0, 9, 9, 1)])),
    ):
        assert 0 <= tda.cross_validate(fair, "sort", folds=2, c=1).score <= 1


def test_labels_are_matched_by_their_index_and_blank_ones_are_left_out():
    matrix = -tda.pairwise(lines(range(12)), Gap()).assign_coords(sample=np.arange(12))
    labels = xr.DataArray([*"aaaaa", "", "", *"bbbbb"], {"sample": np.arange(12)})
    for given in (labels, labels[::-1], [*"aaaaa", np.nan, None, *"bbbbb"]):
        result = tda.cross_validate(matrix, given, folds=2, c=10)
        assert (result.left_out, "".join(result.prediction[0].values)) == (2, "aaaaabbbbb")
    with pytest.raises(tda.InputError, match="of other entries"):
        tda.mmd_test(matrix, labels.assign_coords(sample=np.arange(1, 13)))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"labels": np.arange(12) / 7}, "model='svr'"),
        ({"labels": "kind"}, "no coordinate 'kind'"),
        ({"labels": [0, 1]}, "one label for each"),
        ({"labels": ["a", "b"] * 6, "model": "svr"}, "finite numbers"),
        ({"labels": [0, 1] * 6, "c": [0]}, "above 0"),
    ],
)
def test_unfit_labels_and_penalties_are_named(arguments, message):
    with pytest.raises(tda.TdaflowError, match=message):
        tda.cross_validate(-gaps(range(12)), folds=2, **arguments)
