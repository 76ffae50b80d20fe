"""The thread that waits on the disk and the broker, so that sampling never does.

An alert is written before it is sent, and marked only once the broker has accepted it.
"""

import logging
import math
import queue
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from datetime import datetime
from itertools import takewhile
from typing import TypeVar

from msgspec.structs import replace

from ethanose.detection import Samples
from ethanose.messaging.client import Refused
from ethanose.messaging.payloads import AlertMessage
from ethanose.unit.journal.recovery import Store
from ethanose.unit.service.uplink import Uplink

log = logging.getLogger(__name__)
T = TypeVar("T")

IN_FLIGHT = 10
FIRST_RETRY_S, LAST_RETRY_S = 1.0, 300.0  # after a refusal
STALL_S = 20.0
MAX_BACKLOG = 200  # minutes of samples that wait for a stalled disk


class Delivery:
    """Every public method returns at once, except `close`."""

    def __init__(self, store: Store, uplink: Uplink | None) -> None:
        self.refusal: str | None = None
        self._store, self._uplink = store, uplink
        self._jobs: queue.SimpleQueue[Callable[[], object] | None] = queue.SimpleQueue()
        self._sending = False
        self._retry_at, self._retry_s = 0.0, FIRST_RETRY_S
        self._busy_since = math.inf
        self._thread = threading.Thread(target=self._work, name="delivery", daemon=True)
        self._thread.start()

    @property
    def disk_fault(self) -> str | None:
        if time.monotonic() - self._busy_since > STALL_S:
            return "the disk has stopped answering, and alerts wait for it; replace the card"
        return self._store.fault

    def post(self, alert: AlertMessage, notes: Mapping[str, bytes]) -> None:
        self._jobs.put(lambda: self._store.save([alert], notes))

    def keep(self, notes: Mapping[str, bytes], blocks: Sequence[Samples] = ()) -> None:
        if not blocks or self._jobs.qsize() < MAX_BACKLOG:
            self._jobs.put(lambda: self._store.save(notes=notes, blocks=blocks))

    def date(self, wall_at: Callable[[float], datetime]) -> None:
        """The clock has been set: give this drive and its waiting alerts their true times."""

        def correct() -> None:
            store = self._store
            store.drive = replace(store.drive, started=wall_at(0))
            store.save(
                replace(alert, time=wall_at(alert.time_s), clock_synced=True)
                for alert in store.outbox(boot_id=store.drive.boot_id)
                if not alert.clock_synced
            )

        self._jobs.put(correct)

    def nudge(self) -> None:
        """Look at the outbox. A refusal still waits its turn: some brokers hang up after each."""
        self._jobs.put(_nothing)

    def waiting(self) -> Future[int]:
        """How many alerts are in the outbox, after the work given so far."""
        return self.do(lambda: len(self._store.outbox()))

    def do(self, work: Callable[[], T]) -> Future[T]:
        """Run other work that needs the disk."""
        answer: Future[T] = Future()

        def job() -> None:
            try:
                answer.set_result(work())
            except Exception as error:
                answer.set_exception(error)

        self._jobs.put(job)
        return answer

    def close(self) -> None:
        """Write what is left, unless the disk has stalled."""
        self._jobs.put(None)
        self._thread.join(STALL_S)

    def _work(self) -> None:
        while True:
            wait_s = self._retry_at - time.monotonic()
            try:
                job = self._jobs.get(timeout=wait_s if wait_s > 0 else None)
            except queue.Empty:
                job = _nothing
            if job is None:
                return self._store.close()
            self._busy_since = time.monotonic()
            try:
                job()
                self._send()
            except Exception:  # later alerts depend on this thread
                log.exception("the journal's thread failed at one job")
            self._busy_since = math.inf

    def _send(self) -> None:
        if self._sending or time.monotonic() < self._retry_at:
            return
        if not (self._uplink and self._uplink.client.connected):
            return
        if alerts := self._store.outbox(1 if self.refusal else IN_FLIGHT):
            self._sending = True
            sent = {alert.id: self._uplink.alert(alert) for alert in alerts}
            for answer in sent.values():
                answer.add_done_callback(lambda _: self._jobs.put(lambda: self._settle(sent)))

    def _settle(self, sent: dict[str, Future[None]]) -> None:
        if not sent or not all(answer.done() for answer in sent.values()):
            return
        accepted = list(takewhile(lambda id_: sent[id_].exception() is None, sent))
        errors = [error for answer in sent.values() if (error := answer.exception())]
        sent.clear()
        self._sending = False
        if accepted:
            self.refusal, self._retry_s = None, FIRST_RETRY_S
            self._store.save(delivered=accepted)
        if errors and isinstance(errors[0], Refused):
            self.refusal = f"{errors[0]}; alerts wait in the outbox"
            self._retry_at = time.monotonic() + self._retry_s
            self._retry_s = min(2 * self._retry_s, LAST_RETRY_S)


def _nothing() -> None:
    """A job for the sake of the look at the outbox that follows each one."""
