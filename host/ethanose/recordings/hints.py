"""What a user can say about a file that the file does not."""

from dataclasses import dataclass

from ethanose.errors import EthanoseError
from ethanose.tables.table import Table


@dataclass(frozen=True)
class Hints:
    """The options of `ethanose import` that bear on reading."""

    columns: tuple[str, ...] = ()  # new names for all columns, in order; `-` drops one
    sensors: tuple[str, ...] = ()  # the columns to read as sensors, in order
    time: str | None = None
    time_unit: str | None = None
    rate_hz: float | None = None
    day_first: bool | None = None
    timezone: str = "UTC"  # only intervals matter, so the default is a zone with no clock change
    unit: str | None = None
    bits: int | None = None
    split: str | None = None
    label: str | None = None
    alcohol: tuple[str, ...] = ()  # the labels that mean alcohol
    group: str | None = None


def unsettled(table: Table, cause: str, option: str) -> EthanoseError:
    """Make the error for a file that can be read in several ways, which `option` settles."""
    return EthanoseError(f"{table.path}: {cause}; convert it with `ethanose import {option}`")
