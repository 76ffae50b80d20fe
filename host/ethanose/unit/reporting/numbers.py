"""Numbers as messages carry them: rounded, which saves mobile data, and null where unknown."""

from collections.abc import Iterable

import numpy as np

from ethanose.detection import Floats, FrontEnd, Unit, Window
from ethanose.devices.source import portable
from ethanose.messaging.payloads import Numbers


def rounded(value: float | None, digits: int) -> float | None:
    return None if value is None or value != value else round(value, digits)


def all_rounded(values: Iterable[float | None], digits: int) -> Numbers:
    return tuple(rounded(each, digits) for each in values)


def strength_of(window: Window) -> float | None:
    """The strongest sensor's."""
    return max((each for each in window.strengths if each is not None), default=None)


def portable_readings(counts: Floats, front_end: FrontEnd) -> tuple[list[Numbers], Unit]:
    """Rows of counts as a recording holds them, and their unit."""
    values, unit = portable(np.asarray(counts, dtype=float), front_end)
    return [all_rounded(row, 3) for row in values.tolist()], unit
