"""The paper's four classifiers, in the form that is both evaluated and saved."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

import msgspec
import numpy as np
from scipy.special import expit

from ethanose.impairment.driving.indicators.road_section import RoadSection
from ethanose.impairment.models.trees import Trees
from ethanose.impairment.study.tasks import THRESHOLD

NAMES = {
    "logistic": "logistic regression",
    "forest": "random forest",
    "xgboost": "XGBoost",
    "lstm": "LSTM",
}
# An input is used if this share of the drives has it, and a drive is scored if it has this share
# of the inputs. The others, such as a reaction where nothing happened, take the usual value.
MIN_SHARE = 0.8


class _Classifier(msgspec.Struct, frozen=True, tag=True):
    inputs: list[str]

    def lacks(self, stretch: RoadSection) -> list[str]:
        """The inputs that are missing, if they are too many for a score."""
        missing = [name for name in self.inputs if name not in self._offered(stretch)]
        return missing if len(self.inputs) - len(missing) < MIN_SHARE * len(self.inputs) else []

    def _offered(self, stretch: RoadSection) -> Collection[str]:
        return stretch.indicators()


class Logistic(_Classifier, frozen=True):
    usual: list[float]
    weights: list[float]
    bias: float

    def __post_init__(self) -> None:
        if not len(self.inputs) == len(self.usual) == len(self.weights):
            raise ValueError("each input needs one weight")

    def risks(self, stretches: Sequence[RoadSection]) -> np.ndarray:
        return expit(_filled(stretches, self.inputs, self.usual) @ self.weights + self.bias)


class Ensemble(_Classifier, frozen=True):
    usual: list[float]
    trees: Trees

    def __post_init__(self) -> None:
        if not len(self.inputs) == len(self.usual) == self.trees.n_features:
            raise ValueError("the trees take other inputs")

    def risks(self, stretches: Sequence[RoadSection]) -> np.ndarray:
        return self.trees.predict(_filled(stretches, self.inputs, self.usual))


class Lstm(_Classifier, frozen=True):
    weights: dict[str, list[Any]]

    def risks(self, stretches: Sequence[RoadSection]) -> np.ndarray:
        from ethanose.impairment.driving.learning import lstm  # PyTorch takes seconds to import

        return lstm.risks(self.weights, self.inputs, stretches)

    def _offered(self, stretch: RoadSection) -> Collection[str]:
        return stretch.channels()


Classifier = Logistic | Ensemble | Lstm


def common_inputs(kind: str, source: str, stretches: Sequence[RoadSection]) -> list[str]:
    """What nearly all of these stretches offer. No label is looked at."""
    offered = RoadSection.channels if kind == "lstm" else RoadSection.indicators
    counts = Counter(name for stretch in stretches for name in offered(stretch, source))
    needed = min(MIN_SHARE * len(stretches), max(counts.values(), default=0))
    return [name for name, count in counts.items() if count >= needed]


def fit(
    kind: str,
    source: str,
    stretches: Sequence[RoadSection],
    y: np.ndarray,
    people: np.ndarray,
    seed: int,
) -> Classifier:
    """Both classes weigh the same, so a risk of 0.5 is the threshold whatever the study's mix."""
    inputs = common_inputs(kind, source, stretches)
    if kind == "lstm":
        from ethanose.impairment.driving.learning import lstm

        return Lstm(inputs, lstm.train(inputs, stretches, y, people, seed))
    usual = np.nanmedian(_filled(stretches, inputs, [np.nan] * len(inputs)), axis=0).tolist()
    X = _filled(stretches, inputs, usual)
    if kind == "logistic":
        from sklearn.linear_model import LogisticRegression
        from sklearn.preprocessing import StandardScaler

        scaler = StandardScaler().fit(X)
        # A study has about as many indicators as drives, so the weights are held in firmly.
        fitted = LogisticRegression(C=0.3, class_weight="balanced").fit(scaler.transform(X), y)
        weights = fitted.coef_[0] / scaler.scale_
        bias = fitted.intercept_[0] - weights @ scaler.mean_
        return Logistic(inputs, usual, weights.tolist(), float(bias))
    if kind == "forest":
        from sklearn.ensemble import RandomForestClassifier

        forest = RandomForestClassifier(class_weight="balanced", random_state=seed)
        return Ensemble(inputs, usual, Trees.of(forest.fit(X, y)))
    from sklearn.utils.class_weight import compute_sample_weight
    from xgboost import XGBClassifier

    balance = compute_sample_weight("balanced", y)
    boosted = XGBClassifier(
        max_depth=2, learning_rate=0.1, colsample_bytree=0.3, random_state=seed, n_jobs=1
    )
    return Ensemble(inputs, usual, Trees.of(boosted.fit(X, y, sample_weight=balance)))


def more_confident(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The paper's fusion of interpretations: the risk that lies further from 0.5."""
    return np.where(np.abs(first - THRESHOLD) > np.abs(second - THRESHOLD), first, second)


def _filled(stretches: Sequence[RoadSection], inputs: list[str], usual: list[float]) -> np.ndarray:
    found = (stretch.indicators() for stretch in stretches)
    return np.array([list(map(own.get, inputs, usual)) for own in found])
