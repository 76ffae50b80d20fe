"""The random properties of a car's sensors, and those of one day.

docs/simulator.md gives the source of each figure. "Measured" means on recordings of real sensors.
"""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from ethanose.cabin import SENSORS
from ethanose.calibration.lifts import log_uniform
from ethanose.detection import Floats

COUNT = len(SENSORS)


class Purpose(IntEnum):
    """What random numbers are used for.

    Each purpose has its own sequence of them, so adding an event to a drive changes nothing else.
    """

    CAR, DAY, SCENARIO, AIR, SENSORS, FAULTS, DATA_SET, BREATH = range(8)


def generator(purpose: Purpose, car: int, drive: int = 0) -> np.random.Generator:
    return np.random.default_rng([purpose, car, drive])


@dataclass(frozen=True, eq=False)
class Car:
    """The sensors of one car. Each array has a value for each sensor."""

    clean_kohm: Floats  # the resistance in clean air when new, on an average day at 20 C and 33%
    exponent: Floats  # of the power law in `ratio`
    knee_ppm: Floats  # the concentration below which the sensor hardly responds
    rise_s: Floats  # how long the response takes to get 63% of the way up
    fall_s: Floats  # and how long it takes to get 63% of the way down
    surge: Floats  # how far the log conductance overshoots when a cold sensor is switched on
    surge_s: Floats  # how long that surge takes to fade
    climate_power: Floats  # how much temperature and humidity matter; 1 is as in the datasheet
    first_year: Floats  # how far ageing moves the log conductance in the first year
    noise_counts: Floats  # the standard deviation of the electrical noise
    cold_start: Floats  # some sensors start low instead of surging, by this much log conductance
    cold_start_s: Floats  # how long those take to rise to their level
    tail: float  # the share of a response that fades slowly, over minutes
    draught_share: Floats  # how much of a draught each feels, where 1 is the most exposed place
    day_swing: float  # the range of the log conductance in clean air from day to day
    restless_swing: float  # the same range for a drive that is `restless`

    @classmethod
    def draw(cls, car: int) -> "Car":
        """Draw the sensors of car number `car`. The order of the draws must not change."""
        rng = generator(Purpose.CAR, car)

        def each(low: float, high: float) -> Floats:
            return rng.uniform(low, high, COUNT)

        # This reads about 240 counts. Real sensors differ from each other by up to three times.
        clean_kohm = 25.0 * 3 ** each(-0.5, 0.5)
        exponent, knee_share = each(0.55, 0.69), each(0.82, 1.18)  # measured: 0.62
        # Real sensors took 25 s to rise, and 40 to 60 s to fall, which includes the tail.
        rise_s, fall_s = each(20, 30), each(35, 51)
        surge, surge_s, climate_power = np.log(each(3, 8)), each(14, 24), each(0.85, 1.15)
        first_year = rng.uniform(-0.25, 0.25) + each(-0.15, 0.15)
        # The measured sensors warmed up by rising, but a surge is widely reported. So odd-numbered
        # cars do the one, and even-numbered cars the other.
        rises = car % 2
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
            knee_ppm=log_uniform(rng, 0.3, 20) * knee_share,  # ratios of 60 to 5 in 0.4 mg/L
            cold_start=np.log(each(0.48, 0.85)) * rises,  # measured
            cold_start_s=log_uniform(rng, 20, 90) * each(0.7, 1.4),
            tail=log_uniform(rng, 0.01, 0.06),  # measured: 0.5% to 3.3% at two minutes
            draught_share=each(0.39, 1),  # an open window then takes off 11% to 26%
            day_swing=np.log(rng.uniform(1.8, 2.4)),  # measured: 1.8x to 6.2x
            restless_swing=np.log(rng.uniform(2.4, 6.2)),
        )

    def ratio(self, ppm: Floats) -> Floats:
        """Return each sensor's settled conductance in this much ethanol, over that in clean air.

        Well above the knee it follows a power law. Below the knee, the sensor hardly responds.
        """
        return (1 + ppm / self.knee_ppm) ** self.exponent

    def ppm(self, ratio: Floats, sensor: int) -> Floats:
        """Return the concentration that brings one sensor to this `ratio`."""
        return self.knee_ppm[sensor] * (ratio ** (1 / self.exponent[sensor]) - 1)


@dataclass(frozen=True, eq=False)
class Day:
    """What differs by chance from one drive to the next: the weather, and the sensors' levels."""

    level: Floats  # each sensor's place within the car's `day_swing`, from -0.5 to 0.5
    drift_per_h: Floats  # how fast each sensor's log conductance creeps in clean air
    temperature_c: float  # at power-on
    warming_c: float  # what the heater or the air conditioning then adds
    humidity_pct: float
    air_changes_per_h: float  # how often ventilation replaces the cabin's air
    mixed_share: float  # of a drink's vapour at the nearest sensor, how much is evenly mixed

    @classmethod
    def draw(cls, car: int, drive: int) -> "Day":
        rng = generator(Purpose.DAY, car, drive)
        temperature_c = rng.uniform(10, 32)
        return cls(
            # Real sensors had about 70% of a day's level in common.
            level=rng.uniform(-0.345, 0.345) + rng.uniform(-0.155, 0.155, COUNT),
            drift_per_h=rng.uniform(-0.05, 0.05) + rng.uniform(-0.03, 0.03, COUNT),
            temperature_c=temperature_c,
            warming_c=rng.uniform(19, 23) - temperature_c,
            humidity_pct=rng.uniform(30, 70),
            air_changes_per_h=log_uniform(rng, 12, 60),
            mixed_share=rng.uniform(0.2, 0.5),
        )
