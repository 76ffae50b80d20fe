"""Reads a walk from phyphox, Sensor Logger or plain CSV, for each device that was worn."""

import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ethanose.errors import EthanoseError
from ethanose.impairment.accelerometer import G_M_S2, KIND_OF, acceleration_of, read_axes
from ethanose.impairment.gait import DEVICES
from ethanose.impairment.gait.motion import Motion, Stream, motion_of
from ethanose.recordings.dataset import recording_files, stem
from ethanose.tables.clock import spread
from ethanose.tables.limits import check_size
from ethanose.tables.table import Table, key, listed, read_table
from ethanose.tables.times import UNIX_FROM_S
from ethanose.tables.zones import THIS_COMPUTER

_SEVERAL_IN_ONE = ("rawdata", "wristmotion", "headphone")  # phyphox; Sensor Logger's wearables
_TIMES = ("time_s", "timestamp", "time", "time_ms", "time_us", "time_ns", "seconds_elapsed", "t")
_OUT_OF_ORDER_S = 0.5


def read_walk(path: Path, devices: Sequence[str], zone: str = THIS_COMPUTER) -> dict[str, Motion]:
    """Read each of `devices` that has a file, folder or `.zip` in the folder `path`.

    For one device, `path` may be its recording itself. Local times are taken to be in `zone`.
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
    return {device: read_motion(found[device], zone) for device in devices if device in found}


def read_motion(path: Path, zone: str = THIS_COMPUTER) -> Motion:
    """Read one table, or an app's export as a folder or a `.zip`."""
    if path.suffix.lower() == ".zip":
        return _read_zip(path, zone)
    files = [path]
    if path.is_dir():
        files = recording_files(path)
        files = [each for each in files if key(stem(each)) in (*KIND_OF, *_SEVERAL_IN_ONE)]
    streams: dict[str, Stream] = {}
    for file in files:
        for kind, stream in _streams(read_table(file), zone):
            if streams.setdefault(kind, stream) is not stream:
                raise EthanoseError(
                    f"{file}: repeats the {kind} of another file; keep one device in one folder"
                )
    if not (acceleration := acceleration_of(streams)):
        raise EthanoseError(
            f"{path}: holds no acceleration; export the accelerometer as CSV, or save the columns "
            "time_s,ax,ay,az"
        )
    motion = motion_of(str(path), acceleration, streams.get("gravity"), streams.get("rotation"))
    zero_s = _phyphox_zero_s(path) if motion.start_s < UNIX_FROM_S else 0
    return replace(motion, start_s=zero_s + motion.start_s)


def _read_zip(path: Path, zone: str) -> Motion:
    with tempfile.TemporaryDirectory() as scratch:
        try:
            with zipfile.ZipFile(path) as archive:
                parts = [p for p in archive.infolist() if p.filename.lower().endswith(".csv")]
                check_size(path, sum(part.file_size for part in parts))
                archive.extractall(scratch, parts)
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
            raise EthanoseError(f"{path}: cannot be unpacked ({error}); export it again") from error
        try:
            return replace(read_motion(Path(scratch), zone), name=str(path))
        except EthanoseError as error:
            raise EthanoseError(str(error).replace(scratch, str(path))) from None


def _streams(table: Table, zone: str) -> Iterator[tuple[str, Stream]]:
    if not len(table):
        return  # Sensor Logger writes only a header for a sensor that the phone lacks
    time_s = table.seconds(table.require(*_TIMES), zone=zone)
    if not (kinds := read_axes(table, time_s, per_g=G_M_S2)):
        raise EthanoseError(
            f"{table.path}: has no motion among {listed(table.columns)}; save the columns "
            "time_s,ax,ay,az and, for a gyroscope, gx,gy,gz"
        )
    for kind, (xyz, per_unit) in kinds.items():
        rows = np.flatnonzero(np.isfinite(xyz[:, 0]))
        for back in np.flatnonzero(np.diff(time_s[rows]) < -_OUT_OF_ORDER_S)[:1]:
            raise table.error(rows[back + 1], "the clock goes back; save each walk in its own file")
        rows = rows[np.argsort(time_s[rows], kind="stable")]
        if len(rows) > 1:
            scale = (1 if kind == "rotation" else G_M_S2) / per_unit
            yield kind, Stream(spread(time_s[rows]), xyz[rows] * scale)


def _phyphox_zero_s(path: Path) -> float:
    """phyphox counts from zero, and notes in `meta/time.csv` what Unix time that was."""
    for file in sorted(path.rglob("meta/time.csv"))[:1]:
        table = read_table(file)
        unix, counted = table.find("system_time"), table.find("experiment_time")
        if len(table) and unix and counted:
            # The last event is used, so that the walk's end is right even after a pause.
            return float(np.nan_to_num(table.numbers(unix)[-1] - table.numbers(counted)[-1]))
    return 0.0
