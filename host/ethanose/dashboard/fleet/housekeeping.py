"""The work that no message should wait for: storing, fetching what was missed, and erasing."""

import logging
from collections.abc import Callable

from msgspec.structs import replace

from ethanose.dashboard.fleet.conditions import Condition
from ethanose.dashboard.fleet.monitor import Backlog, Monitor
from ethanose.dashboard.fleet.units import Unit
from ethanose.dashboard.store.units import Kept
from ethanose.errors import EthanoseError
from ethanose.messaging import payloads, topics
from ethanose.messaging.gaps import OVERTAKEN_S

log = logging.getLogger(__name__)

TICK_S = 0.5
SURVEY_S = 10.0  # between looks at every unit, to find those that went silent or overdue
LAST_SEEN_S = 60.0
ERASING_S = 0.4  # of each tick, while there is something to erase
_UNITS_A_TRANSACTION = 200
_WIPE_AGAIN_S = 10.0  # some brokers hang up at a wipe that they deny, and that must not loop


class Housekeeper:
    """`publish(topic, payload, retain)` sends to the broker, and `connected()` says if it can."""

    def __init__(
        self,
        monitor: Monitor,
        publish: Callable[[str, bytes, bool], object],
        connected: Callable[[], bool],
    ) -> None:
        self._monitor, self._store = monitor, monitor.store
        self._publish, self._connected = publish, connected
        self._surveyed_s = self._seen_saved_s = 0.0
        self._wiped_s: dict[str, float] = {}
        self._to_wipe: set[str] = set()
        # By unit: since when some of its messages have been missing.
        self._gaps_s = {name: 0.0 for name, unit in monitor.units.items() if _has_gaps(unit)}

    def tick(self, last: bool = False) -> None:
        monitor, now_s, connected = self._monitor, self._monitor.clock(), self._connected()
        try:
            if last or abs(now_s - self._surveyed_s) >= SURVEY_S:
                self._surveyed_s = now_s
                self._survey(connected)
            with monitor.lock:
                backlog, monitor.backlog = monitor.backlog, Backlog()
                self._to_wipe = (self._to_wipe | backlog.removed) - monitor.units.keys()
            if connected:
                self._wipe_retained(now_s)
            self._save(backlog, now_s)
            self._chase_gaps(now_s, connected)
            if last or abs(now_s - self._seen_saved_s) >= LAST_SEEN_S:
                self._seen_saved_s = now_s
                self._save_last_seen(now_s, connected)
            if self._store.expire(now_s, ERASING_S):
                monitor.changed()
            else:
                self._store.erase.finish()
        except EthanoseError as error:
            if monitor.storage_problem != str(error):
                log.error("%s", error)
            monitor.storage_problem = str(error)

    def _survey(self, connected: bool) -> None:
        notifier = self._monitor.notifier
        for row in self._monitor.rows(connected):
            if notifier and row.condition is Condition.OVERDUE and row.unit.seen_s:
                notifier.overdue(row.unit.name, row.unit.seen_s)

    def _wipe_retained(self, now_s: float) -> None:
        """Clear the broker of a removed unit, so that no other subscriber shows it either."""
        for name in list(self._to_wipe):
            if now_s - self._wiped_s.get(name, 0) >= _WIPE_AGAIN_S:
                self._wiped_s[name] = now_s
                self._to_wipe.remove(name)
                for topic in topics.state(name), topics.status(name), topics.discovery(name):
                    self._publish(topic, b"", True)

    def _save(self, backlog: Backlog, now_s: float) -> None:
        monitor, store = self._monitor, self._store
        with monitor.lock:
            captured = [
                (*key, capture.take_rows(), capture.progress)
                for key, capture in backlog.captures.items()
            ]
        # Inside a transaction, a unit that is still listed cannot be erased before it is written.
        with store.database.transaction():
            for name, exposure_id, rows, progress in captured:
                if name in monitor.units:
                    store.parts.advance(name, exposure_id, progress)
                    if rows:
                        store.parts.add_live(rows, now_s)
            for drive in backlog.drives:
                if drive.unit in monitor.units:
                    store.drives.add(drive, now_s)
        names = list(backlog.units)
        for start in range(0, len(names), _UNITS_A_TRANSACTION):
            self._save_units(names[start : start + _UNITS_A_TRANSACTION], now_s)
        for name in {*names, *(name for name, _ in backlog.captures)}:
            monitor.changed(name)

    def _save_units(self, names: list[str], now_s: float) -> None:
        monitor, store = self._monitor, self._store
        with monitor.lock:
            units = [monitor.units[name] for name in names if name in monitor.units]
            reports = [unit.presence.report for unit in units]
            kept = [Kept(unit.presence.report, unit.silent, unit.gaps).packed() for unit in units]
            # Only a state that was heard in this run says anything new about its drive.
            drives = [
                unit.drive() if unit.heard_state and not unit.presence.other_unit(now_s) else None
                for unit in units
            ]
            self._gaps_s = {unit.name: now_s for unit in units if _has_gaps(unit)} | self._gaps_s
        cut_off = []
        with store.database.transaction():
            for unit, report, keep, drive in zip(units, reports, kept, drives, strict=True):
                if monitor.units.get(unit.name) is not unit:
                    continue
                store.units.save(unit.name, unit.seen_s, keep)
                if drive and report:
                    key = unit.name, report.exposure_id or ""
                    if drive.alert_open and store.exposures.is_gone(*key):
                        drive = replace(drive, alert_open=False)
                    store.drives.add(drive, now_s)
                    cut_off += [key] * drive.alert_open
        for key in cut_off:
            self._tell_of_cut_off(*key)

    def _tell_of_cut_off(self, name: str, exposure_id: str) -> None:
        notifier, exposure = self._monitor.notifier, self._store.exposures.get(name, exposure_id)
        if notifier and exposure and not exposure.ended:
            figures = {"course": exposure.course, "duration_s": exposure.duration_s}
            figures |= {"peak": exposure.peak, "peak_place": exposure.place}
            notifier.cut_off(replace(exposure.latest, **figures))

    def _chase_gaps(self, now_s: float, connected: bool) -> None:
        monitor = self._monitor
        with monitor.lock:
            for name, since_s in list(self._gaps_s.items()):
                unit = monitor.units.get(name)
                if unit is None or not _has_gaps(unit):
                    del self._gaps_s[name]
                if unit is None:
                    continue
                # A state can overtake the alerts that it counts, so a new gap is not shown at once.
                missed = unit.gaps.lost() + unit.gaps.missing() * (now_s - since_s >= OVERTAKEN_S)
                if missed != unit.missed_alerts:
                    unit.missed_alerts = missed
                    monitor.changed(name)
                if connected and unit.presence.online and unit.presence.report:
                    for request in unit.gaps.requests(unit.presence.report, now_s):
                        self._publish(topics.resend(name), payloads.encode(request), False)

    def _save_last_seen(self, now_s: float, connected: bool) -> None:
        with self._store.database.transaction():
            units = list(self._monitor.units.values())
            self._store.units.save_last_seen((unit.name, unit.seen_s) for unit in units)
            if connected:
                self._store.change_connection(connected_s=now_s)
        self._monitor.storage_problem = None


def _has_gaps(unit: Unit) -> bool:
    gaps = unit.gaps
    return bool(gaps.lost() or gaps.missing() or gaps.missing("evidence") or gaps.missing("drives"))
