"""Saving simulated drives as CSV files, without ever replacing a file that is not simulated."""

from pathlib import Path

from ethanose.errors import EthanoseError
from ethanose.files import check_outputs
from ethanose.progress import track
from ethanose.recordings.origin import read_origin
from ethanose.recordings.writer import write_recording
from ethanose.simulation.drive import Drive
from ethanose.simulation.events import PowerCut
from ethanose.simulation.playback import record_power_ons

_LONGEST_HEADER = 1000  # characters, which is far more than the simulator writes


def write_drive(path: Path, drive: Drive) -> list[Path]:
    """Write the drive to `path`, and return the files that were written.

    Each power cut starts another file, so `name.csv` is followed by `name-2.csv` and so on.
    """
    paths = _checked_paths(path, drive)
    recordings = record_power_ons(drive)
    for each, recording in zip(paths, recordings, strict=False):
        write_recording(each, recording)
    return paths[: len(recordings)]


def write_data_set(folder: Path, drives: list[Drive]) -> list[Path]:
    """Write the drives to a folder that `train-ga` can read.

    A folder that holds any other file is refused, because that file would be trained on too.
    """
    planned = {folder / f"{drive.recording_name}.csv": drive for drive in drives}
    paths = {each for path, drive in planned.items() for each in _checked_paths(path, drive)}
    if folder.exists():
        for path in folder.iterdir():
            if path not in paths and not path.name.startswith("."):
                raise EthanoseError(
                    f"{folder}: already holds {path.name}, which would join the data set; "
                    "choose a new folder"
                )
    return [
        written
        for path, drive in track(planned.items(), "Simulating drives")
        for written in write_drive(path, drive)
    ]


def _checked_paths(path: Path, drive: Drive) -> list[Path]:
    """List the files that the drive may need, and refuse any that holds something of value."""
    cuts = sum(isinstance(e, PowerCut) and e.end_s < drive.duration_s for e in drive.events)
    paths = [path, *(path.with_stem(f"{path.stem}-{n}") for n in range(2, cuts + 2))]
    check_outputs(paths)
    for each in paths:
        if each.exists() and each.stat().st_size and not _is_simulated(each):
            raise EthanoseError(
                f"{each}: is not a simulated recording, so it is kept; choose another name"
            )
    return paths


def _is_simulated(path: Path) -> bool:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        headings = file.readline(_LONGEST_HEADER).strip().split(",")
    origin, _ = read_origin(path, {heading: heading for heading in headings})
    return headings[0] == "time_s" and origin.simulated
