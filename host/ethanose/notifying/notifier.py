"""Events in, notifications out: each is on disk before it is sent, and is tried until it arrives.

Each destination has a thread and a child process of its own, and both exist only while something
waits for it. Several send at once, so one that is slow holds up no other.
"""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from concurrent import futures
from pathlib import Path
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from ethanose.detection import State
from ethanose.errors import EthanoseError
from ethanose.messaging.payloads import AlertMessage, UnitState
from ethanose.notifying import notices
from ethanose.notifying.destinations import Destination, read_destinations
from ethanose.notifying.notices import Notice
from ethanose.notifying.outbox import Outbox
from ethanose.notifying.sending import Sender

log = logging.getLogger(__name__)

BLIND_S = 30.0  # a fault that passes sooner, as when the engine cranks, is not worth a message
FIRST_RETRY_S, LAST_RETRY_S = 2.0, 120.0
REREAD_S = 10.0  # how soon a change to the file of URLs is noticed
CLOSE_S = 3.0  # for a notification that is on its way, which would otherwise be sent again
MOST_PROCESSES = 4  # at one time. Each takes 50 MB, and a Pi Zero 2 W has 512 MB
_TURNS = threading.Semaphore(MOST_PROCESSES)


class Status(Struct, frozen=True):
    """One destination, as a page or `doctor` may show it."""

    name: str
    problem: str | None  # why the last attempt failed
    waiting: int = 0


class Notifier:
    """Its methods are for any thread. They may wait for the disk, but only `test` for the network.

    `link(unit, exposure_id)` gives the address of the page that a notification points to.
    """

    def __init__(
        self,
        notify_file: Path,
        state_dir: Path,
        every_raised: bool = False,
        link: Callable[[str, str | None], str] | None = None,
    ) -> None:
        self.every_raised = every_raised
        self._file, self._link, self._outbox = notify_file, link, Outbox(state_dir)
        self._destinations: list[Destination] = []
        self._file_problem: str | None = None
        self._outcomes = self._outbox.outcomes() if self._outbox.exists() else {}
        self._last_told: dict[str, str] = {}  # by unit: an event that is reported over and over
        self._lock = threading.Lock()
        self._threads: dict[bytes, threading.Thread] = {}
        self._senders: set[Sender] = set()
        self._started, self._closing = False, threading.Event()
        self._read_file()

    def alert(self, alert: AlertMessage) -> None:
        """Call this before the alert is stored or acknowledged, so that a crash loses nothing."""
        # A new dashboard asks each unit for its history, which is not news. An alert that was
        # missed later on is, however long it took to fetch.
        if not (alert.resent and alert.time.timestamp() < self._outbox.made_s()):
            self._tell(notices.of_alert(alert, self.every_raised))

    def cut_off(self, latest: AlertMessage) -> None:
        self._tell(notices.of_cut_off(latest))

    def state(self, state: UnitState) -> None:
        if state.state is State.FAULT and state.time_s - (state.since_s or 0.0) >= BLIND_S:
            self._tell_if_new(notices.of_blindness(state))

    def overdue(self, unit: str, seen_s: float) -> None:
        self._tell_if_new(notices.of_absence(unit, seen_s))

    def forget(self, unit: str, exposure_id: str | None = None) -> None:
        """Erase the notifications about a unit, or one of its exposures, that still wait."""
        self._outbox.forget(unit, exposure_id)

    @property
    def problem(self) -> str | None:
        """What needs mending, in words that hold no secret. Reading this does no I/O."""
        failing = [
            f"notifications to {each.name} fail: {problem}"
            for each in self._destinations
            if (problem := self._outcomes.get(each.id))
        ]
        return ". ".join(filter(None, [self._file_problem, *failing, self._outbox.problem])) or None

    def statuses(self) -> list[Status]:
        """Each destination, after the file of URLs itself if that cannot be used."""
        found = [Status(self._file.name, self._file_problem)] if self._file_problem else []
        # `doctor` runs as root, and must not make a file that the unit then cannot write.
        in_use = self._started or self._outbox.exists()
        for each in self._destinations:
            waiting = self._count(each) if in_use else 0
            found.append(Status(each.name, self._outcomes.get(each.id), waiting))
        return found

    def test(self) -> list[Status]:
        """Send a test to every destination now, and wait for the results."""
        self._read_file()
        destinations = self._destinations
        for destination, result in zip(destinations, send_test(destinations), strict=True):
            self._note(destination, result.problem)
        return self.statuses()

    def start(self) -> Self:
        self._started = True
        self._wake()
        threading.Thread(target=self._watch_file, name="notify-file", daemon=True).start()
        return self

    __enter__ = start

    def close(self, wait_s: float = 0.0) -> None:
        """Stop, after up to `wait_s` for what waits. The rest is sent after the next start."""
        self._join(wait_s)
        self._closing.set()
        self._join(CLOSE_S)
        for sender in list(self._senders):
            sender.abort()
        self._join(CLOSE_S)

    def __exit__(self, *_: object) -> None:
        self.close()

    def _join(self, wait_s: float) -> None:
        until = time.monotonic() + wait_s
        for thread in list(self._threads.values()):
            thread.join(max(0.0, until - time.monotonic()))

    def _count(self, destination: Destination) -> int:
        return self._outbox.count_for(destination.id)

    def _tell_if_new(self, notice: Notice) -> None:
        if self._last_told.get(notice.unit) != notice.event:
            self._last_told[notice.unit] = notice.event
            self._tell(notice)

    def _tell(self, notice: Notice | None) -> None:
        # With an empty file there is nobody to tell, and whoever is added later needs no history.
        if notice and (self._destinations or self._file_problem):
            if self._link:
                link = self._link(notice.unit, notice.exposure_id)
                notice = replace(notice, body=f"{notice.body}\n{link}")
            self._outbox.add(notice)
            self._wake()

    def _read_file(self) -> bool:
        """Whether the destinations have changed. A broken file leaves the last good ones in use."""
        before = self._destinations
        try:
            self._destinations, self._file_problem = read_destinations(self._file), None
        except EthanoseError as error:
            self._file_problem = str(error)
        return self._destinations != before

    def _watch_file(self) -> None:
        while not self._closing.wait(REREAD_S):
            if self._read_file():
                self._drop_delivered()
                self._wake()

    def _wake(self) -> None:
        with self._lock:
            for each in self._destinations:
                if self._started and each.id not in self._threads and self._has_work(each):
                    thread = threading.Thread(target=self._serve, args=[each.id], daemon=True)
                    self._threads[each.id] = thread
                    thread.start()

    def _has_work(self, destination: Destination) -> bool:
        """A new URL is also work: it is checked at once, so a typing error shows before a need."""
        return not self._closing.is_set() and (
            destination.id not in self._outcomes or self._count(destination) > 0
        )

    def _serve(self, id_: bytes) -> None:
        retry_s = FIRST_RETRY_S
        while True:
            with self._lock:
                destination = next((each for each in self._destinations if each.id == id_), None)
                if destination is None or not self._has_work(destination):
                    del self._threads[id_]
                    return
            try:
                with _TURNS:
                    if not self._closing.is_set():
                        self._send_waiting(destination)
                retry_s = FIRST_RETRY_S
            except Exception as error:  # every later notification depends on this thread
                if not self._closing.is_set():
                    known = isinstance(error, EthanoseError)  # only those hold no secret for sure
                    self._note(destination, str(error) if known else type(error).__name__)
                self._closing.wait(retry_s)
                retry_s = min(2 * retry_s, LAST_RETRY_S)

    def _send_waiting(self, destination: Destination) -> None:
        sender = Sender(destination)
        self._senders.add(sender)
        try:
            with sender:
                if destination.id not in self._outcomes:
                    self._note(destination, None)
                while not self._closing.is_set() and (
                    notice := self._outbox.next_for(destination.id)
                ):
                    try:
                        sender.send(notice)
                    except EthanoseError:
                        self._outbox.failed(notice)
                        raise
                    self._outbox.delivered(notice, destination.id)
                    self._note(destination, None)
        finally:
            self._senders.discard(sender)
            self._drop_delivered()

    def _drop_delivered(self) -> None:
        if self._destinations and not self._file_problem:
            self._outbox.drop_delivered([each.id for each in self._destinations])

    def _note(self, destination: Destination, problem: str | None) -> None:
        if self._outcomes.get(destination.id, "untried") != problem:
            if problem:
                log.warning("notifications to %s fail: %s", destination.name, problem)
            self._outbox.note_outcome(destination.id, problem)
            self._outcomes[destination.id] = problem


def send_test(destinations: Sequence[Destination]) -> list[Status]:
    """Send a test to every destination, and say how each went."""

    def attempt(destination: Destination) -> Status:
        try:
            with _TURNS, Sender(destination) as sender:
                sender.send(notices.TEST)
        except EthanoseError as error:
            return Status(destination.name, str(error))
        return Status(destination.name, None)

    with futures.ThreadPoolExecutor(len(destinations) or 1) as pool:
        return list(pool.map(attempt, destinations))
