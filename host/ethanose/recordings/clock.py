"""A recording's time axis, and the places where its clock restarts."""

import numpy as np

from ethanose.detection import Floats
from ethanose.errors import EthanoseError
from ethanose.recordings.hints import Hints
from ethanose.tables import clock
from ethanose.tables.clock import Clock, TimeUnitError
from ethanose.tables.grid import Ints
from ethanose.tables.numbers import is_missing
from ethanose.tables.table import DateOrderError, Table
from ethanose.tables.times import UNITS_S


def read_clock(table: Table, hints: Hints) -> Clock | None:
    """Return None if the table tells no time."""
    try:
        found = clock.read_clock(
            table, hints.time, hints.time_unit, hints.day_first, hints.timezone
        )
    except (TimeUnitError, DateOrderError) as error:
        option = "--day-first` or `--month-first"
        if isinstance(error, TimeUnitError):
            option = f"--time-unit {'|'.join(UNITS_S)}"
        raise EthanoseError(f"{error}, or convert it with `ethanose import {option}`") from None
    first = table.cells[:, 0]
    if found and first.name in found.columns and not first.dtype.is_numeric():
        # A word such as `Total` in place of a time marks a summary, even if a timer has a number.
        is_word = first.str.contains(r"^\D+$").fill_null(False).arg_true()
        found.seconds[is_word.filter(~is_missing(first.gather(is_word))).to_numpy()] = np.nan
    return found


def counted(readings: Floats, rate_hz: float) -> Clock:
    """Time the rows by counting them. A line cut short took a sample's time; a banner took none."""
    is_sample = np.isfinite(readings).any(axis=1)
    return Clock(np.where(is_sample, np.cumsum(is_sample) / rate_hz, np.nan), set(), True)


def power_ons(seconds: Floats) -> list[Ints]:
    """Return the rows of each run of the clock, with the oldest first in each."""
    rows, steps = np.arange(len(seconds)), np.diff(seconds)
    if len(rows) > 2 and (steps <= 0).all() and seconds[-1] < seconds[0]:
        return [rows[::-1]]  # a feed that lists the newest first
    return np.split(rows, np.flatnonzero(steps < 0) + 1)
