"""An exposure as the owner sees it: the alerts that share an `exposure_id`, told as one story."""

from datetime import UTC, datetime
from typing import NamedTuple

from ethanose.detection import AlertKind
from ethanose.messaging.payloads import AlertMessage

_EARLIEST_S = datetime(2020, 1, 1, tzinfo=UTC).timestamp()
_DAY_S = 86_400


class Received(NamedTuple):
    alert: AlertMessage
    received_s: float

    @property
    def happened_s(self) -> float | None:
        """Unix time, or None if the unit's clock was not set or is plainly wrong."""
        time_s = self.alert.time.timestamp()
        plausible = _EARLIEST_S <= time_s <= self.received_s + _DAY_S
        return time_s if self.alert.clock_synced and plausible else None


class Exposure(NamedTuple):
    unit: str
    id: str
    alerts: list[Received]  # in the order raised, sustained, cleared; any may be missing
    waiting: bool  # to be acknowledged
    acknowledged_s: float | None
    note: str

    @property
    def latest(self) -> AlertMessage:
        return self.alerts[-1].alert

    @property
    def received_s(self) -> float:
        return min(each.received_s for each in self.alerts)

    @property
    def began_s(self) -> float | None:
        """A clock that was set during the exposure dates its start too."""
        for each in self.alerts:
            if each.happened_s is not None:
                return max(each.happened_s - each.alert.duration_s, _EARLIEST_S)
        return None

    @property
    def sustained(self) -> bool:
        return any(each.alert.kind is AlertKind.SUSTAINED for each in self.alerts)

    @property
    def ended(self) -> bool:
        return self.latest.kind is AlertKind.CLEARED

    @property
    def peak(self) -> float | None:
        return max((each.alert.peak for each in self.alerts if each.alert.peak), default=None)

    @property
    def places(self) -> tuple[str, ...]:
        return next((each.alert.strongest for each in self.alerts if each.alert.strongest), ())


def in_order(alerts: list[Received]) -> list[Received]:
    kinds = list(AlertKind)
    return sorted(alerts, key=lambda each: (kinds.index(each.alert.kind), each.alert.seq))
