"""The features of one device's walk (the paper's Table IV), named `family/signal/what`."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import fft

from ethanose.impairment.gait.motion import RATE_HZ, Motion
from ethanose.impairment.gait.walking import find_walking, stride_hz, stride_regularity

FAMILIES = ("statistics", "frequency", "histogram", "gait")
ADDED = ("cadence", "stride_regularity", "sway")  # to the gait family; not in the paper
# The paper's bins follow each signal's range. These are fixed, so that two walks can be compared.
_LARGEST_BIN = {"acceleration": 12, "gravity": 10, "rotation": 5}
_BODY_AXES = ("forward", "sideways", "up")
_FFT_SIZE = 512  # holds a piece, so that a bin is one frequency for every piece
_HZ = fft.rfftfreq(_FFT_SIZE, 1 / RATE_HZ)
_BAND_HZ = 0.5
_SWAY_BELOW_STRIDES = 0.7

Named = Iterator[tuple[str, float]]


@dataclass(frozen=True)
class Gait:
    """Each feature is the mean over the walk's pieces, so a longer walk only lessens its noise."""

    features: dict[str, float]
    walking_s: float
    end_s: float  # the time of the last step, on the recording's clock

    @property
    def steps_per_min(self) -> float:
        return self.features["gait/acceleration/cadence"]


def measure(motion: Motion) -> Gait:
    """Find the walking and describe it. Raises if there is none."""
    pieces = find_walking(motion)
    rows = [dict(_piece_features(motion, piece)) for piece in pieces]
    means = np.mean([list(row.values()) for row in rows], axis=0)
    walking = np.zeros(len(motion.measured), bool)
    walking[np.r_[tuple(pieces)]] = True
    features = dict(zip(rows[0], means.tolist(), strict=True))
    return Gait(features, int(walking.sum()) / RATE_HZ, motion.start_s + pieces[-1].stop / RATE_HZ)


def _piece_features(motion: Motion, piece: slice) -> Named:
    whole = {name: getattr(motion, name) for name in _LARGEST_BIN}
    signals = {name: each[piece] for name, each in whole.items() if each is not None}
    pace_hz, axes = stride_hz(signals["acceleration"]), ("x", "y", "z")
    if "gravity" in signals:
        frame = _body_frame(signals["acceleration"], signals["gravity"], pace_hz)
        signals, axes = {name: xyz @ frame.T for name, xyz in signals.items()}, _BODY_AXES
    for signal, xyz in signals.items():
        families = {
            "statistics": _statistics(xyz),
            "frequency": _frequency(xyz),
            "histogram": _histogram(xyz, _LARGEST_BIN[signal]),
        }
        for family, features in families.items():
            for what, values in features.items():
                for axis, value in zip(axes, values.tolist(), strict=True):
                    yield f"{family}/{signal}/{axis}_{what}", value
    for name, value in _known_gait(signals, pace_hz):
        yield f"gait/{name}", value


def _body_frame(acceleration: np.ndarray, gravity: np.ndarray, pace_hz: float) -> np.ndarray:
    """Find the forward, sideways and up axes, since a phone never sits the same way twice.

    Forward is where the body moves at the pace of steps, a quarter step before it moves up.
    """
    up = gravity.mean(axis=0)
    up /= max(np.linalg.norm(up), 1e-9)
    level = np.linalg.svd(up[None])[2][1:]
    turns = np.exp(-4j * np.pi * pace_hz * np.arange(len(acceleration)) / RATE_HZ)
    at_steps = (turns * np.hanning(len(turns))) @ acceleration
    flat = level @ at_steps
    forward = np.linalg.eigh(np.outer(flat, flat.conj()).real)[1][:, -1] @ level
    if ((forward @ at_steps) * (up @ at_steps).conj()).imag < 0:
        forward = -forward
    return np.array([forward, np.cross(up, forward), up])


def _crossings_hz(xyz: np.ndarray) -> np.ndarray:
    return np.diff(xyz > 0, axis=0).mean(axis=0) * RATE_HZ


def _statistics(xyz: np.ndarray) -> dict[str, np.ndarray]:
    centred = xyz - xyz.mean(axis=0)
    variance = (centred**2).mean(axis=0)
    return {
        "mean": xyz.mean(axis=0),
        "variance": variance,
        "covariance_with_next": (centred * centred[:, [1, 2, 0]]).mean(axis=0),
        "deviation": np.sqrt(variance),
        "skewness": (centred * centred**2).mean(axis=0) / np.maximum(variance, 1e-12) ** 1.5,
        "min": xyz.min(axis=0),
        "max": xyz.max(axis=0),
        "median": np.median(xyz, axis=0),
        "range": np.ptp(xyz, axis=0),
        "rms": np.sqrt((xyz**2).mean(axis=0)),
        "zero_crossings_hz": _crossings_hz(xyz),
        "mean_crossings_hz": _crossings_hz(centred),
    }


def _power(xyz: np.ndarray) -> np.ndarray:
    """Return each axis's power at each frequency. It adds up to about the variance."""
    taper = np.hanning(len(xyz))[:, None]
    spectrum = fft.rfft((xyz - xyz.mean(axis=0)) * taper, _FFT_SIZE, axis=0)
    return 2 * np.abs(spectrum) ** 2 / (_FFT_SIZE * (taper**2).sum())


def _frequency(xyz: np.ndarray) -> dict[str, np.ndarray]:
    power = _power(xyz)
    is_peak = (power[1:-1] > power[:-2]) & (power[1:-1] >= power[2:])
    top_hz = _HZ[1:-1][np.argsort(-power[1:-1] * is_peak, axis=0, kind="stable")[:4]]
    tops = {f"top{rank}_hz": hz for rank, hz in enumerate(top_hz, 1)}
    return {"energy": power.sum(axis=0), **tops, "top_bin": top_hz[0] // _BAND_HZ}


def _histogram(xyz: np.ndarray, largest: int) -> dict[str, np.ndarray]:
    bins = np.arange(-largest, largest + 1)
    shares = (np.rint(xyz).clip(-largest, largest) == bins[:, None, None]).mean(axis=1)
    return {f"at_{value}": share for value, share in zip(bins.tolist(), shares, strict=True)}


def _known_gait(signals: dict[str, np.ndarray], pace_hz: float) -> Named:
    """The paper's known gait features, and `ADDED`."""
    xyz = signals["acceleration"]
    intensity, power = np.linalg.norm(xyz, axis=1), _power(xyz)
    spectrum = power.sum(axis=1)
    yield "acceleration/intensity_mean", intensity.mean()
    yield "acceleration/intensity_variance", intensity.var()
    yield "acceleration/magnitude_area", np.abs(xyz).sum(axis=1).mean()
    for rank, eigenvalue in enumerate(np.linalg.eigvalsh(np.cov(xyz.T))[::-1], 1):
        yield f"acceleration/eigenvalue{rank}", eigenvalue
    yield "acceleration/dominant_hz", _HZ[spectrum.argmax()]
    yield "acceleration/energy", _power(intensity[:, None]).sum()
    yield "acceleration/mean_energy", spectrum.sum() / 3
    yield "acceleration/cadence", 120 * pace_hz
    yield "acceleration/stride_regularity", stride_regularity(xyz)
    yield "acceleration/sway", np.sqrt(spectrum[_SWAY_BELOW_STRIDES * pace_hz > _HZ].sum())
    if "rotation" in signals:
        yield "rotation/mean_energy", _power(signals["rotation"]).sum() / 3
    if "gravity" not in signals:
        return
    # An accelerometer cannot tell a steady speed, so these are the speed's swings about it.
    velocity = np.cumsum(xyz - xyz.mean(axis=0), axis=0) / RATE_HZ
    forward_m_s, _, up_m_s = np.abs(velocity - velocity.mean(axis=0)).mean(axis=0)
    (forward, both), (_, up) = np.cov(xyz[:, 0], xyz[:, 2])
    yield "gravity/up_forward_correlation", both / max(np.sqrt(forward * up), 1e-12)
    yield "gravity/forward_velocity", forward_m_s
    yield "gravity/up_velocity", up_m_s
    if "rotation" in signals:
        yield "rotation/angle_about_gravity", np.abs(signals["rotation"][:, 2]).mean()
