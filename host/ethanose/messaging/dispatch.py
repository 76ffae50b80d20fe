"""The sending side of commands: orders wait on disk until their units reply.

Nothing is left on the broker. An order goes out whenever its unit is heard, so a parked car gets it
at its next start, on any broker, and does not download it again at each later start.
"""

import logging
import queue
import secrets
import sqlite3
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

import msgspec
from msgspec import Struct

from ethanose.errors import EthanoseError
from ethanose.messaging import commands, topics
from ethanose.messaging.commands import Action, Reply, RollBack, SendRecordings, TakeModel
from ethanose.messaging.payloads import UnitState
from ethanose.messaging.signing import OwnerKey

log = logging.getLogger(__name__)

FILE_NAME, KEY_NAME = "commands.sqlite", "owner.key"
# A unit that has not replied is asked again at doubling intervals, to spare its mobile data.
FIRST_RESEND_S, LAST_RESEND_S = 60.0, 3600.0
BROKER_S = 30.0
# A unit has one order of each kind, so a later model takes the place of one that still waits.
_KINDS = {TakeModel: "model", RollBack: "model", SendRecordings: "recordings"}
_SCHEMA = """
PRAGMA synchronous = EXTRA;
CREATE TABLE IF NOT EXISTS commands (id TEXT PRIMARY KEY, packed BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS orders (
    unit TEXT, kind TEXT, label TEXT, status TEXT, message TEXT, ordered_s REAL,
    command_id TEXT, PRIMARY KEY (unit, kind)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS waiting ON orders (command_id) WHERE status = 'waiting';
"""
ROLL_BACK = "roll back"  # the label of such an order


class Order(Struct, frozen=True):
    unit: str
    kind: Literal["model", "recordings"]
    label: str
    status: Literal["waiting", "done", "refused"]
    message: str  # the unit's reason, if it refused
    ordered_s: float


@dataclass
class _Contact:
    """A unit's present drive, and when it may next be sent what it has not replied to."""

    boot_id: str
    due_at: float = 0.0
    resend_s: float = 0.0
    driving_until: float = 0.0  # it has parked if no further heartbeat has come by then


class Dispatcher:
    """`deliver` is `Client.deliver`. Methods are for any thread, and none waits for the network."""

    def __init__(
        self,
        state_dir: Path,
        deliver: Callable[[str, bytes], Future[None]],
        key_file: Path | None = None,
    ) -> None:
        state_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._key, self._deliver = OwnerKey(key_file or state_dir / KEY_NAME), deliver
        self.owner_key = self._key.public
        self._path = state_dir / FILE_NAME
        self._path.touch(mode=0o600)
        self._db = sqlite3.connect(self._path, check_same_thread=False)
        self._lock = threading.Lock()
        with self._transaction() as db:
            db.executescript(_SCHEMA)
            rows = db.execute("SELECT unit FROM orders WHERE status = 'waiting'")
            self._waiting = {unit for (unit,) in rows}
        self._contacts: dict[str, _Contact] = {}
        self._serial = 0
        self._queued: set[str] = set()
        self._jobs: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._replies: list[tuple[str, Reply]] = []
        self._closing = False
        self._thread = threading.Thread(target=self._work, name="commands", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing = True
        self._jobs.put(None)
        self._thread.join(BROKER_S)
        with self._lock:
            self._db.close()

    def order(self, units: Iterable[str], action: Action, label: str = "") -> None:
        """On disk when this returns. Units that are driving get it now, and others when heard."""
        self._order([(list(units), action)], label)

    def roll_back(self, running: Mapping[str, str]) -> None:
        """Undo the last model sent to each unit. `running` gives the id of the model it reports.

        A model that still waits is called off. The unit is not rolled back as well, since that
        would take it two steps back.
        """
        self._record_replies()
        sending = {
            order.unit
            for order in self.orders()
            if (order.kind, order.status) == ("model", "waiting") and order.label != ROLL_BACK
        }
        with self._transaction() as db:
            called_off = [[unit] for unit in running.keys() & sending]
            db.executemany("DELETE FROM orders WHERE unit = ? AND kind = 'model'", called_off)
        self._order(
            [([unit], RollBack(running[unit])) for unit in running.keys() - sending], ROLL_BACK
        )

    def heard(self, state: UnitState) -> None:
        """Take a live state, not a retained one. This does no I/O."""
        contact = self._contacts.get(state.unit)
        if contact is None or contact.boot_id != state.boot_id:
            contact = self._contacts[state.unit] = _Contact(state.boot_id)
        contact.driving_until = time.monotonic() + 2 * state.heartbeat_s
        if state.unit in self._waiting and time.monotonic() >= contact.due_at:
            self._enqueue(state.unit)

    def replied(self, unit: str, payload: bytes) -> None:
        """Take a message from `commands.reply_topic`. This does no I/O."""
        try:
            reply = msgspec.json.decode(payload, type=Reply)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise EthanoseError(f"not a valid reply: {error}") from None
        if unit in self._waiting:
            self._replies.append((unit, reply))
            self._jobs.put(None)

    def orders(self, unit: str | None = None) -> list[Order]:
        """The latest order of each kind, for one unit or for all."""
        columns = ", ".join(Order.__struct_fields__)
        where, values = ("WHERE unit = ?", [unit]) if unit else ("", [])
        with self._transaction() as db:
            rows = db.execute(f"SELECT {columns} FROM orders {where}", values)
            return [Order(*row) for row in rows]

    def forget(self, unit: str) -> None:
        with self._transaction() as db:
            db.execute("DELETE FROM orders WHERE unit = ?", [unit])
            self._tidy(db)
        self._contacts.pop(unit, None)

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock, self._db as db:
                yield db
        except sqlite3.Error as error:
            raise EthanoseError(f"{self._path}: cannot be used ({error})") from None

    def _order(self, orders: list[tuple[list[str], Action]], label: str) -> None:
        with self._transaction() as db:
            for units, action in orders:
                id_, kind, now_s = secrets.token_hex(8), _KINDS[type(action)], time.time()
                db.execute("INSERT INTO commands VALUES (?, ?)", [id_, commands.pack(action)])
                db.executemany(
                    "REPLACE INTO orders VALUES (?, ?, ?, 'waiting', '', ?, ?)",
                    [(topics.check_name(unit), kind, label, now_s, id_) for unit in units],
                )
            self._tidy(db)
        for units, _ in orders:
            for unit in units:
                if contact := self._contacts.get(unit):
                    contact.due_at = contact.resend_s = 0.0
                    if time.monotonic() < contact.driving_until:
                        self._enqueue(unit)

    def _tidy(self, db: sqlite3.Connection) -> None:
        waiting = "FROM orders WHERE status = 'waiting'"
        db.execute(f"DELETE FROM commands WHERE id NOT IN (SELECT command_id {waiting})")
        self._waiting = {unit for (unit,) in db.execute(f"SELECT unit {waiting}")}

    def _enqueue(self, unit: str) -> None:
        if unit not in self._queued:
            self._queued.add(unit)
            self._jobs.put(unit)

    def _work(self) -> None:
        while not self._closing:
            unit = self._jobs.get()
            try:
                if unit:
                    self._queued.discard(unit)
                    self._send(unit)
                # One commit serves many replies. A reply that a crash loses is asked for again.
                if not self._queued or self._closing:
                    self._record_replies()
            except (EthanoseError, TimeoutError) as error:
                log.warning("a command must wait: %s", str(error) or "the broker does not answer")

    def _send(self, unit: str) -> None:
        """One unit's orders at a time, so that a rollout never fills the connection's queue."""
        with self._transaction() as db:
            waiting = db.execute(
                "SELECT id, packed FROM orders JOIN commands ON id = command_id "
                "WHERE unit = ? AND status = 'waiting' ORDER BY ordered_s",
                [unit],
            ).fetchall()
        if (contact := self._contacts.get(unit)) is None:
            return
        contact.resend_s = min(2 * contact.resend_s or FIRST_RESEND_S, LAST_RESEND_S)
        contact.due_at = time.monotonic() + contact.resend_s
        for id_, packed in waiting:
            # The clock keeps the serial rising when the dashboard restarts during a drive.
            self._serial = max(self._serial + 1, time.time_ns() // 1000)
            parts = commands.seal(self._key, unit, contact.boot_id, self._serial, id_, packed)
            for answer in [self._deliver(commands.topic(unit), part) for part in parts]:
                answer.result(BROKER_S)

    def _record_replies(self) -> None:
        with self._transaction() as db:
            if count := len(self._replies):
                db.executemany(
                    "UPDATE orders SET status = ?, message = ? "
                    "WHERE unit = ? AND command_id = ? AND status = 'waiting'",
                    [
                        ("done" if each.done else "refused", each.message, unit, each.command_id)
                        for unit, each in self._replies[:count]
                    ],
                )
                del self._replies[:count]
                self._tidy(db)
