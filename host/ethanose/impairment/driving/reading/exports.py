"""Reads a drive from Torque, Car Scanner or plain tables, and its gaze."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ethanose.errors import EthanoseError
from ethanose.impairment.driving.reading.columns import (
    EVENTS,
    GAZE_SIGNALS,
    VEHICLE_SIGNALS,
    Signal,
    heading_key,
)
from ethanose.impairment.driving.reading.drive_log import (
    ALL_ROADS,
    DriveLog,
    GazeLog,
    Series,
    VehicleLog,
    bridged_s,
)
from ethanose.tables.clock import read_clock, spread
from ethanose.tables.layout import plain_name
from ethanose.tables.numbers import is_missing
from ethanose.tables.table import Table, listed, read_table
from ethanose.tables.times import DAY_S
from ethanose.tables.zones import THIS_COMPUTER

MAX_HOURS = 24
MAX_ROADS = 12
_LOG = logging.getLogger(__name__)
_TABLES = (".csv", ".tsv", ".gz", ".xlsx")
_SHUFFLE_S = 2.0  # rows may arrive this much out of order; more is a clock that restarted
_GLITCH_SHARE = 0.05  # more impossible values than this are a wrong unit


@dataclass(frozen=True)
class _Column:
    """One signal's rows."""

    table: Table
    name: str
    heading: str
    time_s: np.ndarray
    lenient: bool  # the apps write such things as ∞ where they have no reading


@dataclass(frozen=True)
class Reader:
    """`names` gives the file's own name for a signal. Local times are taken to be in `zone`."""

    names: Mapping[str, str] = field(default_factory=dict)
    zone: str = THIS_COMPUTER

    def __post_init__(self) -> None:
        stems = [signal.stem for signal in (*VEHICLE_SIGNALS, *GAZE_SIGNALS)]
        for stem in self.names.keys() - stems:
            raise EthanoseError(f"there is no signal '{stem}'; name one of {', '.join(stems)}")

    def drive(self, vehicle_path: Path | None, gaze_path: Path | None) -> DriveLog:
        """Read a drive from either file or from both."""
        vehicle = self.vehicle(vehicle_path) if vehicle_path else None
        gaze = self.gaze(gaze_path) if gaze_path else None
        clocks = [time_s for time_s, _ in vehicle.signals.values()] if vehicle else []
        start_s, end_s = _span(clocks) if clocks else (-np.inf, np.inf)
        if gaze:
            shared_s = min(end_s, gaze.time_s[-1]) - max(start_s, gaze.time_s[0])
            if 2 * shared_s < min(end_s - start_s, np.ptp(gaze.time_s)):
                raise EthanoseError(
                    f"{gaze_path}: its times barely overlap those of {vehicle_path}; "
                    "put both on one clock"
                )
            clocks.append(gaze.time_s)
        if np.ptp(_span(clocks)) > MAX_HOURS * 3600:
            raise EthanoseError(
                f"{vehicle_path or gaze_path}: spans over {MAX_HOURS} hours; keep one drive a "
                "file, and name the time's unit, as in time_ms"
            )
        try:
            return DriveLog.of(vehicle, gaze)
        except EthanoseError as error:
            raise EthanoseError(f"{gaze_path}: {error}") from error

    def vehicle(self, path: Path) -> VehicleLog:
        table = _without_repeated_headers(read_table(path))
        time_s = self._clock(table)
        is_car_scanner = table.find("pid") and table.find("value")
        columns = (_long_columns if is_car_scanner else _wide_columns)(table, time_s)
        found = {signal.name: self._series(path, signal, columns) for signal in VEHICLE_SIGNALS}
        signals = {name: series for name, series in found.items() if series}
        if not signals.keys() - {"speed_limit_kmh", "headway_m"}:
            offered = listed([*dict.fromkeys(column.heading for column in columns.values())])
            raise EthanoseError(
                f"{path}: has no speed, pedal, steering or lane readings among {offered}; "
                "name a column like speed_kmh, or give its name with --signal speed=NAME"
            )
        for name, (at_s, _) in signals.items():
            if (step_s := np.median(np.diff(at_s))) > bridged_s(name):
                _LOG.warning(
                    f"{path}: {name} comes every {step_s:.1f} s, and counts only where it comes "
                    f"every {bridged_s(name):g} s or more often"
                )
        return VehicleLog(signals, _roads(table, time_s), _events(table, time_s))

    def gaze(self, path: Path) -> GazeLog:
        table = _without_repeated_headers(read_table(path))
        columns = _wide_columns(table, self._clock(table))
        x, y = (self._series(path, signal, columns) for signal in GAZE_SIGNALS)
        if x and y:
            time_s, in_x, in_y = np.intersect1d(x[0], y[0], assume_unique=True, return_indices=True)
            if len(time_s) > 2:
                return GazeLog(time_s, x[1][in_x], y[1][in_y])
        raise EthanoseError(
            f"{path}: needs angles under both x_deg and y_deg; it has {listed(table.columns)}"
        )

    def _clock(self, table: Table) -> np.ndarray:
        """Return each row's time, in Unix seconds if the file has dates."""
        if len(table) < 2:
            raise EthanoseError(f"{table.path}: holds only its first lines; export it again")
        # Torque also writes a GPS Time, but that is coarser, and absent without a fix.
        clock = read_clock(table, table.find("device_time"), zone=self.zone)
        if clock is None or np.isnan(clock.seconds).all():
            raise EthanoseError(f"{table.path}: tells no time; add a column time_s")
        return clock.seconds

    def _series(self, path: Path, signal: Signal, columns: Mapping[str, _Column]) -> Series | None:
        """Read a signal from the column that has its most preferred name and holds readings."""
        given = self.names.get(signal.stem)
        for heading, factor in signal.spellings(given):
            if not (column := columns.get(heading)):
                continue
            values = column.table.numbers(column.name, column.lenient)
            rows = np.flatnonzero(~np.isnan(values + column.time_s))
            if len(rows) < 2:
                continue
            if factor is None:
                raise EthanoseError(
                    f"{path}: '{column.heading}' has no known unit; name it like {signal.name}"
                )
            values = values * factor
            possible = (signal.low <= values[rows]) & (values[rows] <= signal.high)
            if possible.mean() < 1 - _GLITCH_SHARE:
                raise column.table.error(
                    rows[possible.argmin()],
                    f"'{column.heading}' is often outside {signal.low:g} to {signal.high:g} "
                    f"as {signal.name}; check its unit",
                )
            rows = _in_order(column.table, column.time_s, rows[possible])
            return spread(column.time_s[rows]), values[rows]
        if given:
            _LOG.warning(f"{path}: has no readings named '{given}', so no {signal.stem}")
        return None


def drive_files(folder: Path) -> tuple[Path | None, Path | None]:
    """Find the vehicle log, which is `vehicle*` or the only other table, and the `gaze*` file."""
    files = [path for path in sorted(folder.glob("[!.~]*")) if path.is_file()]
    gaze = [path for path in files if path.name.lower().startswith("gaze")]
    named = [path for path in files if path.name.lower().startswith("vehicle")]
    vehicle = named or [p for p in files if p not in gaze and p.suffix.lower() in _TABLES]
    for paths in (vehicle, gaze):
        if len(paths) > 1:
            raise EthanoseError(
                f"{folder}: holds {listed([path.name for path in paths])}; keep one file named "
                "vehicle.csv and one named gaze.csv"
            )
    return next(iter(vehicle), None), next(iter(gaze), None)


def _without_repeated_headers(table: Table) -> Table:
    """Torque writes its header again each time that logging resumes."""
    if not table.headings:
        return table
    first = table.columns[0]
    repeats = (table.cells[first] == table.headings[first]).fill_null(False).to_numpy()
    for row in np.flatnonzero(repeats).tolist():
        headings = [heading_key(cell or "") for cell in table.cells.row(row)]
        if headings != [heading_key(heading) for heading in table.headings.values()]:
            raise table.error(row, "logging resumes with other columns; split the file there")
    return table[~repeats] if repeats.any() else table


def _wide_columns(table: Table, time_s: np.ndarray) -> dict[str, _Column]:
    columns: dict[str, _Column] = {}
    for name, heading in table.headings.items():
        column = _Column(table, name, heading, time_s, lenient=bool(table.find("device_time")))
        for spelling in (heading, heading + table.unit(name)):
            columns.setdefault(heading_key(spelling), column)
    return columns


def _long_columns(table: Table, time_s: np.ndarray) -> dict[str, _Column]:
    """Car Scanner writes one value a row, timed in seconds since midnight."""
    time_s = np.where(time_s < time_s[~np.isnan(time_s)][0] - DAY_S / 2, time_s + DAY_S, time_s)
    named = table.cells.select(table.require("pid"), table.require("units")).fill_null("")
    signals = named.with_row_index().group_by(named.columns, maintain_order=True).agg("index")
    columns = {}
    for pid, unit, listed_rows in signals.iter_rows():
        rows = np.array(listed_rows)
        column = _Column(table[rows], table.require("value"), pid, time_s[rows], lenient=True)
        columns[heading_key(pid)] = columns[heading_key(pid + unit)] = column
    return columns


def _in_order(table: Table, time_s: np.ndarray, rows: np.ndarray) -> np.ndarray:
    if (np.diff(time_s[rows]) <= 0).all():  # newest first
        rows = rows[::-1]
    for step in np.flatnonzero(np.diff(time_s[rows]) < -_SHUFFLE_S)[:1]:
        raise table.error(rows[step + 1], "the time goes back; keep one drive a file, in order")
    return rows[np.argsort(time_s[rows], kind="stable")]


def _marks(table: Table, column: str, time_s: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Find the rows, in order of time, where a text column takes a new value, and the values."""
    if not (name := table.find(column)):
        return np.array([], dtype=int), np.array([], dtype=str)
    rows = np.argsort(time_s, kind="stable")[: np.count_nonzero(~np.isnan(time_s))]
    words = table.cells[name].gather(rows)
    new = (words.ne_missing(words.shift()) & ~is_missing(words)).arg_true()
    return rows[new.to_numpy()], np.array([*map(plain_name, words.gather(new))], dtype=str)


def _roads(table: Table, time_s: np.ndarray) -> Series | None:
    rows, names = _marks(table, "road", time_s)
    if len(set(names)) > MAX_ROADS or ALL_ROADS in names:
        raise EthanoseError(
            f"{table.path}: the road column should name up to {MAX_ROADS} types of road, such as "
            f"city, and none '{ALL_ROADS}'; correct it or rename the column"
        )
    return (time_s[rows], names) if len(rows) else None


def _events(table: Table, time_s: np.ndarray) -> dict[str, np.ndarray]:
    rows, kinds = _marks(table, "event", time_s)
    for at in np.flatnonzero(~np.isin(kinds, EVENTS))[:1]:
        raise table.error(rows[at], f"the event is not one of {', '.join(EVENTS)}; correct it")
    return {kind: time_s[rows[kinds == kind]] for kind in EVENTS}


def _span(clocks: list[np.ndarray]) -> tuple[float, float]:
    return min(time_s[0] for time_s in clocks), max(time_s[-1] for time_s in clocks)
