"""Tells when the surge that follows power-on has settled."""

import math
from collections import deque
from statistics import median

_STRIDE_S = 15.0
_SETTLED = 0.05  # log conductance still to fall
_SLOWEST_S = 150.0  # time constant of the surge after weeks of parking (assumed)
_NOISE = 0.005


class WarmUp:
    """Extrapolates the surge's decay, so a slow one is waited for and vapour under it is seen."""

    def __init__(self, start_s: float, least_s: float, window_s: float) -> None:
        self.earliest_s = start_s + least_s
        self._stride = math.ceil(_STRIDE_S / window_s)
        self._slowest = math.exp(-self._stride * window_s / _SLOWEST_S)
        self._history: deque[dict[int, float]] = deque(maxlen=2 * self._stride + 1)

    def over(self, time_s: float, levels: dict[int, float], vapour: float) -> bool:
        """`vapour` is how far the strongest sensor stands above anything clean air could read."""
        self._history.append(levels)
        if time_s < self.earliest_s or len(self._history) <= 2 * self._stride:
            return False
        to_fall = self._to_fall()
        return to_fall <= _SETTLED or vapour > 1.5 * to_fall

    def _to_fall(self) -> float:
        """What remains of a conductance that decays as the last three strides did."""
        first, middle, last = list(self._history)[:: self._stride]
        sensors = first.keys() & middle.keys() & last.keys()
        if not sensors:
            return math.inf
        ahead = median(math.exp(first[i] - last[i]) for i in sensors)
        behind = median(math.exp(middle[i] - last[i]) for i in sensors)
        earlier, later = ahead - behind, behind - 1
        if earlier < -_NOISE and later > earlier / 4:
            return math.inf  # levelling off after a rise: this may be the surge's own peak
        ratio = min((later + _NOISE) / max(earlier, 1e-9), self._slowest)
        share = max(later, 0.0) * ratio / (1 - ratio)
        return -math.log(1 - share) if share < 1 else math.inf
