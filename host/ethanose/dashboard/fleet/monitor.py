"""Messages in, the fleet's condition out."""

import logging
import threading
import time
from collections.abc import Callable

from ethanose.dashboard.fleet.sensors import ailments
from ethanose.dashboard.fleet.units import Row, Unit
from ethanose.dashboard.history.exposures import Received
from ethanose.dashboard.store.database import Store
from ethanose.errors import EthanoseError
from ethanose.messaging import payloads, topics
from ethanose.messaging.payloads import AlertMessage, Message, Telemetry, UnitState, Verdict
from ethanose.messaging.presence import sent_s

log = logging.getLogger(__name__)

MOST_UNITS = 20_000
_KINDS: dict[str, type[Message]] = {
    "alerts": AlertMessage,
    "state": UnitState,
    "windows": Telemetry,
    "verdict": Verdict,
}
FILTERS = [f"{topics.ROOT}/{topics.ANY}/{leaf}" for leaf in ("status", *_KINDS)]


class Monitor:
    """The MQTT client's thread calls `receive`; the web server's reads, holding `lock`."""

    def __init__(self, store: Store, clock: Callable[[], float] = time.time) -> None:
        self.store, self.clock = store, clock
        self.lock = threading.Lock()
        self.units = {name: self._unit(name, seen_s) for name, seen_s in store.last_seen().items()}
        self.revision = 0  # rises with each change that a page should show at once
        self.received = self.dropped = 0
        self.last_dropped = ""
        self.storage_problem: str | None = None

    def receive(self, topic: str, payload: bytes, retained: bool) -> None:
        """Raises if an alert could not be stored, so that the broker sends it again."""
        now_s = self.clock()
        self.received += 1
        try:
            name, leaf = topics.split(topic)
            if not payload:  # how a retained message is wiped from the broker
                return
            message = None if leaf == "status" else payloads.decode(_KINDS[leaf], payload)
            if message and message.unit != name:
                raise EthanoseError(f"it claims to come from {message.unit!r}")
        except EthanoseError as error:
            self._drop(topic, error)
            return
        if isinstance(message, AlertMessage):
            self._keep(message, now_s)
        try:
            with self.lock:
                self._apply(name, message or payload, retained, now_s)
        except EthanoseError as error:
            self._drop(topic, error)

    def reconnected(self) -> None:
        """Statuses from before may be out of date; the broker is about to send those it has."""
        with self.lock:
            for unit in self.units.values():
                unit.presence.online = None

    def rows(self, connected: bool) -> list[Row]:
        """The units, those that need attention first."""
        now_s, waiting = self.clock(), self.store.waiting()
        overdue_s = self.store.settings.overdue_hours * 3600
        rows = []
        with self.lock:
            for unit in self.units.values():
                condition = unit.condition(now_s, overdue_s, connected)
                verdict = unit.verdict and unit.current_verdict(now_s, condition)
                rows.append(Row(unit, condition, waiting.get(unit.name, 0), verdict))
        return sorted(rows, key=Row.urgency)

    def remove(self, name: str) -> None:
        with self.lock:
            self.store.remove_unit(name)
            self.units.pop(name, None)

    def tidy(self) -> None:
        """Save when each unit was last seen, and delete what has passed the retention period."""
        try:
            with self.lock:
                self.store.save_last_seen({name: unit.seen_s for name, unit in self.units.items()})
            self.store.expire(self.clock())
        except EthanoseError as error:
            log.error("%s", error)

    def _keep(self, alert: AlertMessage, now_s: float) -> None:
        try:
            self.store.add(alert, now_s)
            self.storage_problem = None
        except EthanoseError as error:
            self.storage_problem = str(error)
            raise
        finally:
            self.revision += 1

    def _drop(self, topic: str, error: EthanoseError) -> None:
        self.dropped += 1
        self.last_dropped = f"{topic[:100]}: {str(error)[:200]}"

    def _unit(self, name: str, seen_s: float | None = None) -> Unit:
        unit = Unit(name, seen_s)
        unit.presence.status_s = self.clock()
        return unit

    def _apply(self, name: str, message: Message | bytes, retained: bool, now_s: float) -> None:
        unit = self.units.get(name)
        if unit is None:
            if retained and self.store.was_removed(name):
                return
            if len(self.units) >= MOST_UNITS:
                raise EthanoseError(f"one dashboard shows at most {MOST_UNITS:,} units")
            unit = self._unit(name)
        presence = unit.presence
        before = presence.online, presence.state(now_s), unit.problems
        match message:
            case Telemetry() if not retained:
                presence.hear_window(message, now_s)
                unit.traces.add(message)
                unit.seen_s = now_s
            case UnitState():
                presence.hear_state(message, retained, now_s)
                unit.problems = ailments(message)
                unit.seen_s = max(unit.seen_s or 0, presence.reported_s or 0) or None
            case Verdict():
                if unit.verdict is None or unit.verdict.level is not message.level:
                    self.revision += 1
                unit.verdict, unit.verdict_s = message, sent_s(message, retained, now_s) or 0
            case AlertMessage():
                happened_s = Received(message, now_s).happened_s or 0
                unit.seen_s = max(unit.seen_s or 0, min(happened_s, now_s)) or None
            case bytes():
                presence.hear_status(message, now_s)
        self.units[name] = unit
        if before != (presence.online, presence.state(now_s), unit.problems):
            self.revision += 1
