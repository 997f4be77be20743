"""Kernel PCA, ridge and Nyström features agree with scikit-learn in memory."""

import dask.array as da
import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.decomposition import KernelPCA
from sklearn.kernel_ridge import KernelRidge
from sklearn.preprocessing import KernelCenterer
from sklearn.svm import SVC, SVR

import tdaflow as tda
from tdaflow.analysis.models.products import symmetric_times
from tests.lazy.pairs.toys import Gap, counted, lines


def test_kernel_pca_embeds_and_projects_as_scikit_learn_does(diagrams, kernel_of, route):
    known, new = diagrams[:260], diagrams[260:]
    model = tda.kernel_pca(kernel_of(known), 4)
    oracle = KernelPCA(4, kernel="precomputed", eigen_solver="dense")
    assert_allclose(model.embedding, oracle.fit_transform(kernel_of(known).values), atol=1e-6)
    assert_allclose(model.eigenvalue, oracle.eigenvalues_)
    assert_array_equal(model.embedding["sort"], known["sort"])
    projected = tda.project(model, kernel_of(new, known))
    assert projected.dims == ("sample", "component")
    assert_allclose(projected, oracle.transform(kernel_of(new, known).values), atol=1e-6)


@pytest.mark.parametrize("alpha", [1e-4, 10])
def test_kernel_ridge_predicts_as_scikit_learn_does_once_centred(diagrams, kernel_of, route, alpha):
    known, new = diagrams[:260], diagrams[260:]
    inner, cross, targets = kernel_of(known), kernel_of(new, known), known["length"].values
    model = tda.kernel_ridge(inner, "length", alpha, tolerance=1e-9)
    centre = KernelCenterer().fit(inner.values).transform
    oracle = KernelRidge(alpha, kernel="precomputed").fit(
        centre(inner.values), targets - targets.mean()
    )
    for ours, matrix in [(model.fitted, inner), (tda.project(model, cross), cross)]:
        assert_allclose(ours, oracle.predict(centre(matrix.values)) + targets.mean(), atol=1e-6)


@pytest.mark.parametrize("route", ["streamed"], indirect=True)
def test_a_large_matrix_takes_few_passes(route):
    with counted() as work:
        model = tda.kernel_pca(-tda.pairwise(lines(range(2000)), Gap(), tile=1000))
    assert model.passes <= 4
    assert work["tiles"] == 3 * model.passes + 4  # The diagonal, and the first row.
    # Minus |s - t| is twice the centred covariance of a random walk.
    assert_allclose(model.eigenvalue, 0.5 / np.sin(np.pi * np.array([1, 2]) / 4000) ** 2)


@pytest.mark.parametrize(("alpha", "is_direct"), [(3000, False), (1e-3, True)])
def test_ridge_in_memory_iterates_only_while_that_is_quicker(alpha, is_direct):
    places, targets = np.random.default_rng(0).uniform(size=(2, 1000))
    kernel = -np.abs(places[:, None] - places)
    model = tda.kernel_ridge(kernel, targets, alpha)
    assert (model.passes == 1) == is_direct
    centred = KernelCenterer().fit_transform(kernel)
    weights = np.linalg.solve(centred + alpha * np.eye(1000), targets - targets.mean())
    assert_allclose(model.fitted, centred @ weights + targets.mean(), atol=1e-6)


@pytest.mark.parametrize("chunks", [7, (50, 30)])
def test_the_upper_tiles_alone_give_the_product(chunks):
    rng = np.random.default_rng(0)
    half, vectors = rng.normal(size=(130, 130)), rng.normal(size=(130, 3))
    product = symmetric_times(da.from_array(half + half.T, chunks), vectors)
    assert_allclose(product, (half + half.T) @ vectors, atol=1e-12)


def test_components_beyond_the_rank_are_zero(route):
    line = np.linspace(-1, 2, 200)
    model = tda.kernel_pca(np.outer(line, line) + 5, 3)
    assert_allclose(np.abs(model.embedding[:, 0]), np.abs(line - 0.5), atol=1e-9)
    assert not model.embedding[:, 1:].any()
    assert not tda.kernel_pca(np.ones((200, 200))).embedding.any()
    assert_allclose(tda.kernel_ridge(np.zeros((9, 9)), np.arange(9)).fitted, 4)


def test_missing_diagrams_and_targets_are_left_out_and_come_back_as_nan(route):
    whole, holed = (
        tda.pairwise(lines(x), Gap(), tile=2) for x in ([1, 7, 2], [None, None, 1, 7, 2])
    )
    model = tda.kernel_pca(-holed, 1)
    assert model.left_out == 2
    expected = [np.nan, np.nan, *tda.kernel_pca(-whole, 1).embedding.values.ravel()]
    assert_allclose(model.embedding[:, 0], expected)
    assert_allclose(tda.project(model, -holed)[:, 0], expected)
    ridge = tda.kernel_ridge(-holed, [0, 0, 10, 70, np.nan], alpha=1e-9)
    assert_allclose(ridge.fitted, [np.nan, np.nan, 10, 70, np.nan])
    assert_allclose(tda.project(ridge, -holed), [np.nan, np.nan, 10, 70, 20])


def test_with_every_landmark_a_linear_machine_on_the_features_is_the_kernel_machine(diagrams):
    few, kernel = diagrams[:80], tda.BettiKernel()
    features = tda.nystrom(few, kernel, landmarks=80).features.values
    for machine, targets, method in [
        (SVC, "sort", "decision_function"),
        (SVR, "length", "predict"),
    ]:
        linear = machine(kernel="linear", tol=1e-7).fit(features, few[targets])
        exact = machine(kernel="precomputed", tol=1e-7).fit(kernel(few), few[targets])
        expected = getattr(exact, method)(kernel(few))
        assert_allclose(getattr(linear, method)(features), expected, atol=1e-3)


def test_nystrom_features_are_the_principal_components_of_the_landmarks(diagrams):
    kernel = tda.BettiKernel()
    model = tda.nystrom(diagrams, kernel, landmarks=20)
    landmarks = diagrams[model.position.values]
    oracle = KernelPCA(19, kernel="precomputed").fit(kernel(landmarks))
    assert_allclose(model.features, oracle.transform(kernel(diagrams, landmarks)), atol=1e-9)
    again = tda.project(model, tda.pairwise(diagrams[:5], kernel, landmarks))
    assert_allclose(again, model.features[:5])


def test_models_of_a_stored_matrix_can_be_saved_and_used_again(diagrams, tmp_path):
    few, kernel = diagrams[:40], tda.BettiKernel()
    matrix = tda.save(tda.pairwise(few, kernel, dtype="float32"), tmp_path / "matrix")
    results = {
        "pca": tda.kernel_pca(matrix),
        "ridge": tda.kernel_ridge(matrix, "length"),
        "nystrom": tda.nystrom(few, kernel, 8),
        "test": tda.mmd_test(matrix, "sort", 9),
        "score": tda.cross_validate(matrix, "sort", folds=2, c=1),
    }
    for name, result in results.items():
        xr.testing.assert_identical(tda.save(result, tmp_path / name), result)
    for name, variable in [("pca", "embedding"), ("ridge", "fitted")]:
        again = tda.project(tda.load(tmp_path / name), matrix)
        assert_allclose(again, results[name][variable], atol=1e-6)


@pytest.mark.parametrize("route", ["streamed"], indirect=True)
def test_passes_run_on_a_cluster(client, diagrams, route):
    matrix = -tda.pairwise(lines(diagrams["length"].values), Gap(), tile=200)
    oracle = KernelPCA(2, kernel="precomputed", eigen_solver="dense")
    assert_allclose(
        tda.kernel_pca(matrix).embedding, oracle.fit_transform(matrix.values), atol=1e-6
    )


FOUR = tda.pairwise(lines([1, 2, 4, 8]), Gap())
MODELS = [
    tda.kernel_pca,
    lambda matrix: tda.kernel_ridge(matrix, [1, 2, 3, 4]),
    lambda matrix: tda.mmd_test(matrix, [0, 0, 1, 1]),
    lambda matrix: tda.cross_validate(matrix, [1, 2, 3, 4], "svr", folds=2),
]
UNFIT = {
    "matrix of distances": FOUR,
    "not symmetric": -tda.pairwise(lines([1, 2, 4, 8]), Gap(), lines([3, 5, 6, 7])),
    "one matrix for each 'homology'": -FOUR.expand_dims(homology=[0, 1]),
    "NaN or infinite": -FOUR.where(FOUR != 4),
    "0 of the 4 diagrams": FOUR * np.nan,
    "Expected a matrix": lines([1, 2]),
}


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("message", UNFIT)
def test_what_is_no_kernel_matrix_is_refused(model, message):
    with pytest.raises(tda.InputError, match=message):
        model(UNFIT[message])


def test_a_projection_needs_the_columns_and_the_kernel_of_the_model():
    model = tda.kernel_pca(-FOUR)
    with pytest.raises(tda.InputError, match="by number and labels"):
        tda.project(model, -FOUR[:, ::-1])
    with pytest.raises(tda.InputError, match="the same kernel"):
        tda.project(model, tda.pairwise(lines([1, 2, 4, 8]), tda.BettiKernel()))
    with pytest.raises(tda.InputError, match="the homology 1, and this matrix has 0"):
        tda.project(model.assign_coords(homology=1), -FOUR.assign_coords(homology=0))
