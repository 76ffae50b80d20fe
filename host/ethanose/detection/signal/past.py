"""The last twenty minutes of each sensor's level, which every window is compared with."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ethanose.detection.samples import Floats

PAST_S = 1200.0
Rows = NDArray[np.intp]


def windows_in(seconds: float, window_s: float) -> int:
    return max(round(seconds / window_s), 1)


class Trace(NamedTuple):
    """Levels on an even clock, one column a window. Blind stretches are bridged by a straight
    line, so that what changed during a fault shows as a slow change, neither lost nor sudden."""

    levels: Floats  # (sensors, columns)
    rows: Rows  # the column of each window of the block
    window_s: float

    def before(self, rows: Rows, past_s: Floats, now: Floats) -> Floats:
        """(sensors, rows, windows in the past), the newest first. Each sensor's past goes back
        `past_s`, and beyond that its oldest level is repeated, or `now` where `past_s` is NaN."""
        lags = np.arange(1, windows_in(PAST_S, self.window_s) + 1)
        past = self.levels.take(rows[:, None] - lags, axis=1)
        reach = np.rint(np.minimum(np.fmax(past_s.T / self.window_s, 0), len(lags))).astype(np.intp)
        if reach.min() == len(lags):
            return past
        oldest = self.levels[np.arange(len(reach))[:, None], rows - reach]
        oldest = np.where(np.isnan(past_s.T), now.T, oldest)
        return np.where(lags > reach[..., None], oldest[..., None], past)


class Past:
    def __init__(self, sensors: int, window_s: float) -> None:
        self._window_s, self._length = window_s, windows_in(PAST_S, window_s)
        self._levels: Floats = np.full((sensors, self._length), np.nan)
        self._end_s = -math.inf
        # Each sensor's last known level, and how many columns before the next one it lies.
        self._last, self._age = np.full(sensors, np.nan), np.ones(sensors)

    def trace(self, end_s: Floats, levels: Floats) -> Trace:
        """The past followed by these (windows, sensors) levels. `keep` then moves the past on."""
        length = self._length
        apart = np.rint((end_s - np.concatenate(([self._end_s], end_s[:-1]))) / self._window_s)
        rows = length - 1 + np.minimum(apart, length).cumsum().astype(np.intp)
        whole = np.full((len(self._levels), rows[-1] + 1), np.nan)
        whole[:, :length], whole[:, rows] = self._levels, levels.T
        for i in np.flatnonzero(np.isnan(whole).any(axis=1)):
            known, blind = (levels[:, i] == levels[:, i]), np.isnan(whole[i]).nonzero()[0]
            at, values = rows[known].astype(float), levels[known, i]
            if self._last[i] == self._last[i]:
                at, values = np.append(length - self._age[i], at), np.append(self._last[i], values)
            if len(at):
                whole[i, blind] = np.interp(blind, at, values)
        return Trace(whole, rows, self._window_s)

    def keep(self, trace: Trace, end_s: float, levels: Floats) -> None:
        """Make the first len(levels) windows of the trace part of the past."""
        rows, known = trace.rows[: len(levels)], levels == levels
        stop = rows[-1] + 1
        self._levels, self._end_s = trace.levels[:, stop - self._length : stop].copy(), end_s
        last = np.maximum.reduce(known * rows[:, None])
        self._age = np.where(last, stop - last, self._age + stop - self._length)
        self._last = np.where(last, trace.levels[np.arange(len(last)), last], self._last)
        for i in (~known[-1]).nonzero()[0]:  # how its blind stretch ends is not known yet
            blind = self._age[i] - 1 if self._last[i] == self._last[i] else self._length
            self._levels[i, max(self._length - int(blind), 0) :] = np.nan

    def replace(self, levels: Floats, dipped: float) -> None:
        """Make it as if each sensor had fallen by `dipped` to this level, three minutes ago."""
        known, recent = levels == levels, windows_in(180, self._window_s)
        self._levels[known], self._last[known] = levels[known, None], levels[known]
        self._levels[known, :-recent] += dipped
