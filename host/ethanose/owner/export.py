"""Turning what the journal holds into recordings."""

import math
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from ethanose.detection import AlertKind, Samples
from ethanose.devices.source import portable_samples, recording_unit
from ethanose.errors import EthanoseError
from ethanose.files import replacing
from ethanose.messaging.payloads import AlertMessage
from ethanose.recordings.writer import EXTRAS, RecordingWriter
from ethanose.unit.journal.database import FILE_NAME, Journal, PowerOn

AFTER_S = 300.0  # the recording goes on this long after an alert, to show how it faded


@contextmanager
def reading(state_dir: Path) -> Iterator[Journal]:
    """The journal, read-only. The unit may be running."""
    path = state_dir / FILE_NAME
    if not path.is_file():
        raise EthanoseError(f"{path}: there is no journal; name the unit's folder with --state-dir")
    try:
        with closing(Journal(path)) as journal:
            yield journal
    except (sqlite3.Error, zlib.error, msgspec.DecodeError) as error:
        raise EthanoseError(
            f"{path}: cannot be read ({error}); if it is damaged, try `sqlite3 FILE .recover`"
        ) from None


def contents(journal: Journal) -> Iterator[str]:
    """A line for each drive, oldest first, with one under it for each of its exposures."""
    spans_s = journal.spans_s()
    exposures: dict[str, dict[str, list[tuple[AlertMessage, bool]]]] = {}
    for alert, delivered in journal.alerts():
        of_drive = exposures.setdefault(alert.boot_id, {})
        of_drive.setdefault(alert.exposure_id, []).append((alert, delivered))
    for drive in journal.drives():
        first_s, last_s = spans_s.get(drive.boot_id, (0, 0))
        mock = ", from a mock" if drive.simulated else ""
        minutes = f"{(last_s - first_s) / 60:.0f} min of samples{mock}"
        yield f"{drive.boot_id}  {_when(drive):<26}  {minutes}"
        for exposure_id, alerts in exposures.get(drive.boot_id, {}).items():
            first, last = alerts[0][0], alerts[-1][0]
            if last.reason == "test":
                yield f"  {exposure_id}  test alert from setup"
                continue
            words = [f"from {first.time_s:.0f} s", f"peak {last.peak}x"]
            words.append(f"{last.reason} after {last.duration_s:.0f} s" if last.reason else "open")
            words += ["test"] * first.test + ["not delivered"] * (not alerts[-1][1])
            yield f"  {exposure_id}  alert {', '.join(words)}"


def export(journal: Journal, name: str, out: Path, label: str | None = None) -> int:
    """Write a drive, or an alert's drive up to its end, and return the number of rows.

    It starts at power-on, as the detector did, so that `replay` meets the same air.
    """
    if out.exists():
        raise EthanoseError(f"{out}: exists already; choose another name")
    drive, alerts, until_s = _find(journal, name)
    exposures_s = _exposures_s(alerts)
    if label == "alcohol" and not exposures_s:
        raise EthanoseError(f"{name}: has no alert to label; add an `alcohol` column yourself")
    later = (each for each in alerts if each.exposure_id != alerts[0].exposure_id)
    if label and any(name in (each.id, each.exposure_id) for each in later):
        raise EthanoseError(
            f"{name}: an earlier alert of its drive would be labelled {label} too; give the "
            f"drive's id, {drive.boot_id}, to label them all, or add an `alcohol` column yourself"
        )

    def blocks() -> Iterator[Samples]:
        return (block[block.time_s <= until_s] for block in journal.samples(drive))

    fitted = {each for block in blocks() for each in EXTRAS if np.isfinite(vars(block)[each]).any()}
    rows = 0
    unit = recording_unit(drive.front_end)
    origin: dict[str, Any] = {"simulated": drive.simulated, "unit_id": drive.unit_id}
    with replacing(out) as draft, RecordingWriter(draft, drive.sensors, unit, **origin) as writer:
        for block in blocks():
            alcohol = np.zeros(len(block), bool)
            for first_s, last_s in exposures_s if label == "alcohol" else ():
                alcohol |= (first_s <= block.time_s) & (block.time_s < last_s)
            unfitted: dict[str, Any] = dict.fromkeys(set(EXTRAS) - fitted)
            samples = portable_samples(Samples(**vars(block) | unfitted), drive.front_end)
            writer.write(samples, alcohol if label else None)
            rows += len(block)
        if not rows:
            raise EthanoseError(
                f"{name}: has no samples; a new drive's are saved after a minute, "
                "and a larger journal_mb keeps an old one's longer"
            )
    return rows


def _find(journal: Journal, name: str) -> tuple[PowerOn, list[AlertMessage], float]:
    """The drive that `name` stands for, its alerts, and when the recording should end."""
    drives = {drive.boot_id: drive for drive in journal.drives()}
    # The test alert of `setup` is raised with no vapour, so it must never label a row.
    alerts = [alert for alert, _ in journal.alerts() if alert.peak is not None or not alert.test]
    named = next((alert for alert in alerts if name in (alert.id, alert.exposure_id)), None)
    boot_id = named.boot_id if named else next(reversed(drives), "") if name == "last" else name
    if boot_id not in drives:
        raise EthanoseError(f"{journal.path}: has no {name!r}; `ethanose export` lists what it has")
    alerts = [alert for alert in alerts if alert.boot_id == boot_id]
    if named is None:
        return drives[boot_id], alerts, math.inf
    ((_, end_s),) = _exposures_s([each for each in alerts if each.exposure_id == named.exposure_id])
    # A label for this alert says nothing about the next one.
    later_s = [each.time_s - AFTER_S for each in alerts if each.time_s > end_s]
    return drives[boot_id], alerts, max(end_s, min([end_s + AFTER_S, *later_s]))


def _exposures_s(alerts: list[AlertMessage]) -> list[tuple[float, float]]:
    spans = {}
    for alert in alerts:
        faded = alert.kind is AlertKind.CLEARED and alert.reason != "interrupted"
        spans[alert.exposure_id] = (
            alert.time_s - alert.duration_s,
            alert.time_s if faded else math.inf,
        )
    return list(spans.values())


def _when(drive: PowerOn) -> str:
    if drive.started:
        return f"{drive.started:%Y-%m-%d %H:%M} UTC"
    return f"after {drive.not_before:%Y-%m-%d %H:%M} UTC" if drive.not_before else "time unknown"
