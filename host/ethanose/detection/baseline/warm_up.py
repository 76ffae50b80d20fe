"""Tells when the surge that follows power-on has settled."""

import math
from collections import deque
from statistics import median

from ethanose.detection.baseline.exposure import Levels

_STRIDE_S = 15.0
_SETTLED = 0.05  # log conductance still to fall
_SLOWEST_S = 150.0  # time constant of the surge after weeks of parking (assumed)
_TAIL_SHARE, _TAIL_S = 0.15, 420.0  # a slow part that the extrapolation cannot see (assumed)
_NOISE = 0.005


class WarmUp:
    """Extrapolates the surge's decay, so a slow one is waited for and vapour under it is seen."""

    def __init__(self, start_s: float, least_s: float, window_s: float) -> None:
        self.earliest_s = start_s + least_s
        self._stride = math.ceil(_STRIDE_S / window_s)
        self._slowest = math.exp(-self._stride * window_s / _SLOWEST_S)
        self._peaks: Levels = {}
        self._history: deque[Levels] = deque(maxlen=2 * self._stride + 1)

    def over(self, time_s: float, levels: Levels, vapour: Levels) -> bool:
        """`vapour` is how far each sensor stands above anything that clean air could read."""
        self._history.append(levels)
        self._peaks |= {i: max(x, self._peaks.get(i, x)) for i, x in levels.items()}
        if time_s < self.earliest_s or len(self._history) <= 2 * self._stride:
            return False
        first, middle, last = list(self._history)[:: self._stride]
        sensors = first.keys() & middle.keys() & last.keys()
        if not sensors:
            return False
        later = {i: middle[i] - last[i] for i in sensors}
        earlier = {i: first[i] - middle[i] for i in sensors}
        common = median(earlier.values()), median(later.values())
        if common[0] < -4 * _NOISE and common[1] > common[0] / 4:
            return False  # levelling off after a rise: this may be the surge's own peak
        doubtful = False
        for i in vapour.keys() & sensors:
            falls = common, (earlier[i], later[i])
            to_fall = max(self._to_fall(a, b + 2 * _NOISE) for a, b in falls)
            if vapour[i] > 1.5 * to_fall + _TAIL_SHARE * (self._peaks[i] - last[i]):
                return True
            doubtful = doubtful or vapour[i] > -_SETTLED
        # A level that may be vapour or the surge's tail is not called either, for a while.
        waiting = doubtful and time_s < self.earliest_s + _TAIL_S
        return self._to_fall(*common) <= _SETTLED and not waiting

    def _to_fall(self, earlier: float, later: float) -> float:
        """What remains, in log conductance, of a decay with these two successive falls."""
        ratio = min((later + _NOISE) / max(earlier, 1e-9), self._slowest)
        return max(later, 0.0) * ratio / (1 - ratio)
