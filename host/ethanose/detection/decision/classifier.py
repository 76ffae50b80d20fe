"""Scores windows with a model's SVM, in numpy."""

import numpy as np

from ethanose.detection.model import Model
from ethanose.detection.samples import Floats

_CAPS = np.array([4.0, 2.0, 1.0])[:, None, None]  # standard deviations
_NOT_VAPOUR = ("time", "skewness", "kurtosis")  # features that do not grow with it
_HAIR = 0.01
_ROWS = 256  # at a time, to bound the kernel's memory


class Classifier:
    def __init__(self, model: Model) -> None:
        svm, names = model.svm, model.conditioning.feature_names
        self._svm, self._band, self._threshold = svm, model.band, model.threshold
        self._columns = np.array([names.index(feature) for feature in svm.features])
        self._mean, self._scale = np.array(svm.mean), np.array(svm.scale)
        vectors = np.array(svm.support_vectors)
        self._vectors = 2 * svm.gamma * vectors.T
        self._squares = svm.gamma * (vectors * vectors).sum(axis=1)
        self._weights = np.array(svm.weights)
        grows = [not feature.startswith(_NOT_VAPOUR) for feature in svm.features]
        self._caps = np.where(grows, _CAPS, _CAPS[0])

    def score(self, table: Floats, strongest: Floats) -> Floats:
        """Above 0 is alcohol. `strongest` is the highest sensor's excess over the drift line.

        Far from its data an RBF SVM falls back to its intercept. So a window gets the best score
        of three copies of itself, each capped at another strength, and more vapour cannot carry
        it out of the region that was learned as alcohol.
        """
        points = (table.take(self._columns, axis=1) - self._mean) / self._scale
        if (band := self._band) is None:
            return self._kernel_sum(points)
        points = np.maximum(points, -_CAPS[0])
        score = self._kernel_sum(np.minimum(points, _CAPS[0]))
        if len(rows := np.flatnonzero((points > self._caps[-1]).any(axis=1))):
            copies = np.minimum(points[rows], self._caps[1:]).reshape(-1, points.shape[1])
            weaker = self._kernel_sum(copies).reshape(-1, len(rows)).max(axis=0)
            score[rows] = np.maximum(score[rows], weaker)
        score -= self._threshold
        score = np.where(strongest > band.floor, score, np.minimum(score, -1.0))
        beyond = np.log1p(np.maximum(strongest - band.ceiling, 0.0))
        return np.where(beyond > 0, np.maximum(score, _HAIR) + beyond, score)

    def _kernel_sum(self, points: Floats) -> Floats:
        if len(points) > _ROWS:
            return np.concatenate([self._kernel_sum(part) for part in np.array_split(points, 2)])
        exponents = points @ self._vectors
        exponents -= self._squares
        exponents -= self._svm.gamma * np.add.reduce(points * points, axis=1)[:, None]
        # Rounded, because the last bits of a matrix product depend on how many rows it has.
        return (np.exp(exponents, out=exponents) @ self._weights + self._svm.intercept).round(5)
