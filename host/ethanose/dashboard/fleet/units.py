"""Every unit as last heard, and which of them need the owner's attention."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from ethanose.dashboard.fleet.conditions import RANK, Condition
from ethanose.dashboard.fleet.traces import Traces
from ethanose.detection import State
from ethanose.messaging.payloads import Level, Telemetry, Verdict
from ethanose.messaging.presence import Presence, agree

_OF_STATE = {state: Condition[state.name] for state in State}
_DRIVER_SUSPECTED = Level.VAPOUR_AND_DRIVER, Level.DRIVER_ONLY


@dataclass(slots=True)
class Unit:
    name: str
    seen_s: float | None = None
    presence: Presence = field(default_factory=Presence)
    traces: Traces = field(default_factory=Traces)
    verdict: Verdict | None = None
    verdict_s: float = 0.0
    problems: tuple[str, ...] = ()  # parts to mend, as last reported
    order: str = field(init=False)

    def __post_init__(self) -> None:
        self.order = re.sub(r"\d+", lambda digits: digits[0].zfill(12), self.name.lower())

    def condition(self, now_s: float, overdue_s: float, connected: bool) -> Condition:
        presence = self.presence
        if not connected:
            return Condition.UNKNOWN
        if not presence.online:
            since_s = presence.status_s if self.seen_s is None else self.seen_s
            return Condition.OVERDUE if now_s - since_s > overdue_s else Condition.OFFLINE
        state = presence.state(now_s)
        if state is None:
            expected = now_s - presence.status_s <= presence.patience_s
            return Condition.UNKNOWN if expected else Condition.SILENT
        if self.problems and state in (State.CLEAR, State.WARMING_UP):
            return Condition.DEGRADED
        return _OF_STATE[state]

    @property
    def window(self) -> Telemetry | None:
        """The latest window, unless thinning has left it from before the state changed."""
        report, window = self.presence.report, self.traces.latest
        return window if report and window and agree(report, window) else None

    @property
    def strength(self) -> float | None:
        report, window = self.presence.report, self.window
        if report and window and window.seq >= report.seq:
            return max(filter(None, window.strengths), default=None)
        return report.strength if report else None

    def current_verdict(self, now_s: float, condition: Condition) -> Verdict | None:
        """None once it has expired, or if it reassures about a cabin that is no longer clear."""
        verdict = self.verdict
        if verdict is None or now_s - self.verdict_s > verdict.valid_s:
            return None
        clear = condition in (Condition.CLEAR, Condition.DEGRADED)
        return None if verdict.level is Level.NOTHING_FOUND and not clear else verdict


class Row(NamedTuple):
    """A unit at one moment."""

    unit: Unit
    condition: Condition
    waiting: int  # exposures to acknowledge
    verdict: Verdict | None

    @property
    def suspected(self) -> bool:
        return self.verdict is not None and self.verdict.level in _DRIVER_SUSPECTED

    @property
    def attention(self) -> bool:
        return self.condition.worrying or self.waiting > 0 or self.suspected

    def urgency(self) -> tuple[bool, bool, int, str]:
        alcohol = self.condition is Condition.ALCOHOL
        return (
            not alcohol,
            not (self.waiting or self.suspected),
            RANK[self.condition.key],
            self.unit.order,
        )

    @property
    def detail(self) -> str:
        """Why it is in this condition, in a sentence."""
        report = self.unit.presence.report
        was_alcohol = report is not None and report.state is State.ALCOHOL
        last = " Its last report was alcohol vapour." if was_alcohol else ""
        match self.condition, report:
            case Condition.ALCOHOL, report if report:
                times = self.unit.strength
                strength = (
                    f"The strongest sensor reads {times:.1f} times clean air." if times else ""
                )
                test = "A swab test is under way." if report.test else ""
                return " ".join(filter(None, (strength, test, *self.unit.problems)))
            case Condition.FAULT, report if report:
                return f"It cannot tell: {(report.fault or 'no reason given').rstrip('.')}."
            case Condition.DEGRADED, _:
                return " ".join(self.unit.problems)
            case Condition.SILENT, _:
                return "Connected, but it has stopped reporting." + last
            case Condition.OVERDUE, _:
                return "Away for longer than a parked car." + last
            case Condition.UNKNOWN, _:
                return "No current report." + last
            case Condition.WARMING_UP, _:
                return "It cannot tell until its sensors have settled."
            case Condition.CLEAR, _:
                return "No alcohol vapour sensed."
        return "Parked or out of coverage." + last
