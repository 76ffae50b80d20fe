"""A table's time axis, and where its clock restarts."""

import re
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from ethanose.detection import Floats
from ethanose.errors import EthanoseError
from ethanose.recordings.hints import Hints, unsettled
from ethanose.tables import times
from ethanose.tables.grid import Ints
from ethanose.tables.numbers import sample
from ethanose.tables.table import STAMP, DateOrderError, Table

_TIME_WORDS = {"t", "time", "timestamp", "elapsed", "uptime", "epoch", "unix", "zeit", "temps"}
_TIME_WORDS |= {"date", "datetime", "stamp", "since", "start", "boot", "in", "utc"}
# A bare `time` outside these steps is more likely in milliseconds or days than in seconds.
_LIKELY_STEP_S = (1e-3, 10.0)


@dataclass(frozen=True)
class Clock:
    seconds: Floats  # (rows,) NaN where a row has no time
    columns: set[str]  # those that tell the time, used or not
    from_first_row: bool  # wall time, which says nothing of the power-on

    @property
    def stands_still(self) -> bool:
        known = self.seconds[np.isfinite(self.seconds)]
        return not (known != known[:1]).any()


def counted(readings: Floats, rate_hz: float) -> Clock:
    """For a table without times. A cut line took a sample's time; a banner took none."""
    is_sample = np.isfinite(readings).any(axis=1)
    return Clock(np.where(is_sample, np.cumsum(is_sample) / rate_hz, np.nan), set(), True)


def read_clock(table: Table, hints: Hints) -> Clock | None:
    """None if the table tells no time."""
    written = {column: times.written_as(table.cells[column]) for column in table.columns}
    numeric = [
        column
        for column in table.columns
        if not written[column] and _names_a_time(column) and sample(table.cells[column])
    ]
    columns = {*numeric, *(column for column in written if written[column])}
    # The board's own clock comes first: it shows restarts, and no delay on the way.
    ranked = sorted(numeric, key=lambda each: (each != "time_s", not times.unit_in_name(each)))
    for kind in ("date clock", "clock"):
        ranked += sorted((each for each in written if written[each] == kind), key=STAMP.__eq__)
    if hints.time:
        ranked = [table.require(hints.time)]
    if not ranked:
        return None
    column = ranked[0]
    dates = [each for each in written if written[each] == "date"]
    if written[column] == "clock" and dates:
        joined = pl.concat_str(dates[0], column, separator=" ").alias(column)
        table = replace(table, cells=table.cells.with_columns(joined))
    seconds = _seconds(table, column, hints)
    dated = bool(written[column]) or np.fmax.reduce(seconds, initial=0) > times.UNIX_FROM_S
    if not dated and not (hints.time_unit or times.unit_in_name(column) or table.unit(column)):
        steps = np.diff(seconds)
        step = np.median(steps[steps > 0]) if (steps > 0).any() else 1.0
        if not _LIKELY_STEP_S[0] <= step <= _LIKELY_STEP_S[1]:
            cause = f"{column} rises by {step:g} a row, in a unit that it does not name"
            raise unsettled(table, cause, f"--time-unit {'|'.join(times.UNITS_S)}")
    return Clock(seconds, columns | {column}, dated or hints.time_unit == "d")


def _names_a_time(column: str) -> bool:
    words = set(re.sub(r"^time(?=m?s$)", "time_", column).split("_"))
    return words <= _TIME_WORDS | set(times.UNIT_WORDS) and column not in ("h", "d", "in")


def _seconds(table: Table, column: str, hints: Hints) -> Floats:
    def read(day_first: bool | None) -> Floats:
        return table.seconds(column, hints.time_unit, day_first, lenient=True)

    try:
        return read(hints.day_first)
    except DateOrderError as error:
        # Within one day the order of day and month changes no interval.
        seconds = read(True)
        if np.nanmax(gap := seconds - read(False)) - np.nanmin(gap) < 1:
            return seconds
        raise EthanoseError(
            f"{error}, or convert it with `ethanose import --day-first` or `--month-first`"
        ) from None


def power_ons(seconds: Floats) -> list[Ints]:
    """The rows of each run of the clock, oldest first within it."""
    rows, steps = np.arange(len(seconds)), np.diff(seconds)
    if len(rows) > 2 and (steps <= 0).all() and seconds[-1] < seconds[0]:
        return [rows[::-1]]  # a feed that lists the newest first
    return np.split(rows, np.flatnonzero(steps < 0) + 1)


def spread(seconds: Floats) -> Floats:
    """Share a tick evenly among its rows, where the clock is coarser than the samples."""
    if (np.diff(seconds) > 0).all():
        return seconds
    ticks, first, counts = np.unique(seconds, return_index=True, return_counts=True)
    steps = np.diff(ticks)
    usual = np.median(steps) if len(steps) else 1.0
    lengths = np.minimum(np.append(steps, usual), usual)
    place = np.arange(len(seconds)) - np.repeat(first, counts)
    return seconds + place * np.repeat(lengths / counts, counts)
