"""Simulated drives through a city, along a rural road and on a highway, with the driver's gaze.

The planted effect has the directions that the paper reports and sizes of our choosing. People
differ, and so does one person from drive to drive.
"""

from dataclasses import dataclass, fields

import numpy as np
import polars as pl
from scipy import ndimage, signal

from ethanose.impairment.driving.reading.drive_log import RATE_HZ
from ethanose.impairment.study.simulated import SimulatedStudy
from ethanose.progress import track

GAZE_HZ = 60


@dataclass(frozen=True)
class _Road:
    name: str
    limit_kmh: int
    bend_deg: float  # of the steering wheel
    look_around_deg: float


_ROADS = (_Road("city", 50, 160, 7), _Road("rural", 90, 50, 5), _Road("highway", 120, 6, 3.5))
_LEG_S = 40.0  # each leg of a road has a bend, then a stop or a lane change


@dataclass(frozen=True)
class _Driver:
    """Each trait is a multiple of the usual."""

    pace: float
    vigour: float
    unsteadiness: float
    weaving: float
    reaction: float
    fixation: float
    field: float
    lead: float
    carelessness: float


_SPREAD = _Driver(0.04, 0.12, 0.12, 0.12, 0.12, 0.10, 0.10, 0.15, 0.3)  # between people, in log
_EFFECT = _Driver(0.06, 0.25, 0.45, 0.40, 0.30, 0.35, -0.30, -0.80, 1.2)  # at 0.08 g/dL, in log


def write_signals(study: SimulatedStudy) -> None:
    """Write vehicle.csv and gaze.csv for every phase."""
    spread, effect = (np.array(list(vars(each).values())) for each in (_SPREAD, _EFFECT))
    for phase in track(study.phases, "Simulating drives"):
        rng = study.rng("driving", phase.person, phase.name)
        own = study.rng("driving", phase.person).normal(size=len(fields(_Driver)))
        today = rng.normal(scale=0.5, size=len(own))
        driver = _Driver(*np.exp(spread * (own + today) + effect * study.impairment(phase)))
        folder = study.folder_of("driving", phase)
        folder.mkdir(parents=True)
        tables: dict[str, list[pl.DataFrame]] = {"vehicle.csv": [], "gaze.csv": []}
        length_s, speed_kmh = round((phase.end_s - phase.start_s) / len(_ROADS)), 30.0
        for number, road in enumerate(_ROADS):
            vehicle, bends_deg, manoeuvres_s = _vehicle(road, length_s, speed_kmh, driver, rng)
            gaze = _gaze(road, bends_deg, manoeuvres_s, driver, rng)
            speed_kmh = vehicle["speed_kmh"][-1]
            for parts, part in zip(tables.values(), (vehicle, gaze), strict=True):
                start_s = phase.start_s + number * length_s
                parts.append(part.with_columns(pl.col("time_s") + start_s))
        for name, parts in tables.items():
            pl.concat(parts).fill_nan(None).write_csv(folder / name, float_precision=3)


def _vehicle(
    road: _Road, length_s: int, from_kmh: float, driver: _Driver, rng: np.random.Generator
) -> tuple[pl.DataFrame, np.ndarray, list[float]]:
    """The log, the steering that the road asks for, and the times of turns and lane changes."""
    time_s = np.arange(length_s * RATE_HZ) / RATE_HZ
    rows = len(time_s)
    wanted_kmh = 0.95 * road.limit_kmh * driver.pace + 3 * driver.unsteadiness * _sway(rng, rows, 4)
    bends_deg, lanes = np.zeros((2, rows))
    event, manoeuvres_s = np.full(rows, None), []
    for leg_s in np.arange(0, length_s, _LEG_S):
        bend_s, stop_s = leg_s + rng.uniform(8, 11), leg_s + rng.uniform(18, 21)
        bends_deg += rng.choice([-1, 1]) * road.bend_deg * np.exp(-(((time_s - bend_s) / 1.8) ** 2))
        if road.name == "city":
            wanted_kmh[np.abs(time_s - bend_s + 1) < 3] *= 0.5
            manoeuvres_s.append(bend_s - 1.4)
        if road.name == "highway":
            lanes += (-1) ** len(manoeuvres_s) * (1 + np.tanh(time_s - stop_s)) / 2
            manoeuvres_s.append(stop_s)
        else:
            moments_s = np.array([stop_s, stop_s + 11])
            halt_s, go_s = moments_s + 0.8 * driver.reaction * rng.lognormal(0, 0.15, 2)
            wanted_kmh[(halt_s < time_s) & (time_s < go_s)] = 0
            kinds = (rng.choice(["hazard", "hazard", "stop"]), "green")
            for kind, row in zip(kinds, np.searchsorted(time_s, moments_s), strict=True):
                event[row : row + 1] = str(kind)
    speed_kmh = _follow(wanted_kmh, from_kmh, driver.vigour)
    push_m_s2 = np.gradient(speed_kmh / 3.6) * RATE_HZ + speed_kmh / 150  # drag takes its share
    wobble_deg = 2.2 * driver.unsteadiness * _sway(rng, rows, 0.25) * (speed_kmh / 30).clip(0, 1)
    offset_m = 0.22 * driver.weaving * _sway(rng, rows, 1.2) + 3.5 * lanes
    columns = {
        "time_s": time_s,
        "speed_kmh": speed_kmh,
        "throttle_pct": (25 * push_m_s2).clip(0, 100),
        "brake_pct": (-14 * push_m_s2).clip(0, 100),
        "steering_deg": bends_deg + wobble_deg,
        "lane_offset_m": (offset_m + 1.75) % 3.5 - 1.75,
        "speed_limit_kmh": np.full(rows, road.limit_kmh),
        "road": [road.name] * rows,
        "event": pl.Series(event.tolist(), dtype=pl.String),
    }
    return pl.DataFrame(columns), bends_deg, manoeuvres_s


def _follow(wanted_kmh: np.ndarray, speed_kmh: float, vigour: float) -> np.ndarray:
    """The driver closes on the wanted speed, at up to 2 m/s² and braking at up to 4."""
    speeds = []
    for wanted in wanted_kmh.tolist():
        speed_kmh += vigour * min(max(0.8 * (wanted - speed_kmh), -14.4), 7.2) / RATE_HZ
        speeds.append(speed_kmh)
    return np.array(speeds)


def _gaze(
    road: _Road,
    bends_deg: np.ndarray,
    manoeuvres_s: list[float],
    driver: _Driver,
    rng: np.random.Generator,
) -> pl.DataFrame:
    """Fixations around a line of sight that leads into each bend, as a camera sees them."""
    time_s = np.arange(len(bends_deg) * GAZE_HZ // RATE_HZ) / GAZE_HZ
    starts_s = np.cumsum(0.1 + rng.gamma(3, 0.09 * driver.fixation, 10 * round(time_s[-1])))
    points = rng.normal(size=(len(starts_s), 2)) * [1, 0.4] * road.look_around_deg * driver.field
    for at_s in manoeuvres_s:
        if rng.random() > 0.12 * driver.carelessness:
            points[np.searchsorted(starts_s, at_s - 3), 0] = rng.choice([-45, 45])
    looking = ndimage.gaussian_filter1d(points[np.searchsorted(starts_s, time_s)], 0.7, axis=0)
    ahead = np.interp((time_s + 0.6 * driver.lead) * RATE_HZ, range(len(bends_deg)), bends_deg)
    looking[:, 0] -= 14 * np.tanh(ahead / 70)
    looking += rng.normal(scale=0.08, size=looking.shape)
    for blink in rng.integers(len(time_s), size=round(time_s[-1] / 5)):
        looking[blink : blink + round(0.15 * GAZE_HZ)] = np.nan
    return pl.DataFrame({"time_s": time_s, "x_deg": looking[:, 0], "y_deg": looking[:, 1]})


def _sway(rng: np.random.Generator, rows: int, smoothness_s: float) -> np.ndarray:
    """Smooth noise with a standard deviation of 1."""
    width = smoothness_s * RATE_HZ
    kernel = signal.windows.gaussian(round(8 * width), width)
    noise = rng.normal(size=rows + len(kernel) - 1)
    return signal.convolve(noise, kernel / np.linalg.norm(kernel), "valid")
