"""Scores windows with a model's SVM, in numpy."""

import numpy as np

from ethanose.detection.decision.features import shifted, table_maker
from ethanose.detection.model import Model
from ethanose.detection.samples import Floats
from ethanose.detection.signal.windows import MEAN

_RUNGS = 6
_HAIR = 0.01
_BEYOND = 0.25  # the score goes on rising above the ceiling, gently
_ROWS = 128  # at a time, to bound the kernel's memory


class Classifier:
    def __init__(self, model: Model) -> None:
        svm, names = model.svm, model.conditioning.feature_names
        self._svm, self._band = svm, model.band
        self.table = table_maker(
            model.conditioning.span, ranked=model.conditioning.drift_line is None
        )
        self._columns = np.array([names.index(feature) for feature in svm.features])
        self._mean, self._scale = np.array(svm.mean), np.array(svm.scale)
        self._vectors = np.array(svm.support_vectors).T.copy()
        self._weights = np.array(svm.weights)
        if self._band:
            self._rungs = np.geomspace(self._band.floor, self._band.ceiling, _RUNGS)

    def score(self, stats: Floats) -> Floats:
        """(k,) from (k, sensors, 8). Above 0 is alcohol; NaN where no sensor was believed."""
        if self._band is None:
            return self.decide(self.table(stats))
        strongest = np.fmax.reduce(stats[..., MEAN], axis=1)
        svm = self.decide(self.table(stats))
        # Under the floor nothing is alcohol, but windows keep their order.
        score = np.minimum(svm, 0.0) - _HAIR / (1 + np.maximum(svm, 0.0))
        rows = (strongest > self._band.floor).nonzero()[0]
        if len(rows):
            best = self._best_of_weaker_copies(stats[rows], strongest[rows])
            beyond = np.log(strongest[rows] / self._band.ceiling)
            certain = np.maximum(best, _HAIR) + _BEYOND * beyond
            score[rows] = np.where(beyond > 0, certain, np.maximum(best, svm[rows]))
        return score

    def _best_of_weaker_copies(self, stats: Floats, strongest: Floats) -> Floats:
        """An RBF SVM falls back to its intercept far from its data; this maximum cannot fall."""
        shares = np.minimum(self._rungs / strongest[:, None], 1.0)
        copies = shifted(stats[:, None], stats[:, None, :, MEAN] * shares[..., None])
        table = self.table(copies.reshape(-1, *stats.shape[1:]))
        return self.decide(table).reshape(shares.shape).max(axis=1)

    def decide(self, table: Floats) -> Floats:
        """The SVM's decision function on rows of the feature table."""
        if len(table) > _ROWS:
            return np.concatenate([self.decide(part) for part in np.array_split(table, 2)])
        points = (table.take(self._columns, axis=1) - self._mean) / self._scale
        apart = points[:, :, None] - self._vectors
        kernel = np.exp(np.add.reduce(apart * apart, axis=1) * -self._svm.gamma)
        return np.add.reduce(kernel * self._weights, axis=1) + self._svm.intercept
