"""Reads the shape of an exposure, for the two times that a held baseline is in doubt."""

import math
from collections import deque
from statistics import fmean, median

Levels = dict[int, float]  # log conductance by sensor number, for the sensors that work

WEATHER = 0.55  # the most that warming and damp add: -10 to 30 C is 0.54 on the datasheet
_SMOOTH_S = 20.0
_ONSET_S = 90.0  # a rise after this long could be the weather
_AIRING_S = 240.0  # the fast part of a sensor's recovery is over by then
_TAIL_S = 150.0  # its slow tail has this long left at its present rate


class Exposure:
    """Tells a cabin that warmed and was then aired from a source that only weakened.

    Both leave the sensors above the old baseline. Weather lifts all sensors alike and by no
    more than they were seen to creep; a weaker source keeps the pattern that it had.
    """

    def __init__(self, time_s: float, excess: Levels, expected: float) -> None:
        self.excess = dict(excess)  # smoothed
        self._began_s = self._at_peak_s = time_s
        self._peak = dict(excess)
        self._expected = expected  # weather that was under way, or still to be undone
        self._trough, self._crept = math.inf, 0.0
        self._minute: deque[tuple[float, Levels]] = deque()

    def aired(self, time_s: float, excess: Levels, elapsed_s: float) -> bool:
        gain = 1 - math.exp(-elapsed_s / _SMOOTH_S)
        old = self.excess
        now = self.excess = {i: e + (1 - gain) * (old.get(i, e) - e) for i, e in excess.items()}
        common = median(now.values())
        if time_s - self._began_s >= _ONSET_S:
            self._trough = min(self._trough, common)
            self._crept = max(self._crept, common - self._trough)
        self._minute.append((time_s, now))
        while len(self._minute) > 2 and self._minute[1][0] <= time_s - 60:
            self._minute.popleft()

        strongest, peak = max(now.values()), max(self._peak.values())
        if strongest > peak:
            self._peak = now
        if strongest > peak - 0.25:
            self._at_peak_s = time_s
        if time_s - self._at_peak_s < _AIRING_S:
            return False
        then_s, then = self._minute[0]
        tail = _TAIL_S / (time_s - then_s)
        final = {i: e - tail * max(then.get(i, e) - e, 0.0) for i, e in now.items()}
        weather = min(WEATHER, 0.15 + self._expected + self._crept)
        common = median(final.values())
        even = max(final.values()) - common < 0.2 and _leaning(final, self._peak) < 0.1
        return common <= weather and even


def continues(excess: Levels, before: Levels) -> bool:
    """Whether the air after a restart is the exposure from before it, not a new day's level."""
    pairs = [(excess[i], before[i]) for i in excess.keys() & before.keys()]
    if not pairs or not any(b for _, b in pairs):
        return False
    scale = sum(e * b for e, b in pairs) / sum(b * b for _, b in pairs)
    shift = fmean(e for e, _ in pairs)
    as_exposure = math.sqrt(fmean((e - scale * b) ** 2 for e, b in pairs))
    as_new_day = math.sqrt(fmean((e - shift) ** 2 for e, _ in pairs))
    return 0.5 <= scale <= 3 and as_exposure < min(0.08, as_new_day + 0.015)


def _leaning(excess: Levels, pattern: Levels) -> float:
    """How much higher the half of the sensors that led `pattern` stand than the other half."""
    order = sorted(excess.keys() & pattern.keys(), key=pattern.__getitem__)
    half = len(order) // 2
    if not half:
        return 0.0
    return fmean(excess[i] for i in order[-half:]) - fmean(excess[i] for i in order[:half])
