"""One fold of a nested cross-validation: tune a support vector machine, fit it and test it."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tdaflow.analysis.overlaps import Spans
from tdaflow.core.errors import InputError
from tdaflow.core.jit import Floats, Ints

_INNER_FOLDS = 5

Split = tuple[Ints, Ints]


class Outcome(NamedTuple):
    score: float
    penalty: float
    kernel: int
    prediction: NDArray[Any]


@dataclass(frozen=True)
class Search:
    kernels: list[Floats]
    targets: NDArray[Any]
    """Numbers of classes, or values."""
    classify: bool
    penalties: list[float]
    shuffle: bool
    seed: int
    spans: Spans | None

    def splits(self, rows: Ints, folds: int, seed: int) -> list[Split]:
        """Training and test parts, as positions among these rows."""
        from sklearn.model_selection import KFold, StratifiedKFold

        splitter = (StratifiedKFold if self.classify else KFold)(
            folds, shuffle=self.shuffle, random_state=seed if self.shuffle else None
        )
        if self.shuffle or self.spans is None:
            return list(splitter.split(rows, self.targets[rows]))
        by_time, splits = np.argsort(self.spans.ends[rows], kind="stable"), []
        for parts in splitter.split(rows, self.targets[rows[by_time]]):
            train, test = (by_time[part] for part in parts)
            splits.append((train[self.spans.clear_of(rows[train], rows[test])], test))
        return splits

    def outcome(self, train: Ints, test: Ints) -> Outcome:
        """Tune and fit on the training part alone, and score on the rest."""
        from sklearn import config_context
        from sklearn.metrics import r2_score

        splits = self._inner_splits(train)
        known, truth = self.targets[train], self.targets[test]
        mean, spread = (0, 1) if self.classify else (known.mean(), known.std() or 1.0)
        known = known if self.classify else (known - mean) / spread
        with config_context(assume_finite=True, skip_parameter_validation=True):
            inners = (_standardised(kernel, train, test)[0] for kernel in self.kernels)
            merits = np.array([self._merits(inner, known, splits) for inner in inners])
            best, at = np.unravel_index(merits.argmax(), merits.shape)
            inner, cross = _standardised(self.kernels[best], train, test)
            prediction = self._machine(self.penalties[at]).fit(inner, known).predict(cross)
        prediction = prediction * spread + mean
        score = np.mean(truth == prediction) if self.classify else r2_score(truth, prediction)
        return Outcome(score, self.penalties[at], int(best), prediction)

    def _inner_splits(self, rows: Ints) -> list[Split]:
        """Those that leave something to learn from."""
        folds = min(_INNER_FOLDS, self._room(rows))
        splits = self.splits(rows, folds, self.seed) if folds > 1 else []
        if usable := [(train, test) for train, test in splits if self._room(rows[train])]:
            return usable
        raise InputError(
            "Too few windows share no sample with those that a fold tests, so it has nothing to "
            "learn from. Use a longer series, or shorter windows."
        )

    def _merits(self, kernel: Floats, targets: NDArray[Any], splits: list[Split]) -> Floats:
        """For each penalty, the mean accuracy, or minus the mean squared error."""
        merits, rising = np.empty((len(self.penalties), len(splits))), np.argsort(self.penalties)
        for fold, (train, test) in enumerate(splits):
            inner, cross = kernel[train].take(train, 1), kernel[test].take(train, 1)
            is_bound = True
            for at in rising:
                # Once no coefficient reaches C, a larger C has the same solution.
                if is_bound:
                    machine = self._machine(self.penalties[at]).fit(inner, targets[train])
                    is_bound = np.abs(machine.dual_coef_).max(initial=0) >= machine.C
                    errors = machine.predict(cross) - targets[test]
                merits[at, fold] = np.mean(errors == 0 if self.classify else -(errors**2))
        return merits.mean(axis=1).round(12)  # So that the first wins a tie.

    def _machine(self, penalty: float) -> Any:
        from sklearn.svm import SVC, SVR

        return (SVC if self.classify else SVR)(kernel="precomputed", C=penalty)

    def _room(self, rows: Ints) -> int:
        """How many folds these rows can fill: their number, or that of their rarest class."""
        if not self.classify:
            return len(rows)
        return np.bincount(self.targets[rows], minlength=self.targets.max() + 1).min()


def _standardised(kernel: Floats, train: Ints, test: Ints) -> tuple[Floats, Floats]:
    """The training and test rows against the training columns, at mean 0 and variance 1."""
    inner, cross = kernel[train].take(train, 1), kernel[test].take(train, 1)
    means = inner.mean(axis=0)
    variance = inner.diagonal().mean() - means.mean()
    for rows in (inner, cross):
        rows -= means
        rows -= rows.mean(axis=1, keepdims=True)
        rows /= variance if variance > 0 else 1.0
    return inner, cross
