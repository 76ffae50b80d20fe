"""Simulated drives as files."""

from pathlib import Path

from ethanose.errors import EthanoseError
from ethanose.progress import track
from ethanose.recordings.writer import write_recording
from ethanose.simulation.drive import Drive
from ethanose.simulation.playback import record_power_ons


def write_drive(path: Path, drive: Drive) -> list[Path]:
    """Write `path`, and after each power cut another file: `name-2.csv` and so on."""
    paths = []
    for number, recording in enumerate(record_power_ons(drive), 1):
        paths.append(path if number == 1 else path.with_stem(f"{path.stem}-{number}"))
        write_recording(paths[-1], recording)
    return paths


def write_data_set(folder: Path, drives: list[Drive]) -> list[Path]:
    """Write a folder for `train-ga`. One that holds anything else is refused, not mixed."""
    planned = {folder / f"{drive.recording_name}.csv": drive for drive in drives}
    if folder.exists():
        for path in folder.iterdir():
            if path not in planned and not path.name.startswith("."):
                raise EthanoseError(
                    f"{folder}: already holds {path.name}, which would join the data set; "
                    "choose a new folder"
                )
    return [
        written
        for path, drive in track(planned.items(), "Simulating drives")
        for written in write_drive(path, drive)
    ]
