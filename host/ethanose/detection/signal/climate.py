"""Takes the cabin's temperature and humidity out of a sensor's log conductance."""

import math
from bisect import bisect

# The MQ-3 datasheet's resistance multipliers, at 33% and at 85% relative humidity.
_AT_C = (-10.0, 0.0, 20.0, 30.0, 50.0)
_DRY = tuple(map(math.log, (1.59, 1.35, 1.00, 0.93, 0.86)))
_DAMP = tuple(map(math.log, (1.36, 1.14, 0.89, 0.84, 0.78)))
_USUAL_C, _USUAL_PCT = 20.0, 50.0  # assumed where nothing is recorded
_SLEW = 0.2 / 60  # a second: faster than a cabin changes, so only a glitch is held back


def _log_multiplier(temperature_c: float, humidity_pct: float) -> float:
    i = min(max(bisect(_AT_C, temperature_c), 1), len(_AT_C) - 1)
    along = (temperature_c - _AT_C[i - 1]) / (_AT_C[i] - _AT_C[i - 1])
    dry = _DRY[i - 1] + along * (_DRY[i] - _DRY[i - 1])
    damp = _DAMP[i - 1] + along * (_DAMP[i] - _DAMP[i - 1])
    return dry + (damp - dry) * (humidity_pct - 33) / (85 - 33)


_USUAL = _log_multiplier(_USUAL_C, _USUAL_PCT)


class Climate:
    """`offset`, added to a log conductance, gives its value at 20 C and 50%."""

    def __init__(self) -> None:
        self.offset = 0.0
        self.known = False
        self._humidity_pct = _USUAL_PCT

    def step(self, temperature_c: float, humidity_pct: float, elapsed_s: float) -> float:
        """Take one window's readings. Returns the jump in `offset` that the first one causes."""
        if 0 <= humidity_pct <= 100:
            self._humidity_pct = humidity_pct
        if not -40 <= temperature_c <= 85:  # missing, or beyond any such sensor
            return 0.0
        change = _log_multiplier(temperature_c, self._humidity_pct) - _USUAL - self.offset
        if not self.known:
            self.known, self.offset = True, change
            return change
        self.offset += min(max(change, -_SLEW * elapsed_s), _SLEW * elapsed_s)
        return 0.0
