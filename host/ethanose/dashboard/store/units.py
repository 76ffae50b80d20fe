"""Storing what is known of each unit, so that a restart of the dashboard forgets nothing."""

from collections.abc import Iterable, Iterator

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ethanose.dashboard.store.database import Database
from ethanose.messaging.gaps import Gaps
from ethanose.messaging.payloads import UnitState


class Kept(Struct):
    report: UnitState | None = None
    silent: bool = False
    gaps: Gaps = msgspec.field(default_factory=Gaps)

    def packed(self) -> bytes:
        """An exposure's figures are left out, so that deleting the exposure erases them all."""
        figures = "exposure_id", "course", "peak", "peak_place", "duration_s", "strength", "score"
        report = self.report and replace(self.report, **dict.fromkeys(figures))
        return msgspec.json.encode(replace(self, report=report))


_read_kept = msgspec.json.Decoder(Kept).decode


class Units:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> Iterator[tuple[str, float | None, Kept]]:
        """Each unit's name, when it was last seen, and the rest."""
        with self._database.transaction() as db:
            query = "SELECT name, seen_s, kept FROM units LEFT JOIN reports ON unit = name"
            for name, seen_s, kept in db.execute(query):
                yield name, seen_s, _read_kept(kept or b"{}")

    def save_last_seen(self, seen_s: Iterable[tuple[str, float | None]]) -> None:
        with self._database.transaction() as db:
            db.executemany(
                "INSERT INTO units VALUES (?1, ?2)"
                " ON CONFLICT (name) DO UPDATE SET seen_s = ?2 WHERE seen_s IS NOT ?2",
                seen_s,
            )

    def save(self, name: str, seen_s: float | None, packed: bytes) -> None:
        with self._database.transaction() as db:
            self.save_last_seen([(name, seen_s)])
            db.execute("INSERT OR REPLACE INTO reports VALUES (?, ?)", (name, packed))

    def exists(self, name: str) -> bool:
        return bool(self._database.run("SELECT 1 FROM units WHERE name = ?", name))

    def was_removed(self, name: str) -> bool:
        return self._database.was_deleted("unit", name)

    def was_removed_during(self, name: str, boot_id: str) -> bool:
        return self._database.was_deleted("drive", name, boot_id)
