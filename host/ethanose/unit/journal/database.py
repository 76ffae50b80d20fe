"""The SQLite file that holds the unit's messages, its raw samples and its notes."""

import sqlite3
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, cast

import msgspec
import numpy as np
from msgspec.json import decode, encode

from ethanose.detection import FrontEnd, Samples
from ethanose.errors import EthanoseError
from ethanose.messaging.payloads import LEAF, OUTBOX, RESENDABLE, AlertMessage, OutboxMessage
from ethanose.unit.journal import schema

FILE_NAME = "journal.sqlite"

_RESERVE_BYTES = 1_000_000  # of the cap, for the write-ahead log and its index
_BLOCKS_A_ROW = 24  # two minutes of 5 s windows


class PowerOn(msgspec.Struct, frozen=True):
    """One start of the unit."""

    boot_id: str
    sensors: tuple[str, ...]
    simulated: bool = False
    started: datetime | None = None  # None until the clock can be trusted
    not_before: datetime | None = None  # until then, the earliest that it can have started
    unit_id: str | None = None  # release 0.1.0 did not keep it
    front_end: FrontEnd = FrontEnd()  # the circuit that gave its counts


class Journal:
    """Raises sqlite3.Error when the disk fails, and msgspec.DecodeError for a damaged row."""

    def __init__(self, path: Path, *, writable: bool = False) -> None:
        self.path = path
        self._db = _connect(path, "mode=rwc") if writable else _connect_to_read(path)
        try:
            version = self._value("PRAGMA user_version")
            if version > schema.VERSION:
                raise EthanoseError(f"{path}: was written by a newer Ethanose; upgrade this one")
            if writable:
                schema.prepare_to_write(self._db, version)
            elif version == 0:
                raise EthanoseError(f"{path}: is empty; the unit has not yet written to it")
            else:
                schema.prepare_to_read(self._db, version)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._db.close()

    def write(
        self,
        drive: PowerOn,
        journal_id: str,
        messages: Iterable[OutboxMessage] = (),
        delivered: Collection[str] = (),
        notes: Mapping[str, bytes] | None = None,
        blocks: Sequence[Samples] = (),
    ) -> None:
        """Write all of this or none of it. It is on the disk when this returns.

        A message whose id is known replaces the old one, and keeps its place in the outbox.
        """
        with self._db as db:
            db.execute(_upsert("drives", "boot_id", "drive"), (drive.boot_id, encode(drive)))
            for first in range(0, len(blocks), _BLOCKS_A_ROW):
                some = blocks[first : first + _BLOCKS_A_ROW]
                row = drive.boot_id, some[0].time_s[0].item(), some[-1].time_s[-1].item()
                db.execute("INSERT INTO samples VALUES (NULL, ?, ?, ?, ?)", (*row, _pack(some)))
            latest = self._value("SELECT coalesce(max(position), 0) FROM samples")
            db.executemany(
                _upsert("messages", "id", "boot_id", "leaf", "unit", "samples_position", "payload"),
                ((m.id, m.boot_id, LEAF[type(m)], m.unit, latest, encode(m)) for m in messages),
            )
            db.executemany(_upsert("notes", "name", "value"), (notes or {}).items())
            self._mark_delivered(delivered)
            self._give_numbers(drive.unit_id, journal_id)

    def adopt(self, names: Collection[str], unit_id: str, journal_id: str) -> None:
        """Make the waiting messages that bear any of these names those of this unit and journal."""
        with self._db as db:
            db.executemany(
                "UPDATE messages SET unit = ?, journal_id = NULL, number = NULL "
                "WHERE NOT delivered AND unit = ? AND journal_id IS NOT ?",
                [(unit_id, name, journal_id) for name in names],
            )

    def send_again(self, journal_id: str, leaf: str, numbers: Iterable[int]) -> int:
        """Put back in the outbox those of these messages that are recent, and say how many."""
        first, _ = self.sent(journal_id).get(leaf, (0, 0))
        with self._db as db:
            return db.executemany(
                "UPDATE messages SET delivered = 0 "
                "WHERE delivered AND journal_id = ? AND leaf = ? AND number = ?",
                [(journal_id, leaf, number) for number in numbers if number >= first],
            ).rowcount

    def trim(self, cap_bytes: float) -> None:
        """Drop the oldest samples, and what belongs with them, until the file is under its cap.

        An alert that has not been delivered is never dropped, and neither is its drive's entry.
        """
        pages = (cap_bytes - _RESERVE_BYTES) // schema.PAGE_BYTES
        oldest = "(SELECT min(position) FROM samples)"
        older_drives = f"""(SELECT boot_id FROM drives WHERE rowid < (SELECT rowid FROM drives
            WHERE boot_id = (SELECT boot_id FROM samples WHERE position = {oldest})))"""
        while self._value("PRAGMA page_count") > pages and self._value(f"SELECT {oldest}"):
            self._db.executescript(f"""
                BEGIN IMMEDIATE;
                DELETE FROM samples WHERE position < {oldest} + 16;
                DELETE FROM messages
                    WHERE leaf != 'alerts' AND samples_position < coalesce({oldest}, 1e18);
                DELETE FROM messages WHERE delivered AND boot_id IN {older_drives};
                DELETE FROM drives WHERE boot_id IN {older_drives}
                    AND boot_id NOT IN (SELECT boot_id FROM messages);
                COMMIT;
                PRAGMA incremental_vacuum;
            """)

    def outbox(
        self, leaf: str = "alerts", unit_id: str | None = None, limit: int = -1
    ) -> Iterator[OutboxMessage]:
        """The messages of one topic that no broker has accepted, oldest first.

        A cloned card also holds those of its original, which `unit_id` leaves out.
        """
        mine = "AND unit = :unit_id" if unit_id else ""
        rows = self._messages(
            f"NOT delivered AND leaf = :leaf {mine}", limit, leaf=leaf, unit_id=unit_id
        )
        return (message for message, _ in rows)

    def outbox_of_others(self, unit_id: str, limit: int) -> Iterator[OutboxMessage]:
        """The waiting messages that were raised under any other id than this, oldest first."""
        # Asked for in two halves, so that SQLite uses its index and does not read every message.
        waiting = "SELECT position FROM messages WHERE NOT delivered AND leaf != 'recordings'"
        others = f"position IN ({waiting} AND unit < :me UNION ALL {waiting} AND unit > :me)"
        return (message for message, _ in self._messages(others, limit, me=unit_id))

    def outbox_of_drive(self, drive: PowerOn) -> Iterator[OutboxMessage]:
        waiting = "NOT delivered AND unit = :me AND boot_id = :boot_id"
        rows = self._messages(waiting, me=drive.unit_id, boot_id=drive.boot_id)
        return (message for message, _ in rows)

    def alerts(self) -> list[tuple[AlertMessage, bool]]:
        """Every alert, oldest first, and whether it was delivered."""
        return cast(list[tuple[AlertMessage, bool]], list(self._messages("leaf = 'alerts'")))

    def sent(self, journal_id: str) -> dict[str, tuple[int, int]]:
        """By topic, the first number that can be sent again and the last that was accepted."""
        rows = self._db.execute(
            """SELECT leaf, accepted, coalesce((SELECT min(number) FROM messages
                WHERE journal_id = numbers.journal_id AND leaf = numbers.leaf), given + 1)
            FROM numbers WHERE journal_id = ? AND leaf != 'recordings'""",
            [journal_id],
        )
        return {leaf: (max(kept, last - RESENDABLE + 1), last) for leaf, last, kept in rows}

    def notes(self) -> dict[str, bytes]:
        return dict(self._db.execute("SELECT name, CAST(value AS BLOB) FROM notes"))

    def drives(self) -> list[PowerOn]:
        """Oldest first."""
        rows = self._db.execute("SELECT CAST(drive AS BLOB) FROM drives ORDER BY rowid")
        return [decode(drive, type=PowerOn) for (drive,) in rows]

    def spans_s(self) -> dict[str, tuple[float, float]]:
        """The first and last sample's time, for each drive that still has samples."""
        query = "SELECT boot_id, min(first_s), max(last_s) FROM samples GROUP BY boot_id"
        return {boot_id: (first, last) for boot_id, first, last in self._db.execute(query)}

    def samples(self, drive: PowerOn) -> Iterator[Samples]:
        """A drive's samples in blocks, with NaN for the parts that were not fitted.

        No query stays open between blocks, so the journal can be written in the meantime.
        """
        query = """SELECT position, columns FROM samples WHERE boot_id = ? AND position > ?
            ORDER BY position LIMIT 1"""
        position = 0
        while rows := self._db.execute(query, [drive.boot_id, position]).fetchall():
            ((position, packed),) = rows
            table = np.frombuffer(zlib.decompress(packed), "<f8")
            table = table.reshape(len(drive.sensors) + 4, -1)
            yield Samples(table[0], table[1:-3].T, *table[-3:])

    def _messages(
        self, where: str, limit: int = -1, **values: Any
    ) -> Iterator[tuple[OutboxMessage, bool]]:
        rows = self._db.execute(
            "SELECT leaf, CAST(coalesce(payload, '') AS BLOB), unit, journal_id, number, delivered "
            f"FROM messages WHERE {where} ORDER BY position LIMIT :limit",
            values | {"limit": limit},
        )
        for leaf, payload, unit, journal_id, number, delivered in rows:
            message = decode(payload, type=OUTBOX.get(leaf, OutboxMessage))
            columns = {"unit": unit or message.unit, "journal_id": journal_id, "number": number}
            yield msgspec.structs.replace(message, **columns), bool(delivered)

    def _mark_delivered(self, ids: Collection[str]) -> None:
        for statement in (
            "UPDATE messages SET delivered = 1 WHERE id = ?",
            """UPDATE numbers SET accepted = max(accepted, m.number) FROM messages AS m
                WHERE m.id = ? AND (m.journal_id, m.leaf) = (numbers.journal_id, numbers.leaf)""",
            # A recording can be made from the samples again, so no copy of it is kept.
            "DELETE FROM messages WHERE id = ? AND leaf = 'recordings'",
        ):
            self._db.executemany(statement, zip(ids))

    def _give_numbers(self, unit_id: str | None, journal_id: str) -> None:
        unnumbered = """SELECT position, leaf FROM messages INDEXED BY numbered
            WHERE journal_id IS NULL AND unit = ? AND NOT delivered ORDER BY position"""
        for position, leaf in self._db.execute(unnumbered, [unit_id]).fetchall():
            number = self._value(
                "INSERT INTO numbers (journal_id, leaf) VALUES (?, ?) "
                "ON CONFLICT DO UPDATE SET given = given + 1 RETURNING given",
                journal_id,
                leaf,
            )
            self._db.execute(
                "UPDATE messages SET journal_id = ?, number = ? WHERE position = ?",
                (journal_id, number, position),
            )

    def _value(self, query: str, *values: object) -> Any:
        ((value,),) = self._db.execute(query, values).fetchall()
        return value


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
    """SQL that adds a row or updates its last column. An unchanged row costs the card no write."""
    last = columns[-1]
    return (
        f"INSERT INTO {table} ({key}, {', '.join(columns)}) VALUES (?{', ?' * len(columns)}) "
        f"ON CONFLICT ({key}) DO UPDATE SET {last} = excluded.{last} "
        f"WHERE {last} != excluded.{last}"
    )


def _pack(blocks: Sequence[Samples]) -> bytes:
    tables = []
    for block in blocks:
        unfitted = np.full(len(block), np.nan)
        columns = [unfitted if each is None else each for each in vars(block).values()]
        tables.append(np.column_stack(columns))
    return zlib.compress(np.concatenate(tables).T.astype("<f8").tobytes())
