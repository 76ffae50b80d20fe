"""One unit as it was last heard, and the condition that follows from that."""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from msgspec.structs import replace

from ethanose.dashboard.fleet.capture import Capture
from ethanose.dashboard.fleet.conditions import Condition
from ethanose.dashboard.fleet.traces import Traces
from ethanose.dashboard.fleet.upkeep import Job, repairs
from ethanose.dashboard.history.curves import strongest
from ethanose.dashboard.history.drives import Drive
from ethanose.dashboard.history.exposures import earlier_s
from ethanose.detection import State
from ethanose.messaging.gaps import Gaps
from ethanose.messaging.payloads import Level, Sensor, Telemetry, UnitState, Verdict
from ethanose.messaging.presence import Presence, agree

_OF_STATE = {state: Condition[state.name] for state in State}


class Reading(NamedTuple):
    """The newest figures from a unit, whether they came in a window or in a state."""

    heard_s: float | None
    score: float | None
    strength: float | None
    place: str | None  # of the strongest sensor, which only a window tells


@lru_cache(256)
def _shared(sensors: tuple[Sensor, ...]) -> tuple[Sensor, ...]:
    """Most units of a fleet are built alike, and one copy of their sensors serves them all."""
    return sensors


@dataclass(slots=True)
class Unit:
    """Times are Unix seconds on the dashboard's clock."""

    name: str
    known_s: float  # since when this run of the dashboard has known of it
    seen_s: float | None = None
    silent: bool = (
        False  # it stopped reporting while it was connected, and has not been heard since
    )
    gaps: Gaps = field(default_factory=Gaps)
    missed_alerts: int = 0
    presence: Presence = field(default_factory=lambda: Presence(hears_windows=True))
    heard_s: float | None = None  # its latest live message since the dashboard last connected
    heard_state: bool = False  # if not, its report is the one that the dashboard had stored
    report_s: float | None = None  # when its latest state was sent
    window_s: float | None = None
    since_s: float | None = None  # when its cabin's state last changed
    traces: Traces = field(default_factory=Traces)
    capture: Capture | None = None
    verdict: Verdict | None = None
    verdict_s: float = 0.0
    repairs: tuple[Job, ...] = ()
    order: str = field(init=False)  # sorts van-2 before van-10

    def __post_init__(self) -> None:
        self.order = re.sub(r"\d+", lambda digits: digits[0].zfill(12), self.name.lower())

    def remember(self, report: UnitState) -> None:
        """Take a state from before the dashboard started. It is not current until it is heard."""
        self.presence.report = replace(report, sensors=_shared(report.sensors))
        self.presence.reported_s, self.repairs = 0.0, repairs(report)

    def hear_state(self, report: UnitState, retained: bool, now_s: float) -> None:
        before = self.presence.report
        self.presence.hear_state(replace(report, sensors=_shared(report.sensors)), retained, now_s)
        self.heard_state, self.report_s = True, self.presence.reported_s
        self.repairs = repairs(report)
        self.seen_s = max(self.seen_s or 0, self.report_s or 0) or None
        watched = self.heard_s and before and before.boot_id == report.boot_id
        if watched and before and before.state is not report.state:
            self.since_s = self.report_s
        elif not watched:  # it began unseen, so only the unit knows when
            self.since_s = None
            if self.report_s and report.since_s is not None:
                self.since_s = earlier_s(self.report_s, max(report.time_s - report.since_s, 0))
        if not retained:
            self.heard_s, self.silent = now_s, False

    def hear_window(self, window: Telemetry, now_s: float, keep: int) -> None:
        self.presence.hear_window(window, now_s)
        self.traces.add(window, keep)
        self.seen_s = self.heard_s = self.window_s = now_s
        self.silent = False

    def condition(self, now_s: float, overdue_s: float, connected_s: float | None) -> Condition:
        """`connected_s` is when the dashboard reached the broker, or None while it cannot."""
        presence = self.presence
        if connected_s is None:
            return Condition.UNKNOWN
        if state := presence.state(now_s):
            if self.repairs and state in (State.CLEAR, State.WARMING_UP):
                return Condition.DEGRADED
            return _OF_STATE[state]
        if presence.other_unit(now_s):
            return Condition.SHARED_ID
        # Unless the broker says that it is offline, a unit gets the time to send a heartbeat.
        if presence.online is not False and not self.is_late(now_s, connected_s):
            return Condition.UNKNOWN
        if presence.online and (self.silent or self.heard_s):
            return Condition.SILENT
        if now_s - (self.seen_s or self.known_s) > overdue_s:
            return Condition.OVERDUE
        # A retained `online` proves nothing, since the broker may have crashed before the will.
        return Condition.UNKNOWN if presence.online else Condition.OFFLINE

    def is_late(self, now_s: float, connected_s: float) -> bool:
        """Whether it would have been heard by now, were it running and in reach."""
        expected_from_s = self.heard_s or max(connected_s, self.known_s)
        return self.silent or now_s - expected_from_s > self.presence.patience_s

    @property
    def window(self) -> Telemetry | None:
        """The latest window, unless it is from before the state changed."""
        report, window = self.presence.report, self.traces.latest
        return window if report and window and agree(report, window) else None

    @property
    def reading(self) -> Reading:
        report, window = self.presence.report, self.window
        if report is None:
            return Reading(None, None, None, None)
        place = None
        if window and (strength := strongest(window.strengths)):
            name = window.sensors[window.strengths.index(strength)]
            place = next((each.place for each in report.sensors if each.name == name), None)
            if window.seq >= report.seq:
                return Reading(self.window_s, window.score, strength, place)
        return Reading(self.report_s, report.score, report.strength, place)

    def drive(self, ended: bool = False) -> Drive | None:
        """Its latest drive, as far as its state describes it."""
        if (report := self.presence.report) is None:
            return None
        under_way = self.presence.online is not False and not (self.silent or ended)
        # A test's alert is nothing to look into, however it ends.
        report = replace(report, exposure_id=None) if report.test else report
        return Drive.reported(report, self.report_s, under_way)

    def current_verdict(self, now_s: float, condition: Condition) -> Verdict | None:
        """None once it has expired, or if it reassures about a cabin that is no longer clear."""
        verdict = self.verdict
        if verdict is None or now_s - self.verdict_s > verdict.valid_s:
            return None
        clear = condition in (Condition.CLEAR, Condition.DEGRADED)
        return None if verdict.level is Level.NOTHING_FOUND and not clear else verdict
