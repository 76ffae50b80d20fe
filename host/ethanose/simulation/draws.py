"""What is drawn once for a car and once for a day. docs/simulator.md gives each figure's source."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from ethanose.cabin import SENSORS
from ethanose.detection import Floats

COUNT = len(SENSORS)


class Purpose(IntEnum):
    """Each has its own random numbers, so that adding an event changes nothing else."""

    CAR, DAY, SCENARIO, AIR, SENSORS, FAULTS, DATA_SET = range(7)


def generator(purpose: Purpose, car: int, drive: int = 0) -> np.random.Generator:
    return np.random.default_rng([purpose, car, drive])


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


@dataclass(frozen=True, eq=False)
class Car:
    """One set of sensors. Every field has a value for each."""

    clean_kohm: Floats  # when new, on an average day, at 20 C and 33% humidity
    exponent: Floats
    knee_ppm: Floats
    rise_s: Floats
    fall_s: Floats
    surge: Floats  # in ln conductance
    surge_s: Floats
    climate_power: Floats  # 1 follows the datasheet's curves exactly
    first_year: Floats  # the change in ln conductance by then
    noise_counts: Floats

    @classmethod
    def draw(cls, car: int) -> "Car":
        rng = generator(Purpose.CAR, car)

        def each(low: float, high: float) -> Floats:
            return rng.uniform(low, high, COUNT)

        return cls(
            clean_kohm=25.0 * 3 ** each(-0.5, 0.5),  # about 240 counts; real sensors differ 3x
            exponent=each(0.55, 0.69),  # measured: 0.62
            knee_ppm=each(14, 20),  # 5x at 0.4 mg/L, the least that a datasheet promises
            rise_s=each(20, 30),  # measured: 25 s to 63%
            fall_s=each(35, 51),  # with the tail, the measured 40 to 60 s to 37%
            surge=np.log(each(3, 8)),
            surge_s=each(14, 24),
            climate_power=each(0.85, 1.15),
            first_year=rng.uniform(-0.25, 0.25) + each(-0.15, 0.15),
            noise_counts=each(1.3, 2.1),  # measured
        )

    def ratio(self, ppm: Floats) -> Floats:
        """Settled conductance over clean air's: a power law that levels off below the knee."""
        return (1 + ppm / self.knee_ppm) ** self.exponent

    def ppm(self, ratio: Floats, sensor: int) -> Floats:
        """The inverse of `ratio`, for one sensor."""
        return self.knee_ppm[sensor] * (ratio ** (1 / self.exponent[sensor]) - 1)


@dataclass(frozen=True, eq=False)
class Day:
    """The luck of one drive."""

    level: Floats  # in ln conductance, for each sensor
    drift_per_h: Floats
    temperature_c: float  # at power-on
    warming_c: float  # what the heater or the air conditioning then adds
    humidity_pct: float
    air_changes_per_h: float
    mixed_share: float  # of a drink's vapour at the nearest sensor; the rest is its plume

    @classmethod
    def draw(cls, car: int, drive: int) -> "Day":
        rng = generator(Purpose.DAY, car, drive)
        temperature_c = rng.uniform(10, 32)
        return cls(
            # One real sensor's clean air read 169 to 329 counts: ln conductance spans 0.87.
            level=rng.uniform(-0.3, 0.3) + rng.uniform(-0.135, 0.135, COUNT),
            drift_per_h=rng.uniform(-0.05, 0.05) + rng.uniform(-0.03, 0.03, COUNT),
            temperature_c=temperature_c,
            warming_c=rng.uniform(19, 23) - temperature_c,
            humidity_pct=rng.uniform(30, 70),
            air_changes_per_h=log_uniform(rng, 12, 60),
            mixed_share=rng.uniform(0.2, 0.5),
        )
