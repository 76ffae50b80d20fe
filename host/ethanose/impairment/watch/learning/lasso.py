"""The paper's baseline: a linear model of tsfresh's features, whose L1 penalty keeps only a few."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit
from sklearn import linear_model

from ethanose.impairment.models.learner import Learner
from ethanose.impairment.study import Task

_FURTHEST_Z = 6.0  # some features have tails so long that one window would decide a fit or a drive
_L1 = {"l1_ratio": 1, "solver": "liblinear", "class_weight": "balanced", "max_iter": 1000}


@dataclass(eq=False, repr=False)
class Lasso(Learner):
    task: Task
    C: float
    seed: int = 0

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        features = np.ma.masked_invalid(X)
        centre, spread = features.mean(axis=0).filled(0), features.std(axis=0).filled(0)
        # A feature that differs only by rounding must not be blown up into a signal.
        spread[spread <= 1e-9 * abs(centre) + 1e-12] = np.inf
        self.arrays_ = {"centre": centre, "spread": spread}
        X = self._z_scores(X)
        if self.task.kind == "regression":
            # This gives the classifier's balance of penalty and loss, for a target of any spread.
            alpha = max(y.std(), 1e-6) / (self.C * len(X))
            fits = [linear_model.Lasso(alpha, max_iter=10_000, tol=1e-3).fit(X, y)]
        else:
            settings = _L1 | {"C": self.C, "tol": 1e-3, "random_state": self.seed}
            classes = [1] if self.task.kind == "binary" else np.unique(y)
            fits = [linear_model.LogisticRegression(**settings).fit(X, y == k) for k in classes]
        self.arrays_["weights"] = np.column_stack([one.coef_.ravel() for one in fits])
        self.arrays_["intercepts"] = np.hstack([one.intercept_ for one in fits])
        return self

    def scores(self, X: np.ndarray) -> np.ndarray:
        sums = self._z_scores(X) @ self.arrays_["weights"] + self.arrays_["intercepts"]
        if self.task.kind == "regression":
            return sums[:, 0].clip(min=0)
        shares = expit(sums)
        return shares[:, 0] if self.task.kind == "binary" else shares / shares.sum(1, keepdims=True)

    def _z_scores(self, X: np.ndarray) -> np.ndarray:
        """Scale the features. One that a window does not define counts as average."""
        centred = np.where(np.isfinite(X), X - self.arrays_["centre"], 0)
        return (centred / self.arrays_["spread"]).clip(-_FURTHEST_Z, _FURTHEST_Z)
