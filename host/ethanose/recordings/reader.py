"""The one reader of recordings, for every command."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ethanose.detection import Recording
from ethanose.errors import EthanoseError
from ethanose.recordings.hints import Hints
from ethanose.recordings.table import read_file

_log = logging.getLogger(__name__)


def read_recordings(path: Path | str, sensors: Sequence[str] | None = None) -> list[Recording]:
    """Read a file as one recording for each power-on. `sensors` picks and orders columns by name.

    Restarts and skipped lines are logged as warnings.
    """
    reading = read_file(Path(path), Hints(sensors=tuple(sensors or ())))
    for note in reading.notes:
        _log.warning("%s: %s", path, note)
    if sensors:
        return [replace(each, sensors=tuple(sensors)) for each in reading.recordings]
    return reading.recordings


def read_recording(path: Path | str, sensors: Sequence[str] | None = None) -> Recording:
    """Read a file that must hold exactly one power-on."""
    first, *others = read_recordings(path, sensors)
    if others:
        raise EthanoseError(
            f"{others[0].name}: the clock restarts, so the file holds {len(others) + 1} power-ons; "
            "separate them with `ethanose import --out FOLDER`"
        )
    return first
