"""Listens to cars and their drivers' scores, and publishes a verdict for each car."""

import logging
import math
import threading
import time
import uuid
from collections import defaultdict
from collections.abc import Callable, Collection
from concurrent.futures import Future
from typing import Self

from ethanose.errors import EthanoseError
from ethanose.impairment.fusion.rule import CABIN, Case
from ethanose.messaging import payloads, topics
from ethanose.messaging.broker import Broker
from ethanose.messaging.client import Client
from ethanose.messaging.clock import clock_synced
from ethanose.messaging.payloads import ImpairmentScore, UnitState, Verdict
from ethanose.messaging.presence import Presence, sent_s

log = logging.getLogger(__name__)

VALID_S = 120.0  # so that a verdict does not outlive this service for long
TICK_S = 0.25


class Fuser:
    """Works from its own threads inside a `with` block. With no `units`, it serves them all.

    Verdicts are never retained, because one left on the broker would outlive its evidence.
    """

    def __init__(
        self,
        broker: Broker,
        units: Collection[str] = (),
        on_change: Callable[[Verdict], object] = lambda _: None,
    ) -> None:
        filters = [
            topic
            for unit in [topics.check_name(unit) for unit in units] or [topics.ANY]
            for topic in (topics.status(unit), topics.state(unit), topics.impairment(unit, "+"))
        ]
        self.client = Client(
            broker,
            f"ethanose-fuse-{uuid.uuid4().hex[:8]}",
            subscriptions=dict.fromkeys(filters, self._receive),
            on_connect=self._reconnected,
        )
        self._on_change = on_change
        self._cases: defaultdict[str, Case] = defaultdict(Case)
        self._due_s: dict[str, float] = {}
        self._said: dict[str, str] = {}
        self._problem: str | None = None
        self._lock, self._stopping = threading.Lock(), threading.Event()
        self._thread = threading.Thread(target=self._keep_judging, daemon=True)

    def __enter__(self) -> Self:
        self.client.start()
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join()
        self.client.close()

    def _receive(self, topic: str, payload: bytes, retained: bool) -> None:
        try:
            with self._lock:
                self._hear(*topics.split(topic), payload, retained)
        except EthanoseError as error:
            self._warn(f"dropped a message on {topic!r}: {error}")

    def _hear(self, unit: str, leaf: str, payload: bytes, retained: bool) -> None:
        if not payload:
            # The dashboard wipes a unit's retained status and state when the unit is removed.
            if leaf in ("status", "state"):
                for known in (self._cases, self._due_s, self._said):
                    known.pop(unit, None)
            return
        case, now_s, is_news = self._cases[unit], time.time(), leaf == "state"
        if leaf == "status":
            case.cabin.hear_status(payload, now_s)
        elif leaf == "state":
            case.cabin.hear_state(payloads.decode(UnitState, payload), retained, now_s)
        else:
            score, is_news = payloads.decode(ImpairmentScore, payload), not retained
            if score.source == CABIN or (score.unit, f"impairment/{score.source}") != (unit, leaf):
                raise EthanoseError("its unit or source is not that of its topic")
            if (sent := sent_s(score, retained, now_s)) is not None:
                case.hear_score(score, sent)
        # A removed unit can leave a last will or an old score behind. A verdict on those alone
        # would bring it back to the dashboard.
        if is_news or unit in self._due_s:
            self._due_s[unit] = 0

    def _reconnected(self) -> None:
        """Forget the cabins. The broker sends their states again, unless they were removed."""
        with self._lock:
            for case in self._cases.values():
                case.cabin = Presence()
            soon_s = time.time() + 1
            self._due_s = {unit: soon_s for unit in self._due_s if self._cases[unit].scores}

    def _keep_judging(self) -> None:
        while not self._stopping.wait(TICK_S):
            now_s, synced = time.time(), clock_synced()
            with self._lock:
                due = [unit for unit, due_s in self._due_s.items() if due_s <= now_s]
                verdicts = [self._judge(unit, now_s, synced) for unit in due]
            for verdict in verdicts if self.client.connected else ():
                sent = self.client.deliver(topics.verdict(verdict.unit), payloads.encode(verdict))
                sent.add_done_callback(self._check)
                if self._said.get(verdict.unit) != verdict.explanation:
                    self._said[verdict.unit] = verdict.explanation
                    self._on_change(verdict)

    def _judge(self, unit: str, now_s: float, synced: bool) -> Verdict:
        level, explanation, evidence, holds_s = self._cases[unit].judge(now_s)
        valid_s = VALID_S if holds_s is None else min(holds_s, VALID_S)
        # A parked car gets one last verdict, and then none until there is news.
        self._due_s[unit] = now_s + (math.inf if holds_s is None else min(holds_s, VALID_S * 0.75))
        return Verdict(
            unit=unit,
            clock_synced=synced,
            level=level,
            explanation=explanation,
            evidence=evidence,
            valid_s=valid_s,
        )

    def _check(self, sent: Future[None]) -> None:
        if error := sent.exception():
            self._warn(str(error))

    def _warn(self, problem: str) -> None:
        if problem != self._problem:
            log.warning("%s", problem)
        self._problem = problem
