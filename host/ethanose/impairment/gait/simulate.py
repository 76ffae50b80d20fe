"""Simulated walks with four devices. They exercise the method, and say nothing about people.

The planted effect is a sideways sway, uneven steps and a slower pace.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import signal
from scipy.spatial.transform import Rotation

from ethanose.impairment.accelerometer import G_M_S2
from ethanose.impairment.gait.motion import Stream
from ethanose.impairment.study.simulated import SimulatedStudy

_STANDING_S, _WALKING_S = 3.0, 16.0  # the paper's walk
_SWAY_HZ = (0.2, 0.6)
_SWAY_M_S2, _UNEVENNESS, _SLOWING = 0.45, 0.04, 0.05  # added at 0.08 g/dL


class _Place(NamedTuple):
    rate_hz: float
    stride_m_s2: tuple[float, float, float]  # forward, sideways, up; once a stride
    step_m_s2: tuple[float, float, float]  # twice a stride
    stride_rad_s: tuple[float, float, float]
    refit_rad: float  # how differently it is put on each time


_PLACES = {
    "phone": _Place(100, (1.0, 0.8, 0.5), (1.6, 0.3, 2.6), (0.3, 0.9, 0.4), 3.0),
    "watch": _Place(50, (2.0, 0.7, 0.6), (0.9, 0.2, 2.0), (0.5, 1.6, 0.7), 0.1),
    "band": _Place(62, (2.0, 0.7, 0.6), (0.9, 0.2, 2.0), (0.5, 1.6, 0.7), 0.1),
    "glasses": _Place(50, (0.1, 0.6, 0.1), (0.6, 0.1, 2.2), (0.1, 0.15, 0.15), 0.05),
}


def write_signals(study: SimulatedStudy) -> None:
    """Write the phone as Sensor Logger exports it, and the other devices as plain CSV."""
    for phase in study.phases:
        folder = study.folder_of("gait", phase)
        (folder / "phone").mkdir(parents=True)
        for device in _PLACES:
            person = study.rng("gait", phase.person), study.rng("gait", phase.person, device)
            walk = study.rng("gait", phase.person, phase.name)
            noise = study.rng("gait", phase.person, phase.name, device)
            total, rotation = simulate_walk(device, study.impairment(phase), *person, walk, noise)
            time_s = phase.start_s + total.time_s
            if device == "phone":
                for name, stream in (("TotalAcceleration", total), ("Gyroscope", rotation)):
                    columns = [time_s * 1e9, stream.time_s, *stream.xyz.T[::-1]]
                    _write(folder / f"phone/{name}.csv", "time,seconds_elapsed,z,y,x", columns, 0)
            else:
                columns = [time_s, *total.xyz.T, *rotation.xyz.T]
                _write(folder / f"{device}.csv", "time_s,ax,ay,az,gx,gy,gz", columns, 3)


def simulate_walk(
    device: str,
    impairment: float,
    person: np.random.Generator,
    limb: np.random.Generator,
    walk: np.random.Generator,
    noise: np.random.Generator,
) -> tuple[Stream, Stream]:
    """Return acceleration with gravity, and rotation. All devices share `person` and `walk`."""
    place = _PLACES[device]
    time_s = np.arange(int((_WALKING_S + 2 * _STANDING_S) * place.rate_hz)) / place.rate_hz
    impairment *= person.lognormal(0, 0.3)  # people differ in what a drink does to them
    pace_hz = person.normal(0.92, 0.06) * walk.normal(1 - _SLOWING * impairment, 0.025)
    unevenness = (0.015 + _UNEVENNESS * impairment) * walk.lognormal(0, 0.25)
    sway_m_s2 = (0.15 + _SWAY_M_S2 * impairment) * walk.lognormal(0, 0.25)
    strides = np.cumsum(pace_hz * (1 + unevenness * sway(time_s, walk))) / place.rate_hz
    angle = 2 * np.pi * strides[:, None]

    def swing(size: tuple[float, float, float], per_stride: int, lead: object) -> np.ndarray:
        own = np.multiply(size, limb.lognormal(0, 0.2, 3) * noise.lognormal(0, 0.08, 3))
        return own * np.sin(per_stride * angle + lead + limb.normal(0, 0.2, 3))

    acceleration = swing(place.stride_m_s2, 1, 0) + swing(place.step_m_s2, 2, [np.pi / 2, 0, 0])
    acceleration += 0.25 * swing(place.step_m_s2, 4, 1)
    rotation = swing(place.stride_rad_s, 1, np.pi / 2)
    lean = sway_m_s2 * sway(time_s, walk)
    acceleration[:, 1] += lean
    rotation[:, 0] += 0.2 * lean
    moving = np.clip(np.minimum(time_s, time_s[-1] - time_s) - _STANDING_S + 0.5, 0, 1)[:, None]
    acceleration = moving * acceleration + [0, 0, G_M_S2] + noise.normal(0, 0.08, rotation.shape)
    rotation = moving * rotation + noise.normal(0, 0.02, rotation.shape)
    worn = Rotation.from_rotvec(limb.normal(0, 1, 3) + noise.normal(0, place.refit_rad, 3))
    return Stream(time_s, worn.apply(acceleration)), Stream(time_s, worn.apply(rotation))


def sway(time_s: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A random wander, slower than a stride, with a root mean square of 1."""
    rate_hz = 10
    band = signal.butter(2, _SWAY_HZ, "bandpass", fs=rate_hz, output="sos")
    # One length for any rate, so that devices on one body draw the same sway.
    wander = signal.sosfiltfilt(band, rng.normal(size=rate_hz * (round(time_s[-1]) + 20)))
    wander = np.interp(time_s + 10, np.arange(len(wander)) / rate_hz, wander)
    return wander / wander.std()


def _write(path: Path, header: str, columns: list[np.ndarray], time_digits: int) -> None:
    formats = [f"%.{time_digits}f"] + ["%.4f"] * (len(columns) - 1)
    np.savetxt(path, np.column_stack(columns), formats, ",", header=header, comments="")
