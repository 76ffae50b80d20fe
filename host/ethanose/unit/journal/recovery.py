"""The journal on a disk that may be full, read-only or damaged.

What cannot be written waits in memory and is tried again with the next write. Samples do not
wait: they are dropped.
"""

import logging
import sqlite3
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from ethanose.detection import Samples
from ethanose.errors import EthanoseError
from ethanose.messaging.payloads import AlertMessage
from ethanose.unit.journal.database import FILE_NAME, Journal, PowerOn

log = logging.getLogger(__name__)

DISK_CURE = "free some space, check the folder's owner, or replace the card"
_FAILURES = (sqlite3.Error, OSError, ValueError, TypeError, msgspec.DecodeError)


class Store:
    """Use it from one thread at a time. After construction nothing raises: see `fault`."""

    def __init__(self, folder: Path, cap_mb: float, drive: PowerOn) -> None:
        self.drive = drive
        self.notes: dict[str, bytes] = {}
        self._path, self._cap_bytes = folder / FILE_NAME, cap_mb * 1e6
        self._journal: Journal | None = None
        self._writable = False
        self._failure: str | None = None
        self._set_aside: list[Path] = []
        self._unwritten: dict[str, AlertMessage] = {}
        self._delivered: set[str] = set()  # and not yet marked so
        self._claim = _claim(folder)
        self._attempt(lambda: self.notes.update(self._open().notes()))
        if self._journal and not self._writable:
            with suppress(*_FAILURES):
                self.notes.update(self._journal.notes())

    @property
    def fault(self) -> str | None:
        if self._set_aside and not self._failure:
            return (
                f"{self._path} was damaged, and is kept as {self._set_aside[-1].name}; "
                "a new one is in use; if this recurs, replace the card"
            )
        return self._failure

    def save(
        self,
        alerts: Iterable[AlertMessage] = (),
        notes: Mapping[str, bytes] | None = None,
        blocks: Sequence[Samples] = (),
        delivered: Iterable[str] = (),
    ) -> None:
        self._unwritten |= {alert.id: alert for alert in alerts}
        self._delivered.update(delivered)
        self.notes |= notes or {}

        def write() -> None:
            journal = self._open()
            journal.write(self.drive, self._unwritten.values(), self._delivered, self.notes, blocks)
            self._unwritten.clear()
            self._delivered.clear()
            if blocks:  # a small write can succeed on a full disk, so only this one proves it well
                journal.trim(self._cap_bytes, self.drive.boot_id)
                self._failure = None

        self._attempt(write)

    def outbox(self, limit: int | None = None, boot_id: str | None = None) -> list[AlertMessage]:
        """The oldest alerts that no broker has accepted, on the disk or not."""
        found: dict[str, AlertMessage] = {}

        def read() -> None:
            if self._journal:
                rows = self._journal.outbox(limit + len(self._delivered) if limit else -1, boot_id)
                found.update((alert.id, alert) for alert in rows)

        self._attempt(read)
        found |= self._unwritten
        waiting = (alert for alert in found.values() if alert.id not in self._delivered)
        return [alert for alert in waiting if boot_id in (None, alert.boot_id)][:limit]

    def close(self) -> None:
        self._close_journal()
        if self._claim:
            self._claim.close()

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

    def _attempt(self, work: Callable[[], None]) -> None:
        try:
            try:
                work()
            except _FAILURES as error:
                if not _is_damage(error):
                    raise
                self._replace_damaged()
                self._open().write(
                    self.drive, self._unwritten.values(), self._delivered, self.notes
                )
                work()
        except _FAILURES as error:
            self._failure = _explain(self._path, error)
            self._writable = False  # the next write opens it afresh
            if self._journal is None:
                with suppress(*_FAILURES):  # older alerts can still be delivered
                    self._journal = Journal(self._path)

    def _replace_damaged(self) -> None:
        rescued: dict[str, AlertMessage] = {}
        with suppress(*_FAILURES):
            for alert in self._journal.outbox() if self._journal else ():
                rescued[alert.id] = alert
        self._unwritten = rescued | self._unwritten
        self._close_journal()
        number = len(self._set_aside) + 1
        aside = self._path.with_name(f"journal-damaged-{self.drive.boot_id}-{number}.sqlite")
        for ending in "-wal", "-shm", "":  # a log left behind would be played into the new file
            with suppress(FileNotFoundError):
                Path(f"{self._path}{ending}").rename(f"{aside}{ending}")
        self._set_aside.append(aside)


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
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _is_damage(error: Exception) -> bool:
    # SQLITE_ERROR from these fixed queries means that a table or a column is gone.
    damaged = sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR
    return isinstance(error, msgspec.DecodeError | TypeError) or _code(error) in damaged


def _explain(path: Path, error: Exception) -> str:
    if isinstance(error, EthanoseError):
        return str(error)
    return (
        f"{path}: cannot be written ({getattr(error, 'strerror', None) or error}), so alerts would "
        f"not survive a power cut; {DISK_CURE}"
    )
