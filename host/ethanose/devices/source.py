"""What every source of samples gives."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from ethanose.detection import Floats, FrontEnd, Samples, Unit
from ethanose.errors import EthanoseError

CHANNELS = 8  # on the MCP3008 and on the Nano
INPUTS = tuple(f"ch{channel}" for channel in range(CHANNELS))
TOP_COUNT = 1023


class SourceDown(EthanoseError):
    """A converter gives no readings. The message names the cause and the cure."""


class Reading(NamedTuple):
    """One sample. A missing value is NaN, and the value of a part that is not fitted is None."""

    counts: tuple[float, ...]  # one for each sensor
    supply_v: float | None = None
    fault: str | None = None  # why the source is down, and the cure
    temperature_c: float | None = None
    humidity_pct: float | None = None


class Source(Protocol):
    def read(self) -> Reading:
        """Take one sample. Never raises: a source that is down says why, and keeps trying."""

    def close(self) -> None: ...


def channels_of(sensors: Sequence[str]) -> tuple[int, ...]:
    """The ADC input of each sensor: `ch3` is on input 3, and other names are wired in order."""
    if len(sensors) > CHANNELS:
        raise EthanoseError(
            f"a unit has {CHANNELS} inputs, too few for {len(sensors)} sensors; "
            "use a model or a recording that has only the sensors that are wired"
        )
    if all(sensor in INPUTS for sensor in sensors):
        return tuple(map(INPUTS.index, sensors))
    return tuple(range(len(sensors)))


def recording_unit(front_end: FrontEnd) -> Unit:
    """What a recording from this circuit holds.

    A recording's counts are always read as those of the default circuit. From any other circuit it
    holds the sensors' resistance instead, which means the same to every model.
    """
    return "counts" if front_end == FrontEnd() else "kohm"


def portable_samples(counts: Samples, front_end: FrontEnd) -> Samples:
    """`counts` in the `recording_unit` of their circuit."""
    return Samples(**vars(counts) | {"values": portable(counts.values, front_end)[0]})


def portable(counts: Floats, front_end: FrontEnd) -> tuple[Floats, Unit]:
    unit = recording_unit(front_end)
    return front_end.convert(counts, "counts", unit).round(4), unit


def stack(time_s: Sequence[float], readings: Sequence[Reading]) -> Samples:
    """Readings as a block for the detector."""

    def column(values: tuple[float | None, ...]) -> Floats | None:
        return None if values.count(None) == len(values) else np.array(values, dtype=float)

    counts, supply_v, _, temperature_c, humidity_pct = zip(*readings, strict=True)
    extras = column(temperature_c), column(humidity_pct), column(supply_v)  # None becomes NaN
    return Samples(np.array(time_s, dtype=float), np.array(counts, dtype=float), *extras)
