"""Things that happen in a cabin. Each adds its part to the conditions of one block of time."""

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
_MOUTH, _HANDS = Place("mouth", 0.35, 1.05), Place("hands", 0.35, 0.60)
_INTAKE = Place("air intake", 0.70, 0.0)
_SENSORS_M = np.array([(place.x_m, place.y_m) for place in PLACES.values()])
_REACH_M = 0.5  # a plume thins to 37% over this distance


def distances_m(place: Place) -> Floats:
    """From `place` to each sensor."""
    return np.hypot(*(_SENSORS_M - (place.x_m, place.y_m)).T)


class Vapour:
    """What sources give off, before the air has carried it anywhere."""

    def __init__(self, rows: int) -> None:
        self.plume_ppm = np.zeros((rows, COUNT))
        self.mixed_ppm_per_h = np.zeros((rows, 1))


class Conditions:
    """One block of a drive, for events to change. Arrays have a row a sample."""

    def __init__(self, time_s: Floats, car: Car, day: Day, supply_v: float) -> None:
        rows = len(time_s)
        self.time_s, self.car, self.day = time_s[:, None], car, day
        self.drink, self.other = Vapour(rows), Vapour(rows)
        self.drink_present = np.zeros((rows, 1), bool)
        self.temperature_c = day.temperature_c + day.warming_c * -np.expm1(-self.time_s / 600)
        self.air_changes_per_h = np.full((rows, 1), day.air_changes_per_h)
        self.draught = np.zeros((rows, 1))  # in ln conductance
        self.supply_v = np.full((rows, 1), supply_v)
        self.heaters_on = np.ones((rows, 1), bool)
        self.responsive = np.ones((rows, COUNT), bool)
        self.recorded = np.ones((rows, 1), bool)


@dataclass(frozen=True)
class Event:
    """Something that lasts from `start_s` for `length_s`. At 0 it was there before power-on."""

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
        """Change the air or the power."""

    def _require(self, holds: bool, cure: str) -> None:
        if not holds:
            raise EthanoseError(f"{type(self).__name__}: {cure}")

    def _require_strength(self, strength: float) -> None:
        self._require(1 <= strength <= 10_000, "strength must be from 1 (clean air) to 10000")


@dataclass(frozen=True)
class Drink(Event):
    """An open or spilt drink. `strength` is the nearest sensor's settled conductance ratio."""

    strength: float = 4.0
    place: str = "cup holder"
    ramp_s: float = 0.0  # the ratio grows by the same factor each second for this long
    then: tuple[float, float] | None = None  # (time_s, strength): it changes, but stays

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_strength(self.strength)
        self._require(self.place in SPOTS, f"place must be one of: {', '.join(SPOTS)}")
        self._require(self.ramp_s >= 0, "ramp_s must be 0 or more")
        if self.then:
            self._require_strength(self.then[1])

    @property
    def nearest(self) -> str:
        """The sensor that `strength` is measured at."""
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
class Breath(Event):
    """A driver who has been drinking. Ventilation decides how much reaches the sensors."""

    bac_pct: float = 0.08

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require(0 < self.bac_pct <= 1, "bac_pct must be above 0 and at most 1")

    def act(self, now: Conditions) -> None:
        present = self.during(now.time_s)
        # 0.08% in blood is 0.38 mg/L in breath (2100:1), or 200 ppm. A person at rest breathes
        # 0.45 m3 an hour, and each breath is taken to be diluted 100 times beside the face.
        breath_ppm = present * 200 * self.bac_pct / 0.08
        now.drink.plume_ppm += breath_ppm / 100 * np.exp(-distances_m(_MOUTH) / _REACH_M)
        now.drink.mixed_ppm_per_h += breath_ppm * 0.45 / CABIN_M3
        now.drink_present |= present


@dataclass(frozen=True)
class Sanitiser(Event):
    """Hand sanitiser, which evaporates in `length_s`. Ethanol, but no drink: labelled 0."""

    start_s: float = 600.0
    length_s: float = 30.0
    grams: float = 1.0
    PPM_PER_GRAM: ClassVar = 170.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require(self.start_s > 0, "a burst must start after power-on")
        self._require(0 < self.grams <= 1000, "grams must be above 0 and at most 1000")

    def act(self, now: Conditions) -> None:
        ppm = self.during(now.time_s) * self.grams * self.PPM_PER_GRAM
        now.other.plume_ppm += ppm * np.exp(-distances_m(_HANDS) / _REACH_M)
        now.other.mixed_ppm_per_h += ppm * 3600 / self.length_s


@dataclass(frozen=True)
class Exhaust(Event):
    """Fumes drawn in through the vents, so they reach every sensor. Labelled 0."""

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
    """Airs the cabin, and the draught lowers every sensor's conductance to `ratio`."""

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
class SupplyDip(Event):
    """The sensors' supply sags, as when the engine cranks. Outputs and heaters fall with it."""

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
    """No samples are taken."""

    length_s: float = 60.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require(self.length_s < math.inf, "it must end; shorten the drive instead")

    def act(self, now: Conditions) -> None:
        now.recorded &= ~self.during(now.time_s)


@dataclass(frozen=True)
class PowerCut(Gap):
    """The unit and its heaters lose power. `record_power_ons` splits a drive here."""

    def act(self, now: Conditions) -> None:
        super().act(now)
        now.heaters_on &= ~self.during(now.time_s)
