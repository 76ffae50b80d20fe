"""Which sensors can be believed, and why not."""

import math
from typing import NamedTuple

import numpy as np

from ethanose.detection.events import Health
from ethanose.detection.samples import Floats, Unit
from ethanose.detection.signal.frontend import FrontEnd
from ethanose.detection.signal.windows import MAX, MEAN, MIN, Block

WORKING = (Health.OK, Health.SATURATED)
_FAST_S = 2.0  # between samples. Slower than this, real air looks like noise and jumps
_SLAM = 2.0  # log conductance gained in the one sample that reached the rail
_NOISY, _NOISY_COUNTS = 0.05, 5.0  # real sensors measured 1.3 to 2.1 counts
_JUMP, _JUMP_COUNTS = 0.08, 15.0
_COARSE_COUNTS = 25  # below this, one count is over 4%
_STUCK_S, _NEVER_MOVED_S = 120.0, 40.0
_ECHO_S, _ECHO_SHARE, ECHO_NEAR = 30.0, 0.7, 0.2


class WindowShape(NamedTuple):
    """One sensor in one window, in log conductance. The last five add up over its samples."""

    level: float
    high: float
    low: float
    jump: float  # the largest step between samples
    net: float  # the steps
    travel: float  # their sizes
    unlike_last: float  # how they differ from the steps of the channel before
    unlike_other: float  # and of the one before that
    slammed: float  # steps that reached the rail from far below


class Rails:
    """Where the converter ends. A recording in kilo-ohms has passed through an unknown one."""

    def __init__(self, front_end: FrontEnd, unit: Unit) -> None:
        self.bottom, self.top, self._count, self._load = -math.log(1e6), -math.log(1e-3), 0.0, 0.0
        self.coarse = self.bottom
        if unit != "kohm":
            full = min(front_end.top_count, front_end.supply_v / front_end.count_v)
            counts = np.array([0.005 * full, _COARSE_COUNTS, 0.99 * full])
            self.bottom, self.coarse, self.top = front_end.log_conductance(
                counts, "counts"
            ).tolist()
            self._count = front_end.count_v / front_end.supply_v
            self._load = math.log(front_end.effective_load_kohm)

    def count(self, level: float) -> float:
        """What one count is worth at this level."""
        return self._count * (2 + 2 * math.cosh(level + self._load))


def read(block: Block, signal: Floats, stats: Floats, rails: Rails) -> Floats:
    """(k, sensors, 9): the fields of a WindowShape. `signal` starts one row before the block."""
    step = signal[1:] - signal[:-1]
    step[np.isnan(step)] = 0.0
    sensors = step.shape[1]
    ring = np.concatenate((step, step, step), axis=1)
    others = ring[:, 2 * sensors - 1 : -1], ring[:, 2 * sensors - 2 : -2]
    slammed = (signal[1:] >= rails.top) > (signal[:-1] >= rails.top - _SLAM)
    terms = np.array((step, step, step - others[0], step - others[1], slammed))
    np.abs(terms[1:], out=terms[1:])
    jump = np.maximum.reduceat(terms[1], block.starts)
    sums = np.add.reduceat(terms, block.starts, axis=1)
    heads = stats[..., MEAN], stats[..., MAX], stats[..., MIN], jump
    return np.concatenate((heads, sums)).transpose(1, 2, 0)


class _Echo:
    """Two sensors each have their own noise; a floating input has that of the one before it.

    Ripple on the supply is shared by every channel, so a third one has to be less alike.
    """

    def __init__(self, window_s: float) -> None:
        self._window_s, self._keep = window_s, math.exp(-window_s / _ECHO_S)
        self._near_s = self._own = self._last = self._other = 0.0
        self._heard = False

    def heard(self, reading: WindowShape, level_before: float) -> bool:
        if not abs(reading.level - level_before) < ECHO_NEAR:
            self._near_s = self._own = self._last = self._other = 0.0
            return False
        self._near_s += self._window_s
        self._own = self._keep * self._own + reading.travel - abs(reading.net)
        self._last = self._keep * self._last + reading.unlike_last
        self._other = self._keep * self._other + reading.unlike_other
        share = 1.0 if self._heard else _ECHO_SHARE
        self._heard = self._near_s >= _ECHO_S and self._last < share * min(self._own, self._other)
        return self._heard


class Wire:
    """Judges one sensor from its own signal."""

    def __init__(self, rails: Rails, window_s: float) -> None:
        self._rails, self._window_s = rails, window_s
        self.flat_s, self._flat_at = 0.0, math.nan
        self._moved = self._slammed = self._rough = False
        self._echo = _Echo(window_s)
        self._jumped_to = math.inf
        self.jumped = False  # by a step, as vapour cannot make it
        self.climbing = False  # on from the last window's jump, so that was vapour after all

    def check(self, reading: WindowShape, samples: int, level_before: float) -> Health:
        """`level_before` is the level of the channel that is read before this one."""
        level, high, low, jump, net, travel, _, _, slammed = reading
        rails = self._rails
        self.jumped, self.climbing = False, high > self._jumped_to + _JUMP
        self._jumped_to = math.inf
        if level != level:
            return Health.MISSING
        if high >= rails.top:
            self._slammed = self._slammed or slammed > 0
            return Health.SHORTED if self._slammed else Health.SATURATED
        if self._slammed:  # this window holds the way down
            self._slammed = False
            return Health.SHORTED
        if level <= rails.bottom:
            return Health.OPEN
        if self._is_stuck(high, low, samples):
            return Health.STUCK
        if level < rails.coarse:
            return Health.COARSE
        if samples * _FAST_S < self._window_s:
            return Health.OK
        roughness = (travel - abs(net)) / samples  # movement that goes nowhere
        was_rough = self._rough
        self._rough = roughness > _NOISY and roughness > _NOISY_COUNTS * rails.count(level)
        if self._rough:  # once is a dip in the supply
            return Health.NOISY if was_rough else Health.OK
        if jump > _JUMP and jump > max(_JUMP_COUNTS * rails.count(level), 0.6 * (high - low)):
            self.jumped, self._jumped_to = True, high
        return Health.FLOATING if self._echo.heard(reading, level_before) else Health.OK

    def _is_stuck(self, high: float, low: float, samples: int) -> bool:
        if high == low == self._flat_at:
            self.flat_s += min(self._window_s, samples * _FAST_S)
        else:
            self._moved = self._moved or high != low or self._flat_at == self._flat_at
            self.flat_s, self._flat_at = 0.0, high
        return self.flat_s >= (_STUCK_S if self._moved else _NEVER_MOVED_S)
