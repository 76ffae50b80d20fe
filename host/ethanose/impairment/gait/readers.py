"""A walk on disk: phyphox, Sensor Logger or plain CSV, for each device that was worn."""

import re
import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ethanose.errors import EthanoseError
from ethanose.impairment.gait import DEVICES
from ethanose.impairment.gait.motion import G_M_S2, Motion, Stream, motion_of, steady_size
from ethanose.recordings.clock import spread
from ethanose.recordings.dataset import recording_files, stem
from ethanose.tables.source import MAX_BYTES
from ethanose.tables.table import Table, key, listed, read_table
from ethanose.tables.times import UNIX_FROM_S

# What columns and files are called. Of two accelerations the first here is read.
_KINDS = {
    "total": "totalacceleration",
    "acceleration": "acceleration accelerometer accel acc a",
    "linear": "linearacceleration linearaccelerometer useracceleration linear",
    "gravity": "gravity grav",
    "rotation": "gyroscope gyro gyr rotationrate rotation rot g w",
}
_KIND_OF = {word: kind for kind, words in _KINDS.items() for word in words.split()}
_SEVERAL_IN_ONE = ("rawdata", "wristmotion", "headphone")  # phyphox; Sensor Logger's wearables
_WORDS = "|".join(sorted(_KIND_OF, key=len, reverse=True))
_UNITS = "ms2|mg|g|rads|degs|dps|s"  # `°/s` leaves `s`
_COLUMN = re.compile(rf"({_WORDS})?([xyz])({_WORDS})??({_UNITS})?")
_TIMES = ("time_s", "timestamp", "time", "time_ms", "time_us", "time_ns", "seconds_elapsed", "t")
_GYROSCOPE_RANGE_RAD_S = 35.0  # 2000 degrees a second, the most that these devices report
_OUT_OF_ORDER_S = 0.5


def read_walk(path: Path, devices: Sequence[str] = DEVICES) -> dict[str, Motion]:
    """The motion of each of `devices` that has a file, folder or `.zip` in the folder `path`.

    For one device, `path` may be its recording itself.
    """
    if not path.exists():
        raise EthanoseError(f"{path}: no such file or folder")
    found: dict[str, Path] = {}
    for entry in sorted(path.iterdir()) if path.is_dir() else []:
        if (device := stem(entry).lower()) in DEVICES and found.setdefault(device, entry) != entry:
            raise EthanoseError(f"{path}: has both {found[device].name} and {entry.name}; keep one")
    if not found and len(devices) == 1:
        found = {stem(path).lower() if stem(path).lower() in DEVICES else devices[0]: path}
    if not found:
        raise EthanoseError(
            f"{path}: is not a folder with a recording for each device; name them "
            f"{', '.join(devices)}, as .csv, .zip or folders"
        )
    return {device: read_motion(found[device]) for device in devices if device in found}


def read_motion(path: Path) -> Motion:
    """One table, or an app's export as a folder or a `.zip`."""
    if path.suffix.lower() == ".zip":
        return _read_zip(path)
    files = [path]
    if path.is_dir():
        files = recording_files(path)
        files = [each for each in files if key(stem(each)) in (*_KIND_OF, *_SEVERAL_IN_ONE)]
    streams: dict[str, Stream] = {}
    for file in files:
        for kind, stream in _streams(read_table(file)):
            if streams.setdefault(kind, stream) is not stream:
                raise EthanoseError(
                    f"{file}: repeats the {kind} of another file; keep one device in one folder"
                )
    acceleration = streams.get("total") or streams.get("acceleration") or streams.get("linear")
    if acceleration is None:
        raise EthanoseError(
            f"{path}: holds no acceleration; export the accelerometer as CSV, or save the columns "
            "time_s,ax,ay,az"
        )
    motion = motion_of(str(path), acceleration, streams.get("gravity"), streams.get("rotation"))
    return replace(motion, start_s=motion.start_s or _phyphox_start_s(path))


def _read_zip(path: Path) -> Motion:
    with tempfile.TemporaryDirectory() as scratch:
        try:
            with zipfile.ZipFile(path) as archive:
                parts = [p for p in archive.infolist() if p.filename.lower().endswith(".csv")]
                if sum(part.file_size for part in parts) > MAX_BYTES:
                    raise EthanoseError(f"{path}: holds over {MAX_BYTES // 10**6} MB; cut it")
                archive.extractall(scratch, parts)
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
            raise EthanoseError(f"{path}: cannot be unpacked ({error}); export it again") from error
        try:
            return replace(read_motion(Path(scratch)), name=str(path))
        except EthanoseError as error:
            raise EthanoseError(str(error).replace(scratch, str(path))) from None


def _streams(table: Table) -> Iterator[tuple[str, Stream]]:
    axes: dict[str, dict[str, str]] = {}
    units: dict[str, str] = {}
    for column in table.columns:
        if match := _COLUMN.fullmatch(key(column)):
            kind = _KIND_OF.get(match[1] or match[3] or key(stem(table.path)), "acceleration")
            if match[4] in ("rads", "degs", "dps", "s"):
                kind = "rotation"
            axes.setdefault(kind, {})[match[2]] = column
            units[kind] = match[4] or key(table.unit(column))
    if not len(table) and axes:
        return  # Sensor Logger writes a header alone for a sensor that the phone lacks
    if not axes:
        raise EthanoseError(
            f"{table.path}: has no motion among {listed(table.columns)}; save the columns "
            "time_s,ax,ay,az and, for a gyroscope, gx,gy,gz"
        )
    time_s = table.seconds(table.require(*_TIMES))
    streams = {}
    for kind, columns in axes.items():
        if lacking := [axis for axis in "xyz" if axis not in columns]:
            raise EthanoseError(
                f"{table.path}: its {kind} has no {lacking[0]}; save all three axes"
            )
        xyz = np.column_stack([table.numbers(columns[axis]) for axis in "xyz"])
        rows = np.flatnonzero(
            np.isfinite(time_s) & np.isfinite(xyz).all(axis=1) & (table.spare == 0)
        )
        if 2 * np.count_nonzero(table.spare) > len(table):
            raise table.error(0, "the cells do not match the header; save it with decimal points")
        if len(rows) > 1:
            streams[kind] = _in_order(table, rows, time_s[rows], xyz[rows])
    for kind, stream in streams.items():
        # Acceleration without gravity shares its unit with the gravity beside it.
        sized = streams.get("gravity", stream)
        scale = (
            _to_rad_s(stream, units[kind]) if kind == "rotation" else _to_m_s2(sized, units[kind])
        )
        yield kind, Stream(stream.time_s, stream.xyz * scale)


def _in_order(table: Table, rows: np.ndarray, time_s: np.ndarray, xyz: np.ndarray) -> Stream:
    for back in np.flatnonzero(np.diff(time_s) < -_OUT_OF_ORDER_S)[:1]:
        raise table.error(rows[back + 1], "the clock goes back; save each walk in its own file")
    order = np.argsort(time_s, kind="stable")
    return Stream(spread(time_s[order]), xyz[order])


def _to_m_s2(stream: Stream, unit: str) -> float:
    """Where no unit is written, the size of gravity tells it."""
    if not unit:
        rate_hz = (len(stream.time_s) - 1) / np.ptp(stream.time_s)
        size = steady_size(stream.xyz, int(2 * rate_hz))
        unit = "g" if 0.85 < size < 1.15 else "mg" if 850 < size < 1150 else ""
    return {"g": G_M_S2, "mg": G_M_S2 / 1000}.get(unit, 1.0)


def _to_rad_s(stream: Stream, unit: str) -> float:
    too_fast = np.quantile(np.abs(stream.xyz), 0.999) > _GYROSCOPE_RANGE_RAD_S
    return np.pi / 180 if unit in ("degs", "dps", "s") or (not unit and too_fast) else 1.0


def _phyphox_start_s(path: Path) -> float | None:
    """phyphox counts from zero, and notes the time of day in `meta/time.csv`."""
    for file in sorted(path.rglob("meta/time.csv"))[:1] if path.is_dir() else []:
        table = read_table(file)
        times = [table.find("system_time"), table.find("experiment_time")]
        if len(table) and times[0] and times[1]:
            # From the last event, so that after a pause the end is still placed right.
            start_s = float(table.numbers(times[0])[-1] - table.numbers(times[1])[-1])
            return start_s if start_s > UNIX_FROM_S else None
    return None
