"""What clean air reads over many days. Only this can reveal vapour that is there at power-on."""

from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from ethanose.detection.samples import Floats
from ethanose.detection.signal.windows import median
from ethanose.detection.tuning import DAY_SPREAD, PRIOR_DAYS, REACH

Level = Annotated[float, Meta(ge=-100, le=100)]  # ln(1 / kOhm), at 20 C and 50% where known
UNKNOWN = 10.0  # the spread of a sensor that has never been seen in clean air
_TYPICAL = -3.2  # 25 kOhm, which stands in for such a sensor's level


class CleanAir(Struct, frozen=True, forbid_unknown_fields=True):
    """Each sensor's usual level, its spread from day to day, and how many days say so."""

    centre: tuple[Level, ...]
    spread: tuple[Annotated[float, Meta(gt=0, le=UNKNOWN)], ...]
    days: Annotated[float, Meta(ge=0)]

    @classmethod
    def unknown(cls, sensors: int) -> "CleanAir":
        return cls((_TYPICAL,) * sensors, (UNKNOWN,) * sensors, 0.0)

    @property
    def usual(self) -> Floats:
        """NaN for a sensor that is unknown."""
        return np.where(np.less(self.spread, UNKNOWN), self.centre, np.nan)

    @property
    def top(self) -> Floats:
        """The highest that a new day's clean air is expected to read."""
        return self.usual + REACH * np.sqrt(1 + 1 / max(self.days, 1)) * np.array(self.spread)

    def joined(self, levels: Floats) -> "CleanAir":
        """With more days, given as (days, sensors). NaN is a sensor that did not work that day."""
        fits = [self._join(i, column[column == column]) for i, column in enumerate(levels.T)]
        centre, spread, days = zip(*fits, strict=True)
        return CleanAir(centre, spread, max(days))

    def _join(self, sensor: int, levels: Floats) -> tuple[float, float, float]:
        centre, spread = self.centre[sensor], self.spread[sensor]
        days = self.days if spread < UNKNOWN else 0.0
        if not len(levels):
            return centre, spread, days
        # A day so far above the typical one that it would have raised an alert is not learned.
        every = np.sort(np.append(levels, [centre] * min(round(days), 100)))
        typical = every[(len(every) - 1) // 2]
        scatter = 1.48 * median(abs(levels - typical))  # a standard deviation, less outliers
        levels = levels[levels <= typical + REACH * max(scatter, spread if days else DAY_SPREAD)]
        count = days + len(levels)
        mean = (centre * days + levels.sum()) / count
        squares = spread**2 * (days - 1 + PRIOR_DAYS) if days else DAY_SPREAD**2 * PRIOR_DAYS
        squares += days * (centre - mean) ** 2 + ((levels - mean) ** 2).sum()
        return float(mean), float(np.sqrt(squares / (count - 1 + PRIOR_DAYS))), count
