"""Opening the dashboard's SQLite file, and taking turns to use it."""

import logging
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

from ethanose.dashboard.store import schema
from ethanose.errors import EthanoseError

log = logging.getLogger(__name__)

FILE_NAME = "dashboard.sqlite"
_RESTORE = "restore a backup, or move it away to start afresh"
_CURES = {
    "SQLITE_BUSY": "stop the other dashboard, or give this one its own --state-dir",
    "SQLITE_CORRUPT": _RESTORE,
    "SQLITE_NOTADB": _RESTORE,
}


class Database:
    """For any thread. A transaction that has ended is on disk.

    Reading has a connection of its own, so that a long search does not hold up new alerts.
    """

    def __init__(self, folder: Path) -> None:
        self.path = folder / FILE_NAME
        self._lock, self._reading = threading.RLock(), threading.Lock()
        self._depth = 0
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with ExitStack() as stack, self._explaining():
            # Two dashboards on one store would keep throwing each other off the broker. The lock
            # is on a second file, so that a backup can read the store while the dashboard runs.
            stack.enter_context(_connect(folder / "dashboard.lock")).executescript(
                "PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE;"
            )
            self._db = stack.enter_context(_connect(self.path))
            self._prepare()
            self._reader = stack.enter_context(_connect(self.path))
            self._reader.execute("PRAGMA busy_timeout = 5000")
            self._stack = stack.pop_all()

    def _prepare(self) -> None:
        kind, version, tables = self._db.execute(
            "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)"
            " FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if tables and kind != schema.APPLICATION_ID:
            raise EthanoseError(f"{self.path}: not a dashboard's store; move it away")
        if version > schema.VERSION:
            raise EthanoseError(f"{self.path}: made by a newer Ethanose; upgrade this one")
        self._db.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;"
        )
        self._db.create_function("mark", -1, schema.mark)
        self._db.create_function("fold", 1, schema.fold)
        if not tables:
            self._db.executescript(schema.creation())
        elif version < schema.VERSION:
            log.warning("%s: upgrading it, which takes up to a minute and is done once", self.path)
            self._db.executescript(schema.FROM_VERSION_1)
            self.wipe_log()
        self._db.execute("PRAGMA foreign_keys = ON")

    def close(self) -> None:
        with self._reading, self._lock:
            self._stack.close()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """One that is opened inside another becomes part of it."""
        with self._explaining(), self._lock, ExitStack() as stack:
            if not self._depth:
                stack.enter_context(self._db)
            self._depth += 1
            try:
                yield self._db
            finally:
                self._depth -= 1

    def run(self, query: str, *values: object) -> list[Any]:
        """Run one statement, and return all its rows."""
        with self.transaction() as db:
            return db.execute(query, values).fetchall()

    def read(self, query: str, *values: object) -> list[Any]:
        """Like `run`, but it sees only what has been committed, and never waits for a writer."""
        with self._explaining(), self._reading:
            return self._reader.execute(query, values).fetchall()

    def was_deleted(self, *names: str) -> bool:
        return bool(self.run("SELECT 1 FROM deleted WHERE mark = ?", schema.mark(*names)))

    def wipe_log(self) -> bool:
        """Empty the write-ahead log, which still holds the text of whatever was deleted.

        Returns False if it could not, because a backup is reading the file.
        """
        with self._reading:
            return not self.run("PRAGMA wal_checkpoint(TRUNCATE)")[0][0]

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            name = getattr(error, "sqlite_errorname", "")
            cure = _CURES.get(name, "check the disk's space and permissions")
            raise EthanoseError(f"{self.path}: {error}; {cure}") from error


def _connect(path: Path) -> "closing[sqlite3.Connection]":
    path.touch(mode=0o600)
    return closing(sqlite3.connect(path, timeout=0, check_same_thread=False))


class WaitingCounts(dict[str, int]):
    """How many rows of a table wait for a person, by unit. Every page shows these counts."""

    def __init__(self, database: Database, table: str) -> None:
        super().__init__(
            database.run(f"SELECT unit, count(*) FROM {table} WHERE waiting GROUP BY 1")
        )
        self._database, self._table = database, table

    def recount(self, unit: str) -> None:
        with self._database.transaction() as db:
            query = f"SELECT count(*) FROM {self._table} WHERE waiting AND unit = ?"
            if count := db.execute(query, (unit,)).fetchone()[0]:
                self[unit] = count
            else:
                self.pop(unit, None)
