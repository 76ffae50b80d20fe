"""One device's movement, smoothed onto one even clock."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.integrate import cumulative_trapezoid
from scipy.ndimage import gaussian_filter1d

from ethanose.errors import EthanoseError
from ethanose.impairment.accelerometer import G_M_S2, steady_size

RATE_HZ = 50.0
MAX_HOURS = 6
_LEAST_RATE_HZ = 15.0
_SMOOTHING_S = 0.1  # the moving average; keeps 98% of a step at 1 Hz and 94% at 2 Hz
_GRAVITY_S = 1.0  # slower than a stride, so that what remains is the device's tilt
_LONGEST_GAP_S = 0.3


class Stream(NamedTuple):
    """One sensor's readings, at its own times."""

    time_s: np.ndarray  # (n,) increasing
    xyz: np.ndarray  # (n, 3)


@dataclass(frozen=True, eq=False)
class Motion:
    """Rows at `RATE_HZ`, in the device's axes."""

    name: str
    acceleration: np.ndarray  # (n, 3) m/s^2 without gravity
    gravity: np.ndarray | None  # (n, 3) m/s^2; None if the device took it out
    rotation: np.ndarray | None  # (n, 3) rad/s
    measured: np.ndarray  # (n,) False in a gap
    start_s: float  # on the recording's own clock, which is Unix time if it has dates


def motion_of(
    name: str, acceleration: Stream, gravity: Stream | None = None, rotation: Stream | None = None
) -> Motion:
    """Join a device's sensors. If `acceleration` lacks gravity, `gravity` may supply it."""
    streams = [each for each in (acceleration, gravity, rotation) if each is not None]
    start_s = max(each.time_s[0] for each in streams)
    duration_s = min(each.time_s[-1] for each in streams) - start_s
    if duration_s <= 0:
        raise EthanoseError(f"{name}: its sensors share no time; export them from one recording")
    if duration_s > 3600 * MAX_HOURS:
        raise EthanoseError(f"{name}: lasts over {MAX_HOURS} hours; check its times, or cut it")
    for each in streams:
        if (rate_hz := 1 / np.median(np.diff(each.time_s))) < _LEAST_RATE_HZ:
            raise EthanoseError(
                f"{name}: has {rate_hz:.3g} samples a second, and steps need {_LEAST_RATE_HZ:g}; "
                "record faster, or name the time's unit, as in time_ms"
            )
    ticks_s = np.arange(int(round(duration_s * RATE_HZ, 3)) + 1) / RATE_HZ
    streams = [Stream(each.time_s - start_s, each.xyz) for each in streams]
    measured = np.all([_is_covered(each.time_s, ticks_s) for each in streams], axis=0)
    smooth = [_moving_average(each, ticks_s) for each in streams]
    total = smooth[0]
    if gravity is not None and not has_gravity(total):
        total = total + smooth[1]
    # Every app parts gravity from movement in its own way. Doing it again makes them agree.
    slow = gaussian_filter1d(total, _GRAVITY_S * RATE_HZ, axis=0)
    tilt, turning = slow if has_gravity(total) else None, smooth[-1] if rotation else None
    return Motion(name, total - slow, tilt, turning, measured, float(start_s))


def has_gravity(xyz: np.ndarray) -> bool:
    return steady_size(xyz, RATE_HZ) > 0.7 * G_M_S2


def _is_covered(time_s: np.ndarray, ticks_s: np.ndarray) -> np.ndarray:
    after = np.searchsorted(time_s, ticks_s).clip(1, len(time_s) - 1)
    return time_s[after] - time_s[after - 1] <= _LONGEST_GAP_S


def _moving_average(stream: Stream, ticks_s: np.ndarray) -> np.ndarray:
    """Average over time and not over rows, so that any rate or jitter gives the same signal."""
    integral = cumulative_trapezoid(stream.xyz, stream.time_s, axis=0, initial=0)
    low, high = (
        (ticks_s + side * _SMOOTHING_S / 2).clip(stream.time_s[0], stream.time_s[-1])
        for side in (-1, 1)
    )
    sums = [
        np.interp(high, stream.time_s, axis) - np.interp(low, stream.time_s, axis)
        for axis in integral.T
    ]
    return np.column_stack(sums) / (high - low)[:, None]
