"""What is drawn once for a car and once for a day. docs/simulator.md gives each figure's source."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from ethanose.cabin import SENSORS
from ethanose.calibration.lifts import log_uniform
from ethanose.detection import Floats

COUNT = len(SENSORS)


class Purpose(IntEnum):
    """Each has its own random numbers, so that adding an event changes nothing else."""

    CAR, DAY, SCENARIO, AIR, SENSORS, FAULTS, DATA_SET, BREATH = range(8)


def generator(purpose: Purpose, car: int, drive: int = 0) -> np.random.Generator:
    return np.random.default_rng([purpose, car, drive])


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
    cold_start: Floats  # in ln conductance, under 0: where a sensor that warms by rising starts
    cold_start_s: Floats
    tail: float  # the share of a response that is slow to leave
    draught_share: Floats  # of the draught at the most exposed place
    day_swing: float  # ln of the highest day's conductance over the lowest's
    restless_swing: float  # the same in restless air

    @classmethod
    def draw(cls, car: int) -> "Car":
        rng = generator(Purpose.CAR, car)

        def each(low: float, high: float) -> Floats:
            return rng.uniform(low, high, COUNT)

        clean_kohm = 25.0 * 3 ** each(-0.5, 0.5)  # about 240 counts; real sensors differ 3x
        exponent, knee_share = each(0.55, 0.69), each(0.82, 1.18)  # measured: 0.62
        # Measured: 25 s to rise to 63%, and with the tail 40 to 60 s to fall to 37%.
        rise_s, fall_s = each(20, 30), each(35, 51)
        surge, surge_s, climate_power = np.log(each(3, 8)), each(14, 24), each(0.85, 1.15)
        first_year = rng.uniform(-0.25, 0.25) + each(-0.15, 0.15)
        rises = car % 2  # real sensors warmed up by rising, and a surge is widely reported
        return cls(
            clean_kohm=clean_kohm,
            exponent=exponent,
            rise_s=rise_s,
            fall_s=fall_s,
            surge=surge * (rng.uniform(0, 0.2) if rises else 1.0),
            surge_s=surge_s,
            climate_power=climate_power,
            first_year=first_year,
            noise_counts=log_uniform(rng, 0.3, 1.8) * each(0.85, 1.15),  # measured: 0.26 to 2.1
            knee_ppm=log_uniform(rng, 0.3, 20) * knee_share,  # 60x to 5x at 0.4 mg/L
            cold_start=np.log(each(0.48, 0.85)) * rises,  # measured
            cold_start_s=log_uniform(rng, 20, 90) * each(0.7, 1.4),
            tail=log_uniform(rng, 0.01, 0.06),  # measured: 0.5% to 3.3% at two minutes
            draught_share=each(0.39, 1),  # 11% to 26%
            day_swing=np.log(rng.uniform(1.8, 2.4)),  # measured: 1.8x to 6.2x
            restless_swing=np.log(rng.uniform(2.4, 6.2)),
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

    level: Floats  # for each sensor, from -0.5 to 0.5 of the car's swing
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
            # Measured: about 70% of a day's level is common to all the sensors.
            level=rng.uniform(-0.345, 0.345) + rng.uniform(-0.155, 0.155, COUNT),
            drift_per_h=rng.uniform(-0.05, 0.05) + rng.uniform(-0.03, 0.03, COUNT),
            temperature_c=temperature_c,
            warming_c=rng.uniform(19, 23) - temperature_c,
            humidity_pct=rng.uniform(30, 70),
            air_changes_per_h=log_uniform(rng, 12, 60),
            mixed_share=rng.uniform(0.2, 0.5),
        )
