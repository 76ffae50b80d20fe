"""What one power-on hands to the next, and with it how a unit calibrates itself."""

import numpy as np
from msgspec import Struct, structs

from ethanose.detection.baseline.clean_air import UNKNOWN, CleanAir, Level
from ethanose.detection.model import Model
from ethanose.detection.samples import Floats
from ethanose.detection.signal.windows import medians
from ethanose.detection.tuning import AGEING, LEARNING_DRIVES, OWN_DAY
from ethanose.errors import EthanoseError

_RUN = 3  # drives in a row on which a sensor must read differently to count as replaced


class Memory(Struct, frozen=True):
    calibration: CleanAir  # the model's; with another calibration, learning starts afresh
    clean_air: CleanAir  # the same, less the sensors that have been replaced since
    # For each sensor, its baseline and its excess over it, if an exposure was under way.
    exposure: dict[int, tuple[Level, Level]] = {}
    sensors: tuple[str, ...] = ()
    # The clean levels of the first drives and of the latest ones; None for a lost sensor.
    drives: tuple[tuple[Level | None, ...], ...] = ()
    replaced: tuple[str, ...] = ()

    @classmethod
    def of(cls, model: Model, earlier: "Memory | None") -> "Memory":
        """As much of an earlier memory as holds for this model."""
        air, sensors = model.clean_air, model.sensors
        if earlier is None or (earlier.sensors or sensors) != sensors:
            return cls(air, air, sensors=sensors)
        if earlier.calibration != air:
            return cls(air, air, earlier.exposure, sensors)
        return structs.replace(earlier, sensors=sensors)

    @property
    def _levels(self) -> Floats:
        return np.array(self.drives, float).reshape(-1, len(self.clean_air.centre))

    def days(self) -> Floats:
        """How many days each sensor has been seen on: by the calibration, then after each drive."""
        base = np.isfinite(self.clean_air.usual) * self.clean_air.days
        return np.vstack((base, np.isfinite(self._levels))).cumsum(axis=0)

    def usual_and_top(self) -> tuple[Floats, Floats]:
        """The clean range as learned so far. After the first drives it can rise only a little,
        so that faint vapour on every drive never becomes clean air."""
        first = np.where(self.days()[1:] <= LEARNING_DRIVES, self._levels, np.nan)
        early, every = self.clean_air.joined(first), self.clean_air.joined(self._levels)
        return np.fmin(every.usual, early.usual + AGEING), np.fmin(every.top, early.top + AGEING)

    def after_drive(self, levels: Floats) -> "Memory":
        """With one more drive's clean levels."""
        drives = (*self.drives, tuple(x if x == x else None for x in levels.tolist()))
        if len(drives) > 3 * LEARNING_DRIVES:
            drives = drives[:LEARNING_DRIVES] + drives[LEARNING_DRIVES + 1 :]
        memory = structs.replace(self, drives=drives)
        if len(drives) < _RUN or len(levels) < 3:
            return memory
        earlier = structs.replace(self, drives=drives[:-_RUN]).usual_and_top()[0]
        off = memory._levels[-_RUN:] - earlier
        alone = abs(off - medians(off.T)[:, None]) > OWN_DAY
        for sensor in np.flatnonzero(alone.all(axis=0)):
            memory = memory.without(self.sensors[sensor], keep_drives=_RUN)
        return memory

    def without(self, sensor: str, keep_drives: int = 0) -> "Memory":
        """Forget a sensor's clean air, because it was replaced. It is then learned again."""
        if sensor not in self.sensors:
            raise EthanoseError(f"there is no sensor {sensor}; they are {', '.join(self.sensors)}")
        i, air, old = self.sensors.index(sensor), self.clean_air, len(self.drives) - keep_drives
        drives = tuple((*each[:i], None, *each[i + 1 :]) for each in self.drives[:old])
        air = structs.replace(air, spread=(*air.spread[:i], UNKNOWN, *air.spread[i + 1 :]))
        replaced = tuple(dict.fromkeys((*self.replaced, sensor)))
        return Memory(self.calibration, air, {}, self.sensors, drives + self.drives[old:], replaced)
