"""What a subscriber may believe of a unit: a state counts only while it is online and heard."""

from dataclasses import dataclass

from ethanose.detection import State
from ethanose.errors import EthanoseError
from ethanose.messaging import topics
from ethanose.messaging.payloads import Message, Telemetry, UnitState

_HEARTBEATS_MISSED = 2.5
_FIRST_HEARTBEAT_S = 60.0  # assumed until a unit has stated its own


def sent_s(message: Message, retained: bool, now_s: float) -> float | None:
    """A retained message may be of any age, which only a clock that was set can tell."""
    if not retained:
        return now_s
    time_s = message.time.timestamp()
    return min(time_s, now_s) if message.clock_synced and 0 < time_s < now_s + 60 else None


def agree(report: UnitState, window: Telemetry) -> bool:
    return (report.boot_id, report.state) == (window.boot_id, window.state)


@dataclass(slots=True)
class Presence:
    """Times are Unix seconds on the subscriber's clock."""

    online: bool | None = None  # None: the broker has no status for it
    status_s: float = 0.0  # when `online` was learned
    report: UnitState | None = None
    reported_s: float | None = None

    def hear_status(self, payload: bytes, now_s: float) -> None:
        if payload not in (topics.ONLINE, topics.OFFLINE):
            raise EthanoseError("a status is neither online nor offline")
        self.online, self.status_s = payload == topics.ONLINE, now_s

    def hear_state(self, report: UnitState, retained: bool, now_s: float) -> None:
        self.report, self.reported_s = report, sent_s(report, retained, now_s)
        if self.online is None and not retained:
            self.online, self.status_s = True, now_s

    def hear_window(self, window: Telemetry, now_s: float) -> None:
        """A live window vouches for a retained state that it agrees with."""
        if self.report and agree(self.report, window):
            self.reported_s = now_s

    @property
    def patience_s(self) -> float:
        return _HEARTBEATS_MISSED * (self.report.heartbeat_s if self.report else _FIRST_HEARTBEAT_S)

    def state(self, now_s: float) -> State | None:
        """The cabin's state now, or None if that is not known."""
        if not self.online or self.report is None:
            return None
        state, since_s = self.report.state, self.reported_s
        if since_s is None and state is not State.CLEAR:  # only `clear` must prove that it is fresh
            since_s = self.status_s
        return state if since_s is not None and abs(now_s - since_s) <= self.patience_s else None
