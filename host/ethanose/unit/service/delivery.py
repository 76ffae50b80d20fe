"""Sending the outbox to the broker.

A message is written before it is sent, and is marked as delivered only once the broker has accepted
it. Each topic has a queue of its own, and nothing is sent while an alert waits.
"""

import logging
import math
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from itertools import takewhile

from ethanose.messaging.client import Refused
from ethanose.messaging.payloads import OUTBOX, RESENDABLE, OutboxMessage, Resend
from ethanose.unit.journal.recovery import Store
from ethanose.unit.service.uplink import Uplink

log = logging.getLogger(__name__)

ALERTS_AT_ONCE = 10
OTHERS_AT_ONCE = 2  # few, since a new alert has to share a slow link with them
FIRST_RETRY_S, LAST_RETRY_S = 1.0, 300.0
_HOUR_S = 3600.0


@dataclass
class _Queue:
    leaf: str | None  # None: the messages that were raised under another unit id
    in_flight: dict[str, Future[None]] = field(default_factory=dict)
    refusal: str | None = None
    retry_at: float = 0.0
    retry_s: float = FIRST_RETRY_S
    resent: int = 0  # at subscribers' request, in the hour that began at `counted_from`
    counted_from: float = -math.inf


class Delivery:
    """Runs on the journal's thread, to which `later` hands a job. Others may read `refusal`."""

    def __init__(
        self, store: Store, uplink: Uplink, later: Callable[[Callable[[], object]], object]
    ) -> None:
        self._store, self._uplink, self._later = store, uplink, later
        self._queues = {leaf: _Queue(leaf) for leaf in (*OUTBOX, None)}
        self._requests: dict[str, Resend] = {}

    @property
    def refusal(self) -> str | None:
        return next((each.refusal for each in self._queues.values() if each.refusal), None)

    @property
    def busy(self) -> bool:
        return any(each.in_flight for each in self._queues.values())

    def next_retry_s(self) -> float | None:
        """How long until a queue that is being held back may be tried again."""
        waits_s = (each.retry_at - time.monotonic() for each in self._queues.values())
        return min((each for each in waits_s if 0 < each < math.inf), default=None)

    def send(self) -> None:
        """Send from the most urgent queue that has something."""
        for queue in self._queues.values():
            if queue.in_flight or not self._uplink.client.connected:
                return
            if time.monotonic() < queue.retry_at:
                if queue.leaf == "alerts":
                    return
            elif messages := self._next_of(queue):
                queue.in_flight = {each.id: self._uplink.deliver(each) for each in messages}
                for answer in queue.in_flight.values():
                    answer.add_done_callback(partial(self._answered, queue))
                return
            else:
                queue.refusal = None  # what was refused has made way for newer samples

    def ask_to_resend(self, request: Resend) -> None:
        """For any thread. A request that comes while another waits takes its place."""
        waiting, self._requests[request.topic] = request.topic in self._requests, request
        if not waiting:
            self._later(lambda: self._resend(self._requests.pop(request.topic)))

    def _resend(self, request: Resend) -> None:
        """Anyone may ask, so there is a limit to the mobile data that requests can use."""
        queue, now = self._queues[request.topic], time.monotonic()
        if now - queue.counted_from >= _HOUR_S:
            queue.counted_from, queue.resent = now, 0
        numbers = request.numbers[: RESENDABLE - queue.resent]
        queue.resent += self._store.send_again(request.journal_id, request.topic, numbers)

    def _next_of(self, queue: _Queue) -> list[OutboxMessage]:
        if queue.leaf is None:
            return self._store.outbox_of_others()
        at_once = ALERTS_AT_ONCE if queue.leaf == "alerts" else OTHERS_AT_ONCE
        return self._store.outbox(queue.leaf, 1 if queue.refusal else at_once)

    def _answered(self, queue: _Queue, _: Future[None]) -> None:
        self._later(partial(self._settle, queue))

    def _settle(self, queue: _Queue) -> None:
        sent = queue.in_flight
        if not all(answer.done() for answer in sent.values()):
            return
        queue.in_flight = {}
        if accepted := list(takewhile(lambda id_: sent[id_].exception() is None, sent)):
            queue.refusal, queue.retry_s = None, FIRST_RETRY_S
            self._store.save(delivered=accepted)
        if error := next(filter(None, (answer.exception() for answer in sent.values())), None):
            self._hold_back(queue, error)

    def _hold_back(self, queue: _Queue, error: BaseException) -> None:
        """Some brokers refuse by hanging up, so only alerts are retried at once after that."""
        if queue.leaf is None:
            queue.retry_at = math.inf
            log.warning("messages raised under another unit id stay in the journal: %s", error)
            return
        if isinstance(error, Refused):
            queue.refusal = f"{error}; the {queue.leaf} wait in the outbox"
        elif queue.leaf == "alerts":
            return
        queue.retry_at = time.monotonic() + queue.retry_s
        queue.retry_s = min(2 * queue.retry_s, LAST_RETRY_S)
