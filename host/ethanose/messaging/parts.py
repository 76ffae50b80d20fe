"""Joining the parts of an exposure's evidence, or of a fetched drive, into a recording."""

from collections.abc import Iterable

import numpy as np

from ethanose.detection import Floats, Recording, Samples
from ethanose.errors import EthanoseError
from ethanose.messaging.payloads import EvidencePart, RecordingPart

Part = EvidencePart | RecordingPart


def complete(parts: Iterable[Part]) -> bool:
    """Whether the last part has arrived, and every one before it."""
    last = {each.part: each.last for each in parts}
    return last.get(len(last) - 1, False) and max(last) == len(last) - 1


def join(parts: Iterable[Part]) -> Recording:
    """The rows of these parts in order of time. Parts may be repeated, shuffled or missing."""
    parts = list(parts)
    by_time = {row.time_s: row for each in parts for row in each.rows}
    if not by_time:
        raise EthanoseError("no samples have arrived yet")
    first, rows = parts[0], [by_time[time_s] for time_s in sorted(by_time)]
    sensors = tuple(each if isinstance(each, str) else each.name for each in first.sensors)
    if any(len(row.readings) != len(sensors) for row in rows):
        raise EthanoseError(f"the parts of {first.id} do not all have the same sensors")

    def column(name: str) -> Floats:
        return np.array([getattr(row, name) for row in rows], dtype=float)  # None becomes NaN

    extras = map(column, ("temperature_c", "humidity_pct", "supply_v"))
    samples = Samples(
        column("time_s"),
        column("readings"),
        *(each if np.isfinite(each).any() else None for each in extras),
    )
    return Recording(
        f"{first.unit} {first.boot_id}",
        sensors,
        first.reading_unit,
        samples,
        simulated=first.simulated,
        unit_id=first.unit,
    )
