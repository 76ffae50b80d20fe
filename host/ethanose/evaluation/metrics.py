"""Measures of how good a model's scores or predictions are.

`y` holds the true labels, where 1 is positive and 0 negative. A higher score stands for positive. A
figure that cannot be worked out, as when `y` has only one class, is NaN.
"""

from math import nan
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn import metrics


def auroc(y: ArrayLike, score: ArrayLike) -> float:
    """Return the area under the ROC curve.

    It is the chance that a positive scores higher than a negative: 0.5 is guessing, and 1 is
    perfect.
    """
    return float(metrics.roc_auc_score(y, score)) if _has_both(y) else nan


def auprc(y: ArrayLike, score: ArrayLike) -> float:
    """Return the area under the precision-recall curve, worked out as the average precision."""
    return float(metrics.average_precision_score(y, score)) if _has_both(y) else nan


def fpr_at_full_recall(y: ArrayLike, score: ArrayLike) -> float:
    """Return the share of negatives that the highest threshold to miss no positive would flag."""
    if not _has_both(y):
        return nan
    fpr, tpr, _ = metrics.roc_curve(y, score)
    return float(fpr[tpr == 1].min())


class Confusion(NamedTuple):
    """The numbers of true negatives, false positives, false negatives and true positives."""

    tn: int
    fp: int
    fn: int
    tp: int

    @property
    def sensitivity(self) -> float:
        """The share of positives that were flagged."""
        return _share(self.tp, self.fn)

    @property
    def specificity(self) -> float:
        """The share of negatives that were not flagged."""
        return _share(self.tn, self.fp)

    @property
    def precision(self) -> float:
        """The share of flagged rows that were positive."""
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
    """Count how predictions of 0 and 1 compare with the true labels."""
    if not np.size(y):
        return Confusion(0, 0, 0, 0)
    counts = metrics.confusion_matrix(
        np.asarray(y, dtype=int), np.asarray(predicted, dtype=int), labels=[0, 1]
    )
    return Confusion(*counts.ravel().tolist())


class RegressionErrors(NamedTuple):
    """The mean absolute error, the root mean square error, R squared and Pearson's correlation."""

    mae: float
    rmse: float
    r2: float
    pearson_r: float


def regression_errors(y: ArrayLike, predicted: ArrayLike) -> RegressionErrors:
    """Measure how far the predicted numbers lie from the true ones in `y`."""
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
