"""The journal on a disk that may be full, read-only or damaged.

Messages and notes that cannot be written wait in memory, and are tried again with the next write.
Samples do not wait: they are dropped.
"""

import logging
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from ethanose.detection import Samples
from ethanose.errors import EthanoseError
from ethanose.messaging.payloads import LEAF, OUTBOX, AlertMessage, OutboxMessage
from ethanose.unit.journal import notes as note_names
from ethanose.unit.journal.database import FILE_NAME, Journal, PowerOn
from ethanose.unit.journal.ownership import Identity, Owner, take_over

log = logging.getLogger(__name__)
T = TypeVar("T")

DISK_CURE = "free some space, check the folder's owner, or replace the card"
MOST_UNWRITTEN = 120  # messages other than alerts; about two hours of evidence
_BAD_ROW = msgspec.DecodeError, UnicodeDecodeError
_FAILURES = sqlite3.Error, OSError, EthanoseError, *_BAD_ROW
# SQLITE_ERROR from the journal's fixed queries means that a table or a column is gone.
_DAMAGE_CODES = sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR


class Store:
    """Use it from one thread at a time. After construction nothing raises: see `fault`.

    Other threads may read `fault` and `progress`.
    """

    def __init__(self, folder: Path, cap_mb: float, me: Identity, drive: PowerOn) -> None:
        self.drive = replace(drive, unit_id=me.unit_id)
        self.notes: dict[str, bytes] = {}
        # The state's `journal_id` and `sent`. There are none until the disk has taken a write.
        self.progress: tuple[str | None, dict[str, tuple[int, int]]] = None, {}
        self._path, self._cap_bytes, self._me = folder / FILE_NAME, cap_mb * 1e6, me
        self._journal: Journal | None = None
        self._writable = self._adopted = False
        self._failure: str | None = None
        self._set_aside: list[Path] = []
        self._unwritten: dict[str, OutboxMessage] = {}
        self._delivered: set[str] = set()  # and not yet marked so
        self._claim = _claim(folder)
        self._attempt(self._open)
        self.notes |= self.read(Journal.notes) or {}
        self._owner, changes = take_over(self.notes, me)
        self.notes |= changes

    @property
    def fault(self) -> str | None:
        if self._set_aside and not self._failure:
            return (
                f"{self._path} was damaged, and is kept as {self._set_aside[-1].name}; "
                "a new one is in use; if this happens again, replace the card"
            )
        return self._failure

    def save(
        self,
        messages: Iterable[OutboxMessage] = (),
        notes: Mapping[str, bytes] | None = None,
        blocks: Sequence[Samples] = (),
        delivered: Iterable[str] = (),
    ) -> bool:
        """Returns whether it is on the disk."""
        for message in messages:
            mine = message.unit == self._me.default_id
            self._unwritten[message.id] = (
                replace(message, unit=self._me.unit_id) if mine else message
            )
        self._delivered.update(delivered)
        self.notes |= notes or {}
        written = self._attempt(lambda: self._write(blocks))
        others = [
            id_ for id_, each in self._unwritten.items() if not isinstance(each, AlertMessage)
        ]
        for id_ in others[:-MOST_UNWRITTEN]:
            del self._unwritten[id_]
        return bool(written)

    def outbox(self, leaf: str = "alerts", limit: int | None = None) -> list[OutboxMessage]:
        """This unit's oldest waiting messages on a topic, whether on the disk or not."""
        unit_id = self._me.unit_id
        rows = limit + len(self._delivered) if limit else -1
        waiting = self._waiting(
            lambda journal: journal.outbox(leaf, unit_id, rows),
            lambda message: message.unit == unit_id and LEAF[type(message)] == leaf,
        )
        _, accepted = self.progress[1].get(leaf, (0, 0))
        return [replace(m, resent=0 < (m.number or 0) <= accepted) for m in waiting[:limit]]

    def outbox_of_others(self) -> list[OutboxMessage]:
        """The oldest waiting message that was raised under another id, if there is one."""
        unit_id = self._me.unit_id
        return self._waiting(
            lambda journal: journal.outbox_of_others(unit_id, 1 + len(self._delivered)),
            lambda message: message.unit != unit_id,
        )[:1]

    def outbox_of_this_drive(self) -> list[OutboxMessage]:
        boot_id = self.drive.boot_id
        return self._waiting(
            lambda journal: journal.outbox_of_drive(self.drive),
            lambda message: message.boot_id == boot_id,
        )

    def send_again(self, journal_id: str, leaf: str, numbers: Sequence[int]) -> int:
        if journal_id != self._owner.journal_id:
            return 0
        return self._attempt(lambda: self._open().send_again(journal_id, leaf, numbers)) or 0

    def samples(self, drive: PowerOn) -> Iterator[Samples]:
        """Unlike the other methods, this raises as `Journal` does."""
        return self._open().samples(drive)

    def read(self, query: Callable[[Journal], T]) -> T | None:
        """The answer to a query, or None if the journal cannot be read."""
        return self._attempt(lambda: query(self._journal) if self._journal else None)

    def close(self) -> None:
        self._close_journal()
        if self._claim:
            self._claim.close()

    def _write(self, blocks: Sequence[Samples]) -> bool:
        journal, me, journal_id = self._open(), self._me, self._owner.journal_id
        if not self._adopted:
            # The default id is made from the board, so what bears it was raised by this unit.
            journal.adopt({me.unit_id, me.default_id}, me.unit_id, journal_id)
            self._adopted = True
        notes = self.notes | {note_names.OWNER: msgspec.json.encode(self._owner)}
        messages = self._unwritten.values()
        journal.write(self.drive, journal_id, messages, self._delivered, notes, blocks)
        self._unwritten.clear()
        self._delivered.clear()
        if blocks:  # a small write can succeed on a full disk, so only this one proves it well
            journal.trim(self._cap_bytes)
            self._failure = None
        self.progress = journal_id, journal.sent(journal_id)
        return True

    def _waiting(
        self,
        on_disk: Callable[[Journal], Iterable[OutboxMessage]],
        in_memory: Callable[[OutboxMessage], bool],
    ) -> list[OutboxMessage]:
        found = self.read(lambda journal: {each.id: each for each in on_disk(journal)}) or {}
        found |= {id_: each for id_, each in self._unwritten.items() if in_memory(each)}
        return [each for each in found.values() if each.id not in self._delivered]

    def _open(self) -> Journal:
        if not (self._journal and self._writable):
            self._close_journal()
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._journal, self._writable = Journal(self._path, writable=True), True
        return self._journal

    def _close_journal(self) -> None:
        if self._journal:
            self._journal.close()
        self._journal, self._writable = None, False

    def _attempt(self, work: Callable[[], T]) -> T | None:
        try:
            try:
                return work()
            except _FAILURES as error:
                if not (isinstance(error, _BAD_ROW) or _code(error) in _DAMAGE_CODES):
                    raise
            self._replace_damaged()
            return work()
        except Exception as error:  # even a bug must not keep alerts from going out
            if not isinstance(error, _FAILURES):
                log.exception("an error in Ethanose kept the journal from being used")
            self._failure = _explain(self._path, error)
            self._writable = False  # the next write opens it afresh
            if self._journal is None:
                with suppress(*_FAILURES):  # older alerts can still be delivered
                    self._journal = Journal(self._path)
            return None

    def _replace_damaged(self) -> None:
        rescued = {}
        for leaf in OUTBOX:
            with suppress(*_FAILURES):
                limit = -1 if leaf == "alerts" else MOST_UNWRITTEN
                for message in self._journal.outbox(leaf, limit=limit) if self._journal else ():
                    rescued[message.id] = message
        self._unwritten = rescued | self._unwritten
        self._close_journal()
        number = len(self._set_aside) + 1
        aside = self._path.with_name(f"journal-damaged-{self.drive.boot_id}-{number}.sqlite")
        for ending in "-wal", "-shm", "":  # a log left behind would be played into the new file
            with suppress(FileNotFoundError):
                Path(f"{self._path}{ending}").rename(f"{aside}{ending}")
        self._set_aside.append(aside)
        self._owner = Owner(self._me.unit_id, self._me.board)  # its numbers start again from 1
        self._write(())


def _claim(folder: Path) -> sqlite3.Connection | None:
    """Keep a second unit out of the folder. SQLite's lock is portable and dies with its holder."""
    claim = None
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        claim = sqlite3.connect(folder / "lock", timeout=0, check_same_thread=False)
        claim.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
    except (sqlite3.Error, OSError) as error:
        if _code(error) == sqlite3.SQLITE_BUSY:
            raise EthanoseError(
                f"{folder}: another unit is running here; stop it, or choose another --state-dir"
            ) from None
    return claim


def _code(error: Exception) -> int:
    """SQLite's primary result code, or 0 for any other error."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _explain(path: Path, error: Exception) -> str:
    if isinstance(error, EthanoseError):
        return str(error)
    cause = getattr(error, "strerror", None) or error
    cure = DISK_CURE if isinstance(error, _FAILURES) else "this is an error in Ethanose; report it"
    return f"{path}: cannot be written ({cause}), so alerts would not survive a power cut; {cure}"
