"""Storing each unit's drives."""

import msgspec
from msgspec.structs import replace

from ethanose.dashboard.history.drives import Concern, Drive, Look
from ethanose.dashboard.store.database import Database, WaitingCounts

_read_drive = msgspec.json.Decoder(Drive).decode


class Drives:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.waiting = WaitingCounts(database, "drives")

    def add(self, drive: Drive, now_s: float) -> None:
        """Keep a drive, or what is newly known of one. The unit's own summary is final."""
        with self._database.transaction() as db:
            if before := self.get(drive.unit, drive.boot_id):
                older = drive.provisional and drive.length_s < before.length_s
                if older or not before.provisional:
                    return
                drive = replace(drive, began_s=drive.began_s or before.began_s, look=before.look)
            elif self._database.was_deleted("drive", drive.unit, drive.boot_id):
                return
            listed_s = min(drive.began_s or now_s, now_s)
            db.execute(
                "INSERT INTO drives VALUES (?1, ?2, ?3, ?4, 0, '') ON CONFLICT (unit, boot_id)"
                " DO UPDATE SET listed_s = min(listed_s, ?3), received_s = iif(?5, ?4, received_s)",
                (drive.unit, drive.boot_id, listed_s, now_s, not drive.provisional),
            )
            self._save(drive)

    def get(self, unit: str, boot_id: str) -> Drive | None:
        query = "SELECT drive FROM drives WHERE unit = ? AND boot_id = ?"
        rows = self._database.run(query, unit, boot_id)
        return _read_drive(rows[0][0]) if rows else None

    def newest(self, unit: str, limit: int, skip: int = 0, waiting: bool = False) -> list[Drive]:
        rows = self._database.read(
            "SELECT drive FROM drives WHERE unit = ? AND (waiting OR NOT ?)"
            " ORDER BY listed_s DESC, rowid DESC LIMIT ? OFFSET ?",
            *(unit, waiting, limit, skip),
        )
        return [_read_drive(drive) for (drive,) in rows]

    def look(
        self, unit: str, boot_id: str, who: str, now_s: float, only: Concern | None = None
    ) -> bool:
        """Note that someone has looked at a drive's concerns. False if there is no such drive."""
        with self._database.transaction():
            if (drive := self.get(unit, boot_id)) is None:
                return False
            if seen := {each for each in drive.concerns if only in (None, each)}:
                seen.update(drive.look.concerns if drive.look else ())
                self._save(replace(drive, look=Look(now_s, who, frozenset(seen))))
        return True

    def forget_alert(self, unit: str, boot_id: str) -> None:
        """Remove the trace that a deleted exposure has left in its drive."""
        with self._database.transaction():
            if drive := self.get(unit, boot_id):
                look = drive.look
                if look and "alert_open" in look.concerns:
                    others = look.concerns - {"alert_open"}
                    look = replace(look, concerns=others) if others else None
                self._save(replace(drive, alert_open=False, look=look))

    def _save(self, drive: Drive) -> None:
        self._database.run(
            "UPDATE drives SET waiting = ?, drive = ? WHERE unit = ? AND boot_id = ?",
            *(drive.waiting, msgspec.json.encode(drive), drive.unit, drive.boot_id),
        )
        self.waiting.recount(drive.unit)
