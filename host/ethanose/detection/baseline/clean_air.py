"""What clean air reads over many days, and what is remembered of it across restarts."""

import math
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct, structs

from ethanose.detection.samples import Floats

Level = Annotated[float, Meta(ge=-100, le=100)]  # ln(1 / kOhm), at 20 C and 50% where known

# One public MQ-3's clean air read 169 to 329 counts on different days: 2.4x in conductance,
# taken as about +-2 standard deviations. A few recordings cannot overrule that.
_PRIOR_SPREAD, _PRIOR_DAYS, _FEW_DAYS = 0.2, 6, 10
_OUTLIER = 0.7
_DAYS_A_DRIVE = 0.25  # drives on one day are not independent
_LONGEST_MEMORY_DAYS = 25
_MOST_RISE, _MOST_FALL = 0.3, 0.7  # how far ageing may move the range from its calibration


class CleanAir(Struct, frozen=True, forbid_unknown_fields=True):
    """Each sensor's usual level, its spread from day to day, and how many days say so."""

    centre: tuple[Level, ...]
    spread: tuple[Annotated[float, Meta(gt=0, le=10)], ...]
    days: Annotated[float, Meta(ge=1)]

    @classmethod
    def fit(cls, levels: Floats) -> "CleanAir":
        """From (days, sensors) clean levels. NaN is unknown; each sensor needs one that is not."""
        middle = np.nanmedian(levels, axis=0)
        levels = np.clip(levels, middle - _OUTLIER, middle + _OUTLIER)
        centre, days = np.nanmean(levels, axis=0), np.isfinite(levels).sum(axis=0)
        prior_days = _PRIOR_DAYS * np.minimum(_FEW_DAYS / days, 1) ** 2
        squares = np.nansum((levels - centre) ** 2, axis=0) + prior_days * _PRIOR_SPREAD**2
        spread = np.sqrt(squares / (days - 1 + prior_days))
        return cls(tuple(centre.tolist()), tuple(spread.tolist()), float(len(levels)))

    def limits(self, side: int) -> list[float]:
        """The highest (+1) or lowest (-1) that a new day's clean air is expected to read."""
        reach = side * (2.7 + 0.3 / math.sqrt(self.days)) * math.sqrt(1 + 1 / self.days)
        return [c + reach * s for c, s in zip(self.centre, self.spread, strict=True)]

    def after_drive(self, levels: dict[int, float], calibration: "CleanAir") -> "CleanAir":
        """Move a little towards one more clean drive, but never far from the calibration."""
        days = min(self.days + _DAYS_A_DRIVE, max(self.days, _LONGEST_MEMORY_DAYS))
        moved = structs.replace(self, days=days)
        highest = zip(self.centre, moved.limits(+1), calibration.limits(+1), strict=True)
        centres = []
        for i, (centre, limit, calibrated_limit) in enumerate(highest):
            towards = centre + (levels.get(i, centre) - centre) * _DAYS_A_DRIVE / days
            ceiling = centre + calibrated_limit + _MOST_RISE - limit
            centres.append(min(max(towards, calibration.centre[i] - _MOST_FALL), ceiling))
        return structs.replace(moved, centre=tuple(centres))


class Memory(Struct, frozen=True):
    """What one power-on hands to the next."""

    calibration: CleanAir  # the model's: with another, `clean_air` starts afresh
    clean_air: CleanAir
    # For each sensor, its baseline and its excess over it, if an exposure was under way.
    exposure: dict[int, tuple[Level, Level]] = {}
