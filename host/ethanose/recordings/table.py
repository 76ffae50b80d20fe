"""Turns one file's table into recordings, and reports what was left out of it."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ethanose.detection import Floats, Recording, Samples
from ethanose.errors import EthanoseError
from ethanose.recordings.clock import counted, power_ons, read_clock
from ethanose.recordings.columns import Sensors, named, read_extras, read_sensors
from ethanose.recordings.hints import Hints, unsettled
from ethanose.recordings.labels import label_column, read_labels
from ethanose.recordings.mixed import one_sample_a_row
from ethanose.recordings.origin import read_origin
from ethanose.tables.clock import Clock, spread
from ethanose.tables.grid import Ints
from ethanose.tables.limits import SPLIT_IT
from ethanose.tables.table import STAMP, Table, listed, read_table

MAX_POWER_ONS = 10_000


@dataclass(frozen=True)
class ParsedFile:
    """What a file held, and what of it was left out."""

    recordings: list[Recording]
    parts: list[str]  # for each recording, its value in the column that splits the table
    notes: list[str]
    unused: list[str]  # columns


def read_file(path: Path, hints: Hints) -> ParsedFile:
    """Read a file with the help of `hints`, and report what was left out of it."""
    needs_spelling = hints.split or hints.group or hints.alcohol
    table = read_table(path, compact=not needs_spelling)
    origin, stated_in = read_origin(path, table.headings)
    table = named(replace(table, cells=table.cells.drop(stated_in)), hints)
    if not len(table):
        raise EthanoseError(f"{path}: has no rows of readings; save it again as UTF-8 CSV")
    clock = read_clock(table, hints)
    label = label_column(table, hints)
    split, group = (table.require(name) if name else None for name in (hints.split, hints.group))
    taken = {each for each in (label, split, group) if each} | (clock.columns if clock else set())
    if clock is None and not hints.rate_hz:
        if table.headings:
            raise unsettled(table, "has no column of times", "--rate HZ` or `--time COLUMN")
        cause = "has no header and no times"
        raise unsettled(table, cause, "--columns NAME,NAME,... --rate HZ")
    notes: list[str] = []
    table, clock = one_sample_a_row(table, clock, hints, taken)
    whole_rows = (table.spare <= 0) & (np.isfinite(clock.seconds) if clock else True)
    judged = slice(None) if whole_rows.all() or not whole_rows.any() else whole_rows
    sensors, extras = read_sensors(table, hints, taken, judged, notes), read_extras(table)
    if hints.rate_hz and (clock is None or clock.stands_still):
        clock = counted(sensors.values, hints.rate_hz)
    elif hints.rate_hz:
        notes.append("rate: the file tells its own time, so --rate is not used")
    assert clock is not None
    used = taken | set(sensors.columns) | {extra.column for extra in extras.values()}
    kept = _usable_rows(table, clock, sensors, used, notes)
    alcohol = read_labels(table, label, hints, kept, sensors.values) if label else None
    groups = table.text(group) if group else None

    recordings: list[Recording] = []
    parts = []
    for part, rows in _parts(table, split, kept).items():
        runs = [rows[run] for run in _runs(table, clock.seconds[rows])]
        if len(runs) > 1:
            starts = table.lines[[run[0] for run in runs[1:]]]
            notes.append(f"{len(runs)} power-ons: the clock restarts at {_lines(starts)}")
        for run in runs:
            whole = slice(None) if len(run) == len(table) and run[0] == 0 else run
            seconds = clock.seconds[whole]
            if clock.is_wall_time:
                seconds = np.round(seconds - seconds[0], 6)
            own = {name: extra.values[whole] for name, extra in extras.items()}
            recordings.append(
                Recording(
                    f"{path}, line {table.lines[run[0]]}" if recordings else str(path),
                    sensors.names,
                    sensors.unit,
                    Samples(spread(seconds), sensors.values[whole], **own),
                    None if alcohol is None else alcohol[whole],
                    groups[run[0]] if groups else "",
                    **origin._asdict(),
                )
            )
            parts.append(part)
    return ParsedFile(
        recordings, parts, notes, [each for each in table.columns if each not in used]
    )


def _usable_rows(
    table: Table, clock: Clock, sensors: Sensors, used: set[str], notes: list[str]
) -> Ints:
    """Return the rows that are samples, and add a note for each kind of row that is skipped."""
    garbled = np.zeros(len(table), bool)
    for column, values in zip(sensors.columns, sensors.values.T, strict=True):
        garbled[table.unreadable(column, values)] = True
    has_reading = np.isfinite(sensors.values).any(axis=1)
    # A row with too few cells is still whole if it lacks only unused columns, such as remarks.
    last_used = [each for each in table.columns if each in used - {STAMP}][-1:] or table.columns[:1]
    ends_early = table.cells[last_used[0]].is_null().to_numpy() | (table.lines == table.lines[-1])
    reasons = {
        "text, not readings": ~has_reading & (garbled | np.isnan(clock.seconds)),
        "cut short": (table.spare < 0) & ends_early,
        "too many cells": table.spare > 0,
        "no time": np.isnan(clock.seconds),
    }
    keep = np.ones(len(table), bool)
    for reason, rows in reasons.items():
        if (rows := rows & keep).any():
            count = f"{rows.sum()} line{'s' * int(rows.sum() > 1)}"
            notes.append(f"{count} skipped, {reason}: {_lines(table.lines[rows])}")
            keep &= ~rows
    if (garbled := garbled & keep).any():
        notes.append(
            f"readings that are not numbers count as missing: {_lines(table.lines[garbled])}"
        )
    if 2 * (keep & has_reading & ~garbled).sum() < max(has_reading.sum(), 1):
        cause = notes[-1] if notes else f"{listed(sensors.columns)} hold nothing"
        raise EthanoseError(
            f"{table.path}: most of it is not samples ({cause}); save it as UTF-8 CSV, with a "
            "time and a number for each sensor on every line"
        )
    return np.flatnonzero(keep)


def _lines(lines: Ints) -> str:
    more = f" and {len(lines) - 5} more" if len(lines) > 5 else ""
    return f"line{'s' * (len(lines) > 1)} {', '.join(map(str, lines[:5]))}{more}"


def _parts(table: Table, column: str | None, kept: Ints) -> dict[str, Ints]:
    if column is None:
        return {"": kept}
    names = table.cells[column].fill_null(strategy="forward").fill_null("").gather(kept)
    _check_count(table, names.n_unique(), f"{column} has")
    rows = names.to_frame("name").with_columns(row=kept).group_by("name", maintain_order=True).all()
    return {name: each.to_numpy() for name, each in zip(rows["name"], rows["row"], strict=True)}


def _runs(table: Table, seconds: Floats) -> list[Ints]:
    restarts = int((np.diff(seconds) < 0).sum())
    if (np.diff(seconds) > 0).any():
        _check_count(table, restarts, "its clock gives")
        if restarts > 2 and 4 * restarts > len(seconds):
            raise EthanoseError(
                f"{table.path}: its time goes backwards {restarts} times in {len(seconds)} rows; "
                "if it holds several recordings, separate them with `ethanose import --split "
                "COLUMN`, and otherwise sort it by time"
            )
    elif len(seconds) > 2 and not restarts:
        raise unsettled(table, "its time never changes", "--rate HZ")
    return power_ons(seconds)


def _check_count(table: Table, count: int, subject: str) -> None:
    if count > MAX_POWER_ONS:
        raise EthanoseError(f"{table.path}: {subject} over {MAX_POWER_ONS} recordings; {SPLIT_IT}")
