"""Simulated failures of sensors and of their wires."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from ethanose.cabin import SENSORS
from ethanose.detection import Floats
from ethanose.simulation.events import Conditions, Event

Kind = Literal["open", "shorted", "stuck", "floating", "noisy", "unresponsive", "missing"]


@dataclass(frozen=True)
class Fault(Event):
    """The named sensors fail in the way that `kind` says. `Wiring` shows what each then reads."""

    kind: Kind = "open"
    sensors: tuple[str, ...] = SENSORS[:1]

    def __post_init__(self) -> None:
        super().__post_init__()
        kinds = get_args(Kind)
        self._require(self.kind in kinds, f"kind must be one of: {', '.join(kinds)}")
        self._require(set(self.sensors) <= set(SENSORS), f"sensors must be a tuple from {SENSORS}")

    @property
    def columns(self) -> list[int]:
        return sorted(SENSORS.index(name) for name in self.sensors)

    def act(self, now: Conditions) -> None:
        # A poisoned sensor ignores vapour, but still follows the day and the weather.
        if self.kind == "unresponsive":
            now.responsive[:, self.columns] &= ~self.during(now.time_s)


class Wiring:
    """Applies a drive's faults to the counts, one block after another."""

    def __init__(self, events: tuple[Event, ...], top_count: int, rng: np.random.Generator) -> None:
        self._faults = [event for event in events if isinstance(event, Fault)]
        self._top_count, self._rng = top_count, rng
        self._stuck_at: dict[tuple[Fault, int], float] = {}

    def spoil(self, time_s: Floats, counts: Floats) -> None:
        """Replace the counts of failed sensors in place."""
        for fault in self._faults:
            rows = fault.during(time_s)
            for column in fault.columns if rows.any() else ():
                counts[rows, column] = self._read(fault, counts[rows], column)

    def _read(self, fault: Fault, counts: Floats, column: int) -> Floats | float:
        noise = self._rng.standard_normal(len(counts))
        match fault.kind:
            case "open":  # with the sensor unplugged, the load resistor pulls the input to 0
                return 0.5 * noise
            case "shorted":
                return self._top_count
            case "stuck":
                return self._stuck_at.setdefault((fault, column), counts[0, column])
            case "floating":  # an input with no wire echoes the one that was read before it
                return 0.95 * counts[:, column - 1] + 0.2 * noise
            case "noisy":
                return counts[:, column] + 0.04 * self._top_count * noise
            case "missing":
                return np.nan
            case "unresponsive":
                return counts[:, column]
