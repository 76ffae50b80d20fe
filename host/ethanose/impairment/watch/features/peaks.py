"""tsfresh's `number_cwt_peaks`, which counts what `scipy.signal.find_peaks_cwt` finds.

SciPy measures the noise around every sample, in Python. Only that at a ridge's foot is needed.
"""

import numba
import numpy as np
from scipy.signal import convolve
from tsfresh.feature_extraction.feature_calculators import _ricker

# SciPy's defaults
_NOISE_QUANTILE = 0.1
_NOISE_WINDOWS = 20
_LONGEST_GAP = 1

_FEET_AT_ONCE = 500  # each copies a twentieth of the signal, so all at once would be quadratic


def number_cwt_peaks(x: np.ndarray, n: int) -> int:
    wavelets = (_ricker(min(10 * width, len(x)), width)[::-1] for width in range(1, n + 1))
    transform = np.array([convolve(x, wavelet, mode="same") for wavelet in wavelets])
    rows, columns, lengths = _ridges(transform)
    long = lengths >= np.ceil(n / 4)
    feet = np.array_split(columns[long], 1 + len(columns) // _FEET_AT_ONCE)
    noise = np.concatenate([_noise(transform[0], some) for some in feet])
    ratios = transform[rows[long], columns[long]] / noise
    return int(np.sum(~(np.abs(ratios) < 1)))


@numba.njit(cache=True)
def _ridges(transform: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Follow maxima from the widest wavelet down. Gives each ridge's last point and its length."""
    widths, n = transform.shape
    rows, columns, lengths = np.zeros((3, transform.size), np.int64)
    count = 0
    for row in range(widths - 1, -1, -1):
        oldest = np.full(n, -1)  # the oldest live ridge that ends in each column
        for ridge in range(count - 1, -1, -1):
            if rows[ridge] - row <= _LONGEST_GAP + 1:
                oldest[columns[ridge]] = ridge
        level, reach = transform[row], (row + 1) // 4
        for column in range(1, n - 1):
            if not level[column - 1] < level[column] > level[column + 1]:
                continue
            nearest = (reach + 1, count)
            for beside in range(max(column - reach, 0), min(column + reach + 1, n)):
                rival = (abs(beside - column), oldest[beside])
                if oldest[beside] >= 0 and rival < nearest:
                    nearest = rival
            ridge = nearest[1]
            count += ridge == count
            rows[ridge], columns[ridge] = row, column
            lengths[ridge] += 1
    return rows[:count], columns[:count], lengths[:count]


def _noise(level: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """A low quantile of the window around each column, which the ends of the signal cut short."""
    size = -(-len(level) // _NOISE_WINDOWS)
    padded = np.pad(level, (size // 2, size), constant_values=np.inf)
    windows = np.sort(np.lib.stride_tricks.sliding_window_view(padded, size)[columns])
    place = _NOISE_QUANTILE * (np.isfinite(windows).sum(axis=1) - 1)
    below, above, each = np.floor(place), np.ceil(place), np.arange(len(columns))
    lower, upper = windows[each, below.astype(int)], windows[each, above.astype(int)]
    return lower * (below + 1 - place) + upper * (place - below)
