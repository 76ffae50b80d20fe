"""The description of one simulated drive."""

import math
from dataclasses import dataclass, field, fields, replace
from typing import Any

from ethanose.detection import FrontEnd
from ethanose.errors import EthanoseError
from ethanose.simulation.draws import Car, Day
from ethanose.simulation.events import Event

LONGEST_S = 1000 * 3600  # which is 0.5 GB of samples; `stream` keeps none, so it has no limit
SIMULATED_MARK = "simulated-"
_RANGES = {
    "car": (0, 2**32 - 1),
    "drive": (0, 2**32 - 1),
    "duration_s": (1, LONGEST_S),
    "age_days": (0, 36_500),
    "parked_days": (0, 36_500),
    "temperature_c": (-40, 80),
    "warming_c": (-80, 80),
    "humidity_pct": (0, 100),
    "air_changes_per_h": (0.1, 1000),
    "day_level": (0.01, 100),
    "knee_ppm": (0.01, 1000),
}


@dataclass(frozen=True)
class Drive:
    """Everything that decides a simulated recording. Equal drives give equal samples."""

    events: tuple[Event, ...] = ()
    car: int = 0  # this number decides the sensors
    drive: int = 0  # this number and `car` decide the day
    duration_s: float = 1800.0
    name: str = "drive"
    warm: bool = False  # the heaters were already on, so the sensors need no warm-up
    age_days: float = 0.0  # since the sensors were new
    parked_days: float = 0.0  # after three weeks unused, the warm-up surge lasts four times as long
    front_end: FrontEnd = field(default_factory=FrontEnd)  # the circuit that reads the sensors
    with_climate: bool = False  # record temperature_c and humidity_pct
    with_supply: bool = False  # record supply_v
    # Each of the following is drawn at random if it is None.
    temperature_c: float | None = None  # at power-on
    warming_c: float | None = None  # what the heater then adds, over ten minutes or so
    humidity_pct: float | None = None
    air_changes_per_h: float | None = None
    knee_ppm: float | None = None  # the sensors' mean knee; the lower, the more sensitive
    day_level: float | None = None  # the conductance in clean air, over an average day's
    # The readings wander as they do in a moving car in the wind, and days differ more.
    restless: bool = False

    def __post_init__(self) -> None:
        for name, (low, high) in _RANGES.items():
            value = getattr(self, name)
            if value is not None and not low <= value <= high:
                raise EthanoseError(f"{name} is {value:g}; it must be from {low} to {high}")

    @property
    def day(self) -> Day:
        """The day that is drawn for this drive, with any values that the drive itself fixes."""
        given = {each.name: getattr(self, each.name, None) for each in fields(Day)}
        chosen: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
        return replace(Day.draw(self.car, self.drive), **chosen)

    @property
    def sensors(self) -> Car:
        """The sensors that are drawn for this car, with any sensitivity that the drive fixes."""
        car = Car.draw(self.car)
        scale = self.knee_ppm / car.knee_ppm.mean() if self.knee_ppm else 1.0
        swing = car.restless_swing if self.restless else car.day_swing
        return replace(car, knee_ppm=car.knee_ppm * scale, day_swing=swing)

    @property
    def recording_name(self) -> str:
        return f"{SIMULATED_MARK}{self.name}-car{self.car}-drive{self.drive}"

    def plus(self, *events: Event) -> "Drive":
        """Return a copy with these events added."""
        return replace(self, events=self.events + events)

    def varied(self, **changes: Any) -> "Drive":
        """Return a copy with some fields changed.

        A name that is no field of the drive changes its first event, as in `varied(strength=2)`.
        Events that began when that one ended, such as the airing after a drink, move along with its
        end.
        """
        own = {each.name: changes.pop(each.name) for each in fields(self) if each.name in changes}
        drive = replace(self, **own)
        if not changes:
            return drive
        known = {each.name for event in drive.events[:1] for each in fields(event)}
        if unknown := changes.keys() - known:
            raise EthanoseError(f"{drive.name} has no {' or '.join(sorted(unknown))} to change")
        old, *rest = drive.events
        new = replace(old, **changes)
        moved = (
            replace(event, start_s=new.end_s) if event.start_s == old.end_s else event
            for event in rest
            if event.start_s != old.end_s or new.end_s < math.inf
        )
        return replace(drive, events=(new, *moved))
