"""Waits for the surge that follows the heaters' start, and says how much of it is left."""

import math
from collections import deque

from ethanose.detection.signal.windows import median
from ethanose.detection.tuning import LEVEL, SETTLED, SLOWEST_SURGE_S

Levels = dict[int, float]  # log conductance by sensor number
_STRIDE_S = 15.0  # the surge's decay is read from three levels, this far apart


class WarmUp:
    """A sensor that warms up by rising is not waited for: the classifier has learned those."""

    def __init__(self, sensors: int, least_s: float, window_s: float) -> None:
        self._least_s, self._window_s = least_s, window_s
        # The sensors that are not warm yet, and when each one's heater started.
        self.since_s = dict.fromkeys(range(sensors if least_s else 0), 0.0)
        self._seen: deque[tuple[float, Levels]] = deque()

    def cool(self, sensor: int, time_s: float) -> None:
        """The sensor has no heat, so it will surge when that returns."""
        if self._least_s:
            self.since_s[sensor] = time_s

    def step(self, time_s: float, levels: Levels, jitter: list[float]) -> Levels:
        """How far each sensor that is not warm has still to fall, where that can be told yet."""
        if not self.since_s:
            return {}
        seen = self._seen
        seen.append((time_s, levels))
        while len(seen) > 3 and seen[1][0] <= time_s - 2 * _STRIDE_S:
            seen.popleft()
        (first_s, first), middle = seen[0], seen[(len(seen) - 1) // 2][1]
        known = self.since_s.keys() & first.keys() & middle.keys() & levels.keys()
        if len(seen) < 3 or not known:
            return {}
        falls = {i: (first[i] - middle[i], middle[i] - levels[i]) for i in known}
        moved = median(abs(a) + abs(b) - 3 * jitter[i] for i, (a, b) in falls.items())
        if first_s <= self._window_s and moved < LEVEL:
            self.since_s = {}  # level from the very start, so the heaters were on already
            return {}
        falls = {i: fall for i, fall in falls.items() if time_s >= self.since_s[i] + self._least_s}
        if not falls:
            return {}
        earlier, later = map(median, zip(*falls.values(), strict=True))
        if earlier < -LEVEL and later > earlier / 4:
            return {}  # it has just stopped rising, which may be the top of the surge
        slowest = math.exp((first_s - time_s) / 2 / SLOWEST_SURGE_S)
        ratio = min((later + LEVEL / 4) / earlier, slowest) if earlier > 0 else slowest
        strides_left = max(ratio, 0.0) / (1 - ratio)  # the sum of a geometric series
        if later * strides_left <= SETTLED:
            self.since_s = {i: since_s for i, since_s in self.since_s.items() if i not in falls}
            return {}
        return {i: max(own, later) * strides_left for i, (_, own) in falls.items()}
