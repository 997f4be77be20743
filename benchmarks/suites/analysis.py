"""Models, tests and monitoring on results in memory, against what a user would call instead."""

from functools import cache

import numpy as np
import xarray as xr
from scipy import stats
from sklearn.decomposition import KernelPCA
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score
from sklearn.svm import SVC

import tdaflow as tda
from benchmarks.harness import compare
from benchmarks.suites.matrices import diagrams

DRAWS = 999


def rows(wanted):
    jobs = {
        "kernel PCA, 5,000 diagrams": lambda: pca(5000),
        "kernel PCA, 200 diagrams": lambda: pca(200),
        "kernel ridge, 5,000 diagrams": lambda: ridge(5000),
        "nested cross-validation, 200 diagrams": lambda: validation(200, 10),
        "nested cross-validation, 1,000 diagrams": lambda: validation(1000, 3),
        "kernel two-sample test, 2,000 diagrams": lambda: two_sample(2000),
        "permutation test, 5,000 curves": lambda: permutation(5000),
        "confidence band, 5,000 curves": lambda: band(5000),
        "monitor, one series of a million windows": lambda: monitor(10**6, 1, 5000),
        "monitor, 10,000 cells of 1,000 windows": lambda: monitor(1000, 10**4, 300),
    }
    for name, job in jobs.items():
        if wanted(name):
            ours, peers = job()
            yield compare(name, (ours, 1), peers, unit="call")


@cache
def gram(count):
    return tda.pairwise(diagrams(count), tda.BettiKernel()).compute()


@cache
def curves(count):
    return tda.describe(diagrams(count), tda.BettiCurve(span=(0, 4), warn_outside=False)).compute()


def pca(count):
    matrix, theirs = gram(count), KernelPCA(2, kernel="precomputed", eigen_solver="arpack")
    peer = (lambda: theirs.fit_transform(matrix.values), 1)
    return lambda: tda.kernel_pca(matrix), {"scikit-learn with ARPACK": peer}


def ridge(count):
    matrix = np.exp(gram(count) / 3)  # scikit-learn's needs a positive kernel.
    peer = (lambda: KernelRidge(kernel="precomputed").fit(matrix.values, matrix["scale"]), 1)
    return lambda: tda.kernel_ridge(matrix, "scale"), {"scikit-learn": peer}


def validation(count, folds):
    matrix = gram(count) / -gram(count).mean()
    labels = matrix["scale"].values > 0.2
    inner, outer = (StratifiedKFold(n, shuffle=True, random_state=0) for n in (5, folds))
    search = GridSearchCV(SVC(kernel="precomputed"), {"C": [0.1, 1, 10, 100, 1000]}, cv=inner)
    peer = (lambda: cross_val_score(search, matrix.values, labels, cv=outer), 1)
    return lambda: tda.cross_validate(matrix, labels, folds=folds), {"scikit-learn": peer}


def two_sample(count):
    matrix, signs = gram(count), np.resize([-1.0, 1.0], count)

    def by_products():
        shuffled = np.random.default_rng(0).permuted(np.tile(signs, (DRAWS, 1)), axis=1)
        return np.vecdot(shuffled @ matrix.values, shuffled)

    return lambda: tda.mmd_test(matrix, signs, DRAWS), {"one product in NumPy": (by_products, 1)}


def permutation(count):
    values, labels, few = curves(count), np.arange(count) % 2, 50

    def distance(first, second, axis):
        return np.sqrt(np.mean((first.mean(axis) - second.mean(axis)) ** 2, axis=-1, keepdims=True))

    def by_scipy():
        groups = values.values[::2], values.values[1::2]
        return stats.permutation_test(groups, distance, n_resamples=few, alternative="greater")

    def ours():
        return tda.permutation_test(values, labels, permutations=DRAWS).compute()

    return ours, {"SciPy": (by_scipy, few / DRAWS)}


def band(count):
    values, few = curves(count), 50

    def by_scipy():
        return stats.bootstrap([values.values], np.mean, n_resamples=few, method="percentile")

    def ours():
        return tda.confidence_band(values, resamples=DRAWS).compute()

    return ours, {"SciPy, point by point": (by_scipy, few / DRAWS)}


def monitor(windows, cells, known):
    values = np.random.default_rng(0).normal(size=(windows, cells, 2))
    features = xr.DataArray(values, dims=("time", "cell", "homology"))

    def by_deviations():
        """A robust z-score above a quantile of the baseline's own, which holds no rate."""
        gaps = np.abs(values - np.median(values[:known], axis=0))
        score = np.linalg.norm(gaps / np.median(gaps[:known], axis=0), axis=-1)
        return score > np.quantile(score[:known], 0.999, axis=0)

    peers = {"a robust z-score in NumPy": (by_deviations, 1)}
    return lambda: tda.monitor(features, known).compute(), peers
