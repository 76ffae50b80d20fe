"""Notices that wait, and a record of those that were told, in one SQLite file.

A notice is kept until every destination has it. After that only a hash of its event remains, so
that it is never told again and the file says nothing about what happened.
"""

import hashlib
import os
import sqlite3
import threading
from collections.abc import Callable, Collection
from contextlib import closing, suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from ethanose.notifying.notices import Notice

T = TypeVar("T")

FILE_NAME = "notifications.sqlite"
# After this many failures a notice lets later ones go first, in case its own text is the cause.
TRIES_IN_TURN = 10
_SCHEMA = """
PRAGMA synchronous = EXTRA; PRAGMA secure_delete = ON; PRAGMA foreign_keys = ON;
CREATE TABLE IF NOT EXISTS events (hash BLOB PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS waiting (
    id INTEGER PRIMARY KEY, hash BLOB UNIQUE, unit TEXT, exposure_id TEXT, notice BLOB,
    failures INTEGER DEFAULT 0
);
CREATE TABLE IF NOT EXISTS delivered (
    hash BLOB REFERENCES waiting (hash) ON DELETE CASCADE, destination BLOB,
    PRIMARY KEY (hash, destination)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS destinations (id BLOB PRIMARY KEY, problem TEXT) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS made AS SELECT strftime('%s') + 0 AS time_s;
"""
_UNDELIVERED = """FROM waiting WHERE NOT EXISTS (
    SELECT 1 FROM delivered WHERE delivered.hash = waiting.hash AND destination = ?
)"""


class Outbox:
    """For any thread. The file is open only during a call, so it takes no memory at rest.

    While the disk fails, a copy in memory takes its place, so that people are still told.
    """

    def __init__(self, folder: Path) -> None:
        self.path = folder / FILE_NAME
        self.problem: str | None = None
        self._lock = threading.Lock()
        self._in_memory: sqlite3.Connection | None = None
        self._copy_is_whole = False  # only then may it be written over the file

    def exists(self) -> bool:
        return os.access(self.path, os.F_OK)

    def made_s(self) -> float:
        """When the file was made, which is when notifications were first turned on."""
        return self._execute("SELECT time_s FROM made")[0][0]

    def add(self, notice: Notice) -> None:
        """A repeat only brings the words of a notice that still waits up to date."""
        event, words = _hash(notice.unit, notice.event), msgspec.json.encode(notice)

        def add(db: sqlite3.Connection) -> None:
            told = "SELECT 1 FROM events WHERE hash = ?"
            unless = notice.unless_event
            if db.execute(told, [event]).fetchone():
                db.execute("UPDATE waiting SET notice = ? WHERE hash = ?", [words, event])
            elif not (unless and db.execute(told, [_hash(notice.unit, unless)]).fetchone()):
                db.execute("INSERT INTO events VALUES (?)", [event])
                db.execute(
                    "INSERT INTO waiting (hash, unit, exposure_id, notice) VALUES (?, ?, ?, ?)",
                    [event, notice.unit, notice.exposure_id, words],
                )

        self._run(add)

    def next_for(self, destination: bytes) -> Notice | None:
        order = f"ORDER BY failures / {TRIES_IN_TURN}, id LIMIT 1"
        rows = self._execute(f"SELECT notice {_UNDELIVERED} {order}", destination)
        return msgspec.json.decode(rows[0][0], type=Notice) if rows else None

    def count_for(self, destination: bytes) -> int:
        return self._execute(f"SELECT count(*) {_UNDELIVERED}", destination)[0][0]

    def delivered(self, notice: Notice, destination: bytes) -> None:
        self._execute(
            "INSERT OR IGNORE INTO delivered SELECT hash, ? FROM waiting WHERE hash = ?",
            destination,
            _hash(notice.unit, notice.event),
        )

    def failed(self, notice: Notice) -> None:
        event = _hash(notice.unit, notice.event)
        self._execute("UPDATE waiting SET failures = failures + 1 WHERE hash = ?", event)

    def drop_delivered(self, destinations: Collection[bytes]) -> None:
        """Erase the notices that all of these have had."""
        self._execute(
            "DELETE FROM waiting WHERE ? = (SELECT count(*) FROM delivered WHERE "
            f"delivered.hash = waiting.hash AND destination IN ({_marks(destinations)}))",
            len(destinations),
            *destinations,
        )

    def forget(self, unit: str, exposure_id: str | None) -> None:
        self._execute(
            "DELETE FROM waiting WHERE unit = ? AND (? IS NULL OR exposure_id = ?)",
            unit,
            exposure_id,
            exposure_id,
        )

    def outcomes(self) -> dict[bytes, str | None]:
        """For each destination that has been tried, why it last failed, or None if it did not."""
        return dict(self._execute("SELECT id, problem FROM destinations"))

    def note_outcome(self, destination: bytes, problem: str | None) -> None:
        self._execute(
            "INSERT INTO destinations VALUES (?, ?) ON CONFLICT (id) "
            "DO UPDATE SET problem = excluded.problem WHERE problem IS NOT excluded.problem",
            destination,
            problem,
        )

    def _execute(self, statement: str, *values: object) -> list[tuple]:
        return self._run(lambda db: db.execute(statement, values).fetchall())

    def _run(self, work: Callable[[sqlite3.Connection], T]) -> T:
        with self._lock:
            if self._in_memory is None:
                try:
                    with closing(self._open()) as db, db:
                        return work(db)
                except (sqlite3.Error, OSError) as error:
                    self._in_memory = self._copy_to_memory(error)
            with self._in_memory as db:
                result = work(db)
            if self._copy_is_whole:
                with suppress(sqlite3.Error, OSError), closing(self._open()) as disk:
                    self._in_memory.backup(disk)
                    self._in_memory.close()
                    self._in_memory = self.problem = None
            return result

    def _open(self) -> sqlite3.Connection:
        if not self.exists():
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.path.touch(mode=0o600)
        db = sqlite3.connect(self.path)
        try:
            db.executescript(_SCHEMA)
        except sqlite3.Error:
            db.close()
            raise
        return db

    def _copy_to_memory(self, error: Exception) -> sqlite3.Connection:
        cause = getattr(error, "strerror", None) or error
        self.problem = (
            f"{self.path} cannot be written ({cause}), so a restart would lose the notifications "
            "that wait; check the disk"
        )
        copy = sqlite3.connect(":memory:", check_same_thread=False)
        self._copy_is_whole = False
        with suppress(sqlite3.Error, OSError):
            if type(error) is sqlite3.DatabaseError:  # its subclasses do not mean a damaged file
                self.path.replace(self.path.with_suffix(".damaged"))
            elif self.exists() and self.path.stat().st_size:
                with closing(sqlite3.connect(self.path)) as disk:
                    copy.deserialize(disk.serialize())
            self._copy_is_whole = True
        copy.executescript(_SCHEMA)
        return copy


def _hash(unit: str, event: str) -> bytes:
    return hashlib.sha256(f"{unit}/{event}".encode()).digest()[:16]


def _marks(values: Collection[object]) -> str:
    return ", ".join("?" * len(values))
