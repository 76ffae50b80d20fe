"""Writing recordings. The unit imports this, so it needs no table library."""

import csv
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ethanose.detection import Floats, Recording, Samples, Unit
from ethanose.errors import EthanoseError
from ethanose.files import replacing
from ethanose.recordings.origin import Origin

EXTRAS = ("temperature_c", "humidity_pct", "supply_v")
_BLOCK_ROWS = 20_000


class RecordingWriter:
    """Adds samples to a new file, which holds whole rows after every `write`.

    The first block decides which optional columns there are.
    """

    def __init__(
        self,
        path: Path,
        sensors: Sequence[str],
        unit: Unit = "counts",
        *,
        simulated: bool = False,
        unit_id: str | None = None,
        dose_ppm: float | None = None,
    ) -> None:
        self._origin = Origin(simulated, unit_id, dose_ppm).headings()
        self._sensors = [name if unit == "counts" else f"{name}_{unit}" for name in sensors]
        self._optional: list[str] | None = None
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._file = path.open("x", encoding="utf-8", newline="")
        except OSError as error:
            raise EthanoseError(
                f"{path}: cannot be created ({error.strerror}); choose another name"
            ) from error

    def write(self, samples: Samples, alcohol: NDArray[np.bool_] | None = None) -> None:
        optional = {name: getattr(samples, name) for name in EXTRAS} | {"alcohol": alcohol}
        if self._optional is None:
            self._optional = [name for name, column in optional.items() if column is not None]
            header = ["time_s", *self._sensors, *self._optional, *self._origin]
            csv.writer(self._file, lineterminator="\n").writerow(header)
        absent = np.full(len(samples), np.nan)
        columns = [samples.time_s, *samples.values.T]
        columns += [absent if optional[name] is None else optional[name] for name in self._optional]
        end = "," * len(self._origin) + "\n"
        for start in range(0, len(samples), _BLOCK_ROWS):
            cells = (_cells(column[start : start + _BLOCK_ROWS]) for column in columns)
            self._file.write(end.join(map(",".join, zip(*cells, strict=True))) + end)
        self._file.flush()

    def close(self) -> None:
        self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def write_recording(path: Path, recording: Recording) -> None:
    """Write a whole recording, or nothing if that fails. It reads back with the same numbers."""
    origin = {name: getattr(recording, name) for name in Origin._fields}
    with (
        replacing(path) as draft,
        RecordingWriter(draft, recording.sensors, recording.unit, **origin) as writer,
    ):
        writer.write(recording.samples, recording.alcohol)


def _cells(column: Floats) -> list[str]:
    # Formatting is the slow part, and a sensor repeats a few values, so each is formatted once.
    distinct, places = np.unique(column.astype(np.float64), return_inverse=True)
    text = np.array([repr(each).removesuffix(".0") for each in distinct.tolist()], dtype=object)
    text[~np.isfinite(distinct)] = ""
    return text[places].tolist()
