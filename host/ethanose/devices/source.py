"""What every source of samples gives."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from ethanose.detection import Floats, Samples
from ethanose.errors import EthanoseError

CHANNELS = 8  # on the MCP3008 and on the Nano
TOP_COUNT = 1023


class Reading(NamedTuple):
    """One sample. NaN is a value that is missing; None, a part that is not fitted."""

    counts: tuple[float, ...]  # one a sensor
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
            f"the ADC has {CHANNELS} inputs, too few for {len(sensors)} sensors; "
            "train the model on the sensors that are wired"
        )
    named = {f"ch{channel}": channel for channel in range(CHANNELS)}
    if all(sensor in named for sensor in sensors):
        return tuple(named[sensor] for sensor in sensors)
    return tuple(range(len(sensors)))


def stack(time_s: Sequence[float], readings: Sequence[Reading]) -> Samples:
    """Readings as a block for the detector."""

    def column(values: list[float | None]) -> Floats | None:
        if all(value is None for value in values):
            return None
        return np.array([math.nan if value is None else value for value in values], dtype=float)

    return Samples(
        np.array(time_s, dtype=float),
        np.array([reading.counts for reading in readings], dtype=float),
        temperature_c=column([reading.temperature_c for reading in readings]),
        humidity_pct=column([reading.humidity_pct for reading in readings]),
        supply_v=column([reading.supply_v for reading in readings]),
    )
