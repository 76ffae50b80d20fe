"""Finds the walking in a recording: movement that is strong, at a stride's pace, and repeats."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, ndimage

from ethanose.errors import EthanoseError
from ethanose.impairment.gait.motion import RATE_HZ, Motion

PIECE_S = 8.0  # what the paper samples of each walk
LEAST_S = 4.0  # three strides
STRIDE_HZ = (0.6, 1.35)  # 72 to 162 steps a minute
_HOP_S = 0.5
_LEAST_M_S2 = 0.4  # a device on a table or a seated person moves under 0.2
_LEAST_REGULARITY = 0.35
_PACE_BAND_HZ, _LEAST_SHARE_IN_BAND = (0.6, 4.0), 0.5
_LEAST_SHARE_STEPPING = 0.4
_STUMBLE_S = 2.0
_WINDOWS_AT_ONCE = 1000


def find_walking(motion: Motion) -> list[slice]:
    """Return pieces of up to 8 s that cover the walking, with any stumbles between strides."""
    size, hop = int(LEAST_S * RATE_HZ), int(_HOP_S * RATE_HZ)
    walking = np.zeros(len(motion.measured), bool)
    if len(walking) >= size:
        windows = sliding_window_view(motion.acceleration, size, axis=0)[::hop]
        verdicts = [
            _judge(windows[first : first + _WINDOWS_AT_ONCE])
            for first in range(0, len(windows), _WINDOWS_AT_ONCE)
        ]
        for start in hop * np.flatnonzero(_beyond_luck(*np.hstack(verdicts))):
            walking[start : start + size] = True
    # A window that passes can begin while the person still stands.
    power = ndimage.uniform_filter1d((motion.acceleration**2).sum(axis=1), hop)
    walking &= power > max(_LEAST_M_S2**2, np.median(power[walking]) / 10 if walking.any() else 0)
    walking |= ndimage.binary_closing(walking, np.ones(int(_STUMBLE_S * RATE_HZ), bool))
    bouts = _runs(walking & motion.measured)
    pieces = [piece for bout in bouts if bout.stop - bout.start >= size for piece in _pieces(bout)]
    if not pieces:
        raise EthanoseError(
            f"{motion.name}: holds no walking; record at least {PIECE_S:g} s of steady steps "
            "with the device on the body"
        )
    return pieces


def _pieces(bout: slice) -> list[slice]:
    length = bout.stop - bout.start
    size = min(length, int(PIECE_S * RATE_HZ))
    starts = np.linspace(bout.start, bout.stop - size, -(-length // size)).astype(int)
    return [slice(start, start + size) for start in starts.tolist()]


def _runs(mask: np.ndarray) -> list[slice]:
    return [run for (run,) in ndimage.find_objects(ndimage.label(mask)[0])]


def _judge(windows: np.ndarray) -> np.ndarray:
    """Tell which of the (windows, 3, samples) hold movement, and which hold steps."""
    size = windows.shape[2]
    spectrum = fft.rfft(windows - windows.mean(axis=2, keepdims=True), 2 * size)
    hz = fft.rfftfreq(2 * size, 1 / RATE_HZ)
    # Sway is left out, or the walks that matter most would not count as walking.
    power = (np.abs(spectrum) ** 2).sum(axis=1) * (hz >= _PACE_BAND_HZ[0])
    moving = power.sum(axis=1) / size**2 > _LEAST_M_S2**2
    paced = power[:, hz <= _PACE_BAND_HZ[1]].sum(axis=1) > _LEAST_SHARE_IN_BAND * power.sum(axis=1)
    return np.array([moving, moving & paced & (_regularity(power) > _LEAST_REGULARITY)])


def _beyond_luck(moving: np.ndarray, stepping: np.ndarray) -> np.ndarray:
    """Keep steps that go on, or fill much of a movement. Fidgeting also repeats now and then."""
    kept = ndimage.binary_opening(stepping, np.ones(int(PIECE_S / _HOP_S), bool))
    for run in _runs(moving):
        if stepping[run].mean() >= _LEAST_SHARE_STEPPING:
            kept[run] = stepping[run]
    return kept


def _regularity(power: np.ndarray) -> np.ndarray:
    """Measure how alike the strides are, from spectra of windows padded to twice their size."""
    correlation = fft.irfft(power)
    size = correlation.shape[-1] // 2
    lags = np.arange(int(RATE_HZ / STRIDE_HZ[1]), int(RATE_HZ / STRIDE_HZ[0]) + 1)
    best = (correlation[..., lags] / (1 - lags / size)).max(axis=-1)
    return best / np.maximum(correlation[..., 0], 1e-12)


def stride_regularity(acceleration: np.ndarray) -> float:
    """Return 1 if every stride repeats the last exactly, and less the more they differ."""
    centred = acceleration - acceleration.mean(axis=0)
    return float(_regularity((np.abs(fft.rfft(centred.T, 2 * len(centred))) ** 2).sum(axis=0)))


def stride_hz(acceleration: np.ndarray) -> float:
    """Find the pace whose harmonics hold the most movement.

    An arm or a leg swings once a stride and the trunk twice, so no single peak tells the pace.
    """
    tapered = (acceleration - acceleration.mean(axis=0)).T * np.hanning(len(acceleration))
    amplitude = np.linalg.norm(np.abs(fft.rfft(tapered, 4096)), axis=0)
    hz = fft.rfftfreq(4096, 1 / RATE_HZ)
    paces = np.arange(*STRIDE_HZ, 0.0025)
    harmonics = np.interp(np.outer(paces, [1, 2, 3, 4]), hz, amplitude)
    return float(paces[np.argmax(harmonics @ [1.0, 1.5, 0.5, 0.5])])
