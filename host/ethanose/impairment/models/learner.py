"""The base of the scikit-learn estimators that are written here."""

import numpy as np
from sklearn.base import BaseEstimator

from ethanose.impairment.study import Task


class Learner(BaseEstimator):
    """A subclass gives `fit` and `scores`, and gets scikit-learn's two ways to predict.

    It scores with the same numbers that a model file keeps, so what is judged is what is saved.
    """

    task: Task

    def scores(self, X: np.ndarray) -> np.ndarray:
        """Return a risk or g/dL for each row; for classes, a row of probabilities."""
        raise NotImplementedError

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        scores = self.scores(X)
        return scores if scores.ndim == 2 else np.column_stack([1 - scores, scores])

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.scores(X) if self.task.kind == "regression" else self.predict_proba(X).argmax(1)
