"""What the dashboard keeps: alerts, notes, settings and when each unit was last seen."""

import hashlib
import secrets
import sqlite3
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from ethanose.dashboard.history.exposures import Exposure, Received, in_order
from ethanose.detection import AlertKind
from ethanose.errors import EthanoseError
from ethanose.messaging.payloads import AlertMessage

VERSION = 1
FILE_NAME = "dashboard.sqlite"
_APPLICATION_ID = int.from_bytes(b"EtDb")
_SCHEMA = """
CREATE TABLE dashboard (client_id TEXT NOT NULL, settings BLOB NOT NULL);
CREATE TABLE units (name TEXT PRIMARY KEY, seen_s REAL) WITHOUT ROWID;
CREATE TABLE exposures (
    unit TEXT, id TEXT,
    listed_s REAL NOT NULL,  -- when it began, or arrived if that is unknown
    received_s REAL NOT NULL,  -- when its latest alert arrived
    waiting INTEGER NOT NULL, acknowledged_s REAL, note TEXT NOT NULL,
    PRIMARY KEY (unit, id)
) WITHOUT ROWID;
CREATE INDEX by_time ON exposures (listed_s, unit, id);
CREATE INDEX by_waiting ON exposures (unit) WHERE waiting;
CREATE TABLE alerts (
    unit TEXT, id TEXT, exposure_id TEXT NOT NULL, received_s REAL NOT NULL, payload BLOB NOT NULL,
    PRIMARY KEY (unit, id),
    FOREIGN KEY (unit, exposure_id) REFERENCES exposures ON DELETE CASCADE
);
CREATE INDEX by_exposure ON alerts (unit, exposure_id);
CREATE TABLE deleted (mark BLOB PRIMARY KEY) WITHOUT ROWID;  -- so that a repeat stays deleted
"""
_COLUMNS = "unit, id, waiting, acknowledged_s, note"
# A unit's whole name finds that unit alone: an export for van-1 must not hold van-10.
_MATCH = """(waiting OR NOT :waiting) AND iif(
    :search IN (SELECT name FROM units),
    unit = :search,
    instr(lower(unit || ' ' || note), lower(:search))
)"""
_BATCH = 500
_read_alert = msgspec.json.Decoder(AlertMessage).decode


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    retention_days: Annotated[int, Meta(ge=1, le=36_500)] | None = None  # None: until deleted
    overdue_hours: Annotated[int, Meta(ge=1, le=8760)] = 72  # longer than a weekend parked


def _mark(*names: str) -> bytes:
    """Recognises something that was deleted without saying what it was."""
    return hashlib.blake2b("/".join(names).encode(), digest_size=16).digest()


class Store:
    """One SQLite file, for any thread. A method that returns has its change on disk."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / FILE_NAME
        self._lock = threading.Lock()
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.path.touch(mode=0o600)
        self._db = sqlite3.connect(self.path, timeout=0, check_same_thread=False)
        self._db.create_function("mark", -1, _mark)
        try:
            self._open()
        except EthanoseError:
            self._db.close()
            raise

    def _open(self) -> None:
        with self._transaction() as db:
            # Two dashboards on one store would take turns to throw each other off the broker.
            db.execute("PRAGMA locking_mode = EXCLUSIVE")
            kind, version, tables = db.execute(
                "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)"
                " FROM pragma_application_id, pragma_user_version"
            ).fetchone()
            if tables and kind != _APPLICATION_ID:
                raise EthanoseError(f"{self.path}: not a dashboard's store; move it away")
            if version > VERSION:
                raise EthanoseError(f"{self.path}: made by a newer Ethanose; upgrade this one")
            db.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
                "PRAGMA secure_delete = ON; PRAGMA foreign_keys = ON;"
            )
            if not tables:
                # 23 characters is the longest client id that every broker must accept.
                db.executescript(
                    f"BEGIN; {_SCHEMA} PRAGMA application_id = {_APPLICATION_ID};"
                    f"PRAGMA user_version = {VERSION};"
                    f"INSERT INTO dashboard VALUES ('dashboard{secrets.token_hex(7)}', '{{}}');"
                )
            self.client_id, settings = db.execute("SELECT * FROM dashboard").fetchone()
            self.settings = msgspec.json.decode(settings, type=Settings)

    def close(self) -> None:
        with self._lock:
            self._db.close()

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock, self._db:
                yield self._db
        except sqlite3.DatabaseError as error:
            cure = {
                "SQLITE_BUSY": "stop the other dashboard, or give this one its own --state-dir",
                "SQLITE_CORRUPT": "restore a backup, or move it away to start afresh",
                "SQLITE_NOTADB": "restore a backup, or move it away to start afresh",
            }.get(getattr(error, "sqlite_errorname", ""), "check the disk's space and permissions")
            raise EthanoseError(f"{self.path}: {error}; {cure}") from error

    def add(self, alert: AlertMessage, now_s: float) -> None:
        """Keep an alert, unless it is a repeat or only the end of what the owner deleted."""
        unit, exposure_id = key = alert.unit, alert.exposure_id
        news = alert.kind is not AlertKind.CLEARED
        with self._transaction() as db:
            if db.execute(
                "SELECT 1 FROM alerts WHERE unit = ?1 AND id = ?2 UNION ALL"
                " SELECT 1 FROM deleted WHERE mark = mark('alert', ?1, ?2)",
                (unit, alert.id),
            ).fetchone():
                return
            earlier = self._alerts_of(*key)
            if not (news or earlier) and self._was_deleted("exposure", *key):
                return
            alerts = in_order([*earlier, Received(alert, now_s)])
            exposure = Exposure(*key, alerts, True, None, "")
            listed_s = min(exposure.began_s or now_s, exposure.received_s)
            # Vapour that stays is news even after the owner has acknowledged its start.
            db.execute(
                "INSERT INTO exposures VALUES (?1, ?2, ?3, ?4, ?5, NULL, '') ON CONFLICT (unit, id)"
                " DO UPDATE SET listed_s = ?3, received_s = ?4, waiting = waiting OR (?5 AND ?6)",
                (*key, listed_s, now_s, not alert.test, news),
            )
            db.execute(
                "INSERT INTO alerts VALUES (?, ?, ?, ?, ?)",
                (unit, alert.id, exposure_id, now_s, msgspec.json.encode(alert)),
            )
            db.execute("INSERT OR IGNORE INTO units VALUES (?, NULL)", (unit,))

    def newest(
        self, limit: int, skip: int = 0, *, unit: str = "", search: str = "", waiting: bool = False
    ) -> list[Exposure]:
        where = _MATCH + (" AND unit = :unit" if unit else "")
        with self._transaction() as db:
            rows = db.execute(
                f"SELECT {_COLUMNS} FROM exposures WHERE {where}"
                " ORDER BY listed_s DESC, unit DESC, id DESC LIMIT :limit OFFSET :skip",
                {"unit": unit, "search": search, "waiting": waiting, "limit": limit, "skip": skip},
            )
            return [self._exposure(*row) for row in rows.fetchall()]

    def oldest_first(self, *, search: str = "", waiting: bool = False) -> Iterator[Exposure]:
        """The whole history, read in batches so that alerts go on arriving."""
        after: tuple[Any, ...] = (0, "", "")
        while True:
            with self._transaction() as db:
                rows = db.execute(
                    f"SELECT listed_s, {_COLUMNS} FROM exposures WHERE {_MATCH}"
                    " AND (listed_s, unit, id) > (:listed_s, :unit, :id)"
                    f" ORDER BY listed_s, unit, id LIMIT {_BATCH}",
                    dict(zip(("listed_s", "unit", "id"), after, strict=True))
                    | {"search": search, "waiting": waiting},
                ).fetchall()
                batch = [self._exposure(*row[1:]) for row in rows]
            if not batch:
                return
            yield from batch
            after = rows[-1][:3]

    def waiting(self) -> dict[str, int]:
        """How many exposures wait to be acknowledged, by unit."""
        with self._transaction() as db:
            return dict(db.execute("SELECT unit, count(*) FROM exposures WHERE waiting GROUP BY 1"))

    def acknowledge(self, unit: str, exposure_id: str, note: str, now_s: float) -> bool:
        """False if there is no such exposure. Changing a note keeps the time."""
        with self._transaction() as db:
            changed = db.execute(
                "UPDATE exposures SET note = ?3, waiting = 0, acknowledged_s ="
                " iif(waiting, ?4, ifnull(acknowledged_s, ?4)) WHERE unit = ?1 AND id = ?2",
                (unit, exposure_id, note, now_s),
            )
            return changed.rowcount > 0

    def delete(self, unit: str, exposure_id: str) -> None:
        self._delete("unit = ? AND id = ?", unit, exposure_id)

    def expire(self, now_s: float) -> None:
        """Counted from arrival, so that a late alert is seen and an unset clock does no harm."""
        if days := self.settings.retention_days:
            self._delete("received_s < ?", now_s - days * 86_400)

    def remove_unit(self, unit: str) -> None:
        with self._transaction() as db:
            db.execute("DELETE FROM units WHERE name = ?", (unit,))
            db.execute("INSERT OR IGNORE INTO deleted VALUES (mark('unit', ?))", (unit,))
        self._delete("unit = ?", unit)

    def was_removed(self, unit: str) -> bool:
        with self._transaction():
            return self._was_deleted("unit", unit)

    def last_seen(self) -> dict[str, float | None]:
        with self._transaction() as db:
            return dict(db.execute("SELECT name, seen_s FROM units"))

    def save_last_seen(self, seen_s: Mapping[str, float | None]) -> None:
        with self._transaction() as db:
            db.executemany(
                "INSERT INTO units VALUES (?1, ?2)"
                " ON CONFLICT (name) DO UPDATE SET seen_s = ?2 WHERE seen_s IS NOT ?2",
                seen_s.items(),
            )

    def save_settings(self, settings: Settings) -> None:
        with self._transaction() as db:
            db.execute("UPDATE dashboard SET settings = ?", (msgspec.json.encode(settings),))
        self.settings = settings

    def _delete(self, where: str, *values: object) -> None:
        doomed = f"SELECT unit, id FROM exposures WHERE {where}"
        with self._transaction() as db:
            db.execute(
                f"INSERT OR IGNORE INTO deleted SELECT mark('exposure', unit, id) FROM ({doomed})"
                " UNION ALL SELECT mark('alert', unit, id) FROM alerts"
                f" WHERE (unit, exposure_id) IN ({doomed})",
                values * 2,
            )
            db.execute(f"DELETE FROM exposures WHERE {where}", values)
        with self._transaction() as db:  # the log still holds the deleted text
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def _was_deleted(self, *names: str) -> bool:
        query = "SELECT 1 FROM deleted WHERE mark = ?"
        return self._db.execute(query, (_mark(*names),)).fetchone() is not None

    def _alerts_of(self, unit: str, exposure_id: str) -> list[Received]:
        query = "SELECT payload, received_s FROM alerts WHERE unit = ? AND exposure_id = ?"
        rows = self._db.execute(query, (unit, exposure_id))
        return [Received(_read_alert(payload), received_s) for payload, received_s in rows]

    def _exposure(
        self, unit: str, id_: str, waiting: int, acknowledged_s: float | None, note: str
    ) -> Exposure:
        alerts = in_order(self._alerts_of(unit, id_))
        return Exposure(unit, id_, alerts, bool(waiting), acknowledged_s, note)
