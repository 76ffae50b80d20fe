"""A scikit-learn estimator whose rows are road sections, with each of the paper's four methods."""

from collections import Counter
from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from sklearn.utils.class_weight import compute_sample_weight

from ethanose.impairment.driving import classifiers
from ethanose.impairment.driving.indicators.road_section import RoadSection
from ethanose.impairment.models.learner import Learner
from ethanose.impairment.models.trees import Trees
from ethanose.impairment.study import Task


@dataclass(eq=False, repr=False)
class DrivingLearner(Learner):
    """`method` is a key of `classifiers.NAMES`, and `source` says which signals it may read."""

    task: Task
    method: str
    source: str
    seed: int = 0

    def fit(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray) -> Self:
        """Learn from the inputs that nearly all of the sections have."""
        offered = RoadSection.channels if self.method == "lstm" else RoadSection.indicators
        counts = Counter(name for section in X for name in offered(section, self.source))
        needed = min(classifiers.MIN_SHARE * len(X), max(counts.values(), default=0))
        inputs = [name for name, count in counts.items() if count >= needed]
        self.classifier_ = self._fitted(inputs, X, y, groups)
        return self

    def scores(self, X: np.ndarray) -> np.ndarray:
        return self.classifier_.risks(X)

    def _fitted(
        self, inputs: list[str], sections: np.ndarray, y: np.ndarray, people: np.ndarray
    ) -> classifiers.Classifier:
        if self.method == "lstm":
            from ethanose.impairment.driving.learning import lstm  # PyTorch is slow to import

            return classifiers.Lstm(inputs, lstm.train(inputs, sections, y, people, self.seed))
        usual = np.nanmedian(classifiers.table_of(sections, inputs, np.nan), axis=0).tolist()
        X = classifiers.table_of(sections, inputs, usual)
        if self.method == "logistic":
            scaler = StandardScaler().fit(X)
            # A study has about as many indicators as drives, so the weights need a firm penalty.
            fitted = LogisticRegression(C=0.3, class_weight="balanced").fit(scaler.transform(X), y)
            weights = fitted.coef_[0] / scaler.scale_
            bias = fitted.intercept_[0] - weights @ scaler.mean_
            return classifiers.Logistic(inputs, usual, weights.tolist(), float(bias))
        if self.method == "forest":
            trees = RandomForestClassifier()
        else:
            from xgboost import XGBClassifier

            trees = XGBClassifier(max_depth=2, learning_rate=0.1, colsample_bytree=0.3, n_jobs=1)
        trees.set_params(random_state=self.seed)
        trees.fit(X, y, sample_weight=compute_sample_weight("balanced", y))
        return classifiers.Ensemble(inputs, usual, Trees.of(trees))
