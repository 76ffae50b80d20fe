"""Storing alerts by exposure, with their notes, and finding them again."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from ethanose.dashboard.history.export import Stored
from ethanose.dashboard.history.exposures import (
    Exposure,
    Note,
    Outcome,
    Progress,
    Received,
    in_order,
)
from ethanose.dashboard.store.database import Database, WaitingCounts
from ethanose.dashboard.store.schema import fold
from ethanose.detection import AlertKind
from ethanose.messaging.payloads import AlertMessage

BATCH = 2000
_SELECT = """
SELECT unit, id, alerts, progress, acknowledged_stage, outcome, clean, (
    SELECT json_group_array(json_array(time_s, who, outcome, text))
    FROM (SELECT * FROM notes WHERE exposure = key ORDER BY rowid)
) FROM exposures
"""
_EXPORTED = """
listed_s, key, unit, id, alerts, acknowledged_s,
iif(acknowledged_s, (SELECT who FROM notes WHERE exposure = key AND time_s = acknowledged_s), NULL),
outcome,
iif(acknowledged_s, (
    SELECT group_concat(text, char(10)) FROM notes WHERE exposure = key AND text != ''
), NULL)
"""
_read_alerts = msgspec.json.Decoder(list[Received]).decode
_read_notes = msgspec.json.Decoder(list[Note]).decode
_read_progress = msgspec.json.Decoder(Progress).decode


class Query(NamedTuple):
    search: str = ""  # in units' names and in notes
    waiting: bool = False
    unit: str = ""


class Exposures:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.waiting = WaitingCounts(database, "exposures")

    def add(self, alert: AlertMessage, now_s: float) -> bool:
        """Keep an alert. False if it is a repeat, or only the end of what the owner deleted."""
        unit, key = alert.unit, (alert.unit, alert.exposure_id)
        with self._database.transaction() as db:
            exposure = self.get(*key) or Exposure(*key, [])
            if any(each.alert.id == alert.id for each in exposure.alerts) or self.was_deleted(
                alert
            ):
                return False
            exposure = replace(
                exposure, alerts=in_order([*exposure.alerts, Received(alert, now_s)])
            )
            listed_s = min(exposure.began_s or now_s, exposure.received_s)
            db.execute(
                "INSERT INTO exposures (unit, id, listed_s, received_s, waiting, alerts)"
                " VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT (unit, id)"
                " DO UPDATE SET listed_s = ?3, received_s = ?4, waiting = ?5, alerts = ?6",
                (*key, listed_s, now_s, exposure.waiting, msgspec.json.encode(exposure.alerts)),
            )
            db.execute("INSERT OR IGNORE INTO units VALUES (?, NULL)", (unit,))
            self.waiting.recount(unit)
        return True

    def was_deleted(self, alert: AlertMessage) -> bool:
        """A `sustained` alert is news even if the start of its exposure was deleted."""
        return self._database.was_deleted("alert", alert.unit, alert.id) or (
            alert.kind is AlertKind.CLEARED and self.is_gone(alert.unit, alert.exposure_id)
        )

    def is_gone(self, unit: str, exposure_id: str) -> bool:
        """Whether it was deleted, and has not come back with a later alert."""
        deleted = self._database.was_deleted("exposure", unit, exposure_id)
        return deleted and self.get(unit, exposure_id) is None

    def get(self, unit: str, exposure_id: str) -> Exposure | None:
        rows = self._database.run(f"{_SELECT} WHERE unit = ? AND id = ?", unit, exposure_id)
        return _exposure(*rows[0]) if rows else None

    def save(self, exposure: Exposure) -> None:
        """Store its progress and what people have decided about it."""
        with self._database.transaction() as db:
            db.execute(
                "UPDATE exposures SET progress = ?, waiting = ?, acknowledged_stage = ?,"
                " outcome = ?, clean = ? WHERE unit = ? AND id = ?",
                (
                    *(msgspec.json.encode(exposure.progress), exposure.waiting),
                    *(exposure.acknowledged_stage, exposure.outcome, exposure.clean),
                    *(exposure.unit, exposure.id),
                ),
            )
            self.waiting.recount(exposure.unit)

    def acknowledge(self, exposure: Exposure, note: Note, stage: int) -> Exposure:
        """Add a note. `stage` is how far the exposure had got when the person read it."""
        outcome = note.outcome or exposure.outcome
        changed = replace(
            exposure,
            acknowledged_stage=max(exposure.acknowledged_stage, min(stage, exposure.stage)),
            outcome=outcome,
            clean=exposure.clean and outcome is Outcome.NOTHING_FOUND,
        )
        key = exposure.unit, exposure.id
        with self._database.transaction() as db:
            self.save(changed)
            if changed.acknowledged_stage > exposure.acknowledged_stage:
                query = "UPDATE exposures SET acknowledged_s = ? WHERE unit = ? AND id = ?"
                db.execute(query, (note.time_s, *key))
            db.execute(
                "INSERT INTO notes SELECT key, ?, ?, ?, ?, ? FROM exposures"
                " WHERE unit = ? AND id = ?",
                (*note, fold(note.text), *key),
            )
        return changed

    def newest(self, query: Query, limit: int, skip: int = 0) -> list[Exposure]:
        matching, values = self._matching(query)
        order = "ORDER BY listed_s DESC, key DESC"
        keys = f"SELECT key FROM {matching} {order} LIMIT {limit:d} OFFSET {skip:d}"
        rows = self._database.read(f"{_SELECT} WHERE key IN ({keys}) {order}", *values)
        return [_exposure(*row) for row in rows]

    def count(self, query: Query) -> int:
        matching, values = self._matching(query)
        return self._database.read(f"SELECT count(*) FROM {matching}", *values)[0][0]

    def exported(self, query: Query) -> Iterator[list[Stored]]:
        """All that match, oldest first. They are read in batches, so memory stays small."""
        matching, values = self._matching(query)
        after = 0, 0
        while rows := self._database.read(
            f"SELECT {_EXPORTED} FROM {matching} AND (listed_s, key) > (?, ?)"
            f" ORDER BY listed_s, key LIMIT {BATCH}",
            *values,
            *after,
        ):
            yield [row[2:] for row in rows]
            after = rows[-1][:2]

    def teaching(self) -> list[Exposure]:
        """Those that a model can learn from: drinks, and what the owner picked as clean air."""
        rows = self._database.read(f"{_SELECT} WHERE outcome = 'drink' OR clean")
        return [_exposure(*row) for row in rows]

    def teaching_counts(self) -> tuple[int, int]:
        """How many of those are drinks, and how many are clean air."""
        counts = "count(*) - total(clean), total(clean)"
        query = f"SELECT {counts} FROM exposures WHERE outcome = 'drink' OR clean"
        drinks, clean = self._database.read(query)[0]
        return int(drinks), int(clean)

    def _matching(self, query: Query) -> tuple[str, list[str]]:
        """SQL for what follows FROM, and its values."""
        waiting = "waiting" if query.waiting else "true"
        if units := [query.unit] if query.unit else self._units_named(query.search):
            marks = ", ".join("?" * len(units))
            return f"exposures WHERE {waiting} AND unit IN ({marks})", units
        # This index holds every column that is tested, so the table itself is not read.
        matching = f"exposures INDEXED BY exposures_by_time WHERE {waiting}"
        if not query.search:
            return matching, []
        return (
            f"{matching} AND (unit IN (SELECT name FROM units WHERE instr(lower(name), ?))"
            " OR key IN (SELECT exposure FROM notes WHERE instr(folded, ?)))"
        ), [fold(query.search)] * 2

    def _units_named(self, search: str) -> list[str]:
        """A unit's whole name finds that unit alone: an export for Van-1 must not hold van-10."""
        query = "SELECT name FROM units WHERE lower(name) = ?"
        names = [name for (name,) in self._database.read(query, fold(search))] if search else []
        return [search] if search in names else names


def _exposure(
    unit: str, id_: str, alerts: bytes, progress: bytes | None, stage: int, *said: Any
) -> Exposure:
    outcome, clean, notes = said
    return Exposure(
        unit,
        id_,
        _read_alerts(alerts),
        _read_progress(progress or b"{}"),
        stage,
        Outcome(outcome) if outcome else None,
        bool(clean),
        _read_notes(notes),
    )
