"""Time zones. Devices keep UTC and people write local time; an hour's slip mislabels a drive."""

import numpy as np
import polars as pl

from ethanose.errors import EthanoseError
from ethanose.tables.table import Table

_CLOCK = r"\d:\d\d"
_OFFSET = r"(?i)\d:\d\d(:\d\d([.,]\d+)?)?\s*(z|utc|gmt|[+-]\d\d(:?\d\d)?)\s*$"


def unix_seconds(table: Table, column: str, zone: str | None) -> np.ndarray:
    """A column of times. Those written without a UTC offset are taken to be in `zone`."""
    time_s = table.seconds(column).copy()
    text = pl.Series(table.text(column), dtype=pl.String)
    local = np.flatnonzero(text.str.contains(_CLOCK) & ~text.str.contains(_OFFSET))
    if not len(local):
        return time_s
    if zone is None:
        raise table.error(
            local[0],
            f"'{text[int(local[0])]}' has no UTC offset; add one, or name the zone: "
            'timezone = "Europe/Zurich" in a study\'s study.toml, or else --timezone',
        )
    placed = _moments(time_s[local]).dt.replace_time_zone(
        zone, ambiguous="null", non_existent="null"
    )
    for row in local[placed.is_null().to_numpy()][:1]:
        raise table.error(row, f"clocks in {zone} changed at that time; add its UTC offset")
    time_s[local] = placed.dt.epoch("us").to_numpy() / 1e6
    return time_s


def hour_of_day(time_s: np.ndarray, zone: str | None) -> np.ndarray:
    """From 0 to 24, in `zone` or else in UTC."""
    local = _moments(time_s).dt.convert_time_zone(zone or "UTC").dt.replace_time_zone(None)
    return local.dt.epoch("ms").to_numpy() / 3.6e6 % 24


def check_zone(zone: str | None) -> None:
    try:
        hour_of_day(np.zeros(1), zone)
    except pl.exceptions.PolarsError as error:
        raise EthanoseError(f"'{zone}' is no time zone; write one like Europe/Zurich") from error


def _moments(time_s: np.ndarray) -> pl.Series:
    return pl.Series(np.round(time_s * 1e6).astype(np.int64)).cast(pl.Datetime("us"))
