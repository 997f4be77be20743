"""The score of a support vector machine by nested cross-validation, with all tuning inside."""

import json
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Literal

import numpy as np
import xarray as xr
from dask.system import CPU_COUNT
from numpy.typing import NDArray

from tdaflow.analysis.labels import coords_along, window_dim
from tdaflow.analysis.models.gram import Gram, one_matrix
from tdaflow.analysis.models.krylov import require_positive
from tdaflow.analysis.models.projection import dataset
from tdaflow.analysis.models.ridge import as_numbers
from tdaflow.analysis.models.search import Search
from tdaflow.analysis.overlaps import Spans
from tdaflow.core.errors import InputError, SpecError, choices
from tdaflow.core.memory import memory_budget, require_memory
from tdaflow.kernels.wkpi import WkpiKernel
from tdaflow.lazy.pairs.comparison import require_count

_FOLD_COPIES = 3


def cross_validate(
    matrices: Any,
    labels: Any,
    model: Literal["svm", "svr"] = "svm",
    *,
    folds: int = 10,
    repeats: int = 1,
    c: Sequence[float] = (0.1, 1.0, 10.0, 100.0, 1000.0),
    shuffle: bool | None = None,
    seed: int = 0,
) -> xr.Dataset:
    """The accuracy of an SVM, or the R² of an SVR, on diagrams that no tuning has seen.

    Each fold chooses C and the matrix by a cross-validation of its own training part. On that part
    the kernel, and an SVR's targets, are centred and scaled to variance 1, so the same ``c`` suits
    every kernel. The matrices are held in memory: for larger ones, see `nystrom`.

    Parameters
    ----------
    matrices
        A kernel from `pairwise`, or a mapping from names to kernels of the same diagrams.
    labels
        One for each diagram, or the name of a coordinate. Missing diagrams and missing labels
        are left out.
    shuffle
        Whether folds are drawn at random. By default they are, except along time, where
        neighbouring windows would give one another away. A fold that is not shuffled also trains
        on no window that shares a sample with one that it tests.

    Returns
    -------
    Dataset
        The mean ``score``; for each repeat and fold, its ``fold_score`` and the ``c`` and
        ``matrix`` that it chose; and the held-out ``prediction`` for each diagram.

    Examples
    --------
    >>> import tdaflow as tda
    >>> matrix = tda.pairwise([[(0, n)] for n in [*range(6), *range(20, 26)]], tda.BettiKernel())
    >>> float(tda.cross_validate(matrix, ["short"] * 6 + ["long"] * 6, folds=2)["score"])
    1.0
    """
    if model not in ("svm", "svr"):
        raise SpecError(f"There is no model {model!r}. {choices(model, ['svm', 'svr'])}")
    require_count("folds", folds, least=2)
    require_count("repeats", repeats)
    require_count("seed", seed, least=0)
    penalties = np.ravel(c).tolist()
    for penalty in penalties or [c]:
        require_positive("c", penalty)
    names, grams = _candidates(matrices)
    gram, labels = grams[0].labelled(labels)
    kernels = [each.among(gram.present).values() for each in grams]
    used = gram.matrix[gram.present, :0]
    spans = Spans.of(used, gram.dim)
    if shuffle is None:
        shuffle = spans is None and gram.dim != window_dim(used)
    if repeats > 1 and not shuffle:
        raise SpecError("Folds that are not shuffled repeat alike. Pass shuffle=True or repeats=1.")
    classes, targets = _targets(labels, model, folds)
    search = Search(kernels, targets, classes is not None, penalties, shuffle, seed, spans)

    everyone = np.arange(gram.size)
    splits = [s for r in range(repeats) for s in search.splits(everyone, folds, seed + r)]
    spare = memory_budget() / kernels[0].nbytes - 2 * len(kernels)
    with ThreadPoolExecutor(int(np.clip(spare // _FOLD_COPIES, 1, CPU_COUNT))) as pool:
        outcomes = list(pool.map(search.outcome, *zip(*splits, strict=True)))
    predictions = np.empty((repeats, gram.size), targets.dtype)
    for number, (_, test) in enumerate(splits):
        predictions[number // folds, test] = outcomes[number].prediction

    def by_fold(values: list[Any]) -> tuple[tuple[str, str], NDArray[Any]]:
        return ("repeat", "fold"), np.reshape(values, (repeats, folds))

    variables = {
        "score": np.mean([outcome.score for outcome in outcomes]),
        "fold_score": by_fold([outcome.score for outcome in outcomes]),
        "c": by_fold([outcome.penalty for outcome in outcomes]),
        "matrix": by_fold([names[outcome.kernel] for outcome in outcomes]),
        "prediction": (
            ("repeat", gram.dim),
            predictions if classes is None else classes[predictions],
        ),
    }
    attrs = {**gram.attrs, "model": model, "metric": "r2" if classes is None else "accuracy"}
    if len(names) > 1:
        attrs.pop("measure", None)
    return dataset(variables, coords_along(used, [gram.dim]), attrs)


def _candidates(matrices: Any) -> tuple[list[str], list[Gram]]:
    """Names and checked matrices, in memory, each without the diagrams that any of them lacks."""
    if not isinstance(matrices, Mapping):
        matrices = {getattr(matrices, "name", None) or "kernel": matrices}
    each = [one_matrix(matrix) for matrix in matrices.values()]
    if not each or not all(np.array_equal(m[m.dims[0]], each[0][each[0].dims[0]]) for m in each):
        raise InputError("Give one or more matrices, all of the same diagrams in the same order.")
    for matrix in each:
        json.loads(matrix.attrs.get("measure", "{}"), object_hook=_unless_supervised)
    require_memory(
        8 * each[0].size * (2 * len(each) + _FOLD_COPIES),
        f"Cross-validation of {len(each[0]):,} diagrams",
        "Use a sample of them, or a linear model on the features from nystrom.",
    )
    grams = [Gram.of(matrix.compute()) for matrix in each]
    shared = np.all([gram.present for gram in grams], axis=0)
    return list(map(str, matrices)), [gram.among(shared) for gram in grams]


def _unless_supervised(spec: dict[str, Any]) -> dict[str, Any]:
    """Refuse a kernel that has seen labels. Only weights that `fit` learned sum to 1."""
    if WkpiKernel.yaml_name in spec and np.isclose(WkpiKernel.from_dict(spec).weights().sum(), 1):
        raise InputError(
            "This WkpiKernel learned its weights from labels, so a score on those diagrams would "
            "be flattered. Fit it inside each fold, in a Pipeline from tdaflow.sklearn. If it "
            "learned from other diagrams alone, pass matrix.drop_attrs()."
        )
    return spec


def _targets(labels: NDArray[Any], model: str, folds: int) -> tuple[Any, NDArray[Any]]:
    """The classes and each diagram's number among them or, for regression, None and the values."""
    if model == "svr":
        if len(labels) < 2 * folds:
            raise InputError(f"{len(labels)} diagrams are too few for {folds} folds. Use fewer.")
        return None, as_numbers(labels)
    classes, codes, counts = np.unique(labels, return_inverse=True, return_counts=True)
    # Every fold tests each class, and leaves at least two of it to tune on.
    least = max(folds, 4 if folds == 2 else 3)
    if len(classes) < 2 or counts.min() < least:
        raise InputError(
            f"{folds} folds need two or more classes of {least} diagrams each. There are "
            f"{len(classes)}, and {str(classes[counts.argmin()])!r} has {counts.min()}. "
            "Use fewer folds or, if the labels are quantities, model='svr'."
        )
    return classes, codes
