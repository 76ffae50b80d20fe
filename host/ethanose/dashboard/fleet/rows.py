"""What the fleet's list says of one unit at one moment, and where in the list it goes."""

from ethanose.dashboard.fleet.conditions import Condition
from ethanose.dashboard.fleet.units import Unit
from ethanose.dashboard.fleet.upkeep import cannot_tell
from ethanose.dashboard.wording import counted, span
from ethanose.detection import State
from ethanose.messaging.payloads import Level, UnitState

CURRENT_S = 15.0  # an older reading is shown with its age
_DRIVER_SUSPECTED = Level.VAPOUR_AND_DRIVER, Level.DRIVER_ONLY
_SHARED = "Two units use this id, so their reports are mixed up. Give one of them another unit_id."
_PLAIN = {
    Condition.SHARED_ID: _SHARED,
    Condition.WARMING_UP: "It cannot tell until its sensors have settled.",
    Condition.CLEAR: "No alcohol vapour sensed.",
}
_UNHEARD = {
    Condition.SILENT: "It is still connected to the broker, but it has stopped reporting.",
    Condition.OVERDUE: "It has been away for longer than a parked car would be.",
    Condition.UNKNOWN: "No current report.",
    Condition.OFFLINE: "Parked or out of coverage.",
}


class Row:
    __slots__ = (
        *("attention", "condition", "drives_waiting", "now_s", "suspected", "unaccounted"),
        *("unit", "urgency", "verdict", "waiting"),
    )

    def __init__(
        self,
        unit: Unit,
        now_s: float,
        overdue_s: float,
        connected_s: float | None,
        waiting: int,
        drives_waiting: int,
    ) -> None:
        self.unit, self.now_s = unit, now_s
        self.waiting, self.drives_waiting = waiting, drives_waiting  # for someone to look at
        self.condition = condition = unit.condition(now_s, overdue_s, connected_s)
        self.verdict = verdict = unit.verdict and unit.current_verdict(now_s, condition)
        self.suspected = verdict is not None and verdict.level in _DRIVER_SUSPECTED
        self.unaccounted = bool(
            condition is Condition.UNKNOWN and connected_s and unit.is_late(now_s, connected_s)
        )
        asks = bool(waiting or self.suspected or unit.missed_alerts)
        # Parking does not mend a unit, so what was wrong at its last report still counts.
        unwell = unit.repairs or unit.silent or self.unaccounted
        self.attention = bool(asks or condition.worrying or drives_waiting or unwell)
        group = 0 if condition is Condition.ALCOHOL else 1 if asks else 2 if self.attention else 3
        self.urgency = f"{group}{condition.rank:x}{unit.order}"  # text sorts faster than a tuple

    @property
    def live(self) -> bool:
        """Whether the unit's latest report describes its cabin now."""
        return self.condition not in _UNHEARD and not self.unit.presence.other_unit(self.now_s)

    @property
    def tone(self) -> str:
        if self.waiting or self.suspected or self.condition is Condition.ALCOHOL:
            return "danger"
        return "warning" if self.attention else self.condition.tone

    @property
    def since_s(self) -> float | None:
        """When it came to be in this condition, if that is known."""
        if self.condition in _UNHEARD:
            return self.unit.seen_s
        return self.unit.since_s if self.live and self.condition is not Condition.DEGRADED else None

    @property
    def detail(self) -> str:
        """Why it is in this condition, in a few sentences."""
        report, condition = self.unit.presence.report, self.condition
        problems = [job.problem for job in self.unit.repairs]
        if condition in _UNHEARD:
            sentences = [_UNHEARD[condition], *self._last_known(report, problems)]
        elif condition is Condition.ALCOHOL and report:
            sentences = [*self._vapour(report), *problems] if self.live else [_SHARED]
        elif condition is Condition.FAULT and report:
            sentences = [cannot_tell(report)]
        else:
            sentences = [_PLAIN[condition]] if condition in _PLAIN else problems
        return " ".join(sentences)

    @property
    def requests(self) -> list[str]:
        """What waits for a person."""
        counts = {
            "{} to acknowledge": (self.waiting, "alert"),
            "{} to look at": (self.drives_waiting, "drive"),
            "{} did not arrive": (self.unit.missed_alerts, "alert"),
        }
        return [words.format(counted(*what)) for words, what in counts.items() if what[0]]

    def _vapour(self, report: UnitState) -> list[str]:
        sentences = ["A test is under way."] if report.test else []
        heard_s, _, strength, place = self.unit.reading
        if strength:
            sensor = f"The strongest sensor{f', at the {place},' if place else ''}"
            times = f"{strength:.1f} times clean air"
            age_s = self.now_s - heard_s if heard_s else None
            if age_s is not None and age_s <= CURRENT_S:
                sentences.append(f"{sensor} reads {times}.")
            else:
                when = f"{span(age_s)} ago" if age_s else "at its last report"
                sentences.append(f"{sensor} read {times} {when}.")
        if report.peak_place and not place:
            sentences.append(f"The peak so far was at the {report.peak_place}.")
        return sentences

    def _last_known(self, report: UnitState | None, problems: list[str]) -> list[str]:
        sentences = []
        if self.unaccounted:
            sentences.append("The broker has no word that it left, yet nothing has come from it.")
        if self.unit.silent and self.condition is not Condition.SILENT:
            sentences.append("It had stopped reporting while it was still connected.")
        if report and report.state is State.ALCOHOL:
            sentences.append("Its last report was alcohol vapour.")
        if problems:
            sentences += ["It needed repair at its last report.", *problems]
        return sentences
