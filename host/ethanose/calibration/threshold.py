"""Sets the SVM's threshold for a rate of false alerts, and measures what that costs."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ethanose.calibration.planting import Episode, Planter
from ethanose.detection import Floats, Model
from ethanose.detection.decision.classifier import Classifier
from ethanose.detection.signal.past import windows_in

STRETCH_S = 600.0  # high scores within ten minutes are one false alert
STRENGTHS = (1.3, 1.4, 1.5, 1.6, 1.8, 2.0, 2.5, 3.0, 4.0, 6.0, 10.0)
FAINT = 1.6  # the weakest drink that a model should catch
# The threshold lies this far above the clean scores that were seen, because new days reach higher.
# It is the SVM's own margin.
MARGIN = 1.0
# Below this threshold, the SVM would alert on harmless disturbances that an owner's recordings
# happen to lack.
LOWEST = -0.5
_TRIALS = 100  # planted drinks of each strength


class Peak(NamedTuple):
    """The highest score that lasted long enough to raise an alert, in one stretch of clean air."""

    score: float
    recording: str
    time_s: float


def held(scores: Floats, model: Model) -> Floats:
    """Return the score that each window would raise an alert with.

    An alert needs several high windows in a row, so this is the lowest score of the run that ends
    in each window.
    """
    run = max(math.ceil(model.policy.raise_after_s / model.window_s), 1)
    padded = np.concatenate((np.full(run - 1, -np.inf), np.nan_to_num(scores, nan=-np.inf)))
    return np.lib.stride_tricks.sliding_window_view(padded, run).min(axis=1)


def peaks(name: str, end_s: Floats, scores: Floats, model: Model) -> list[Peak]:
    """List a recording's peaks, the highest first. Each is ten minutes from any higher one."""
    left, found = held(scores, model), []
    for row in np.argsort(-left, kind="stable").tolist():
        if left[row] > -np.inf:
            found.append(Peak(float(left[row]), name, float(end_s[row])))
            left[
                slice(*end_s.searchsorted([end_s[row] - STRETCH_S, end_s[row] + STRETCH_S]))
            ] = -np.inf
    return found


def for_rate(scores: Sequence[float], hours: float, per_100_h: float) -> float:
    """Return the lowest threshold, margin included, that keeps these peaks within this rate."""
    ordered, allowed = sorted(scores, reverse=True), int(hours * per_100_h / 100)
    return ordered[allowed] + MARGIN if allowed < len(ordered) else -math.inf


def drinks(
    planter: Planter, strength: float, window_s: float, count: int = _TRIALS
) -> list[Episode]:
    return [planter.drink(strength, windows_in(60, window_s) * 8) for _ in range(count)]


def best_scores(model: Model, episodes: Sequence[Episode]) -> Floats:
    """For each exposure, the highest score that lasted long enough to raise an alert."""
    classifier = Classifier(model)
    best = [
        held(classifier.score(each.table, each.strongest), model)
        for each in episodes
        if len(each.table)
    ]
    return np.array([x for each in best if (x := each.max()) > -np.inf] or [-np.inf])


def highest_that_catches(model: Model, planter: Planter, share: float) -> float:
    """Return the highest threshold that catches this share of faint drinks within four minutes."""
    scores = best_scores(model, drinks(planter, FAINT, model.window_s))
    return model.threshold + float(np.quantile(scores, 1 - share, method="lower"))


def weakest_caught(judges: Sequence[tuple[Model, Planter]]) -> float | None:
    """Return the weakest planted drink that these models catch nine times in ten."""
    count = 2 * _TRIALS // len(judges) + 1
    for strength in STRENGTHS:
        scores = [
            best_scores(m, drinks(planter, strength, m.window_s, count)) for m, planter in judges
        ]
        if (np.concatenate(scores) > 0).mean() >= 0.9:
            return strength
    return None
