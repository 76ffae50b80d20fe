"""Finding out which of a converter's inputs have a sensor on them."""

import math
import time
from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from ethanose.cabin import RATE_HZ
from ethanose.detection import Floats, FrontEnd
from ethanose.devices import reference
from ethanose.devices.source import INPUTS, Source, SourceDown

_SAMPLES = 6
# A grounded input reads less than both. An ADS1115's offset is at most 3 counts, or 0.4 mV.
_LEAST_COUNTS, _LEAST_V = 2.0, 0.0015
# With this share of the supply behind it, the eighth input is taken for the reference divider.
_REFERENCE_SHARE = 0.7


def sample(source: Source, patience_s: float) -> Floats:
    """A few samples of every input. Raises SourceDown if there is none within `patience_s`."""
    give_up_at = time.monotonic() + patience_s
    rows: list[tuple[float, ...]] = []
    while len(rows) < _SAMPLES:
        reading = source.read()
        if not all(map(math.isnan, reading.counts)):
            rows.append(reading.counts)
        elif time.monotonic() < give_up_at:
            time.sleep(1 / RATE_HZ)
        elif rows:
            break
        else:
            raise SourceDown(reading.fault or "the converter gives no readings; check its cable")
    return np.array(rows)


def sensors_among(
    rows: Floats, front_end: FrontEnd, floating: Collection[int] = ()
) -> dict[str, float]:
    """Each input that has a sensor, with its count. `rows` has a column for every input.

    An input is left out only on clear evidence. One that is kept by mistake shows as a fault,
    whereas a sensor that is left out by mistake would show nothing.
    """
    counts = np.sort(rows, axis=0)[len(rows) // 2]  # np.median would load 1 MB more of numpy
    fitted = counts >= max(_LEAST_COUNTS, _LEAST_V / front_end.reference_v * 2**front_end.bits)
    fitted &= ~_echoes(rows)
    fitted[list(floating)] = False
    supply_v = counts[reference.CHANNEL] * reference.Reference(front_end).count_v
    fitted[reference.CHANNEL] &= supply_v < _REFERENCE_SHARE * front_end.supply_v
    return {INPUTS[channel]: float(counts[channel]) for channel in np.flatnonzero(fitted)}


def _echoes(rows: Floats) -> NDArray[np.bool_]:
    """The inputs that repeat the one before them exactly, as an unconnected input does.

    Two quiet sensors can share one steady count by chance, but hardly three, and they do not
    flicker in step.
    """
    same = np.concatenate(([False], (rows[:, 1:] == rows[:, :-1]).all(axis=0)))
    return same & ((np.ptp(rows, axis=0) > 0) | np.roll(same, 1) | np.roll(same, -1))
