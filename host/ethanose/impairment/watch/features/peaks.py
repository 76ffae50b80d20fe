"""tsfresh's `number_cwt_peaks`, which counts what `scipy.signal.find_peaks_cwt` finds.

SciPy measures the noise around every sample, in Python. Only that at a ridge's foot is needed.
"""

import numpy as np
from scipy.signal import argrelmax, convolve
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


def _ridges(transform: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Follow maxima from the widest wavelet down. Return each ridge's last point and its length."""
    rows, columns, lengths = np.zeros((3, transform.size), int)
    count, none = 0, transform.size
    for row, level in reversed([*enumerate(transform)]):
        peaks, reach = argrelmax(level)[0], (row + 1) // 4
        live = np.flatnonzero(rows[:count] - row <= _LONGEST_GAP + 1)
        oldest = np.full(len(level) + 2 * reach, none)  # the oldest live ridge in each column
        np.minimum.at(oldest, columns[live] + reach, live)
        ridges = np.full(len(peaks), none)
        for away in range(reach + 1):  # a peak joins the nearest ridge, or else starts a new one
            beside = np.minimum(oldest[peaks + reach - away], oldest[peaks + reach + away])
            ridges = np.where(ridges == none, beside, ridges)
        new = np.flatnonzero(ridges == none)
        ridges[new], count = count + np.arange(len(new)), count + len(new)
        rows[ridges], columns[ridges] = row, peaks
        np.add.at(lengths, ridges, 1)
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
