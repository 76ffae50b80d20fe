"""Recordings as files: one exposure's, and the data set that trains a fleet's own model."""

import csv
import io
import math
import tempfile
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO

import numpy as np

from ethanose.dashboard.history.curves import strongest
from ethanose.dashboard.history.exposures import Exposure, Outcome
from ethanose.dashboard.store import Store
from ethanose.dashboard.store.exposures import Query
from ethanose.detection import Recording
from ethanose.messaging.parts import join
from ethanose.recordings.writer import write_recording

# Vapour arrives before it raises an alert. Where the curve does not show when, it is taken to be
# this much earlier, which is also the most that the curve is believed.
_LONGEST_RISE_S = 120.0
_STILL_CLEAN = 1.1  # times clean air
_LINGERS_S = 300.0  # after an alert has cleared, the sensors may still be recovering for this long
_MOST_EXPOSURES_A_UNIT = 10_000


def as_csv(recording: Recording) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        write_recording(path := Path(folder, "recording.csv"), recording)
        return path.read_bytes()


def write_dataset(store: Store, file: IO[bytes]) -> int:
    """Write a ZIP file that `train-ga` reads once it is unpacked. Returns its count of recordings.

    A model has one set of sensors. If the fleet has several, each gets a folder of its own.
    """
    indexes: defaultdict[tuple[str, ...], list[tuple[str, int, str]]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as staging:
        for number, recording in enumerate(_labelled(store)):
            alcohol = bool(recording.alcohol is not None and recording.alcohol.any())
            # Names differ even on a disk that ignores case, and never start like a formula.
            name = f"{'alcohol' if alcohol else 'clean'}/{number + 1}_{recording.name}.csv"
            indexes[recording.sensors].append((name, int(alcohol), recording.group))
            write_recording(Path(staging, name), recording)
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as archive:
            for number, index in enumerate(sorted(indexes.values(), key=len, reverse=True)):
                folder = f"sensors-{number + 1}/" if len(indexes) > 1 else ""
                text = io.StringIO()
                csv.writer(text).writerows([("file", "alcohol", "group"), *index])
                archive.writestr(f"{folder}recordings.csv", text.getvalue())
                for name, _, _ in index:
                    archive.write(Path(staging, name), folder + name)
    return sum(map(len, indexes.values()))


def _labelled(store: Store) -> Iterator[Recording]:
    """Whole drives where they have been fetched, and otherwise the curves of the exposures."""
    fetched = set(store.parts.recordings())
    drives = fetched | {(each.unit, each.latest.boot_id) for each in store.exposures.teaching()}
    exposures: defaultdict[str, list[Exposure]] = defaultdict(list)
    current = None
    for unit, boot_id in sorted(drives):
        if unit != current:
            current, exposures = unit, defaultdict(list)
            for each in store.exposures.newest(Query(unit=unit), _MOST_EXPOSURES_A_UNIT):
                exposures[each.latest.boot_id].append(each)
        of_drive, group = exposures[boot_id], f"drive {unit} {boot_id}"
        parts = store.parts.recording(unit, boot_id) if (unit, boot_id) in fetched else []
        # An alert that the dashboard does not know of, or that nobody has vouched for, could be
        # anything. So a drive is used whole only if all its alerts are accounted for.
        accounted = parts and max(part.exposures for part in parts) <= len(of_drive)
        if accounted and all(map(_teaches, of_drive)) and any(part.rows for part in parts):
            whole = replace(join(parts), name=f"{unit}_{boot_id}", group=group)
            yield _label(whole, of_drive, store)
            continue
        used_until_s = -math.inf
        for exposure in sorted(filter(_teaches, of_drive), key=lambda each: each.onset_s):
            if curve := store.parts.curve(exposure):
                recording = replace(curve.recording(), name=f"{unit}_{exposure.id}", group=group)
                recording = _crop(recording, exposure, of_drive, used_until_s)
                if len(recording.samples):
                    used_until_s = _end_s(exposure)
                    yield _label(recording, of_drive, store)


def _teaches(exposure: Exposure) -> bool:
    return exposure.clean or exposure.outcome is Outcome.DRINK


def _end_s(exposure: Exposure) -> float:
    """Vapour that was not seen to fade is taken to have stayed until the end of the drive."""
    return exposure.onset_s + exposure.duration_s if exposure.faded else math.inf


def _crop(
    recording: Recording, own: Exposure, of_drive: list[Exposure], from_s: float
) -> Recording:
    """Leave out the rows that belong to a neighbouring exposure whose cause is not known."""
    time_s = recording.samples.time_s
    keep = time_s > from_s
    for other in of_drive:
        if _teaches(other):
            continue
        if other.onset_s < own.onset_s:
            keep &= time_s > _end_s(other) + _LINGERS_S
        else:
            keep &= time_s < other.onset_s - _LONGEST_RISE_S
    return replace(recording, samples=recording.samples[keep])


def _label(recording: Recording, of_drive: list[Exposure], store: Store) -> Recording:
    time_s = recording.samples.time_s
    alcohol = np.zeros(len(time_s), dtype=bool)
    for drink in (each for each in of_drive if each.outcome is Outcome.DRINK):
        curve = store.parts.curve(drink)
        still_clean_s = [
            row.time_s
            for row in (curve.rows if curve else ())
            if row.time_s < drink.onset_s and (strongest(row.strengths) or math.inf) < _STILL_CLEAN
        ]
        start_s = max([drink.onset_s - _LONGEST_RISE_S, *still_clean_s])
        alcohol |= (time_s > start_s) & (time_s <= _end_s(drink))
    return replace(recording, alcohol=alcohol)
