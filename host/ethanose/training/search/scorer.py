"""Scoring subsets of columns by the cross-validated accuracy of an RBF SVM."""

import hashlib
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
from ethanose.progress import track
from ethanose.training.search import solver
from ethanose.training.search.kernel import BLOCK, Array

Subset = tuple[int, ...]

_CACHED_SUBSETS = 1_000_000  # about 150 MB
_FLOAT32_REACH = 500  # up to here, float32 is good to 3e-5 of the kernel's width
_BATCH_ROW_PAIRS = 150_000_000  # about 25 ms of work; Ctrl-C takes effect between batches
_BATCHES_WITHOUT_A_BAR = 200


def subset_scores(
    X: ArrayLike,
    y: ArrayLike,
    subsets: Iterable[ArrayLike],
    cv: Any,
    n_jobs: int | None = 1,
    *,
    groups: ArrayLike | None = None,
) -> NDArray[np.float64]:
    """Score each list of columns in `subsets` by the cross-validated accuracy of an RBF SVM.

    A score is what `cross_val_score(SVC(gamma="auto"), X[:, columns], y, cv=cv).mean()` gives.
    X has shape (rows, columns) and is used unscaled; y has shape (rows,). `cv` is a number of
    folds, a splitter, or pairs of training and test rows; `groups` goes to the splitter.
    Scores are remembered between calls on the same data and folds.
    """
    scorer = Scorer(X, y, cv, groups)
    wanted = [scorer.subset(columns) for columns in subsets]
    if scorer.unusable_folds:
        warnings.warn(
            f"{scorer.unusable_folds} of the folds train on one class or test on nothing, "
            "so every score is NaN",
            FitFailedWarning,
            stacklevel=2,
        )
        return np.full(len(wanted), np.nan)

    distinct = sorted(set(wanted), key=len)
    size = max(1, _BATCH_ROW_PAIRS // scorer.n_rows**2)
    batches = [distinct[start : start + size] for start in range(0, len(distinct), size)]
    jobs = max(1, min(effective_n_jobs(n_jobs), len(batches)))
    parts = Parallel(jobs, prefer="threads", return_as="generator")(map(delayed(scorer), batches))
    shown = track(batches, "Scoring") if len(batches) > _BATCHES_WITHOUT_A_BAR else batches
    scores: dict[Subset, float] = {}
    for batch, part in zip(shown, parts, strict=True):
        scores.update(zip(batch, part, strict=True))
    return np.array([scores[subset] for subset in wanted], dtype=float)


class Scorer:
    """One table and its folds. Calling it scores subsets, each a sorted tuple of columns.

    A score depends on nothing but the table, the folds and the subset. Folds that train on one
    class or test on nothing are left out, and counted in `unusable_folds`.
    """

    def __init__(self, X: ArrayLike, y: ArrayLike, cv: Any, groups: ArrayLike | None):
        table, targets = check_X_y(X, y, dtype=np.float64, order="C")
        check_classification_targets(targets)
        labels = np.unique(targets, return_inverse=True)[1].astype(np.int32)
        if not labels.any():
            raise EthanoseError("the labels hold only one class; give rows of at least two")
        self._table, self._labels = table, labels
        self.n_rows, self.n_columns = table.shape

        splits = check_cv(cv, targets, classifier=True).split(table, targets, groups)
        folds = [[_pick(self.n_rows, part, "rows") for part in split] for split in splits]
        self._folds = [(a, b) for a, b in folds if len(a) and len(b) and np.ptp(labels[a])]
        self.unusable_folds = len(folds) - len(self._folds)
        if not self._folds:
            raise EthanoseError(
                "no fold trains on two classes and has rows to test; use more groups or other folds"
            )

        digest = hashlib.sha256(table)
        for part in [labels] + [rows for fold in self._folds for rows in fold]:
            digest.update(len(part).to_bytes(8) + part.tobytes())
        self.digest = digest.hexdigest()

        self._arrays = _for_the_solver(table, labels, self._folds)

    def subset(self, columns: ArrayLike) -> Subset:
        """Check a list of columns, and put it in the form that scoring takes."""
        picked = _pick(self.n_columns, columns, "columns").tolist()
        if not picked:
            raise EthanoseError("a subset is empty; give each at least one column")
        return tuple(sorted(picked))

    def __call__(self, subsets: Sequence[Subset]) -> list[float]:
        cache = _cache(self.digest)
        scores = {subset: cache.get(subset, -1.0) for subset in subsets}
        new = sorted((subset for subset, score in scores.items() if score < 0), key=len)
        for _, same_length in groupby(new, len):
            batch = list(same_length)
            scores.update(zip(batch, self._compute(batch), strict=True))
        if len(cache) > _CACHED_SUBSETS:
            cache.clear()
        cache.update(scores)
        return [scores[subset] for subset in subsets]

    def _compute(self, subsets: list[Subset]) -> list[float]:
        accuracies, unsure = solver.fold_accuracies(*self._arrays, np.array(subsets, np.int32))
        for index, fold in np.argwhere(unsure):
            # Test rows lie on the boundary, so only libsvm's own rounding gives its answer.
            X, y, (train, test) = self._table[:, subsets[index]], self._labels, self._folds[fold]
            predicted = SVC(gamma="auto").fit(X[train], y[train]).predict(X[test])
            accuracies[index, fold] = np.mean(predicted == y[test])
        return accuracies.mean(axis=1).tolist()


def _for_the_solver(
    table: Array, labels: Array, folds: list[Any]
) -> tuple[Array, Array, Array, Array]:
    """Return the first four arguments of `solver.fold_accuracies`."""
    train, test = (
        np.array([np.bincount(rows, minlength=len(table)) for rows in part], np.int32)
        for part in zip(*folds, strict=True)
    )
    centred = (table - table.mean(axis=0)).T
    if np.abs(centred).max() < _FLOAT32_REACH:
        centred = centred.astype(np.float32)
    order = np.lexsort(train)  # the solver is quicker where a fold's held-out rows lie together

    def padded(values: Array) -> Array:
        result = np.zeros((*values.shape[:-1], len(table) + -len(table) % BLOCK), values.dtype)
        result[..., : len(table)] = values[..., order]
        return result

    return padded(centred), padded(labels), padded(train), padded(test)


def _pick(count: int, chosen: ArrayLike, what: str) -> NDArray[np.intp]:
    """Return the indices that a list or a mask picks out of `count`, as numpy reads them."""
    chosen = np.asarray(chosen)
    if chosen.ndim != 1:
        raise EthanoseError(f"expected a list of {what}, not {chosen.tolist()!r:.40}")
    try:
        return np.arange(count)[chosen if len(chosen) else []]
    except IndexError as error:
        raise EthanoseError(f"X has {count} {what}, numbered from 0: {error}") from error


@lru_cache(maxsize=2)
def _cache(digest: str) -> dict[Subset, float]:
    """Scores are kept outside the Scorer, so that a cluster's worker keeps them between tasks."""
    return {}
