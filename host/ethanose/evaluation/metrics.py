"""Figures of merit. `y` is 0/1, a higher score means 1, and an undefined figure is NaN."""

from math import nan
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn import metrics


def auroc(y: ArrayLike, score: ArrayLike) -> float:
    """The area under the ROC curve."""
    return float(metrics.roc_auc_score(y, score)) if _has_both(y) else nan


def auprc(y: ArrayLike, score: ArrayLike) -> float:
    """The area under the precision-recall curve, as average precision."""
    return float(metrics.average_precision_score(y, score)) if _has_both(y) else nan


def fpr_at_full_recall(y: ArrayLike, score: ArrayLike) -> float:
    """The share of negatives flagged by the highest threshold that misses no positive."""
    if not _has_both(y):
        return nan
    fpr, tpr, _ = metrics.roc_curve(y, score)
    return float(fpr[tpr == 1].min())


class Confusion(NamedTuple):
    """Counts of true and false negatives and positives."""

    tn: int
    fp: int
    fn: int
    tp: int

    @property
    def sensitivity(self) -> float:
        return _share(self.tp, self.fn)

    @property
    def specificity(self) -> float:
        return _share(self.tn, self.fp)

    @property
    def precision(self) -> float:
        return _share(self.tp, self.fp)

    @property
    def accuracy(self) -> float:
        return _share(self.tp + self.tn, self.fp + self.fn)

    @property
    def balanced_accuracy(self) -> float:
        return (self.sensitivity + self.specificity) / 2

    @property
    def f1(self) -> float:
        return _share(2 * self.tp, self.fp + self.fn)


def confusion(y: ArrayLike, predicted: ArrayLike) -> Confusion:
    """Count the outcomes of 0/1 predictions."""
    if not np.size(y):
        return Confusion(0, 0, 0, 0)
    counts = metrics.confusion_matrix(
        np.asarray(y, dtype=int), np.asarray(predicted, dtype=int), labels=[0, 1]
    )
    return Confusion(*counts.ravel().tolist())


class RegressionErrors(NamedTuple):
    """Mean absolute and root mean square error, R squared, and Pearson's r."""

    mae: float
    rmse: float
    r2: float
    pearson_r: float


def regression_errors(y: ArrayLike, predicted: ArrayLike) -> RegressionErrors:
    """How far `predicted` lies from `y`."""
    if not np.size(y):
        return RegressionErrors(nan, nan, nan, nan)
    varies = np.ptp(y) > 0
    return RegressionErrors(
        float(metrics.mean_absolute_error(y, predicted)),
        float(metrics.root_mean_squared_error(y, predicted)),
        float(metrics.r2_score(y, predicted)) if varies else nan,
        float(np.corrcoef(np.array([y, predicted]))[0, 1]) if varies and np.ptp(predicted) else nan,
    )


def _has_both(y: ArrayLike) -> bool:
    return len(np.unique(y)) > 1


def _share(hits: int, misses: int) -> float:
    return hits / (hits + misses) if hits + misses else nan
