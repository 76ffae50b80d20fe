"""The signals of a drive, by the names and units that apps and people give them."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import degrees

from ethanose.tables.table import key

_KMH = {"km/h": 1.0, "kph": 1.0, "км/ч": 1.0, "mph": 1.609344}
_KMH |= dict.fromkeys(("m/s", "mps", "meters/second"), 3.6)
_PCT = {"pct": 1.0, "percent": 1.0}
_DEG = {"deg": 1.0, "degrees": 1.0, "rad": degrees(1)}
_M = {"m": 1.0, "cm": 0.01, "ft": 0.3048}


@dataclass(frozen=True)
class Signal:
    """`name` ends in the unit that it is kept in. Of `aliases`, the earlier is preferred."""

    name: str
    units: dict[str, float]
    low: float
    high: float
    aliases: tuple[str, ...] = ()

    @property
    def stem(self) -> str:
        return self.name.rpartition("_")[0]

    def spellings(self, given: str | None) -> Iterator[tuple[str, float | None]]:
        """Yield each possible heading with its unit's factor, or None if it names no unit."""
        units = {heading_key(unit): factor for unit, factor in self.units.items()}
        stems = [heading_key(stem) for stem in (self.stem, *self.aliases)]
        if given:  # the user may have typed it with its unit or without
            stems[:0] = dict.fromkeys(heading_key(given).removesuffix(u) for u in ("", *units))
        for stem in stems:
            yield from ((stem + unit, factor) for unit, factor in units.items())
        yield from ((stem, None) for stem in stems)


def heading_key(heading: str) -> str:
    return key(heading.replace("°", " deg"))


_SPEEDS = (
    *("Vehicle speed", "Speed (OBD)"),
    # Car Scanner writes names in the phone's language.
    *("Velocidad del vehículo", "Velocidade do veículo", "Fahrzeuggeschwindigkeit"),
    *("Vitesse du véhicule", "Скорость автомобиля"),
    *("Speed (GPS)", "GPS speed"),
)
_THROTTLES = (
    *("Relative accelerator pedal position", "Accelerator pedal position D", "accelerator"),
    *("Relative throttle position", "Throttle position", "Throttle position (manifold)"),
)
_WHEELS = ("Steering angle", "Steering wheel angle")

VEHICLE_SIGNALS = (
    Signal("speed_kmh", _KMH, -50, 400, _SPEEDS),
    Signal("throttle_pct", _PCT, -5, 105, _THROTTLES),
    Signal("brake_pct", _PCT, -5, 105, ("Brake pedal", "Brake pedal position")),
    Signal("steering_deg", _DEG, -1080, 1080, _WHEELS),
    Signal("lane_offset_m", _M, -20, 20, ("Lane position",)),
    Signal("headway_m", _M, 0, 10_000),
    Signal("speed_limit_kmh", _KMH, 1, 400),
)
GAZE_SIGNALS = (
    Signal("x_deg", _DEG, -180, 180, ("gaze x", "yaw", "gaze yaw", "azimuth")),
    Signal("y_deg", _DEG, -180, 180, ("gaze y", "pitch", "gaze pitch", "elevation")),
)
EVENTS = ("hazard", "green", "stop")
