"""The probability of physiological arousal, from the heart. It is no sign of alcohol by itself."""

from functools import cache
from importlib.resources import files

import msgspec
import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from ethanose.impairment.watch.signals.heart import FEATURES, HR_FEATURES


class Logistic(msgspec.Struct, frozen=True):
    """A logistic regression, with each weight under the name of its heart feature."""

    weights: dict[str, float]
    intercept: float

    @classmethod
    def fit(cls, features: np.ndarray, aroused: np.ndarray, names: tuple[str, ...]) -> "Logistic":
        X = features[:, [FEATURES.index(name) for name in names]]
        known = np.isfinite(X).all(axis=1)
        fitted = LogisticRegression(class_weight="balanced", max_iter=1000, tol=1e-8)
        fitted.fit(X[known], aroused[known])
        weights = dict(zip(names, fitted.coef_[0].round(4).tolist(), strict=True))
        return cls(weights, round(float(fitted.intercept_[0]), 4))

    def probability(self, features: np.ndarray) -> np.ndarray:
        X = features[:, [FEATURES.index(name) for name in self.weights]]
        return expit(X @ list(self.weights.values()) + self.intercept)


class ArousalModel(msgspec.Struct, frozen=True):
    """Uses all 13 features where a minute has enough beats, and else heart rate alone."""

    version: int
    with_beats: Logistic
    rate_alone: Logistic

    @classmethod
    def fit(cls, features: np.ndarray, aroused: np.ndarray) -> "ArousalModel":
        return cls(1, *(Logistic.fit(features, aroused, one) for one in (FEATURES, HR_FEATURES)))

    def probability(self, features: np.ndarray) -> np.ndarray:
        """Score each row of `Heart.features`. The result is NaN where heart rate is missing."""
        best = self.with_beats.probability(features)
        return np.where(np.isnan(best), self.rate_alone.probability(features), best)


@cache
def shipped_model() -> ArousalModel:
    """Load the model that models/arousal.md describes."""
    content = files("ethanose.models").joinpath("arousal.json").read_bytes()
    return msgspec.json.decode(content, type=ArousalModel)
