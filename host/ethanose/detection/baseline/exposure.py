"""Follows one exposure over its held baseline: how strong it is, and when it is over."""

import math
from typing import NamedTuple

import numpy as np

from ethanose.detection import tuning
from ethanose.detection.baseline.course import Trend
from ethanose.detection.samples import Floats
from ethanose.detection.signal.windows import median


class Onset(NamedTuple):
    """What was known of each sensor's clean air when an exposure began. Arrays are levels."""

    line: Floats  # which strengths are measured from
    rebound: Floats  # what it may return to without vapour, as when an open window is shut
    warmed: Floats  # what it might have risen to anyway, being still in its warm-up
    top: Floats  # above this the air is not clean, whatever else has happened
    seen: bool  # False if the vapour was there from power-on


class Exposure:
    def __init__(self, time_s: float, onset: Onset, lasting_s: float) -> None:
        self.onset, line = onset, onset.line
        self.excess = np.full(len(line), np.nan)  # over the line, smoothed
        self._peak = np.zeros(len(line))
        self._began_s = self._time_s = self._high_s = time_s
        self.trend = Trend(onset.seen, lasting_s)

    def step(self, time_s: float, levels: Floats, score: float) -> float:
        """The window's score while the line is held, given the classifier's own.

        Once the level has come down, the classifier is ignored. The recent past then holds
        the exposure itself, and the classifier was trained on no such windows.
        """
        high = score > 0
        change = self._smooth(time_s, levels)
        line, rebound, warmed, top, seen = self.onset
        peaks, self._high_s = line + self._peak, time_s if high else self._high_s
        # A rise that a closing window could explain lasts only while the classifier finds it.
        faint = seen and not (peaks - warmed >= tuning.DRAUGHT).any()
        self.trend.add(time_s - self._began_s, change, high or not faint)
        if faint and time_s - self._high_s > tuning.MIXING_S:
            return score
        rebound = np.maximum(rebound, warmed) if self.trend.faded else rebound
        # Only the peaks of the sensors that work now count, so that losing one ends nothing.
        known = levels == levels
        above, peak = (levels - rebound)[known].tolist(), (peaks - rebound)[known].max()
        release = min(peak / 2, peak - tuning.STEP / 2, tuning.RELEASE)
        left = max(above) - min(max(median(above), 0.0), self.trend.weather) - release
        left = float(np.fmax(left, np.fmax.reduce(levels - top)))
        left /= 10  # so that a held window scores lower than one that the classifier is sure of
        return max(left, score) if left > 0 or faint else left

    def _smooth(self, time_s: float, levels: Floats) -> float:
        """Move `excess` towards these levels, and return its mean change."""
        # A sensor that had no level when the exposure began starts from the others' excess.
        if (unset := np.isnan(self.onset.line) & (levels == levels)).any():
            start = levels - np.nan_to_num(np.fmin.reduce(self.excess))
            line, rebound, warmed = (np.where(unset, start, each) for each in self.onset[:3])
            self.onset = self.onset._replace(line=line, rebound=rebound, warmed=warmed)
        gain = -math.expm1((self._time_s - time_s) / tuning.SMOOTHING_S)
        change = gain * (levels - self.onset.line - self.excess)
        known = change == change
        self.excess = np.where(known, self.excess + change, levels - self.onset.line)
        self._peak, self._time_s = np.fmax(self._peak, self.excess), time_s
        return float(change[known].mean()) if known.any() else 0.0

    def remembered(self) -> dict[int, tuple[float, float]]:
        """Each sensor's line and excess, if the next drive should look for this exposure."""
        if self.trend.faded or not np.fmax.reduce(self.excess) > tuning.DRAUGHT:
            return {}
        pairs = enumerate(zip(self.onset.line.tolist(), self.excess.tolist(), strict=True))
        return {i: (line, excess) for i, (line, excess) in pairs if excess == excess}


def continues(excess: Floats, before: Floats) -> bool:
    """Whether the air after a restart is the exposure from before it, not a new day's level."""
    known = np.isfinite(excess + before)
    excess, before = excess[known], before[known]
    if not before.any():
        return False
    scale = excess @ before / (before @ before)
    misfit = math.sqrt(np.mean((excess - scale * before) ** 2))
    # Either it is as strong as it was, or its pattern explains far more than an even shift would.
    same_strength = abs(np.mean(excess - before)) < tuning.STEP * 0.75
    same_shape = 0.6 <= scale <= 3 and misfit < 0.5 * excess.std()
    return bool(misfit < tuning.SAME_PATTERN and (same_strength or same_shape))
