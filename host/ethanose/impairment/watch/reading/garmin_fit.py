"""The heart and acceleration messages of a Garmin FIT file."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

import fitdecode
import numpy as np

from ethanose.errors import EthanoseError
from ethanose.impairment.watch.reading.wrist import Series


def read_fit(path: Path) -> tuple[np.ndarray, np.ndarray, dict[str, Series]]:
    """Return the acceleration's times, its x, y and z in the file's unit, and the heart data."""
    rates: list[tuple[float, float]] = []
    beats: list[tuple[float, float]] = []
    motion = [np.empty((0, 4))]
    now_s = beat_s = -np.inf
    for message in _messages(path):
        if isinstance(stamp := message.get_value("timestamp", fallback=None), datetime):
            now_s = stamp.timestamp()
        if message.name == "record":
            rates.append((now_s, _values(message, "heart_rate")[0]))
        elif message.name == "hrv":
            # Intervals carry no time: they follow one another, and catch up after missed beats.
            intervals_s = _values(message, "time")
            for ibi_s in intervals_s[np.isfinite(intervals_s)]:
                beat_s = max(beat_s + ibi_s, now_s)
                beats.append((beat_s, ibi_s))
        elif message.name == "accelerometer_data":
            motion.append(_acceleration(message, now_s))
    samples = np.concatenate(motion)
    rate, ibi = (Series(*np.reshape(rows, (-1, 2)).T) for rows in (rates, beats))
    return samples[:, 0], samples[:, 1:], {"heart_rate_bpm": rate, "ibi_s": ibi}


def _messages(path: Path) -> Iterator[Any]:
    try:
        with fitdecode.FitReader(
            path, check_crc=fitdecode.CrcCheck.RAISE, error_handling=fitdecode.ErrorHandling.IGNORE
        ) as frames:
            yield from (frame for frame in frames if frame.frame_type == fitdecode.FIT_FRAME_DATA)
    except fitdecode.FitError as error:
        raise EthanoseError(f"{path}: is cut short, damaged or not FIT; export it again") from error


def _acceleration(message: Any, now_s: float) -> np.ndarray:
    """Return rows of time, x, y and z. Raw counts are skipped, as they lack a calibration."""
    after_ms = np.nan_to_num(_values(message, "timestamp_ms")[0])
    time_s = now_s + (after_ms + _values(message, "sample_time_offset")) / 1000
    for prefix in ("calibrated_accel_", "compressed_calibrated_accel_"):
        axes = [_values(message, prefix + axis) for axis in "xyz"]
        if all(len(axis) == len(time_s) and np.isfinite(axis).any() for axis in axes):
            return np.column_stack([time_s, *axes])
    return np.empty((0, 4))


def _values(message: Any, field: str) -> np.ndarray:
    """Return a field's numbers, with NaN for those that are absent or marked invalid."""
    return np.array(message.get_value(field, fallback=None), dtype=float, ndmin=1)
