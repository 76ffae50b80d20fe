"""A drive's time on one type of road, as the models see it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ethanose.impairment.driving.indicators import BOTH, CAMERA, VEHICLE, gaze, vehicle
from ethanose.impairment.driving.reading.drive_log import (
    ALL_ROADS,
    RATE_HZ,
    STANDING_KMH,
    DriveLog,
    minutes,
)

MIN_DRIVING_S = 30.0
STEP_SAMPLES = 5  # the LSTM reads four steps a second

# Each family of indicators, and what it is made from.
FAMILIES = {
    vehicle.acceleration: VEHICLE,
    vehicle.braking: VEHICLE,
    vehicle.speed: VEHICLE,
    vehicle.steering: VEHICLE,
    vehicle.lane: VEHICLE,
    vehicle.reaction: VEHICLE,
    gaze.gaze: CAMERA,
    gaze.coordination: BOTH,
}


@dataclass(frozen=True)
class RoadSection:
    """The indicators and signals that could be measured. The others are absent."""

    families: dict[str, vehicle.Indicators]
    series: dict[str, dict[str, np.ndarray]]  # by source, for the LSTM
    minutes: float

    @classmethod
    def of(cls, drive: DriveLog) -> Self | None:
        """Return None where there is too little driving to judge."""
        present = drive.present
        if np.sum(present & ~(drive["speed_kmh"] < STANDING_KMH)) < MIN_DRIVING_S * RATE_HZ:
            return None
        # A signal that was seen only for moments would give wild indicators.
        enough = {n: v for n, v in drive.signals.items() if 60 * minutes(v) >= MIN_DRIVING_S / 2}
        drive = DriveLog(drive.time_s, enough, drive.roads, drive.events, drive.gaze)
        families = {
            family.__name__: {n: float(v) for n, v in family(drive).items() if np.isfinite(v)}
            for family in FAMILIES
        }
        series = {
            source: {n: _steps(v[present]) for n, v in signals.items() if minutes(v)}
            for source, signals in _series(drive).items()
        }
        return cls(families, series, int(present.sum()) / RATE_HZ / 60)

    @cached_property
    def sources(self) -> set[str]:
        return {source for source in (VEHICLE, CAMERA) if self.indicators(source)}

    def indicators(self, source: str = BOTH) -> vehicle.Indicators:
        chosen = (family for family, own in FAMILIES.items() if source in (own, BOTH))
        return {n: v for family in chosen for n, v in self.families[family.__name__].items()}

    def channels(self, source: str = BOTH) -> dict[str, np.ndarray]:
        chosen = (series for own, series in self.series.items() if source in (own, BOTH))
        return {name: steps for series in chosen for name, steps in series.items()}


def sections_of(drive: DriveLog) -> dict[str, RoadSection]:
    """Measure each road and the whole drive, leaving out those with too little driving."""
    found = {name: RoadSection.of(drive.on(name)) for name in (*drive.roads, ALL_ROADS)}
    return {name: section for name, section in found.items() if section}


def _series(drive: DriveLog) -> dict[str, dict[str, np.ndarray]]:
    raw = ("speed_kmh", "throttle_pct", "brake_pct", "steering_deg", "lane_offset_m")
    return {
        VEHICLE: {name: drive[name] for name in raw}
        | {
            "acceleration_m_s2": vehicle.acceleration_m_s2(drive),
            "steering_speed_deg_s": np.abs(vehicle.steering_speed_deg_s(drive)),
        },
        CAMERA: {name: drive[name] for name in ("gaze_x_deg", "gaze_y_deg", "in_saccade")},
    }


def _steps(values: np.ndarray) -> np.ndarray:
    whole = values[: len(values) // STEP_SAMPLES * STEP_SAMPLES]
    return whole.reshape(-1, STEP_SAMPLES).mean(axis=1, dtype=np.float32)
