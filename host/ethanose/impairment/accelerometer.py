"""Finds the accelerometer's and the gyroscope's columns in a table, and settles their units."""

import logging
import re
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from ethanose.errors import EthanoseError
from ethanose.recordings.dataset import stem
from ethanose.tables.table import Table, key

T = TypeVar("T")
_LOG = logging.getLogger(__name__)
G_M_S2 = 9.80665
# What apps call each kind of reading, in the name of a column or of a file.
_NAMES = {
    "total": "totalacceleration",
    "acceleration": "acceleration accelerometer accel acc a",
    "linear": "linearacceleration linearaccelerometer useracceleration linear",
    "gravity": "gravity grav",
    "rotation": "gyroscope gyro gyr rotationrate rotation rot g w",
}
KIND_OF = {word: kind for kind, words in _NAMES.items() for word in words.split()}
_PER_G = {"ms2": G_M_S2, "mg": 1000.0, "g": 1.0}
_PER_RAD_S = {"rads": 1.0} | dict.fromkeys(("degs", "dps", "s"), 180 / np.pi)  # `°/s` leaves `s`
_WORDS = "|".join(sorted(KIND_OF, key=len, reverse=True))
_COLUMN = re.compile(rf"({_WORDS})?([xyz])({_WORDS})??({'|'.join(_PER_G | _PER_RAD_S)})?")
_GYROSCOPE_RANGE_RAD_S = 35.0  # 2000 degrees a second, the most that phones and watches report
_IMPOSSIBLE = 60.0  # in g or rad/s, which is about twice the widest range of such a sensor
_USUAL_MOST_G = 3.0  # if half of the rows are above this, they are not in the unit that is named
_GLITCH_SHARE = 0.01  # up to this share of impossible rows are dropped; more are refused


class Axes(NamedTuple):
    """Rows of x, y and z as the file has them, with NaN in those that cannot be used."""

    xyz: np.ndarray
    per_unit: float  # how many of the file's units make 1 g, or for a gyroscope 1 rad/s


def read_axes(table: Table, time_s: np.ndarray, per_g: float | None = None) -> dict[str, Axes]:
    """Return each kind of reading that the table has. `per_g` is as for `unit_by_gravity`."""
    columns: dict[str, dict[str, str]] = {}
    units: dict[str, str] = {}
    file_name = key(stem(table.path))
    for column in table.columns:
        if match := _COLUMN.fullmatch(key(column)):
            word = match[1] or match[3] or (file_name if len(file_name) > 1 else "")
            kind = "rotation" if match[4] in _PER_RAD_S else KIND_OF.get(word, "acceleration")
            columns.setdefault(kind, {})[match[2]] = column
            units[kind] = match[4] or key(table.unit(column))
    if columns and 2 * np.count_nonzero(table.spare) > len(table):
        raise table.error(0, "the cells do not match the header; save it with decimal points")
    readings = {}
    for kind, named in columns.items():
        for axis in sorted({*"xyz"} - {*named}):
            raise EthanoseError(f"{table.path}: its {kind} has no {axis}; save all three axes")
        xyz = np.column_stack([table.numbers(named[axis]) for axis in "xyz"])
        usable = np.isfinite(time_s) & np.isfinite(xyz).all(axis=1) & (table.spare == 0)
        if usable.any():
            readings[kind] = np.where(usable[:, None], xyz, np.nan)
    found = {}
    for kind, xyz in readings.items():
        if kind == "rotation":
            sizes = np.abs(xyz[np.abs(xyz) < np.degrees(_IMPOSSIBLE)])  # glitches tell nothing
            in_degrees = np.sum(sizes > _GYROSCOPE_RANGE_RAD_S) > len(sizes) / 1000
            per_unit = _PER_RAD_S.get(units[kind], _PER_RAD_S["degs" if in_degrees else "rads"])
        else:  # acceleration without gravity has the same unit as the gravity beside it
            sized = readings.get("gravity", xyz)
            per_unit = _PER_G.get(units[kind]) or unit_by_gravity(table.path, time_s, sized, per_g)
        found[kind] = checked(table.path, xyz, per_unit, kind)
    return found


def acceleration_of(kinds: dict[str, T]) -> T | None:
    """Choose the acceleration that includes gravity, if there are several."""
    return kinds.get("total") or kinds.get("acceleration") or kinds.get("linear")


def checked(path: Path, xyz: np.ndarray, per_unit: float, kind: str = "acceleration") -> Axes:
    """Drop the odd row that no sensor could have measured, and refuse a file with many."""
    largest = np.abs(xyz).max(axis=1) / per_unit
    impossible = largest > _IMPOSSIBLE
    in_another_unit = kind != "rotation" and np.nanmedian(largest) > _USUAL_MOST_G
    if in_another_unit or impossible.sum() > _GLITCH_SHARE * np.isfinite(largest).sum():
        raise EthanoseError(
            f"{path}: its {kind} reaches {np.nanmax(np.abs(xyz)):.3g}, too much for its unit; "
            "export it again, or put the right unit in the headings, as in x_mg"
        )
    if impossible.any():
        _LOG.warning("%s: rows of impossible %s were dropped: %d", path, kind, impossible.sum())
    return Axes(np.where(impossible[:, None], np.nan, xyz), per_unit)


def unit_by_gravity(
    path: Path, time_s: np.ndarray, xyz: np.ndarray, otherwise: float | None = None
) -> float:
    """Return how many of the file's units make 1 g, from the steady pull that the device feels.

    If the readings hold no gravity, this returns `otherwise`, or refuses the file if that is None.
    """
    known = np.isfinite(time_s) & np.isfinite(xyz).all(axis=1)
    # Where gravity may be absent, steps of about 1 m/s² must not pass for 1 g, so they are averaged
    # out. Where it must be present, nothing is averaged, because a turning wrist would cancel it.
    rate_hz = known.sum() / max(np.ptp(time_s[known]), 1) if otherwise else 0
    size = steady_size(xyz[known], rate_hz)
    if per_g := next((per for per in _PER_G.values() if 0.85 < size / per < 1.2), otherwise):
        return per_g
    raise EthanoseError(
        f"{path}: the usual acceleration is {size:.3g}, which leaves its unit in doubt; "
        "name the columns x_g, x_mg or x_m_s2, and so on"
    )


def steady_size(xyz: np.ndarray, rate_hz: float) -> float:
    """Return the usual length of the mean over 2 s, in which steps cancel and gravity remains."""
    rows = max(1, min(int(2 * rate_hz), len(xyz)))
    means = xyz[: len(xyz) // rows * rows].reshape(-1, rows, 3).mean(axis=1)
    return float(np.median(np.hypot.reduce(means, axis=1)))
