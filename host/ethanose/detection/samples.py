"""What goes into a detector."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Unit = Literal["counts", "v", "kohm"]


@dataclass(frozen=True, eq=False)
class Samples:
    """A block of n samples. NaN is a reading that is missing; None, a part that is not fitted."""

    time_s: Floats  # (n,) since power-on, increasing
    values: Floats  # (n, sensors)
    temperature_c: Floats | None = None  # (n,)
    humidity_pct: Floats | None = None  # (n,)
    supply_v: Floats | None = None  # (n,) the sensors' supply, as the reference channel reads it

    def __len__(self) -> int:
        return len(self.time_s)

    def __getitem__(self, rows: slice | NDArray[Any]) -> "Samples":
        return Samples(**{k: each[rows] for k, each in vars(self).items() if each is not None})


@dataclass(frozen=True, eq=False)
class Recording:
    """One power-on of a set of sensors."""

    name: str  # for messages and reports: the path, where it came from a file
    sensors: tuple[str, ...]  # lower case, without the unit's suffix
    unit: Unit
    samples: Samples
    alcohol: NDArray[np.bool_] | None = None  # (n,)
    group: str = ""  # held out whole; a data set gives each recording one
    simulated: bool = False
    unit_id: str | None = None  # the unit that recorded it, where that is known
    dose_ppm: float | None = None  # of a dose test: the ethanol in the cabin while it is labelled
