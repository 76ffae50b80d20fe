"""A folder of recordings, each with its labels and its group."""

import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ethanose.detection import Recording
from ethanose.errors import EthanoseError
from ethanose.progress import track
from ethanose.recordings.reader import read_recordings
from ethanose.tables.table import key, listed, read_table

INDEX = "recordings"
_SUFFIXES = (".csv", ".tsv", ".txt", ".log", ".jsonl", ".ndjson", ".xlsx")
_PROSE = ("readme", "license", "licence", "notes", "changelog")
_FOLDER_LABELS = {"alcohol": True, "clean": False}


class Entry(NamedTuple):
    """What `recordings.csv` says of one file."""

    alcohol: bool | None = None
    group: str = ""
    unlabelled_at: str = ""  # for a message: the line that lists the file without a label


def read_dataset(folder: Path | str, sensors: Sequence[str] | None = None) -> list[Recording]:
    """Read every recording under `folder`, labelled and grouped, with its sensors in one order.

    Labels come from a recording's own `alcohol` column, from `recordings.csv`, or from a folder
    named `alcohol` or `clean`. Where there are several, they must agree.
    """
    folder = Path(folder)
    if not folder.is_dir():
        raise EthanoseError(f"{folder}: is not a folder; give the folder that holds the recordings")
    entries = list_folder(folder)
    recordings: list[Recording] = []
    for path in track(entries, "Reading recordings"):
        inside, entry = path.relative_to(folder), entries[path]
        for recording in read_recordings(path, sensors):
            recording = _with_sensors_of(recordings[0] if recordings else recording, recording)
            alcohol = _labels(recording, entry, inside)
            group = entry.group or inside.as_posix()
            recordings.append(replace(recording, alcohol=alcohol, group=group))
    return recordings


def list_folder(folder: Path) -> dict[Path, Entry]:
    """List the folder's recordings, each with what `recordings.csv` says of it."""
    files = recording_files(folder)
    if not files:
        raise EthanoseError(f"{folder}: holds no recordings ({', '.join(_SUFFIXES)} or .gz)")
    return dict.fromkeys(files, Entry()) | _read_index(folder, files)


def recording_files(folder: Path) -> list[Path]:
    """List the tables in a folder, apart from its index, notes, hidden files and lock files."""
    return [path for path in _tables(folder) if stem(path).lower() not in (INDEX, *_PROSE)]


def _tables(folder: Path) -> list[Path]:
    return sorted(
        path
        for path in folder.rglob("*")
        if path.name.lower().removesuffix(".gz").endswith(_SUFFIXES)
        and not any(part.startswith((".", "~$", "__")) for part in path.relative_to(folder).parts)
        and not path.is_dir()
    )


def stem(path: Path) -> str:
    """Return the name without its extension and `.gz`."""
    return Path(path.stem).stem if path.suffix.lower() == ".gz" else path.stem


def _spelling(name: str) -> str:
    """Give one spelling to names that Windows or macOS would take for the same path."""
    return unicodedata.normalize("NFC", name).replace("\\", "/").removeprefix("./").casefold()


def _read_index(folder: Path, files: list[Path]) -> dict[Path, Entry]:
    indexes = [path for path in _tables(folder) if stem(path).lower() == INDEX]
    entries: dict[Path, Entry] = {}
    for index in indexes:
        twins = [path.name for path in indexes if path.parent == index.parent]
        if len(twins) > 1:
            raise EthanoseError(f"{index.parent}: has both {' and '.join(twins)}; keep one")
        entries |= _entries(index, [path for path in files if path.is_relative_to(index.parent)])
    return entries


def _entries(index: Path, files: list[Path]) -> dict[Path, Entry]:
    known: dict[str, list[Path]] = {}
    for path in files:
        inside = path.relative_to(index.parent).as_posix()
        for name in {_spelling(inside), _spelling(path.name), _spelling(stem(path))}:
            known.setdefault(name, []).append(path)
    table = read_table(index)
    names = table.text(table.require("file", "filename", "recording", "path"))
    label, group = table.find("alcohol", "label"), table.find("group")
    flags = table.flags(label) if label else np.full(len(table), np.nan)
    written = table.text(label) if label else [""] * len(table)
    groups = table.text(group) if group else [""] * len(table)
    entries: dict[Path, Entry] = {}
    spelled: dict[str, str] = {}  # `Monday` and `monday` are one day, and must not be parted
    for row, name in enumerate(names):
        found = known.get(_spelling(name), [])
        found = [path for path in found if path == index.parent / name] or found
        if len(found) != 1:
            cause = f"could be {len(found)} files" if found else "is not a recording in this folder"
            raise table.error(row, f"{name!r} {cause}; write its path, or remove the row")
        entry = Entry(
            None if np.isnan(flags[row]) else bool(flags[row]),
            spelled.setdefault(" ".join(groups[row].casefold().split()), groups[row]),
            str(table.error(row, f"{written[row]!r} does not say whether {name} has alcohol")),
        )
        if entries.setdefault(found[0], entry)[:2] != entry[:2]:
            raise table.error(row, f"{name!r} is listed above with other values; keep one row")
    return entries


def _with_sensors_of(first: Recording, recording: Recording) -> Recording:
    if recording.sensors == first.sensors:
        return recording
    wanted, own = ([key(name) for name in each.sensors] for each in (first, recording))
    if sorted(wanted) != sorted(own):
        raise EthanoseError(
            f"{recording.name}: has the sensors {listed(recording.sensors)}, but {first.name} has "
            f"{listed(first.sensors)}; convert it with `ethanose import --sensors NAME,NAME,... "
            f"--names {','.join(first.sensors)}`, or leave it out"
        )
    values = recording.samples.values[:, [own.index(name) for name in wanted]]
    samples = replace(recording.samples, values=values)
    return replace(recording, sensors=first.sensors, samples=samples)


def _labels(recording: Recording, entry: Entry, inside: Path) -> np.ndarray:
    folders = [_FOLDER_LABELS.get(part.lower()) for part in inside.parent.parts]
    said = {label for label in (entry.alcohol, *folders) if label is not None}
    if recording.alcohol is not None:
        said.add(bool(recording.alcohol.any()))
    if len(said) > 1:
        raise EthanoseError(
            f"{recording.name}: its folder, recordings.csv and its alcohol column disagree on "
            "whether it has alcohol; correct the wrong one"
        )
    if not said and entry.unlabelled_at:
        raise EthanoseError(f"{entry.unlabelled_at}; write yes or no in its alcohol column")
    if not said:
        raise EthanoseError(
            f"{recording.name}: has no label; move it into alcohol/ or clean/, list it in "
            "recordings.csv (file,alcohol,group), or give it an alcohol column"
        )
    if recording.alcohol is not None:
        return recording.alcohol
    return np.full(len(recording.samples), said.pop())
