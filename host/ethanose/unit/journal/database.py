"""The SQLite file that holds alerts, raw samples and what the unit remembers between drives."""

import sqlite3
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from pathlib import Path

import msgspec
import numpy as np

from ethanose.detection import Samples
from ethanose.errors import EthanoseError
from ethanose.messaging.payloads import AlertMessage

FILE_NAME = "journal.sqlite"
VERSION = 1

_PAGE_BYTES = 4096
_WAL_PAGES = 128
_RESERVE_BYTES = 1_000_000  # of the cap, for the write-ahead log and its index
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE drives (boot_id TEXT PRIMARY KEY, drive BLOB NOT NULL);
CREATE TABLE alerts (
    position INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    boot_id TEXT NOT NULL,
    delivered INTEGER NOT NULL DEFAULT 0,
    payload BLOB NOT NULL
);
CREATE INDEX outbox ON alerts (position) WHERE NOT delivered;
-- Each row is a zlib stream of little-endian doubles: the columns of `Samples`, one after another.
CREATE TABLE samples (
    position INTEGER PRIMARY KEY,
    boot_id TEXT NOT NULL,
    first_s REAL NOT NULL,
    last_s REAL NOT NULL,
    columns BLOB NOT NULL
);
CREATE TABLE notes (name TEXT PRIMARY KEY, value BLOB NOT NULL) WITHOUT ROWID;
PRAGMA user_version = {VERSION};
COMMIT;
"""


class PowerOn(msgspec.Struct, frozen=True):
    """One start of the unit."""

    boot_id: str
    sensors: tuple[str, ...]
    simulated: bool = False
    started: datetime | None = None  # None until the clock is synced


class Journal:
    """Raises sqlite3.Error as the disk fails, and msgspec.DecodeError for a damaged row."""

    def __init__(self, path: Path, *, writable: bool = False) -> None:
        self.path = path
        self._db = _connect(path, "mode=rwc") if writable else _connect_to_read(path)
        try:
            (version,) = self._db.execute("PRAGMA user_version").fetchone()
            if version > VERSION:
                raise EthanoseError(f"{path}: written by a newer Ethanose; upgrade this one")
            if writable:
                self._prepare(new=version == 0)
            elif version == 0:
                raise EthanoseError(f"{path}: is empty; the unit has not yet written to it")
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._db.close()

    def write(
        self,
        drive: PowerOn,
        alerts: Iterable[AlertMessage] = (),
        delivered: Collection[str] = (),
        notes: Mapping[str, bytes] | None = None,
        blocks: Sequence[Samples] = (),
    ) -> None:
        """All or nothing, and on the disk when it returns. A known alert keeps its place."""
        encode = msgspec.json.encode
        with self._db as db:
            db.execute(_upsert("drives", "boot_id", "drive"), (drive.boot_id, encode(drive)))
            db.executemany(
                _upsert("alerts", "id", "boot_id", "payload"),
                [(alert.id, alert.boot_id, encode(alert)) for alert in alerts],
            )
            db.executemany("UPDATE alerts SET delivered = 1 WHERE id = ?", zip(delivered))
            db.executemany(_upsert("notes", "name", "value"), (notes or {}).items())
            if blocks:
                span_s = float(blocks[0].time_s[0]), float(blocks[-1].time_s[-1])
                row = drive.boot_id, *span_s, _pack(blocks)
                db.execute("INSERT INTO samples VALUES (NULL, ?, ?, ?, ?)", row)

    def trim(self, cap_bytes: float, keep_boot_id: str) -> None:
        """Drop the oldest samples, and the delivered alerts of drives that have none left."""
        pages = (cap_bytes - _RESERVE_BYTES) // _PAGE_BYTES
        if self._pragma("page_count") <= pages:
            return
        oldest = "DELETE FROM samples WHERE position < (SELECT min(position) + 16 FROM samples)"
        dropped = True
        while dropped and self._pragma("page_count") > pages:
            with self._db as db:
                dropped = db.execute(oldest).rowcount > 0
                gone = """boot_id != ? AND boot_id IN (SELECT boot_id FROM drives WHERE rowid <
                    (SELECT rowid FROM drives WHERE boot_id =
                        (SELECT boot_id FROM samples ORDER BY position LIMIT 1)))"""
                db.execute(f"DELETE FROM alerts WHERE delivered AND {gone}", [keep_boot_id])
                db.execute(
                    f"DELETE FROM drives WHERE {gone} AND boot_id NOT IN "
                    "(SELECT boot_id FROM alerts WHERE NOT delivered)",
                    [keep_boot_id],
                )
            self._db.executescript("PRAGMA incremental_vacuum")

    def outbox(self, limit: int = -1, boot_id: str | None = None) -> Iterator[AlertMessage]:
        """The alerts that no broker has accepted, oldest first."""
        rows = self._db.execute(
            "SELECT payload FROM alerts WHERE NOT delivered AND boot_id = coalesce(?, boot_id) "
            "ORDER BY position LIMIT ?",
            (boot_id, limit),
        )
        return (_alert(payload) for (payload,) in rows)

    def alerts(self) -> list[tuple[AlertMessage, bool]]:
        """Every alert, oldest first, and whether it was delivered."""
        rows = self._db.execute("SELECT payload, delivered FROM alerts ORDER BY position")
        return [(_alert(payload), bool(delivered)) for payload, delivered in rows]

    def notes(self) -> dict[str, bytes]:
        return dict(self._db.execute("SELECT name, value FROM notes"))

    def drives(self) -> list[PowerOn]:
        """Oldest first."""
        rows = self._db.execute("SELECT drive FROM drives ORDER BY rowid")
        return [msgspec.json.decode(drive, type=PowerOn) for (drive,) in rows]

    def spans_s(self) -> dict[str, tuple[float, float]]:
        """The first and last sample's time, for each drive that still has samples."""
        query = "SELECT boot_id, min(first_s), max(last_s) FROM samples GROUP BY boot_id"
        return {boot_id: (first, last) for boot_id, first, last in self._db.execute(query)}

    def samples(self, drive: PowerOn) -> Iterator[Samples]:
        """A drive's samples in blocks, with NaN for the parts that were not fitted."""
        query = "SELECT columns FROM samples WHERE boot_id = ? ORDER BY position"
        for (packed,) in self._db.execute(query, [drive.boot_id]):
            table = np.frombuffer(zlib.decompress(packed), "<f8").reshape(
                len(drive.sensors) + 4, -1
            )
            yield Samples(table[0], table[1:-3].T, *table[-3:])

    def _prepare(self, new: bool) -> None:
        if new:
            self._db.executescript(f"PRAGMA page_size = {_PAGE_BYTES}; PRAGMA auto_vacuum = 2")
        # In WAL mode, anything less than FULL loses the latest commits to a power cut.
        self._db.executescript(f"""
            PRAGMA journal_mode = WAL;
            PRAGMA synchronous = FULL;
            PRAGMA wal_autocheckpoint = {_WAL_PAGES};
            PRAGMA journal_size_limit = {_WAL_PAGES * _PAGE_BYTES};
            PRAGMA cache_size = 32;
        """)
        if new:
            self._db.executescript(_SCHEMA)

    def _pragma(self, name: str) -> int:
        return self._db.execute(f"PRAGMA {name}").fetchone()[0]


def _connect(path: Path, how: str) -> sqlite3.Connection:
    return sqlite3.connect(f"{path.absolute().as_uri()}?{how}", uri=True, check_same_thread=False)


def _connect_to_read(path: Path) -> sqlite3.Connection:
    # A reader would make an index for the write-ahead log, which a full or read-only disk forbids.
    # Where the log is empty, no unit is writing and the main file holds everything.
    log = Path(f"{path}-wal")
    return _connect(
        path, "mode=ro" if log.exists() and log.stat().st_size else "mode=ro&immutable=1"
    )


def _upsert(table: str, key: str, *columns: str) -> str:
    """SQL that leaves an unchanged row alone, which spares the card a write."""
    last = columns[-1]
    return (
        f"INSERT INTO {table} ({key}, {', '.join(columns)}) VALUES (?{', ?' * len(columns)}) "
        f"ON CONFLICT ({key}) DO UPDATE SET {last} = excluded.{last} "
        f"WHERE {last} != excluded.{last}"
    )


def _alert(payload: bytes) -> AlertMessage:
    return msgspec.json.decode(payload, type=AlertMessage)


def _pack(blocks: Sequence[Samples]) -> bytes:
    tables = []
    for block in blocks:
        unfitted = np.full(len(block), np.nan)
        columns = [unfitted if each is None else each for each in vars(block).values()]
        tables.append(np.column_stack(columns))
    return zlib.compress(np.concatenate(tables).T.astype("<f8").tobytes())
