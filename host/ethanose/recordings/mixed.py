"""Tables in which the readings of several sensors or several devices take turns."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from ethanose.recordings.columns import likely_sensors, may_be_a_sensor
from ethanose.recordings.hints import Hints, unsettled
from ethanose.tables.clock import Clock
from ethanose.tables.pivot import Roles, alternates, find_roles, pivoted
from ethanose.tables.table import Table, listed

_DEVICE = re.compile(
    r"(?:dev|device|host|node|board|client|mac|serial|car|van|vehicle|station|unit)"
    r"(?:_?(?:id|name|no|number|eui|address))?|sensor_?id|topic"
)


def one_sample_a_row(
    table: Table, clock: Clock | None, hints: Hints, taken: set[str]
) -> tuple[Table, Clock | None]:
    """Give each sensor its own column, if the table has one reading a row.

    A table that holds several devices is refused unless `--split` parts them. Read as one
    recording, they would look like one sensor that jumps.
    """
    free = [column for column in table.columns if column not in taken]
    roles = _roles(table, free, hints)
    split = table.require(hints.split) if hints.split else None
    if not split:
        known = {roles.value, roles.unit, *roles.names} if roles else set()
        timed = pl.Series(np.isfinite(clock.seconds) if clock else np.ones(len(table), bool))
        for column in (column for column in free if column not in known):
            _check_one_device(table, table.cells[column].filter(timed), by_name_only=bool(roles))
    if roles is None:
        return table, clock
    table, rows = pivoted(table, roles, clock.seconds if clock else None, split, may_be_a_sensor)
    return table, replace(clock, seconds=clock.seconds[rows]) if clock else None


def _roles(table: Table, free: list[str], hints: Hints) -> Roles | None:
    roles = find_roles(table, free)
    if roles is None or likely_sensors(
        table, [c for c in free if c not in (roles.value, *roles.names)]
    ):
        return None
    # Beside a column of values, `sensor_id` and `topic` name a sensor and not a device.
    if any(_DEVICE.fullmatch(name) and name not in ("sensor_id", "topic") for name in roles.names):
        return None
    # A model may know the only sensor of such a table by its column's heading.
    return (
        None if roles.value in hints.sensors and table.cells.n_unique(roles.names) == 1 else roles
    )


def _check_one_device(table: Table, cells: pl.Series, by_name_only: bool) -> None:
    cells = cells.drop_nulls()
    if _DEVICE.fullmatch(cells.name):
        several = 1 < cells.n_unique() <= len(cells) / 2
    else:
        names_things = cells.name in ("id", "sensor", "channel") or not table.is_numeric(cells.name)
        several = not by_name_only and names_things and alternates(cells)
    if several:
        names = listed(cells.unique(maintain_order=True).cast(pl.String).head(17).to_list())
        cause = f"mixes the readings of several devices ({cells.name} has {names})"
        raise unsettled(table, cause, f"--split {cells.name}")
