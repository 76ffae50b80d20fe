"""What a subscriber may believe of a unit: a state counts only while it is online and heard."""

from dataclasses import dataclass

from msgspec.structs import replace

from ethanose.detection import State
from ethanose.errors import EthanoseError
from ethanose.messaging import topics
from ethanose.messaging.payloads import Message, Telemetry, UnitState

_HEARTBEATS_MISSED = 2.5
_WINDOWS_MISSED = 3
_RETURN_S = 3.0  # a unit that is thrown off the broker by another is back within this time
_FIRST_HEARTBEAT_S = 60.0  # assumed until a unit has stated its own


def sent_s(message: Message, retained: bool, now_s: float) -> float | None:
    """When a message was sent. A retained one may be of any age, which only a set clock tells."""
    if not retained:
        return now_s
    time_s = message.time.timestamp()
    return min(time_s, now_s) if message.clock_synced and 0 < time_s < now_s + 60 else None


def agree(report: UnitState, window: Telemetry) -> bool:
    return (report.boot_id, report.state) == (window.boot_id, window.state)


@dataclass(slots=True)
class Presence:
    """One unit, as a subscriber has heard it. Times are Unix seconds on the subscriber's clock.

    What a broker has retained may date from before it crashed, so `clear` is believed only after
    a live message. A subscriber that reads `windows` too should set `hears_windows`. It then
    notices a unit that is cut off after three missed windows, long before the broker does.
    """

    online: bool | None = None  # None: the broker has no status for it
    status_s: float = 0.0  # when `online` was learned
    report: UnitState | None = None
    reported_s: float | None = None  # when `report` was last known to hold
    hears_windows: bool = False
    _live: bool = False  # whether a live message has vouched for `report`
    _earlier: UnitState | None = None  # the last live report with another `boot_id`
    _shared_until_s: float = 0.0  # until then, that report is taken for a second unit's

    def reconnected(self) -> None:
        """Call when the subscriber connects again: the unit may have gone in the meantime."""
        self.online, self._live = None, False

    def hear_status(self, payload: bytes, now_s: float) -> None:
        if payload not in (topics.ONLINE, topics.OFFLINE):
            raise EthanoseError("a status is neither online nor offline")
        self.online, self.status_s = payload == topics.ONLINE, now_s

    def hear_state(self, report: UnitState, retained: bool, now_s: float) -> None:
        before = self.report
        if before and self._live and not retained and report.boot_id != before.boot_id:
            # A restart also brings a new `boot_id`, but then the old one never speaks again.
            if self._earlier and report.boot_id == self._earlier.boot_id:
                self._shared_until_s = now_s + self.patience_s
            elif len({before.journal_id, report.journal_id} - {None}) == 2:
                self._shared_until_s = max(self._shared_until_s, now_s + _RETURN_S)
            self._earlier = before
        self.report, self.reported_s = report, sent_s(report, retained, now_s)
        self._live = not retained or (self._live and report == before)
        if self.online is None and not retained:
            self.online, self.status_s = True, now_s

    def hear_window(self, window: Telemetry, now_s: float) -> None:
        """A live window vouches for a retained state that it agrees with."""
        if self.report and agree(self.report, window):
            self.reported_s, self._live = now_s, True
            if self.online is None:
                self.online, self.status_s = True, now_s
        elif self._earlier and window.boot_id == self._earlier.boot_id:
            self._earlier = replace(self._earlier, state=window.state)
            self._shared_until_s = now_s + self.patience_s

    @property
    def patience_s(self) -> float:
        """How long the unit may be silent before nothing is known of its cabin."""
        return _HEARTBEATS_MISSED * (self.report.heartbeat_s if self.report else _FIRST_HEARTBEAT_S)

    def other_unit(self, now_s: float) -> UnitState | None:
        """The latest report of a second unit that uses this id, if one has been heard lately."""
        return self._earlier if now_s <= self._shared_until_s else None

    def state(self, now_s: float) -> State | None:
        """The cabin's state now, or None if that is not known."""
        if self.report is None:
            return None
        state = self.report.state
        since_s = self.status_s if self.reported_s is None else self.reported_s
        silent_s = abs(now_s - since_s)
        if other := self.other_unit(now_s):
            # The two take turns to throw each other off the broker, so `online` means nothing.
            return State.ALCOHOL if State.ALCOHOL in (state, other.state) else None
        if not self.online or silent_s > self.patience_s:
            return None
        if state is State.CLEAR:
            every_s = self.report.telemetry_s if self.hears_windows else None
            if not self._live or (every_s and silent_s > _WINDOWS_MISSED * every_s):
                return None
        return state
