"""Follows one exposure over its held baseline: how strong it is, its course, and when it ends."""

import math
from collections import deque
from statistics import median
from typing import NamedTuple

import numpy as np

from ethanose.detection import tuning
from ethanose.detection.events import Course
from ethanose.detection.samples import Floats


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
        self._at_once = onset.seen
        self._lasting_s = lasting_s
        # The mean over the sensors, kept as a sum of changes so that losing one does not move it.
        self._trend: deque[tuple[float, float]] = deque([(time_s, 0.0)])
        self._early, self._trough = -math.inf, math.inf
        self._crept, self._faded, self._lasting = 0.0, False, False

    def step(self, time_s: float, levels: Floats, high: bool) -> float:
        """Above 0 while vapour remains. `high` is the classifier's verdict on this window."""
        self._high_s = time_s if high else self._high_s
        self._follow(time_s, levels)
        # With no more rise than a closing window gives, the classifier has to keep finding it.
        line, rebound, warmed, top, seen = self.onset
        peaks = line + self._peak
        faint = seen and not (peaks - warmed >= tuning.DRAUGHT).any()
        self._judge_course(time_s - self._began_s, high or not faint)
        if faint and time_s - self._high_s > tuning.MIXING_S:
            return -math.inf
        known, rebound = levels == levels, np.maximum(rebound, warmed) if self._faded else rebound
        above = (levels - rebound)[known].tolist()
        peak = (peaks - rebound)[known].max()
        release = min(peak / 2, peak - tuning.STEP / 2, tuning.RELEASE)
        left = max(above) - min(max(median(above), 0.0), self._weather) - release
        return float(np.fmax(left, np.fmax.reduce(levels - top)))

    def _follow(self, time_s: float, levels: Floats) -> None:
        gain = -math.expm1((self._time_s - time_s) / tuning.SMOOTHING_S)
        # A sensor that had no level when the exposure began starts from the others' excess.
        if (unset := np.isnan(self.onset.line) & (levels == levels)).any():
            start = levels - np.nan_to_num(np.fmin.reduce(self.excess))
            line, rebound, warmed = (np.where(unset, start, each) for each in self.onset[:3])
            self.onset = self.onset._replace(line=line, rebound=rebound, warmed=warmed)
        change = gain * (levels - self.onset.line - self.excess)
        known = change == change
        self.excess = np.where(known, self.excess + change, levels - self.onset.line)
        self._peak, self._time_s = np.fmax(self._peak, self.excess), time_s
        self._trend.append(
            (time_s, self._trend[-1][1] + (change[known].mean() if known.any() else 0))
        )
        while self._trend[1][0] <= time_s - 2 * tuning.MIXING_S:
            self._trend.popleft()

    @property
    def _weather(self) -> float:
        """How far the cabin may have warmed meanwhile, which lifts every sensor alike.

        Under a steady source that shows as a slow creep. Under a fading one it is hidden.
        It explains what is left only after a fall, for until then that may be the source itself.
        """
        hidden = tuning.WEATHER_PER_S * (self._time_s - self._began_s) if self._faded else 0.0
        highest = self._early if self._faded else max(x for _, x in self._trend)
        fallen = highest - self._trend[-1][1]
        return min(max(self._crept, hidden), fallen, tuning.DRAUGHT)

    def _judge_course(self, age_s: float, believed: bool) -> None:
        """A burst peaks early and then only fades. A source holds that early height, or else
        holds some level for ten minutes, as after a window is opened on it."""
        now = self._trend[-1][1]
        if age_s <= self._lasting_s * 0.75 and now > self._early:
            self._early, self._faded = now, False
        if age_s >= tuning.MIXING_S:
            self._trough = min(self._trough, now)
            self._crept = max(self._crept, now - self._trough)
        self._at_once &= now <= self._early + tuning.LEVEL
        self._faded = self._at_once and (self._faded or now < self._early - tuning.STEP / 2)
        steady_s = 2 * tuning.MIXING_S
        # Even with the vents shut a burst loses 1% a minute, which is more than this allows.
        held = now >= self._early - tuning.LEVEL * age_s / steady_s or (
            age_s >= steady_s and self._fall(steady_s) < 4 * tuning.LEVEL
        )
        if believed and held and age_s >= self._lasting_s:
            self._lasting, self._at_once, self._faded = True, False, False

    def _fall(self, span_s: float) -> float:
        """The deepest fall within the last `span_s`."""
        trend = np.array([x for time_s, x in self._trend if time_s >= self._time_s - span_s])
        return float((np.maximum.accumulate(trend) - trend).max())

    def course(self, over: bool) -> Course:
        """One that fell and then stopped falling, with vapour left, may yet prove lasting."""
        if self._lasting:
            return Course.LASTING
        fading = over or self._fall(self._lasting_s / 2) > tuning.LEVEL
        return Course.BURST if self._faded and fading else Course.UNDECIDED

    def remembered(self) -> dict[int, tuple[float, float]]:
        """Each sensor's line and excess, if the next drive should look for this exposure."""
        if self._faded or not np.fmax.reduce(self.excess) > tuning.DRAUGHT:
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
    same_strength = abs(np.mean(excess - before)) < tuning.STEP * 0.75
    same_shape = 0.6 <= scale <= 3 and misfit < 0.5 * excess.std()
    return bool(misfit < tuning.SAME_PATTERN and (same_strength or same_shape))
