"""Things that happen in a cabin. Each one changes the conditions of the blocks that it touches."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from ethanose.cabin import PLACES, Place
from ethanose.detection import Floats
from ethanose.errors import EthanoseError
from ethanose.simulation.draws import COUNT, Car, Day

CABIN_M3 = 3.0
# Where a drink can stand. These are not `cabin.SPOTS`, which are where a sensor can be fixed. Every
# simulated drink, and so the shipped model, depends on these positions and on their order.
SPOTS = {
    spot.name: spot
    for spot in (
        Place("cup holder", 0.70, 0.72),
        Place("driver seat", 0.35, 0.95),
        Place("door pocket", 0.08, 0.70),
        Place("passenger seat", 1.05, 0.95),
        Place("passenger footwell", 1.05, 0.40),
        Place("rear seat", 0.90, 1.80),
    )
}
# Where each person's head is.
SEATS = {
    head.name: head
    for head in (
        Place("driver", 0.35, 1.05),
        Place("front passenger", 1.05, 1.05),
        Place("rear left", 0.35, 1.80),
        Place("rear right", 1.05, 1.80),
    )
}
_HANDS = Place("hands", 0.35, 0.60)
_INTAKE = Place("air intake", 0.70, 0.0)
_SENSORS_M = np.array([(place.x_m, place.y_m) for place in PLACES.values()])
_REACH_M = 0.5  # a plume, the cloud around a source, thins to 37% over this distance


def distances_m(place: Place) -> Floats:
    """Return the distance from `place` to each sensor."""
    return np.hypot(*(_SENSORS_M - (place.x_m, place.y_m)).T)


class Vapour:
    """The vapour that is given off during a block, before the air has carried it anywhere."""

    def __init__(self, rows: int) -> None:
        self.plume_ppm = np.zeros((rows, COUNT))  # what reaches each sensor directly
        self.breath_ppm = np.zeros((rows, COUNT))  # the same for breath, which flickers more
        self.mixed_ppm_per_h = np.zeros((rows, 1))  # what spreads through the whole cabin


class Conditions:
    """The cabin during one block, for events to change. Each array has a row for each sample."""

    def __init__(self, time_s: Floats, car: Car, day: Day, supply_v: float) -> None:
        rows = len(time_s)
        self.time_s, self.car, self.day = time_s[:, None], car, day
        self.drink, self.other = Vapour(rows), Vapour(rows)  # only the first is labelled alcohol
        self.drink_present = np.zeros((rows, 1), bool)
        self.temperature_c = day.temperature_c + day.warming_c * -np.expm1(-self.time_s / 600)
        self.ahead_c = np.zeros((rows, COUNT))  # how much warmer each sensor is than the cabin
        self.air_changes_per_h = np.full((rows, 1), day.air_changes_per_h)
        self.draught = np.zeros((rows, 1))  # what it adds to the log conductance
        self.supply_v = np.full((rows, 1), supply_v)
        self.heaters_on = np.ones((rows, 1), bool)
        self.responsive = np.ones((rows, COUNT), bool)
        self.thermometer = np.ones((rows, 1))  # a factor on its readings: 1, 0 or NaN
        self.recorded = np.ones((rows, 1), bool)


@dataclass(frozen=True)
class Event:
    """Something that begins at `start_s` and lasts for `length_s`.

    An event that starts at 0 was already there before power-on, so its vapour has built up.
    """

    start_s: float = 0.0
    length_s: float = math.inf

    def __post_init__(self) -> None:
        self._require(0 <= self.start_s < math.inf, "start_s must be 0 or more")
        self._require(self.length_s > 0, "length_s must be above 0")

    @property
    def end_s(self) -> float:
        return self.start_s + self.length_s

    def during(self, time_s: Floats) -> NDArray[np.bool_]:
        return (time_s >= self.start_s) & (time_s < self.end_s)

    def act(self, now: Conditions) -> None:
        """Apply this event to the conditions of one block."""

    def _require(self, holds: bool, cure: str) -> None:
        if not holds:
            raise EthanoseError(f"{type(self).__name__}: {cure}")

    def _require_strength(self, strength: float) -> None:
        self._require(1 <= strength <= 10_000, "strength must be from 1 (clean air) to 10000")


@dataclass(frozen=True)
class Drink(Event):
    """An open or spilt drink.

    `strength` is the conductance at which the nearest sensor settles, divided by that in clean air.
    """

    strength: float = 4.0
    place: str = "cup holder"
    ramp_s: float = 0.0  # the time over which it builds up, by the same factor each second
    then: tuple[float, float] | None = None  # a later time, and the strength from then on

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_strength(self.strength)
        self._require(self.place in SPOTS, f"place must be one of: {', '.join(SPOTS)}")
        self._require(self.ramp_s >= 0, "ramp_s must be 0 or more")
        if self.then:
            self._require_strength(self.then[1])

    @property
    def nearest(self) -> str:
        """The name of the sensor at which `strength` applies."""
        return list(PLACES)[distances_m(SPOTS[self.place]).argmin()]

    def act(self, now: Conditions) -> None:
        present = self.during(now.time_s)
        grown = np.clip((now.time_s - self.start_s) / self.ramp_s, 0, 1) if self.ramp_s else 1.0
        ratio = self.strength ** (grown * present)
        if self.then:
            ratio = np.where(present & (now.time_s >= self.then[0]), self.then[1], ratio)
        away_m = distances_m(SPOTS[self.place])
        ppm, share = now.car.ppm(ratio, int(away_m.argmin())), now.day.mixed_share
        now.drink.plume_ppm += ppm * (1 - share) * np.exp((away_m.min() - away_m) / _REACH_M)
        now.drink.mixed_ppm_per_h += ppm * share * now.day.air_changes_per_h
        now.drink_present |= present


@dataclass(frozen=True)
class _Person(Event):
    """Someone in the cabin. By default they get in at power-on, and their breath then builds up."""

    start_s: float = 0.5

    def _breathe(self, now: Conditions, vapour: Vapour, ppm: float, seat: str) -> None:
        self._require(seat in SEATS, f"seat must be one of: {', '.join(SEATS)}")
        # A person at rest breathes 0.45 m3 an hour, and each breath is taken to be diluted 100
        # times beside the face.
        breath_ppm = self.during(now.time_s) * ppm
        vapour.breath_ppm += breath_ppm / 100 * np.exp(-distances_m(SEATS[seat]) / _REACH_M)
        vapour.mixed_ppm_per_h += breath_ppm * 0.45 / CABIN_M3


@dataclass(frozen=True)
class Breath(_Person):
    """A person who has been drinking. `bac_pct` is their blood alcohol, in percent."""

    bac_pct: float = 0.08
    seat: str = "driver"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require(0 < self.bac_pct <= 1, "bac_pct must be above 0 and at most 1")

    def act(self, now: Conditions) -> None:
        # At the usual ratio of 2100 to 1, 0.08% in blood is 0.38 mg/L in breath, or 200 ppm.
        self._breathe(now, now.drink, 200 * self.bac_pct / 0.08, self.seat)
        now.drink_present |= self.during(now.time_s)


@dataclass(frozen=True)
class Occupant(_Person):
    """A sober person, who is not labelled as alcohol.

    An MQ-3 responds a little to any breath, as if it held `breath_ppm` of ethanol.
    """

    breath_ppm: float = 8.0
    seat: str = "driver"

    def act(self, now: Conditions) -> None:
        self._breathe(now, now.other, self.breath_ppm, self.seat)


@dataclass(frozen=True)
class Dose(Event):
    """Spirit that evaporates in a dose test. It would give `ppm` if none of it leaked out."""

    start_s: float = 600.0
    ppm: float = 5.0
    evaporates_s: float = 120.0

    def act(self, now: Conditions) -> None:
        present = self.during(now.time_s)
        wet = present & (now.time_s < self.start_s + self.evaporates_s)
        now.drink.mixed_ppm_per_h += wet * self.ppm * 3600 / self.evaporates_s
        now.drink_present |= present


@dataclass(frozen=True)
class WasherFluid(Event):
    """Windscreen washer fluid, drawn in through the vents. It is not labelled as alcohol."""

    start_s: float = 600.0
    length_s: float = 20.0
    ppm: float = 40.0  # once it has mixed into the cabin

    def act(self, now: Conditions) -> None:
        ppm = self.during(now.time_s) * self.ppm
        now.other.plume_ppm += ppm * np.exp(-distances_m(_INTAKE) / _REACH_M)
        now.other.mixed_ppm_per_h += ppm * 3600 / self.length_s


@dataclass(frozen=True)
class Sanitiser(Event):
    """Hand sanitiser, which evaporates within `length_s`.

    It is ethanol, but nobody drank it, so it is not labelled as alcohol.
    """

    start_s: float = 600.0
    length_s: float = 30.0
    grams: float = 1.0
    PPM_PER_GRAM: ClassVar = 170.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require(self.start_s > 0, "start_s must be above 0, as it evaporates within seconds")
        self._require(0 < self.grams <= 1000, "grams must be above 0 and at most 1000")

    def act(self, now: Conditions) -> None:
        ppm = self.during(now.time_s) * self.grams * self.PPM_PER_GRAM
        now.other.plume_ppm += ppm * np.exp(-distances_m(_HANDS) / _REACH_M)
        now.other.mixed_ppm_per_h += ppm * 3600 / self.length_s


@dataclass(frozen=True)
class Exhaust(Event):
    """Fumes that reach every sensor through the vents. They are not labelled as alcohol."""

    strength: float = 2.6  # measured on real sensors

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_strength(self.strength)

    def act(self, now: Conditions) -> None:
        away_m = distances_m(_INTAKE)
        ppm = now.car.ppm(self.strength ** self.during(now.time_s), int(away_m.argmin()))
        now.other.plume_ppm += ppm * 0.8 * np.exp((away_m.min() - away_m) / (3 * _REACH_M))
        now.other.mixed_ppm_per_h += ppm * 0.2 * now.day.air_changes_per_h


@dataclass(frozen=True)
class WindowOpen(Event):
    """An open window, which airs the cabin.

    Its draught also cools the sensors, and multiplies the conductance of the most exposed by
    `ratio`.
    """

    ratio: float = 0.74

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require(0 < self.ratio <= 1, "ratio must be above 0 and at most 1")

    def act(self, now: Conditions) -> None:
        is_open = self.during(now.time_s)
        now.air_changes_per_h += is_open * 120
        now.draught += is_open * math.log(self.ratio)


@dataclass(frozen=True)
class Warming(Event):
    """The cabin warms steadily by `by_c` over `length_s`, and stays warm."""

    length_s: float = 900.0
    by_c: float = 25.0

    def act(self, now: Conditions) -> None:
        now.temperature_c += self.by_c * np.clip((now.time_s - self.start_s) / self.length_s, 0, 1)


@dataclass(frozen=True)
class Ventilation(Event):
    """The fan is changed for a while. Recirculation gives about 1.6 air changes an hour."""

    air_changes_per_h: float = 1.6

    def act(self, now: Conditions) -> None:
        change = self.air_changes_per_h - now.day.air_changes_per_h
        now.air_changes_per_h += self.during(now.time_s) * change


@dataclass(frozen=True)
class DoorOpen(WindowOpen):
    """The cabin takes on the outside's temperature, and warms again once the door is shut."""

    length_s: float = 180.0
    outside_c: float = -5.0

    def act(self, now: Conditions) -> None:
        super().act(now)
        open_s = np.clip(now.time_s - self.start_s, 0, self.length_s)
        shut_s = np.maximum(now.time_s - self.end_s, 0)
        share = -np.expm1(-open_s / 45) * np.exp(-shut_s / 150)
        now.temperature_c += share * (self.outside_c - now.temperature_c)


@dataclass(frozen=True)
class WarmVent(Event):
    """The car's heater blows on one sensor, and warms it to `to_c` while the cabin is colder."""

    sensor: str = "ch0"
    to_c: float = 45.0
    warms_s: float = 150.0  # the time in which it gets 63% of the way there

    def act(self, now: Conditions) -> None:
        self._require(self.sensor in PLACES, f"sensor must be one of: {', '.join(PLACES)}")
        since_s = np.maximum(now.time_s - self.start_s, 0)
        share = -np.expm1(-since_s / self.warms_s) * self.during(now.time_s)
        now.ahead_c[:, [list(PLACES).index(self.sensor)]] += share * (self.to_c - now.temperature_c)


@dataclass(frozen=True)
class ThermometerFault(Event):
    """The thermometer gives no reading, or reads 0 C and 0%, as a DHT11 does when it starts."""

    reads_zero: bool = False

    def act(self, now: Conditions) -> None:
        now.thermometer[self.during(now.time_s)] = 0.0 if self.reads_zero else np.nan


@dataclass(frozen=True)
class SupplyDip(Event):
    """The sensors' supply falls to `ratio` of its voltage, as when the engine is started.

    The sensors' outputs fall with it, and their heaters cool.
    """

    length_s: float = 2.0
    ratio: float = 0.75

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require(0 <= self.ratio <= 1, "ratio must be from 0 to 1")

    def act(self, now: Conditions) -> None:
        now.supply_v[self.during(now.time_s)] *= self.ratio


@dataclass(frozen=True)
class HeatersOff(Event):
    """Every heater goes cold while the measuring circuit stays powered."""

    def act(self, now: Conditions) -> None:
        now.heaters_on &= ~self.during(now.time_s)


@dataclass(frozen=True)
class Gap(Event):
    """A time in which no samples are taken."""

    length_s: float = 60.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require(self.length_s < math.inf, "length_s must be finite; or shorten the drive")

    def act(self, now: Conditions) -> None:
        now.recorded &= ~self.during(now.time_s)


@dataclass(frozen=True)
class PowerCut(Gap):
    """The unit and the heaters lose power. `record_power_ons` starts a new recording after it."""

    def act(self, now: Conditions) -> None:
        super().act(now)
        now.heaters_on &= ~self.during(now.time_s)
