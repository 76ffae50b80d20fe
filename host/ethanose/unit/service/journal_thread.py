"""The thread that waits for the disk, so that sampling never has to."""

import logging
import math
import queue
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from msgspec.structs import replace

from ethanose.detection import Samples
from ethanose.messaging.payloads import AlertMessage, OutboxMessage
from ethanose.unit.journal.recovery import Store

if TYPE_CHECKING:  # a unit loads these only if it has a broker, or someone to notify
    from ethanose.notifying.notifier import Notifier
    from ethanose.unit.service.delivery import Delivery

log = logging.getLogger(__name__)
T = TypeVar("T")

STALL_S = 20.0
MOST_WAITING = 2400  # blocks of samples, or messages, for a stalled disk: over three hours


@dataclass
class _Unsaved:
    messages: list[OutboxMessage] = field(default_factory=list)
    notes: dict[str, bytes] = field(default_factory=dict)
    blocks: list[Samples] = field(default_factory=list)


class JournalThread:
    """Every public method returns at once, except `close`. Only jobs may use `store`."""

    def __init__(self, store: Store, notifier: "Notifier | None") -> None:
        self.store, self._notifier = store, notifier
        self.delivery: Delivery | None = None  # it looks at the outbox after each job
        self._jobs: queue.SimpleQueue[Callable[[], object] | None] = queue.SimpleQueue()
        self._unsaved: _Unsaved | None = None
        self._lock = threading.Lock()
        self._busy_since = math.inf
        self._thread = threading.Thread(target=self._work, name="journal", daemon=True)
        self._thread.start()

    @property
    def fault(self) -> str | None:
        if time.monotonic() - self._busy_since > STALL_S:
            return "the disk has stopped answering, and alerts wait for it; replace the card"
        return self.store.fault

    def save(
        self,
        messages: Sequence[OutboxMessage] = (),
        notes: Mapping[str, bytes] | None = None,
        blocks: Sequence[Samples] = (),
    ) -> None:
        """Write these in one transaction, together with any others that are still waiting."""
        with self._lock:
            if (unsaved := self._unsaved) is None:
                unsaved = self._unsaved = _Unsaved()
                self.later(self._write)
            room = len(unsaved.messages) < MOST_WAITING
            unsaved.messages += [m for m in messages if room or isinstance(m, AlertMessage)]
            unsaved.notes |= notes or {}
            if len(unsaved.blocks) < MOST_WAITING:
                unsaved.blocks += blocks

    def date(self, wall_at: Callable[[float], datetime]) -> None:
        """The clock has been set: give this drive and its waiting messages their true times."""

        def correct() -> None:
            store = self.store
            store.drive = replace(store.drive, started=wall_at(0), not_before=None)
            self._store(
                _Unsaved(
                    [
                        replace(each, time=wall_at(each.time_s), clock_synced=True, not_before=None)
                        for each in store.outbox_of_this_drive()
                        if not each.clock_synced
                    ]
                )
            )

        self.later(correct)

    def later(self, job: Callable[[], object] = lambda: None) -> None:
        """Run a job on this thread. With no job, this only makes it look at the outbox."""
        self._jobs.put(job)

    def ask(self, question: Callable[[], T]) -> Future[T]:
        """Run a job, and give its result."""
        answer: Future[T] = Future()

        def job() -> None:
            try:
                answer.set_result(question())
            except Exception as error:
                answer.set_exception(error)

        self.later(job)
        return answer

    def in_steps(self, steps: Iterator[object]) -> None:
        """Run a long job, given as a generator, so that an alert waits for one step at most."""

        def step() -> None:
            for _ in steps:
                return self.later(step)
            return None

        self.later(step)

    def close(self) -> None:
        """Write what is left, unless the disk has stalled."""
        self._jobs.put(None)
        self._thread.join(STALL_S)

    def _write(self) -> None:
        with self._lock:
            unsaved, self._unsaved = self._unsaved or _Unsaved(), None
        self._store(unsaved)

    def _store(self, unsaved: _Unsaved) -> None:
        # The notifier comes first. Were it second, a power cut in between would leave an alert in
        # the journal of which nobody is ever told.
        for message in unsaved.messages:
            mine = message.unit == self.store.drive.unit_id
            if self._notifier and mine and isinstance(message, AlertMessage):
                _survive(partial(self._notifier.alert, message))
        self.store.save(unsaved.messages, unsaved.notes, unsaved.blocks)

    def _work(self) -> None:
        while True:
            try:
                job = self._jobs.get(
                    timeout=self.delivery.next_retry_s() if self.delivery else None
                )
            except queue.Empty:
                self.later()
                continue
            if job is None:
                return self.store.close()
            self._busy_since = time.monotonic()
            _survive(job)
            if self.delivery:
                _survive(self.delivery.send)
            self._busy_since = math.inf


def _survive(job: Callable[[], object]) -> None:
    try:
        job()
    except Exception:  # later alerts depend on this thread
        log.exception("the journal's thread failed at one job")
