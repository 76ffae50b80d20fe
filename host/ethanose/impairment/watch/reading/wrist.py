"""What a watch recorded, whatever its make."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

PAUSE_S = 600.0  # a longer silence ends a drive


class Series(NamedTuple):
    """Samples in order of time, at any spacing."""

    time_s: np.ndarray
    values: np.ndarray

    def where(self, rows: np.ndarray | slice) -> "Series":
        return Series(self.time_s[rows], self.values[rows])

    def at(self, grid_s: np.ndarray, reach_s: float) -> np.ndarray:
        """Return the nearest sample to each time, or NaN if none is within reach.

        Interpolating would smooth the noise by an amount that depends on when the watch started.
        """
        if not len(self.time_s):
            return np.full(len(grid_s), np.nan)
        nearest = np.searchsorted((self.time_s[1:] + self.time_s[:-1]) / 2, grid_s)
        return np.where(abs(self.time_s[nearest] - grid_s) <= reach_s, self.values[nearest], np.nan)


_NOTHING = Series(np.empty(0), np.empty(0))


@dataclass(frozen=True)
class Wrist:
    """`motion_g` is the acceleration's size. `ibi_s` is the time since the beat before."""

    motion_g: Series = _NOTHING
    heart_rate_bpm: Series = _NOTHING
    ibi_s: Series = _NOTHING

    @property
    def time_s(self) -> np.ndarray:
        """When anything was recorded, in order."""
        return np.sort(np.concatenate([one.time_s for one in vars(self).values()]), kind="stable")

    @property
    def signals(self) -> set[str]:
        """Which of a model's two inputs it can give."""
        hearts = len(self.heart_rate_bpm.values) + len(self.ibi_s.values)
        counts = {"arousal": hearts, "motion": len(self.motion_g.values)}
        return {signal for signal, count in counts.items() if count > 1}

    @property
    def motion_hz(self) -> float:
        """The mean rate outside gaps."""
        steps_s = np.diff(self.motion_g.time_s)
        return float(1 / steps_s[steps_s <= 1.5 * np.quantile(steps_s, 0.75)].mean())

    @property
    def feels_gravity(self) -> bool:
        """False for a device that reports acceleration with gravity taken out."""
        return bool(np.median(self.motion_g.values) > 0.5)

    def during(self, start_s: float, end_s: float) -> "Wrist":
        def part(one: Series) -> Series:
            return one.where(slice(*np.searchsorted(one.time_s, [start_s, end_s])))

        return Wrist(*map(part, vars(self).values()))

    def drives(self) -> Iterator["Wrist"]:
        """Split the recording at its long silences."""
        time_s = self.time_s
        starts = time_s[np.diff(time_s, prepend=-np.inf) > PAUSE_S]
        return map(self.during, starts, [*starts[1:], np.inf])
