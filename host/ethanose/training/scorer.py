"""Scoring subsets of columns by the cross-validated accuracy of an RBF SVM."""

import hashlib
import operator
import warnings
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import groupby
from typing import Any

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from numpy.typing import ArrayLike, NDArray
from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection import check_cv
from sklearn.svm import SVC
from sklearn.utils import check_X_y
from sklearn.utils.multiclass import check_classification_targets

from ethanose.errors import EthanoseError
from ethanose.training import smo

Subset = tuple[int, ...]

_CACHED_SUBSETS = 1_000_000  # about 160 MB
_SINGLE_PRECISION_REACH = 500  # float32 holds values up to here to 3e-5 of the kernel's width


def subset_scores(
    X: ArrayLike,
    y: ArrayLike,
    subsets: Iterable[Iterable[int]],
    cv: Any,
    n_jobs: int | None = 1,
    *,
    groups: ArrayLike | None = None,
) -> NDArray[np.float64]:
    """For each list of columns, `cross_val_score(SVC(gamma="auto"), X[:, columns], y).mean()`.

    X has shape (rows, columns) and is used unscaled; y has shape (rows,). `cv` is a number of
    folds, a splitter or pairs of training and test rows; `groups` goes to the splitter.
    Scores are remembered between calls on the same data and folds.
    """
    scorer = Scorer(X, y, cv, groups)
    checked = [scorer.subset(columns) for columns in subsets]
    if scorer.unusable_folds:
        warnings.warn(
            f"{scorer.unusable_folds} of the folds train on one class or test on nothing, "
            "so every score is NaN",
            FitFailedWarning,
            stacklevel=2,
        )
        return np.full(len(checked), np.nan)
    return np.array(scorer(checked, n_jobs), dtype=float)


class Scorer:
    """One table and its folds. Calling it scores subsets, each a sorted tuple of columns.

    A score depends on nothing but the table, the folds and the subset. Folds that train on one
    class or test on nothing are left out, and counted in `unusable_folds`.
    """

    def __init__(self, X: ArrayLike, y: ArrayLike, cv: Any, groups: ArrayLike | None = None):
        table, targets = check_X_y(X, y, dtype=np.float64, order="C")
        check_classification_targets(targets)
        labels = np.unique(targets, return_inverse=True)[1].astype(np.int32)
        if not labels.any():
            raise EthanoseError("the labels hold only one class; give rows of at least two")
        rows = np.arange(len(labels))
        splits = check_cv(cv, targets, classifier=True).split(table, targets, groups)
        folds = [(rows[np.asarray(a)], rows[np.asarray(b)]) for a, b in splits if len(a) and len(b)]
        self._folds = [(train, test) for train, test in folds if np.ptp(labels[train])]
        if not self._folds:
            raise EthanoseError(
                "no fold trains on two classes and has rows to test; use more groups or other folds"
            )
        self.unusable_folds = len(folds) - len(self._folds)
        self.n_columns = table.shape[1]
        self._table, self._labels = table, labels

        digest = hashlib.sha256(table)
        for part in (labels, *(rows for fold in self._folds for rows in fold)):
            digest.update(len(part).to_bytes(8) + part.tobytes())
        self.digest = digest.hexdigest()

        padding = -len(rows) % smo.BLOCK
        centred = table - table.mean(axis=0)
        dtype = np.float32 if np.abs(centred).max() < _SINGLE_PRECISION_REACH else np.float64
        n = len(rows) + padding
        self._problem = (
            np.pad(centred.T.astype(dtype, order="C"), ((0, 0), (0, padding))),
            np.pad(labels, (0, padding)),
            np.array([np.bincount(a, minlength=n) for a, _ in self._folds], np.int32),
            np.array([np.bincount(b, minlength=n) for _, b in self._folds], np.int32),
        )

    def subset(self, columns: Iterable[int]) -> Subset:
        """Check a user's list of columns, and put it in the form that scoring takes."""
        return tuple(sorted(operator.index(c) % self.n_columns for c in columns))

    def __call__(self, subsets: Sequence[Subset], jobs: int | None = 1) -> list[float]:
        cache = _cache(self.digest)
        scores = {subset: cache.get(subset, -1.0) for subset in subsets}
        new = sorted((subset for subset, score in scores.items() if score < 0), key=len)
        shares = 1 if jobs == 1 else min(effective_n_jobs(jobs), len(new))
        if shares > 1:
            tasks = (delayed(self._compute)(new[start::shares]) for start in range(shares))
            parts = Parallel(shares, prefer="threads")(tasks)
        else:
            parts = [self._compute(new)]
        if len(cache) > _CACHED_SUBSETS:
            cache.clear()
        for part in parts:
            scores.update(part)
            cache.update(part)
        return [scores[subset] for subset in subsets]

    def _compute(self, subsets: list[Subset]) -> dict[Subset, float]:
        scores: dict[Subset, float] = {}
        for _, same_length in groupby(subsets, len):
            batch = list(same_length)
            accuracies = smo.fold_accuracies(*self._problem, np.array(batch, np.int32))
            for subset, fold in zip(*np.nonzero(accuracies < 0), strict=True):
                accuracies[subset, fold] = self._ask_libsvm(batch[subset], fold)
            scores.update(zip(batch, accuracies.mean(axis=1).tolist(), strict=True))
        return scores

    def _ask_libsvm(self, subset: Subset, fold: int) -> float:
        """For a fold whose test rows lie on the boundary, where rounding decides their class."""
        train, test = self._folds[fold]
        X, y = self._table[:, subset], self._labels
        return SVC(gamma="auto").fit(X[train], y[train]).score(X[test], y[test])


@lru_cache(maxsize=2)
def _cache(digest: str) -> dict[Subset, float]:
    """Kept apart from the Scorer, so that a cluster's worker keeps its own between tasks."""
    return {}
