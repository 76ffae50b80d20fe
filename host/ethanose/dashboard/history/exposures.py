"""An exposure: the alerts that share an `exposure_id`, and what people have said about them."""

from datetime import UTC, datetime
from enum import StrEnum
from typing import NamedTuple

from msgspec import Struct

from ethanose.detection import AlertKind, Course
from ethanose.messaging.payloads import AlertMessage

_EARLIEST_S = datetime(2020, 1, 1, tzinfo=UTC).timestamp()
_DAY_S = 86_400


class Outcome(StrEnum):
    """What a person found when they looked into an exposure."""

    DRINK = "drink"
    SANITISER = "sanitiser"
    NOTHING_FOUND = "nothing_found"
    UNKNOWN = "unknown"

    @property
    def label(self) -> str:
        words = "sanitiser or washer fluid" if self is Outcome.SANITISER else self.replace("_", " ")
        return words.capitalize()


def trusted_s(time: datetime, clock_synced: bool, received_s: float) -> float | None:
    """A message's Unix time, or None if the unit's clock was not set or is plainly wrong."""
    time_s = time.timestamp()
    return time_s if clock_synced and _EARLIEST_S <= time_s <= received_s + _DAY_S else None


def earlier_s(time_s: float, by_s: float) -> float:
    """Never so early that it could not be written as a date."""
    return max(time_s - by_s, _EARLIEST_S)


class Received(NamedTuple):
    alert: AlertMessage
    received_s: float

    @property
    def happened_s(self) -> float | None:
        return trusted_s(self.alert.time, self.alert.clock_synced, self.received_s)


class Progress(Struct, frozen=True):
    """What states, windows and evidence have shown of an exposure between its alerts."""

    until_s: float = 0.0  # on the clock of the unit's `time_s`
    peak: float = 0.0
    place: str | None = None
    course: Course | None = None

    def then(self, other: "Progress") -> "Progress":
        higher = other if other.peak > self.peak else self
        older, newer = (self, other) if other.until_s >= self.until_s else (other, self)
        return Progress(newer.until_s, higher.peak, higher.place, newer.course or older.course)


class Note(NamedTuple):
    """One acknowledgement, with whatever was written or chosen with it."""

    time_s: float
    who: str  # empty for a note from release 0.1.0
    outcome: Outcome | None
    text: str


class Exposure(Struct, frozen=True):
    unit: str
    id: str
    alerts: list[Received]  # in the order raised, sustained, cleared; any may be missing
    progress: Progress = Progress()
    acknowledged_stage: int = 0
    outcome: Outcome | None = None
    clean: bool = False  # the owner has picked it as an example of clean air
    notes: list[Note] = []

    @property
    def latest(self) -> AlertMessage:
        return self.alerts[-1].alert

    @property
    def received_s(self) -> float:
        return min(each.received_s for each in self.alerts)

    @property
    def began_s(self) -> float | None:
        """Unix time. A clock that was set during the exposure dates its start too."""
        for each in self.alerts:
            if each.happened_s is not None:
                return earlier_s(each.happened_s, each.alert.duration_s)
        return None

    @property
    def not_before_s(self) -> float | None:
        """Where the unit's clock was not set: the earliest that it can have begun."""
        first, received_s = self.alerts[0]
        bound_s = first.not_before and trusted_s(first.not_before, True, received_s)
        return earlier_s(bound_s, first.duration_s) if bound_s else None

    @property
    def onset_s(self) -> float:
        """When it was raised, on the clock of the unit's `time_s`."""
        return self.latest.time_s - self.latest.duration_s

    @property
    def sustained(self) -> bool:
        return any(each.alert.kind is AlertKind.SUSTAINED for each in self.alerts)

    @property
    def ended(self) -> bool:
        """Whether the unit has had its last word. Until then, the figures are provisional."""
        return self.latest.kind is AlertKind.CLEARED

    @property
    def faded(self) -> bool:
        """Whether the unit saw the air clear. If not, `duration_s` is only the least it lasted."""
        return self.ended and self.latest.reason != "interrupted"

    @property
    def stage(self) -> int:
        """Vapour that stays is news again, even to someone who has acknowledged its start."""
        return 2 if self.sustained else 1

    @property
    def waiting(self) -> bool:
        """Whether it asks to be acknowledged."""
        harmless = self.latest.test or self.course is Course.BURST
        return self.acknowledged_stage < self.stage and not harmless

    @property
    def duration_s(self) -> float:
        so_far_s = 0 if self.faded else self.progress.until_s - self.onset_s
        return max(self.latest.duration_s, so_far_s)

    @property
    def course(self) -> Course:
        if self.sustained:
            return Course.LASTING
        newer = not self.ended and self.progress.until_s >= self.latest.time_s
        return (newer and self.progress.course) or self.latest.course or Course.UNDECIDED

    @property
    def peak(self) -> float | None:
        return self._highest()[0] or None

    @property
    def place(self) -> str | None:
        """Where the peak was. Release 0.1.0 names only the strongest place at each alert."""
        strongest = max(self.alerts, key=lambda each: each.alert.strength or 0).alert.strongest
        return self._highest()[1] or next(iter(strongest), None)

    def _highest(self) -> tuple[float, str]:
        peaks = [(each.alert.peak or 0, each.alert.peak_place or "") for each in self.alerts]
        if not (self.faded and self.latest.peak_place):
            peaks.append((self.progress.peak, self.progress.place or ""))
        return max(reversed(peaks), key=lambda each: (each[0], bool(each[1])))


def in_order(alerts: list[Received]) -> list[Received]:
    kinds = list(AlertKind)
    return sorted(alerts, key=lambda each: (kinds.index(each.alert.kind), each.alert.seq))
