"""Cuts a stream into windows by time, and gives the eight statistics of each."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ethanose.detection.samples import Floats, Samples
from ethanose.detection.tuning import SLOWEST_SAMPLE_S
from ethanose.errors import EthanoseError

STATISTICS = ("mean", "variance", "skewness", "kurtosis", "std", "max", "min", "range")
MEAN, VARIANCE, SKEWNESS, KURTOSIS, STD, MAX, MIN, RANGE = range(len(STATISTICS))
_SLACK = 1.02  # of a sample interval, for times that were rounded when they were written


def median(values: Iterable[float]) -> float:
    """Importing the standard library's would add 0.2 MB to a unit."""
    ordered = sorted(values)
    return (ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2]) / 2


def medians(rows: Floats) -> Floats:
    """Of each column, without its NaNs; NaN where it has nothing else."""
    ordered, known = np.sort(rows, axis=0), np.add.reduce(rows == rows)
    columns = np.arange(rows.shape[1])
    return (ordered[(known - 1) // 2, columns] + ordered[known // 2, columns]) / 2


class Block(NamedTuple):
    """The rows of k whole windows. A gap in time is one window with one row of NaN."""

    end_s: Floats  # (k,)
    starts: NDArray[np.intp]  # (k,) each window's first row
    sizes: NDArray[np.intp]  # (k,)
    time_s: Floats  # (n,)
    values: Floats  # (n, sensors)
    extras: Floats  # (n, 3) temperature, humidity and supply
    before: Floats  # (2, sensors) the two rows ahead of the first
    interval_s: Floats  # (n,) since the row before

    def sum(self, rows: Floats) -> Floats:
        # reduceat adds in row order, so no result depends on where the stream was cut.
        return np.add.reduceat(rows, self.starts)

    def highest(self, rows: Floats) -> Floats:
        """Of the rows that are not NaN; NaN where there are none."""
        return np.fmax.reduceat(rows, self.starts)

    def statistics(self, signal: Floats) -> Floats:
        """(k, sensors, 8), to the formulas of the cabin paper's Table 1."""
        missing = np.isnan(signal)
        count = self.sum(1.0 - missing)
        count[count == 0] = np.nan
        mean = self.sum(np.where(missing, 0.0, signal)) / count
        high, low = self.highest(signal), np.fmin.reduceat(signal, self.starts)
        deviation = signal - mean.repeat(self.sizes, axis=0)
        deviation[missing] = 0.0
        square = deviation * deviation
        squares, spread = self.sum(square), high - low
        variance = squares / count
        # A flat window has no shape: an infinite denominator makes both of these 0.
        shaped = spread > 1e-9
        second = np.where(shaped, squares, np.inf)
        unbiased = second / np.maximum(count - 1.0, 1.0)
        skewness = self.sum(square * deviation) / (count * unbiased * np.sqrt(unbiased))
        kurtosis = self.sum(square * square) * count / (second * second) - 3.0 * shaped
        columns = mean, variance, skewness, kurtosis, np.sqrt(variance), high, low, spread
        return np.array(columns).transpose(1, 2, 0)


class Windower:
    """Window i covers [i, i + 1) x `window_s`, and closes when no further sample is due in it.

    Samples that come regularly, but more slowly than windows, give a window each and no gap.
    """

    def __init__(self, sensors: int, window_s: float, sample_s: float) -> None:
        self._sensors, self._window_s, self._sample_s = sensors, window_s, sample_s
        # A row holds its window, time, interval, whether it was late, values and extras.
        self._waiting: Floats = np.empty((0, sensors + 7))
        self._before = np.full((2, sensors), np.nan)
        self._last_s, self._last_interval_s = -np.inf, np.inf
        self._open = -np.inf  # the first window that has not closed
        self._closed = -np.inf  # the last window that was given out

    def cut(self, samples: Samples) -> Block | None:
        """The windows that these samples complete."""
        if not len(samples):
            return None
        rows = self._number(samples)
        if len(self._waiting):
            rows = np.concatenate((self._waiting, rows))
        whole = rows[:, 0].searchsorted(self._open)
        rows, self._waiting = rows[:whole], rows[whole:].copy()
        if not whole:
            return None
        windows = np.concatenate(([self._closed], rows[:, 0], [np.inf]))
        steps = windows[1:] - windows[:-1]
        edges = steps.nonzero()[0]
        first = rows[0, 0] if self._closed == -np.inf else self._closed + 1
        if rows[-1, 0] - first + 1 > len(edges) - 1:
            gaps = np.flatnonzero((steps[:-1] > 1) & (steps[:-1] < np.inf) & (rows[:, 3] > 0))
            filler = np.full((len(gaps), rows.shape[1]), np.nan)
            filler[:, 0] = rows[gaps, 0] - 1
            rows = np.insert(rows, gaps, filler, axis=0)
            edges = np.diff(rows[:, 0], prepend=-np.inf, append=np.inf).nonzero()[0]
        starts, sizes = edges[:-1], edges[1:] - edges[:-1]
        values, before = rows[:, 4:-3], self._before
        self._before, self._closed = np.concatenate((before, values[-2:]))[-2:], rows[-1, 0]
        end_s = (rows[starts, 0] + 1) * self._window_s
        return Block(end_s, starts, sizes, rows[:, 1], values, rows[:, -3:], before, rows[:, 2])

    def _number(self, samples: Samples) -> Floats:
        """One row a sample, led by its window's number."""
        time_s = np.asarray(samples.time_s, dtype=float)
        if np.shape(samples.values) != (len(time_s), self._sensors):
            raise EthanoseError(
                f"expected {len(time_s)} rows of {self._sensors} sensors, "
                f"not the shape {np.shape(samples.values)}"
            )
        interval_s = time_s - np.concatenate(([self._last_s], time_s[:-1]))
        if np.count_nonzero(interval_s >= 0) < len(time_s) or time_s[-1] == np.inf:
            raise EthanoseError("time runs backwards or is missing: use a Detector a power-on")
        due_s = time_s + np.minimum(interval_s, self._sample_s) * _SLACK
        opened = np.maximum.accumulate(np.concatenate(([self._open], due_s // self._window_s)))
        earlier_s = np.concatenate(([self._last_interval_s], interval_s[:-1]))
        self._open, self._last_s, self._last_interval_s = opened[-1], time_s[-1], interval_s[-1]

        rows = np.empty((len(time_s), self._sensors + 7))
        rows[:, 0] = np.maximum(time_s // self._window_s, opened[:-1])
        rows[:, 1], rows[:, 2] = time_s, interval_s
        rows[:, 3] = interval_s > np.minimum(2.5 * earlier_s, SLOWEST_SAMPLE_S)
        rows[:, 4:-3] = samples.values
        extras = samples.temperature_c, samples.humidity_pct, samples.supply_v
        for column, extra in enumerate(extras, -3):
            rows[:, column] = np.nan if extra is None else extra
        rows[np.isinf(rows)] = np.nan
        return rows
