"""Tells a burst, which comes at once and only fades, from a source that keeps giving off vapour."""

import math
from collections import deque

import numpy as np

from ethanose.detection import tuning
from ethanose.detection.events import Course

_STEADY_S = 2 * tuning.MIXING_S


class Trend:
    """The mean level of the sensors since an exposure was raised.

    A burst peaks early and never regains that height. A source either holds its early height, or
    holds some level for ten minutes, as it does after a window is opened on it.
    """

    def __init__(self, onset_seen: bool, lasting_s: float) -> None:
        self._at_once, self._lasting_s = onset_seen, lasting_s
        self._recent: deque[tuple[float, float]] = deque([(0.0, 0.0)])  # age and level
        self._early, self._trough, self._crept = -math.inf, math.inf, 0.0
        self._at_peak_s = self._under_peak_s = 0.0  # the last ages at the peak, and just under it
        self.faded = self._lasting = False

    def add(self, age_s: float, change: float, believed: bool) -> None:
        """Take a change, not a level, so that losing a sensor does not move the mean."""
        now = self._recent[-1][1] + change
        self._recent.append((age_s, now))
        while self._recent[1][0] <= age_s - _STEADY_S:
            self._recent.popleft()
        if age_s <= self._lasting_s * 0.75 and now > self._early:
            self._early, self.faded = now, False
        if not self.faded:
            self._under_peak_s = age_s
            self._at_peak_s = age_s if now > self._early - tuning.LEVEL else self._at_peak_s
        if age_s >= tuning.MIXING_S:
            self._trough = min(self._trough, now)
            self._crept = max(self._crept, now - self._trough)
        self._at_once &= now <= self._early + tuning.LEVEL
        self.faded = self._at_once and (self.faded or now < self._early - tuning.STEP / 2)
        if not self._lasting and believed and age_s >= self._lasting_s and self._holds():
            self._lasting, self._at_once, self.faded = True, False, False

    def _holds(self) -> bool:
        age_s, now = self._recent[-1]
        # Even with the vents shut a burst loses 1% a minute, which is more than either allows.
        if now >= self._early - tuning.LEVEL * age_s / _STEADY_S:
            return True
        return age_s >= _STEADY_S and self._deepest_fall(_STEADY_S) < 4 * tuning.LEVEL

    def _deepest_fall(self, span_s: float) -> float:
        since_s = self._recent[-1][0] - span_s
        levels = np.array([level for age_s, level in self._recent if age_s >= since_s])
        return float((np.maximum.accumulate(levels) - levels).max())

    @property
    def weather(self) -> float:
        """How far the cabin may have warmed meanwhile, which lifts every sensor alike.

        With a steady source, warming shows as a slow creep. With a fading one it is hidden.
        It counts only once the level has fallen, because an earlier creep may be the source.
        """
        age_s, now = self._recent[-1]
        hidden = tuning.WEATHER_PER_S * age_s if self.faded else 0.0
        highest = self._early if self.faded else max(level for _, level in self._recent)
        return min(max(self._crept, hidden), highest - now, tuning.DRAUGHT)

    def course(self, vapour_left: bool) -> Course:
        """An exposure that stops falling while vapour is left stays undecided."""
        if self._lasting:
            return Course.LASTING
        if not self.faded:
            return Course.UNDECIDED
        half_s = self._lasting_s / 2
        # A source that is taken away stays at its peak for a while, and then falls all at once.
        taken_away = self._at_peak_s > half_s > self._under_peak_s - self._at_peak_s
        stopped = vapour_left and self._deepest_fall(half_s) <= tuning.LEVEL
        return Course.UNDECIDED if taken_away or stopped else Course.BURST
