"""Finding the columns that tell a table's time."""

import re
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from ethanose.errors import EthanoseError
from ethanose.tables import times
from ethanose.tables.grid import Floats
from ethanose.tables.layout import is_value
from ethanose.tables.numbers import sample
from ethanose.tables.table import STAMP, DateOrderError, Table

_TIME_WORDS = {"t", "time", "timestamp", "elapsed", "uptime", "epoch", "unix", "zeit", "temps"}
_TIME_WORDS |= {"date", "datetime", "stamp", "since", "start", "boot", "in", "utc", "timer", "ts"}
# A bare `time` outside these steps is more likely in milliseconds or days than in seconds.
_LIKELY_STEP_S = (1e-3, 10.0)


class TimeUnitError(EthanoseError):
    """A column of plain numbers does not look like seconds, and names no other unit."""


@dataclass(frozen=True)
class Clock:
    seconds: Floats  # for each row; NaN where a row has no time
    columns: set[str]  # all that tell the time, whether used or not
    is_wall_time: bool  # dates or times of day, which do not say when the device started

    @property
    def stands_still(self) -> bool:
        known = self.seconds[np.isfinite(self.seconds)]
        return not (known != known[:1]).any()


def time_columns(table: Table) -> list[str]:
    """List the columns that could be the table's clock, the best first.

    A device's own count comes before the time of day, because it shows restarts and is not
    delayed on its way to the logger. A column that never changes, such as a query's start, is last.
    """
    written = {column: times.written_as(table.cells[column]) for column in table.columns}
    numeric = [
        column
        for column in table.columns
        if not written[column] and _names_a_time(column) and sample(table.cells[column])
    ]
    ranked = sorted(numeric, key=lambda each: (each != "time_s", not times.unit_in_name(each)))
    for kind in ("date clock", "clock"):
        ranked += sorted((each for each in written if written[each] == kind), key=STAMP.__eq__)
    return sorted(ranked, key=lambda column: _never_changes(table.cells[column]))


def read_clock(
    table: Table,
    column: str | None = None,
    unit: str | None = None,
    day_first: bool | None = None,
    zone: str | None = "UTC",
) -> Clock | None:
    """Read the time of each row from `column`, or else from the best of `time_columns`.

    Returns None if the table tells no time. The other arguments are those of `Table.seconds`.
    """
    ranked = time_columns(table)
    if not ranked and not column:
        return None
    column = table.require(column or ranked[0])
    written = times.written_as(table.cells[column])
    dates = [each for each in table.columns if times.written_as(table.cells[each]) == "date"]
    if written == "clock" and dates:
        joined = pl.concat_str(dates[0], column, separator=" ").alias(column)
        table = replace(table, cells=table.cells.with_columns(joined))
    seconds = _seconds(table, column, unit, day_first, zone)
    dated = bool(written) or np.fmax.reduce(seconds, initial=0) > times.UNIX_FROM_S
    if not dated and not (unit or times.unit_in_name(column) or table.unit(column)):
        steps = np.diff(seconds)
        step = np.median(steps[steps > 0]) if (steps > 0).any() else 1.0
        if not _LIKELY_STEP_S[0] <= step <= _LIKELY_STEP_S[1]:
            raise TimeUnitError(
                f"{table.path}: {column} rises by {step:g} a row, in a unit that it does not "
                "name; put the unit in its heading, as in time_ms"
            )
    return Clock(seconds, {column, *ranked, *dates}, dated or unit == "d")


def _never_changes(cells: pl.Series) -> bool:
    return len(set(filter(is_value, sample(cells)))) < 2


def _names_a_time(column: str) -> bool:
    words = set(re.sub(r"^time(?=m?s$)", "time_", column).split("_"))
    return words <= _TIME_WORDS | set(times.UNIT_WORDS) and column not in ("h", "d", "in")


def _seconds(
    table: Table, column: str, unit: str | None, day_first: bool | None, zone: str | None
) -> Floats:
    try:
        return table.seconds(column, unit, day_first, lenient=True, zone=zone)
    except DateOrderError:
        # Within one day, the order of day and month changes no interval.
        day, month = (table.seconds(column, unit, order, lenient=True) for order in (True, False))
        if np.nanmax(day - month) - np.nanmin(day - month) >= 1:
            raise
        return table.seconds(column, unit, day_first=True, lenient=True, zone=zone)


def spread(seconds: Floats) -> Floats:
    """Give rows that share one time their own, as in a 2 Hz log that shows whole seconds."""
    if (np.diff(seconds) > 0).all():
        return seconds
    ticks, first, counts = np.unique(seconds, return_index=True, return_counts=True)
    steps = np.diff(ticks)
    usual = np.median(steps) if len(steps) else 1.0
    lengths = np.minimum(np.append(steps, usual), usual)
    place = np.arange(len(seconds)) - np.repeat(first, counts)
    return seconds + place * np.repeat(lengths / counts, counts)
