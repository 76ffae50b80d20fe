"""Cuts a stream into windows by time, and gives the eight statistics of each."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ethanose.detection.samples import Floats, Samples
from ethanose.errors import EthanoseError

STATISTICS = ("mean", "variance", "skewness", "kurtosis", "std", "max", "min", "range")
MEAN, VARIANCE, SKEWNESS, KURTOSIS, STD, MAX, MIN, RANGE = range(len(STATISTICS))
_SLACK = 1.02  # of a sample interval, for times that were rounded when they were written


@dataclass(frozen=True, eq=False)
class Block:
    """The rows of k whole windows. A gap in time is one window with one row of NaN."""

    end_s: Floats  # (k,)
    starts: NDArray[np.intp]  # (k,) each window's first row
    sizes: NDArray[np.intp]  # (k,)
    time_s: Floats  # (n,)
    values: Floats  # (n, sensors)
    extras: Floats  # (n, 3) temperature, humidity and supply
    before: Floats  # (1, sensors) the row ahead of the first

    def sum(self, rows: NDArray) -> Floats:
        # reduceat adds in row order, so no result depends on where the stream was cut.
        return np.add.reduceat(rows, self.starts, dtype=np.float64)

    def mean(self, rows: Floats) -> Floats:
        """Of the rows that are not NaN; NaN where there are none."""
        known = rows == rows
        count = self.sum(known)
        return self.sum(np.where(known, rows, 0.0)) / np.where(count, count, np.nan)

    def statistics(self, signal: Floats) -> Floats:
        """(k, sensors, 8), to the formulas of the cabin paper's Table 1."""
        known = signal == signal
        count = self.sum(known)
        count[count == 0] = np.nan
        out = np.empty((len(STATISTICS), *count.shape))
        out[MEAN] = self.sum(np.where(known, signal, 0.0)) / count
        out[MAX] = np.fmax.reduceat(signal, self.starts)
        out[MIN] = np.fmin.reduceat(signal, self.starts)
        out[RANGE] = out[MAX] - out[MIN]
        deviation = np.where(known, signal - out[MEAN].repeat(self.sizes, axis=0), 0.0)
        square = deviation * deviation
        out[VARIANCE] = variance = self.sum(square) / count
        out[STD] = np.sqrt(variance)
        # A flat window has no shape: an infinite denominator makes both of these 0.
        shaped = out[RANGE] > 1e-9
        variance = np.where(shaped, variance, np.inf)
        unbiased = variance * count / np.maximum(count - 1, 1)
        out[SKEWNESS] = self.sum(square * deviation) / (count * unbiased * np.sqrt(unbiased))
        out[KURTOSIS] = self.sum(square * square) / (count * variance * variance) - 3 * shaped
        return out.transpose(1, 2, 0)


class Windower:
    """Window i covers [i, i + 1) x `window_s`, and closes when no further sample is due in it."""

    def __init__(self, sensors: int, window_s: float, sample_s: float) -> None:
        self._sensors, self._window_s, self._sample_s = sensors, window_s, sample_s
        self._waiting = np.empty((0, sensors + 5))  # window, time, values, extras
        self._before = np.full((1, sensors), np.nan)
        self._last_s = -np.inf
        self._open = -np.inf  # the first window that has not closed
        self._closed: float | None = None  # the last window that was given out

    def cut(self, samples: Samples) -> Block | None:
        """The windows that these samples complete."""
        if not len(samples):
            return None
        rows = np.concatenate((self._waiting, self._number(samples)))
        whole = rows[:, 0].searchsorted(self._open)
        rows, self._waiting = rows[:whole], rows[whole:].copy()
        if not whole:
            return None
        steps = self._steps(rows)
        if steps.max() > 1:
            gaps = np.flatnonzero(steps > 1)
            filler = np.full((len(gaps), rows.shape[1]), np.nan)
            filler[:, 0] = rows[gaps, 0] - 1
            rows = np.insert(rows, gaps, filler, axis=0)
            steps = self._steps(rows)
        starts = steps.nonzero()[0]
        sizes = np.concatenate((starts[1:], [len(rows)])) - starts
        values, before = rows[:, 2:-3], self._before
        self._before, self._closed = values[-1:].copy(), rows[-1, 0]
        end_s = (rows[starts, 0] + 1) * self._window_s
        return Block(end_s, starts, sizes, rows[:, 1], values, rows[:, -3:], before)

    def _steps(self, rows: Floats) -> Floats:
        previous = rows[0, 0] - 1 if self._closed is None else self._closed
        return rows[:, 0] - np.concatenate(([previous], rows[:-1, 0]))

    def _number(self, samples: Samples) -> Floats:
        """One row a sample, led by its window's number."""
        time_s = np.asarray(samples.time_s, dtype=float)
        if np.shape(samples.values) != (len(time_s), self._sensors):
            raise EthanoseError(
                f"expected {len(time_s)} rows of {self._sensors} sensors, "
                f"not the shape {np.shape(samples.values)}"
            )
        interval_s = time_s - np.concatenate(([self._last_s], time_s[:-1]))
        if not (interval_s.min() >= 0 and time_s[-1] < np.inf):
            raise EthanoseError("time runs backwards or is missing: use a Detector a power-on")
        due_s = time_s + np.minimum(interval_s, self._sample_s) * _SLACK
        opened = np.maximum.accumulate(np.concatenate(([self._open], due_s // self._window_s)))
        self._open, self._last_s = opened[-1], time_s[-1]

        rows = np.full((len(time_s), self._sensors + 5), np.nan)
        rows[:, 0] = np.maximum(time_s // self._window_s, opened[:-1])
        rows[:, 1] = time_s
        rows[:, 2:-3] = samples.values
        extras = samples.temperature_c, samples.humidity_pct, samples.supply_v
        for column, extra in enumerate(extras, -3):
            if extra is not None:
                rows[:, column] = extra
        rows[np.isinf(rows)] = np.nan
        return rows
