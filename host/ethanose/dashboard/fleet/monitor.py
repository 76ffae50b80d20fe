"""Messages in, the fleet's condition out."""

import threading
import time
from collections.abc import Callable
from operator import attrgetter

from ethanose.dashboard.fleet.capture import Capture
from ethanose.dashboard.fleet.conditions import Condition
from ethanose.dashboard.fleet.rows import Row
from ethanose.dashboard.fleet.traces import windows_kept
from ethanose.dashboard.fleet.units import Unit
from ethanose.dashboard.history.drives import Drive
from ethanose.dashboard.history.exposures import Received
from ethanose.dashboard.store import Store
from ethanose.errors import EthanoseError
from ethanose.messaging import payloads, topics
from ethanose.messaging.dispatch import Dispatcher
from ethanose.messaging.payloads import (
    OUTBOX,
    AlertMessage,
    DriveSummary,
    EvidencePart,
    Message,
    OutboxMessage,
    RecordingPart,
    Telemetry,
    UnitState,
    Verdict,
)
from ethanose.messaging.presence import sent_s
from ethanose.notifying.notifier import Notifier

MOST_UNITS = 50_000
ROWS_FRESH_S = 2.0  # a row is worked out again after this long, or as soon as its unit has news
_LARGE_FLEET = 10_000  # above this, the rows stay fresh for twice as long
_KINDS: dict[str, type[Message]] = {
    "windows": Telemetry,
    "state": UnitState,
    "verdict": Verdict,
    **OUTBOX,
}
FILTERS = [topics.of(topics.ANY, leaf) for leaf in (*_KINDS, "status", "replies")]
DURABLE = [topics.of(topics.ANY, leaf) for leaf in (*OUTBOX, "replies")]


class Backlog:
    """What the monitor has heard, and has left for the housekeeper to store or act on."""

    def __init__(self) -> None:
        self.units: set[str] = set()
        self.captures: dict[tuple[str, str], Capture] = {}
        self.drives: list[Drive] = []  # that a new start of their unit has ended
        self.removed: set[str] = set()  # units that may have retained messages at the broker


class Monitor:
    """The MQTT client's thread calls `receive`. Other threads hold `lock` to use the units."""

    def __init__(
        self,
        store: Store,
        dispatcher: Dispatcher,
        notifier: Notifier | None = None,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self.store, self.dispatcher, self.notifier, self.clock = store, dispatcher, notifier, clock
        self.lock, self.backlog = threading.Lock(), Backlog()
        self.units: dict[str, Unit] = {}
        self.connected_s = clock()
        for name, seen_s, kept in store.units.all():
            self.units[name] = Unit(name, self.connected_s, seen_s, kept.silent, kept.gaps)
            if kept.report:
                self.units[name].remember(kept.report)
        self.revision = 0  # rises with each change that a page should show at once
        self.received = self.dropped = 0
        self.last_dropped = ""
        self.storage_problem: str | None = None
        self._rows_lock = threading.Lock()
        self._rows: dict[str, Row] = {}
        self._rows_as_of: tuple[float, bool] | None = None
        self._changed: set[str] = set()

    def receive(self, topic: str, payload: bytes, retained: bool) -> None:
        """Raises if something could not be stored, so that the broker sends it again."""
        now_s = self.clock()
        self.received += 1
        try:
            name, leaf = topics.split(topic)
            if not payload:  # how a retained message is wiped from the broker
                return
            if leaf == "replies":
                self.dispatcher.replied(name, payload)
                return
            message = None if leaf == "status" else payloads.decode(_KINDS[leaf], payload)
            if message and message.unit != name:
                raise EthanoseError(f"it claims to come from {message.unit!r}")
        except EthanoseError as error:
            self._drop(topic, error)
            return
        news = isinstance(message, OutboxMessage) and self._keep(message, now_s)
        try:
            with self.lock:
                unit = self.units.get(name) or self._admit(name, message, retained, news, now_s)
                if unit:
                    self._apply(unit, message or payload, retained, now_s)
                    self.units[name] = unit
        except EthanoseError as error:
            self._drop(topic, error)
            return
        if isinstance(message, UnitState) and unit and not retained:
            self.dispatcher.heard(message)
            if self.notifier:
                self.notifier.state(message)

    def reconnected(self) -> None:
        """Nothing that was heard before counts as current until the unit is heard again."""
        with self.lock:
            self.connected_s = self.clock()
            for unit in self.units.values():
                unit.presence.reconnected()
                unit.heard_s = None
        self.changed()

    def changed(self, name: str | None = None) -> None:
        """Have the pages show a change to one unit, or to any of them."""
        if name is None:
            self._rows_as_of = None
        else:
            self._changed.add(name)
        self.revision += 1

    def rows(self, connected: bool) -> list[Row]:
        """The units, with those that need attention first.

        Working out a large fleet's rows takes a while, and messages do not wait for it. A unit that
        changes meanwhile is marked, so its row is put right at the next call.
        """
        with self._rows_lock:
            fresh_s = ROWS_FRESH_S * (2 if len(self.units) > _LARGE_FLEET else 1)
            with self.lock:
                now_s, as_of = self.clock(), self._rows_as_of
                changed, self._changed = self._changed, set()
                if as_of and as_of[1] == connected and 0 <= now_s - as_of[0] < fresh_s:
                    units = [self.units[name] for name in changed & self.units.keys()]
                else:
                    self._rows, self._rows_as_of = {}, (now_s, connected)
                    units = list(self.units.values())
            overdue_s = self.store.settings.overdue_hours * 3600
            connected_s = self.connected_s if connected else None
            exposures, drives = self.store.exposures.waiting, self.store.drives.waiting
            for unit in units:
                waiting = exposures.get(unit.name, 0), drives.get(unit.name, 0)
                self._rows[unit.name] = row = Row(unit, now_s, overdue_s, connected_s, *waiting)
                if row.condition is Condition.SILENT and not unit.silent:
                    with self.lock:
                        unit.silent = unit.is_late(now_s, self.connected_s)
                        self.backlog.units.add(unit.name)
            return sorted(self._rows.values(), key=attrgetter("urgency"))

    def remove(self, name: str) -> None:
        """Erase a unit and all that is kept of it. It returns only with a new drive or alert."""
        with self.lock:
            report = self.units[name].presence.report if name in self.units else None
            self.store.erase.bar_unit(name, report.boot_id if report else "")
            self.units.pop(name, None)
            self.backlog.removed.add(name)
            self.changed()
        self.store.erase.unit(name)
        self.dispatcher.forget(name)
        if self.notifier:
            self.notifier.forget(name)

    def _keep(self, message: OutboxMessage, now_s: float) -> bool:
        """Store it. Returns whether it was an alert that had not been seen before."""
        store, news = self.store, False
        try:
            if isinstance(message, AlertMessage):
                if self.notifier and not store.exposures.was_deleted(message):
                    self.notifier.alert(message)  # first, so that a crash cannot lose it
                news = store.exposures.add(message, now_s)
            elif message.unit not in self.units and store.units.was_removed(message.unit):
                pass
            elif isinstance(message, EvidencePart):
                store.parts.add_evidence(message, now_s)
            elif isinstance(message, RecordingPart):
                store.parts.add_recording(message, now_s)
            elif isinstance(message, DriveSummary):
                drive = Drive.summarised(message, now_s, self._counts(message))
                store.drives.add(drive, now_s)
            self.storage_problem = None
        except EthanoseError as error:
            self.storage_problem = str(error)
            self.revision += 1
            raise
        return news

    def _counts(self, summary: DriveSummary) -> bool:
        """Whether the drive ended in an exposure that was no test, and that is not deleted."""
        if summary.open_exposure_id is None:
            return False
        key = summary.unit, summary.open_exposure_id
        exposure = self.store.exposures.get(*key)
        return not (exposure.latest.test if exposure else self.store.exposures.is_gone(*key))

    def _admit(
        self, name: str, message: Message | None, retained: bool, news: bool, now_s: float
    ) -> Unit | None:
        if not news and self.store.units.was_removed(name):
            state = message if isinstance(message, UnitState) else None
            if not state or retained or self.store.units.was_removed_during(name, state.boot_id):
                if state or message is None:
                    self.backlog.removed.add(name)
                return None
        if len(self.units) >= MOST_UNITS:
            raise EthanoseError(f"one dashboard shows at most {MOST_UNITS:,} units")
        self.backlog.removed.discard(name)
        self.backlog.units.add(name)
        self.changed(name)
        return Unit(name, now_s)

    def _apply(self, unit: Unit, message: Message | bytes, retained: bool, now_s: float) -> None:
        if isinstance(message, Telemetry):
            if not retained:
                self._hear_window(unit, message, now_s)
        elif isinstance(message, UnitState):
            self._hear_state(unit, message, retained, now_s)
        elif isinstance(message, Verdict):
            if unit.verdict is None or unit.verdict.level is not message.level:
                self.changed(unit.name)
            unit.verdict, unit.verdict_s = message, sent_s(message, retained, now_s) or 0
        elif isinstance(message, OutboxMessage):
            unit.gaps.hear(message)
            if isinstance(message, AlertMessage):
                happened_s = Received(message, now_s).happened_s or 0
                unit.seen_s = max(unit.seen_s or 0, min(happened_s, now_s)) or None
                if unit.capture and unit.capture.exposure_id == message.exposure_id:
                    self._capture(unit, message.exposure_id)  # its windows overtook the alert
            self._note_news(unit)
        elif isinstance(message, bytes):
            unit.presence.hear_status(message, now_s)
            if unit.presence.online and not retained:
                unit.heard_s = now_s
            self._note_news(unit)

    def _hear_window(self, unit: Unit, window: Telemetry, now_s: float) -> None:
        report, before, was_silent = unit.presence.report, unit.presence.state(now_s), unit.silent
        # Release 0.1.0 names the open exposure only in its state.
        same_drive = report and report.boot_id == window.boot_id and window.seq > report.seq
        exposure_id = window.exposure_id or (report.exposure_id if report and same_drive else None)
        if exposure_id:
            self._capture(unit, exposure_id).hear_window(window, report, unit.traces)
        unit.hear_window(window, now_s, windows_kept(len(self.units)))
        if was_silent or (before is None and unit.presence.state(now_s)):
            self._note_news(unit)

    def _hear_state(self, unit: Unit, report: UnitState, retained: bool, now_s: float) -> None:
        presence, before = unit.presence, unit.presence.report
        was = presence.state(now_s), unit.silent, before and _gist(before)
        new_drive = before and before.boot_id != report.boot_id
        ended = unit.drive(ended=True) if new_drive and unit.heard_state else None
        unit.hear_state(report, retained, now_s)
        unit.gaps.hear_state(report)
        if ended and not presence.other_unit(now_s):
            self.backlog.drives.append(ended)
        if report.exposure_id:
            self._capture(unit, report.exposure_id).hear_state(report)
        elif not presence.other_unit(now_s):
            unit.capture = None
        if was != (presence.state(now_s), unit.silent, _gist(report)):
            self._note_news(unit)
        self._changed.add(unit.name)

    def _capture(self, unit: Unit, exposure_id: str) -> Capture:
        key = unit.name, exposure_id
        if unit.capture is None or unit.capture.exposure_id != exposure_id:
            unit.capture = self.backlog.captures.get(key) or Capture(exposure_id)
        self.backlog.captures[key] = unit.capture
        return unit.capture

    def _note_news(self, unit: Unit) -> None:
        self.backlog.units.add(unit.name)
        self.changed(unit.name)

    def _drop(self, topic: str, error: EthanoseError) -> None:
        self.dropped += 1
        self.last_dropped = f"{topic[:100]}: {str(error)[:200]}"


def _gist(report: UnitState) -> tuple[object, ...]:
    """What a heartbeat leaves as it was, so that a state is stored only when it is news."""
    upkeep = report.sensors, report.faults, report.model, report.last_swab, report.learning
    return report.boot_id, report.state, report.fault, report.exposure_id, report.sent, *upkeep
