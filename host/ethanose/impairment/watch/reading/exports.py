"""Reads a watch's exports: Garmin CSV and FIT, Empatica E4 and plain CSV."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np

from ethanose.errors import EthanoseError
from ethanose.impairment import accelerometer
from ethanose.impairment.watch.reading.garmin_fit import read_fit
from ethanose.impairment.watch.reading.wrist import Series, Wrist
from ethanose.tables.table import Table, listed, read_table
from ethanose.tables.times import UNIX_FROM_S

Parts = dict[str, Series]  # by field of Wrist

_SUFFIXES = (".csv", ".tsv", ".gz", ".xlsx", ".fit")
_E4_COUNTS_PER_G = 64.0  # from the info.txt in every E4 export, like the layouts below
_E4_FILES = ("acc", "hr", "ibi")
_E4_UNUSED = re.compile(r"(bvp|eda|temp|tags(_\w+)?)\.csv(\.gz)?")
_TIMES = ("time_s", "time", "timestamp", "datetime", "time_ms", "timestamp_ms", "timestamp_s")
_HEART_RATES = ("heart_rate_bpm", "heart_rate", "hr_bpm", "hr", "bpm")
_INTERVALS = ("ibi_ms", "ibi_s", "ibi", "rr_ms", "rr_s", "rr")
_OVERLAP_S = 5.0  # consecutive files of one export may share a few samples


def read_wrist(paths: Iterable[Path], zone: str | None = None) -> Wrist:
    """Join files, and the files anywhere within folders, that one person's watch recorded.

    Times without a UTC offset are taken to be in `zone`, or refused if it is None.
    """
    found: dict[str, list[tuple[Path, Series]]] = {}
    for path in _files(paths):
        parts = {name: _in_order(path, part) for name, part in _read_file(path, zone).items()}
        if not any(len(part.values) for part in parts.values()):
            raise EthanoseError(f"{path}: holds no acceleration or heart data; leave it out")
        for name, part in parts.items():
            if len(part.values):
                found.setdefault(name, []).append((path, part))
    return Wrist(**{name: _joined(name, parts) for name, parts in found.items()})


def _files(paths: Iterable[Path]) -> Iterator[Path]:
    for path in dict.fromkeys(paths):
        if not path.is_dir():
            yield path
            continue
        files = [
            file
            for file in sorted(path.rglob("[!.~]*"))
            if file.suffix.lower() in _SUFFIXES and not _is_unused(file)
        ]
        if not files:
            raise EthanoseError(f"{path}: holds no CSV or FIT file; put the unzipped export there")
        yield from files


def _is_unused(file: Path) -> bool:
    """Is it one of an E4's other sensors, or an IBI.csv that is too short to hold a beat?"""
    name = file.name.lower()
    return bool(_E4_UNUSED.fullmatch(name)) or (name == "ibi.csv" and file.stat().st_size < 30)


def _read_file(path: Path, zone: str | None) -> Parts:
    if path.suffix.lower() == ".fit":
        time_s, xyz, parts = read_fit(path)
        return parts | _unlabelled_motion(path, time_s, xyz)
    if path.name.lower().partition(".")[0] in _E4_FILES and (parts := _e4(path)):
        return parts
    table = read_table(path)
    if table.find(*_TIMES):
        return _plain(table, zone)
    width = sum(column.count() > 0 for column in table.cells)
    if not table.headings and width in (3, 4) and ":" in table[:1].text("column1")[0]:
        return _garmin(table, width, zone)
    raise EthanoseError(
        f"{path}: is no Garmin or E4 export and has no column named time; give it a header "
        "such as time,x_g,y_g,z_g,heart_rate_bpm,ibi_ms"
    )


def _e4(path: Path) -> Parts:
    """Read an E4's file, or return nothing for a file that only has the same name.

    Its first row is the Unix time of the start. The second, except in IBI.csv, is the rate.
    """
    table = read_table(path, header=False)
    start_s, *others = (table[:1].numbers(column, lenient=True)[0] for column in table.columns)
    if not start_s > UNIX_FROM_S:
        return {}
    first, *rest = (table[1:].numbers(column) for column in table.columns)
    if len(rest) == 1 and table[:1].text("column2") == ["IBI"]:
        return {"ibi_s": Series(start_s + first, rest[0])}
    if others not in ([], [start_s] * 2) or not len(first) or not 0 < first[0] < 1000:
        return {}
    time_s = start_s + np.arange(len(first) - 1) / first[0]
    if not rest:
        return {"heart_rate_bpm": Series(time_s, first[1:])}
    xyz = np.column_stack([first, *rest])[1:]
    return _motion(time_s, accelerometer.checked(path, xyz, _E4_COUNTS_PER_G))


def _garmin(table: Table, width: int, zone: str | None) -> Parts:
    """Garmin writes no header. A row has a time and x, y and z, or a time, a name and a value."""
    time_s = table.seconds("column1", zone=zone)
    if width == 4:
        xyz = np.column_stack([table.numbers(column) for column in table.columns[1:4]])
        return _unlabelled_motion(table.path, time_s, xyz)
    measure = np.char.upper(table.text("column2"))
    rates, beats = measure == "HEART_RATE", measure == "HEART_RATE_VARIABILITY"
    return {
        "heart_rate_bpm": Series(time_s[rates], table[rates].numbers("column3")),
        "ibi_s": Series(time_s[beats], table[beats].numbers("column3") / 1000),
    }


def _plain(table: Table, zone: str | None) -> Parts:
    time_s = table.seconds(table.require(*_TIMES), zone=zone)
    parts: Parts = {}
    if column := table.find(*_HEART_RATES):
        parts["heart_rate_bpm"] = Series(time_s, table.numbers(column))
    if column := table.find(*_INTERVALS):
        intervals = table.numbers(column)  # no heart beats every 10 s, or every 10 ms
        parts["ibi_s"] = Series(time_s, np.where(intervals > 10, intervals / 1000, intervals))
    if axes := accelerometer.acceleration_of(accelerometer.read_axes(table, time_s)):
        parts |= _motion(time_s, axes)
    if not parts:
        raise EthanoseError(
            f"{table.path}: has no row with all of x_g, y_g and z_g, and no heart_rate_bpm or "
            f"ibi_ms; its columns are {listed(table.columns)}"
        )
    return parts


def _unlabelled_motion(path: Path, time_s: np.ndarray, xyz: np.ndarray) -> Parts:
    if not np.isfinite(time_s + xyz.sum(axis=1)).any():
        return {}
    per_g = accelerometer.unit_by_gravity(path, time_s, xyz)
    return _motion(time_s, accelerometer.checked(path, xyz, per_g))


def _motion(time_s: np.ndarray, axes: accelerometer.Axes) -> Parts:
    return {"motion_g": Series(time_s, np.linalg.norm(axes.xyz, axis=1) / axes.per_unit)}


def _in_order(path: Path, part: Series) -> Series:
    part = part.where(np.isfinite(part.time_s) & np.isfinite(part.values))
    steps_s = np.diff(part.time_s)
    if (steps_s == 0).sum() > 0.6 * len(steps_s) > 0:
        raise EthanoseError(f"{path}: most rows share their time; save fractions of a second too")
    if (steps_s < -_OVERLAP_S).any() and (steps_s > 0).any() and part.time_s[0] < UNIX_FROM_S:
        raise EthanoseError(f"{path}: its clock starts again; save each drive as its own file")
    return part.where(np.unique(part.time_s, return_index=True)[1])


def _joined(name: str, parts: list[tuple[Path, Series]]) -> Series:
    parts.sort(key=lambda found: found[1].time_s[0])
    for (one, earlier), (other, later) in pairwise(parts):
        if later.time_s[0] < earlier.time_s[-1] - _OVERLAP_S:
            raise EthanoseError(f"{other}: gives {name} for the same time as {one}; leave one out")
    whole = Series(*map(np.concatenate, zip(*(part for _, part in parts), strict=True)))
    return whole.where(np.unique(whole.time_s, return_index=True)[1])
