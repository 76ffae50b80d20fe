"""One drive of one unit: how much of it was watched, and whether anyone should look at it."""

from typing import Literal, Self

from msgspec import Struct

from ethanose.cures import health_name
from ethanose.dashboard.history.exposures import earlier_s, trusted_s
from ethanose.messaging.payloads import Coverage, DriveSummary, SensorOutage, UnitState

# Shorter trouble is a loose contact or the engine starting. Nobody can hide a drink in it.
WORTH_A_LOOK_S = 30.0

Concern = Literal["blind", "sensors", "alert_open"]


class Look(Struct, frozen=True):
    """Someone has looked at a drive, and seen these concerns."""

    time_s: float
    who: str
    concerns: frozenset[Concern]


class Drive(Struct, frozen=True, omit_defaults=True):
    unit: str
    boot_id: str
    began_s: float | None  # Unix time, if it is known
    length_s: float
    # The first two are all that a unit's states can tell, until its own summary arrives.
    status: Literal["under_way", "out_of_touch", "stopped", "cut_off"]
    coverage: Coverage | None  # None from a unit of release 0.1.0
    outages: tuple[SensorOutage, ...] = ()
    alert_open: bool = False  # when it ended or went out of touch
    look: Look | None = None

    @classmethod
    def summarised(cls, summary: DriveSummary, received_s: float, alert_open: bool) -> Self:
        ended_s = trusted_s(summary.time, summary.clock_synced, received_s)
        began_s = ended_s and earlier_s(ended_s, summary.time_s)
        about = summary.unit, summary.boot_id, began_s, summary.time_s, summary.ended
        return cls(*about, summary.coverage, summary.outages, alert_open)

    @classmethod
    def reported(cls, report: UnitState, report_s: float | None, under_way: bool) -> Self:
        began_s = report_s and earlier_s(report_s, report.time_s)
        about = report.unit, report.boot_id, began_s, report.time_s
        if under_way:
            return cls(*about, "under_way", report.coverage)
        return cls(*about, "out_of_touch", report.coverage, (), report.exposure_id is not None)

    @property
    def provisional(self) -> bool:
        return self.status in ("under_way", "out_of_touch")

    @property
    def concerns(self) -> dict[Concern, str]:
        """What someone should look at, each in a sentence."""
        found: dict[Concern, str] = {}
        if self.coverage and self.coverage.blind_s >= WORTH_A_LOOK_S:
            found["blind"] = "The unit was blind for part of this drive."
        if outages := [each for each in self.outages if each.duration_s >= WORTH_A_LOOK_S]:
            which = ", ".join(f"{each.place} ({health_name(each.health)})" for each in outages)
            found["sensors"] = f"Out of order: {which}."
        if self.alert_open:
            how = "went out of touch" if self.provisional else "lost power or was stopped"
            found["alert_open"] = f"The unit {how} while an alert was open."
        return found

    @property
    def waiting(self) -> bool:
        return bool(self.concerns.keys() - (self.look.concerns if self.look else ()))
