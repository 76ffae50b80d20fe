"""What one power-on hands to the next, and with it how a unit calibrates itself."""

import math
from typing import NamedTuple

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

    def usual_and_top(self) -> tuple[Floats, Floats]:
        """The clean range as learned so far. After the first drives it can rise only a little,
        so that faint vapour on every drive never becomes clean air."""
        levels, base = self._levels, self.clean_air
        known = levels == levels
        days = np.where(base.usual == base.usual, base.days, 0) + known.cumsum(axis=0)
        first, every = (
            base.joined(np.where(days <= LEARNING_DRIVES, levels, np.nan)),
            base.joined(levels),
        )
        return np.fmin(every.usual, first.usual + AGEING), np.fmin(every.top, first.top + AGEING)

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
        return structs.replace(
            self,
            clean_air=structs.replace(air, spread=(*air.spread[:i], UNKNOWN, *air.spread[i + 1 :])),
            exposure={},
            drives=drives + self.drives[old:],
            replaced=tuple(dict.fromkeys((*self.replaced, sensor))),
        )


class Learning(NamedTuple):
    """How far a unit has got with calibrating itself."""

    drives: int  # of the sensor that has the fewest; a day of the model's calibration counts as one
    needed: int
    power_on_strength: float | None  # the weakest vapour that it tells at power-on, on a usual day
    replaced: tuple[str, ...]  # sensors that are being learned again


def learning(model: Model, memory: Memory | None = None) -> Learning:
    memory = Memory.of(model, memory)
    base, (usual, top) = memory.clean_air, memory.usual_and_top()
    days = np.where(base.usual == base.usual, base.days, 0) + np.isfinite(memory._levels).sum(
        axis=0
    )
    reach = np.fmax.reduce(top - usual)
    unfinished = {name for name, n in zip(model.sensors, days, strict=True) if n < LEARNING_DRIVES}
    return Learning(
        min(int(days.min()), LEARNING_DRIVES),
        LEARNING_DRIVES,
        round(math.exp(reach), 1) if reach == reach else None,
        tuple(name for name in memory.replaced if name in unfinished),
    )
