"""The work of `ethanose import`: finding files, describing them and saving recordings."""

import csv
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ethanose.detection import Recording
from ethanose.errors import EthanoseError
from ethanose.files import check_outputs, replacing
from ethanose.progress import track
from ethanose.recordings.dataset import INDEX, Entry, list_folder, stem
from ethanose.recordings.table import ParsedFile
from ethanose.recordings.units import UNIT_NAMES
from ethanose.recordings.writer import EXTRAS, write_recording
from ethanose.tables.layout import plain_name
from ethanose.tables.table import key, listed, read_table

_GAP_STEPS = 2.5


class Source(NamedTuple):
    """A file to import."""

    path: Path
    subfolder: Path = Path()  # within the folder that was given, such as `clean`
    entry: Entry = Entry()

    def labelled(self, recording: Recording) -> Recording:
        """Add the label and the group that the folder's `recordings.csv` gives to this file."""
        alcohol = recording.alcohol
        if alcohol is None and self.entry.alcohol is not None:
            alcohol = np.full(len(recording.samples), self.entry.alcohol)
        return replace(recording, alcohol=alcohol, group=recording.group or self.entry.group)


def find_sources(paths: Sequence[Path], out: Path | None) -> list[Source]:
    """List the files that were given, and the recordings within the folders that were given."""
    sources = [Source(path) for path in paths if not path.is_dir()]
    for folder in filter(Path.is_dir, paths):
        if out and out.resolve() == folder.resolve():
            raise EthanoseError(f"{out}: is the folder being imported; choose another --out")
        # An earlier run may have written its recordings to a folder within this one.
        inner = out if out and out.resolve().is_relative_to(folder.resolve()) else None
        sources += [
            Source(path, path.parent.relative_to(folder), entry)
            for path, entry in list_folder(folder).items()
            if not (inner and inner.resolve() in path.resolve().parents)
        ]
    if not sources:
        raise EthanoseError(f"{out}: holds all the files being imported; choose another --out")
    return sources


def renamed(recording: Recording, names: Sequence[str]) -> Recording:
    plain = tuple(map(plain_name, names))
    usable = {key(name) for name in plain if name not in ("", "time_s", "alcohol", *EXTRAS)}
    if not len(plain) == len(usable) == len(recording.sensors):
        raise EthanoseError(
            f"{recording.name}: has {len(recording.sensors)} sensors "
            f"({listed(recording.sensors)}); give --names as many different names"
        )
    return replace(recording, sensors=plain)


def thinned(recording: Recording, rate_hz: float) -> Recording:
    """Keep the sample nearest to each tick of `rate_hz`. A gap stays a gap."""
    time_s = recording.samples.time_s
    if len(time_s) < 2:
        return recording
    ticks = np.unique(np.round(time_s * rate_hz))
    ticks = ticks[ticks / rate_hz <= time_s[-1]] if len(ticks) > 1 else ticks
    # Rounded first, so that a tick halfway between two samples does not hang on the last bit.
    places = np.round(np.interp(ticks / rate_hz, time_s, np.arange(len(time_s))), 3)
    rows = np.round(places).astype(int)
    samples = replace(recording.samples[rows], time_s=ticks / rate_hz)
    alcohol = None if recording.alcohol is None else recording.alcohol[rows]
    return replace(recording, samples=samples, alcohol=alcohol)


def describe(reading: ParsedFile) -> Iterator[str]:
    """Say what was read, as lines of the form `what: how much`."""
    first = reading.recordings[0]
    blocks = [each.samples for each in reading.recordings]
    steps = np.concatenate([np.diff(block.time_s) for block in blocks])
    samples = f"{sum(map(len, blocks)):,}"
    if len(steps):
        step = np.median(steps)
        samples += f" at {1 / step:.3g} Hz over {_duration(steps.sum() + len(blocks) * step)}"
        if len(gaps := steps[steps > _GAP_STEPS * step]):
            samples += f"; gaps: {len(gaps)}, the longest {_duration(gaps.max())}"
    yield f"recordings: {len(blocks)}"
    yield f"sensors: {len(first.sensors)} in {UNIT_NAMES[first.unit]}: {listed(first.sensors)}"
    yield f"samples: {samples}"
    if missing := sum(int(np.isnan(block.values).sum()) for block in blocks):
        yield f"missing readings: {missing:,}"
    if extras := [name for name in EXTRAS if getattr(first.samples, name) is not None]:
        yield f"also: {listed(extras)}"
    labels = [each.alcohol for each in reading.recordings if each.alcohol is not None]
    if labels:
        yield (
            f"alcohol: {sum(int(each.sum()) for each in labels):,} samples "
            f"in {sum(bool(each.any()) for each in labels)} of the recordings"
        )
    if first.simulated:
        yield "simulated: yes, these readings were not measured"
    if first.unit_id:
        yield f"recorded by: {first.unit_id}"
    if first.dose_ppm is not None:
        yield f"dose test: {first.dose_ppm:g} ppm"
    if first.group:
        yield f"groups: {len({each.group for each in reading.recordings})}"
    if reading.unused:
        yield f"not sensors: {listed(reading.unused)}"
    yield from reading.notes


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.3g} s"
    return f"{seconds / 60:.3g} min" if seconds < 7200 else f"{seconds / 3600:,.1f} h"


def save(readings: dict[Source, ParsedFile], out: Path, overwrite: bool) -> list[Path]:
    """Write every recording, or none at all if one of them would replace a file.

    `out` is a folder, or a `.csv` file, which is numbered if there are several recordings.
    """
    to_folder = out.suffix.lower() != ".csv"
    files: dict[Path, Recording] = {}
    for source, reading in readings.items():
        base = (
            out / source.subfolder / _safe(stem(source.path)) if to_folder else out.with_suffix("")
        )
        counts = Counter(reading.parts)
        for part, recording in zip(reading.parts, reading.recordings, strict=True):
            name = f"{base.name}-{_safe(part)}" if part else base.name
            path = _free(base.parent, name, counts[part] == 1, files)
            # The power-ons of one log are one occasion, and must be held out together.
            occasion = "" if counts[part] == 1 else (source.subfolder / name).as_posix()
            files[path] = replace(recording, group=recording.group or occasion)
    if len(files) == 1 and not to_folder:
        files = {out: files.popitem()[1]}
    check_outputs(files, (source.path for source in readings))
    for path in files:
        if path.exists() and not overwrite:
            raise EthanoseError(
                f"{path}: is already there; choose another --out, or add --overwrite"
            )
    index = out / f"{INDEX}.csv"
    grouped = to_folder and any(each.group for each in files.values())
    rows = _index_rows(index, files) if grouped else []
    for path in track(files, "Writing recordings"):
        write_recording(path, files[path])
    if rows:
        _write_index(index, rows)
    return list(files)


def _safe(name: str) -> str:
    return plain_name(name).replace("_", "-")[:80] or "recording"


def _free(folder: Path, name: str, is_alone: bool, taken: dict[Path, Recording]) -> Path:
    path, number = folder / f"{name}.csv", 0
    while path in taken or (not number and (not is_alone or name == INDEX)):
        number += 1
        path = folder / f"{name}-{number}.csv"
    return path


def _index_rows(index: Path, files: dict[Path, Recording]) -> list[dict[str, str]]:
    """Keep the rows that the index has for other files, and add a row for each of these."""
    rows = []
    if index.exists():
        table = read_table(index)
        table.require("file")
        columns = zip(*map(table.text, table.columns), strict=True)
        rows = [dict(zip(table.columns, cells, strict=True)) for cells in columns]
        rows = [row for row in rows if index.parent / row["file"] not in files]
    for path, recording in files.items():
        label = "" if recording.alcohol is None else str(int(recording.alcohol.any()))
        # A spreadsheet would run a cell that starts like a formula.
        quote = "'" * recording.group.startswith(("=", "+", "-", "@"))
        rows.append(
            {
                "file": path.relative_to(index.parent).as_posix(),
                "alcohol": label,
                "group": quote + recording.group,
            }
        )
    return rows


def _write_index(index: Path, rows: list[dict[str, str]]) -> None:
    with replacing(index) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0] | rows[-1]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
