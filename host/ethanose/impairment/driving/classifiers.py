"""Fitted driving classifiers, as plain numbers that a model file can hold."""

from collections.abc import Collection, Iterable
from typing import Any

import msgspec
import numpy as np
from scipy.special import expit

from ethanose.impairment.driving.indicators.road_section import RoadSection
from ethanose.impairment.models.trees import Trees
from ethanose.impairment.study import THRESHOLD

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

    def lacks(self, section: RoadSection) -> list[str]:
        """List the inputs that are missing, if they are too many for a score."""
        missing = [name for name in self.inputs if name not in self._offered(section)]
        return missing if len(self.inputs) - len(missing) < MIN_SHARE * len(self.inputs) else []

    def _offered(self, section: RoadSection) -> Collection[str]:
        return section.indicators()


class Logistic(_Classifier, frozen=True):
    usual: list[float]
    weights: list[float]
    bias: float

    def __post_init__(self) -> None:
        if not len(self.inputs) == len(self.usual) == len(self.weights):
            raise ValueError("each input needs one weight")

    def risks(self, sections: Iterable[RoadSection]) -> np.ndarray:
        return expit(table_of(sections, self.inputs, self.usual) @ self.weights + self.bias)


class Ensemble(_Classifier, frozen=True):
    usual: list[float]
    trees: Trees

    def __post_init__(self) -> None:
        if not len(self.inputs) == len(self.usual) == self.trees.n_features:
            raise ValueError("the trees take other inputs")

    def risks(self, sections: Iterable[RoadSection]) -> np.ndarray:
        return self.trees.predict(table_of(sections, self.inputs, self.usual))


class Lstm(_Classifier, frozen=True):
    weights: dict[str, list[Any]]

    def risks(self, sections: Iterable[RoadSection]) -> np.ndarray:
        from ethanose.impairment.driving.learning import lstm  # PyTorch is slow to import

        return lstm.risks(self.weights, self.inputs, sections)

    def _offered(self, section: RoadSection) -> Collection[str]:
        return section.channels()


Classifier = Logistic | Ensemble | Lstm


def more_confident(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Take the risk that lies further from 0.5. The paper calls this fusing interpretations."""
    return np.where(np.abs(first - THRESHOLD) > np.abs(second - THRESHOLD), first, second)


def table_of(sections: Iterable[RoadSection], inputs: list[str], usual: Any) -> np.ndarray:
    """Give a row of indicators for each section, with the `usual` value for one that it lacks."""
    found = map(RoadSection.indicators, sections)
    rows = [[own.get(name, np.nan) for name in inputs] for own in found]
    return np.where(np.isnan(rows), usual, rows)
