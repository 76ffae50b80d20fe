"""How MQ-3 sensors respond to vapour, to the weather and to their own heaters."""

import numpy as np

from ethanose.detection import Floats
from ethanose.simulation.air import AirBlock
from ethanose.simulation.draws import COUNT, Car
from ethanose.simulation.drive import Drive
from ethanose.simulation.events import Conditions
from ethanose.simulation.lag import Lag, Wander

# The datasheet's factors on the resistance at these temperatures, in 33% and in 85% humidity.
_CELSIUS = (-10, 0, 20, 30, 50)
_DRY, _HUMID = (1.59, 1.35, 1.00, 0.93, 0.86), (1.36, 1.14, 0.89, 0.84, 0.78)

_TAIL_S = 240.0  # the time constant of the small part of a response that fades slowly
_HEATER_S, _COLD = 4.0, 3.0  # a heater takes 4 s, and a cold sensor conducts e^3 = 20 times less
_ADSORB_S = 120.0  # how long a cold sensor takes to gather the gases that cause the surge
_SURGE_TAIL, _SURGE_TAIL_SLOWER = 0.08, 6.0  # 8% of the surge fades six times more slowly
# The random wander of the log conductance: the part that all sensors share, each sensor's own part,
# and the time over which it changes.
_WANDER_COMMON, _WANDER_OWN, _WANDER_S = 0.02, 0.015, 600.0
_RESTLESS = 3.0  # a restless drive wanders this many times as much, about 12% in ten minutes
_DRIFT_LEVELS_OFF_H = 3.0


def climate_ratio(temperature_c: Floats, humidity_pct: Floats) -> Floats:
    """Return the conductance in this climate, divided by that at 20 C and 33% humidity."""
    dry, humid = (np.interp(temperature_c, _CELSIUS, curve) for curve in (_DRY, _HUMID))
    return 1 / (dry + (humid - dry) * (humidity_pct - 33) / (85 - 33))


class Sensors:
    """The seven sensors during one drive. They keep their state from one block to the next."""

    def __init__(self, drive: Drive, car: Car, rng: np.random.Generator) -> None:
        self._car, self._supply_v = car, drive.front_end.supply_v
        aged = car.first_year * np.log2(1 + drive.age_days / 365)
        day = np.log(drive.day_level) if drive.day_level else drive.day.level * car.day_swing
        self._level = aged + day - np.log(car.clean_kohm)
        self._surge_s = car.surge_s * (1 + 3 * min(drive.parked_days / 21, 1))
        cold = 0.0 if drive.warm else 1.0
        self._chill, self._surge, self._surge_tail = Lag(cold), Lag(cold), Lag(cold)
        self._response, self._tail, self._draught = Lag(), Lag(), Lag()
        self._unwarmed = Lag(cold)
        self._wander = Wander(rng, COUNT + 1, _WANDER_S)
        self._wanders = _RESTLESS if drive.restless else 1.0

    def log_conductance(self, now: Conditions, air: AirBlock) -> Floats:
        """Return the logarithm of one over the resistance in kilo-ohms, for the next block."""
        climate = np.log(climate_ratio(air.temperature_c + now.ahead_c, air.humidity_pct))
        return (
            self._clean_air(now)
            + climate * self._car.climate_power
            + self._draught.follow(now.draught, 10.0) * self._car.draught_share
            + self._heating(now)
            + self.vapour(now, air)
        )

    def _clean_air(self, now: Conditions) -> Floats:
        """Return the level without vapour: the day's own, a slow drift and random wander."""
        wander = self._wander.next_block()
        hours = _DRIFT_LEVELS_OFF_H * np.tanh(now.time_s / 3600 / _DRIFT_LEVELS_OFF_H)
        moved = _WANDER_COMMON * wander[:, :1] + _WANDER_OWN * wander[:, 1:]
        return self._level + now.day.drift_per_h * hours + self._wanders * moved

    def _heating(self, now: Conditions) -> Floats:
        """Return what a heater that is not fully hot adds to the log conductance.

        A cold sensor conducts less, and gathers gases on its surface. Heating burns those off,
        which makes the reading surge. This one mechanism gives the warm-up at power-on, the sag
        when the supply dips, and the fall and recovery when the heaters go off and on.
        """
        lost = 1 - now.heaters_on * (now.supply_v / self._supply_v) ** 2
        chill = self._chill.follow(lost, _HEATER_S)
        cooling, slow_s = lost > 0, self._surge_s * _SURGE_TAIL_SLOWER
        quick = self._surge.follow(lost, np.where(cooling, _ADSORB_S, self._surge_s))
        slow = self._surge_tail.follow(lost, np.where(cooling, _ADSORB_S, slow_s))
        adsorbed = quick + _SURGE_TAIL * (slow - quick)
        unwarmed = self._unwarmed.follow(lost, np.where(cooling, _ADSORB_S, self._car.cold_start_s))
        start = self._car.surge * adsorbed + self._car.cold_start * unwarmed
        return start * (1 - chill) - _COLD * chill

    def vapour(self, now: Conditions, air: AirBlock) -> Floats:
        """Return what the vapour in the air adds to each sensor's log conductance."""
        car = self._car
        excess = (car.ratio(air.ppm) - 1) * now.responsive
        quick = self._response.rise_and_fall(excess, car.rise_s, car.fall_s)
        slow = self._tail.rise_and_fall(excess, car.rise_s, _TAIL_S)
        return np.log1p(quick + car.tail * (slow - quick))
