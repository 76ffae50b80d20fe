"""Reads the shape of an exposure, for the times that a held baseline is in doubt."""

import math
from collections import deque
from statistics import fmean, median

Levels = dict[int, float]  # log conductance by sensor number, for the sensors that work

_DRAUGHT, _SUDDEN = 0.37, 0.009  # the most, and the least a second
_SMOOTH_S = 20.0
_ONSET_S = 150.0  # a rise after this long could be the weather
_AIRING_S = 420.0  # the fast part of a sensor's recovery is long over by then
_TAIL_SHARE = 0.15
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
        self._recent: deque[tuple[float, Levels]] = deque()

    def aired(self, time_s: float, excess: Levels, elapsed_s: float, most_weather: float) -> bool:
        """Whether what is left of the excess is weather and the sensors' own slow recovery."""
        gain = 1 - math.exp(-elapsed_s / _SMOOTH_S)
        old = self.excess
        now = self.excess = {i: e + (1 - gain) * (old.get(i, e) - e) for i, e in excess.items()}
        common = median(now.values())
        if time_s - self._began_s >= _ONSET_S:
            self._trough = min(self._trough, common)
            self._crept = max(self._crept, common - self._trough)
        self._recent.append((time_s, now))
        while len(self._recent) > 2 and self._recent[1][0] <= time_s - _TAIL_S / 1.5:
            self._recent.popleft()

        strongest, peak = max(now.values()), max(self._peak.values())
        if strongest > peak:
            self._peak = now
        if strongest > peak - 0.25:
            self._at_peak_s = time_s
        if time_s - self._at_peak_s < _AIRING_S:
            return False
        then_s, then = self._recent[0]
        tail = max(median(then.values()) - common, 0.0) * _TAIL_S / (time_s - then_s)
        weather = min(self._weather, most_weather)
        if common - tail > weather + 0.1 or strongest - min(tail, 0.1) > weather + 0.2:
            return False
        # A source that falls from 6x to 1.6x keeps about half of its pattern.
        kept = max(0.4 * _leaning(self._peak, self._peak), 0.05)
        return strongest - common < 0.2 and _leaning(now, self._peak) < kept

    def leftover(self, sensor: int) -> float:
        """How far above the old baseline a sensor may stand once the vapour has gone."""
        return self._weather + math.log1p(_TAIL_SHARE * math.expm1(self._peak.get(sensor, 0.0)))

    @property
    def _weather(self) -> float:
        return 0.05 + self._expected + self._crept


class Draught:
    """A window that closes lifts every sensor at once, alike, and by about 1.35x.

    Vapour that comes as fast is a plume, and uneven; vapour that is as even took time to mix.
    """

    def __init__(self, common: float = 0.0) -> None:
        self._common: deque[float] = deque([common] * 5, maxlen=5)
        self._for_s: float | None = None

    def explains(self, excess: Levels, elapsed_s: float, began: bool) -> bool:
        """Call with every window; `began` with the first of an exposure."""
        common, strongest = median(excess.values()), max(excess.values())
        self._common.append(common)
        if began:
            sudden = common - self._common[-3] > _SUDDEN * 2 * elapsed_s
            self._for_s = 0.0 if sudden and len(excess) > 2 else None
        if self._for_s is None:
            return False
        even = strongest - min(excess.values()) < 0.03 + 0.3 * common
        self._for_s = self._for_s + elapsed_s if even and strongest < _DRAUGHT else None
        return self._for_s is not None

    @property
    def over(self) -> bool:
        """It has stopped rising, short of what vapour would reach."""
        return (self._for_s or 0.0) >= 60 and self._common[-1] - self._common[0] < 0.01


def continues(excess: Levels, before: Levels) -> bool:
    """Whether the air after a restart is the exposure from before it, not a new day's level."""
    pairs = [(excess[i], before[i]) for i in excess.keys() & before.keys()]
    if not pairs or not any(b for _, b in pairs):
        return False
    scale = sum(e * b for e, b in pairs) / sum(b * b for _, b in pairs)
    shift = fmean(e for e, _ in pairs)
    as_exposure = math.sqrt(fmean((e - scale * b) ** 2 for e, b in pairs))
    as_new_day = math.sqrt(fmean((e - shift) ** 2 for e, _ in pairs))
    same_pattern = 0.6 <= scale <= 3 and as_exposure < min(0.08, 0.75 * as_new_day)
    return same_pattern or (0.85 <= scale <= 1.2 and as_exposure < min(0.05, as_new_day + 0.01))


def _leaning(excess: Levels, pattern: Levels) -> float:
    """How much higher the half of the sensors that led `pattern` stand than the other half."""
    order = sorted(excess.keys() & pattern.keys(), key=pattern.__getitem__)
    half = len(order) // 2
    if not half:
        return 0.0
    return fmean(excess[i] for i in order[-half:]) - fmean(excess[i] for i in order[:half])
