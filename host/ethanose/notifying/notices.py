"""Which events a person hears of, and the words for each. Nothing here does any I/O."""

from contextlib import suppress
from datetime import UTC, datetime

from msgspec import Struct

from ethanose.detection import AlertKind, Course
from ethanose.messaging.payloads import AlertMessage, Message, UnitState

LONGEST_QUOTE = 200  # characters of text that came from a unit, so that an SMS stays short


class Notice(Struct, frozen=True, kw_only=True):
    """One notification. `event` names what happened to the unit, which is told only once."""

    unit: str
    event: str
    title: str
    body: str
    urgent: bool = False
    exposure_id: str | None = None
    unless_event: str | None = None  # it says nothing new if this event has been told


TEST = Notice(
    unit="",
    event="test",
    title="Ethanose test",
    body="This is a test. Notifications from Ethanose reach you here.",
)


def of_alert(alert: AlertMessage, every_raised: bool) -> Notice | None:
    if _lasting(alert):
        return _of_exposure(
            alert,
            "lasting",
            f"Lasting alcohol vapour in {alert.unit}",
            "It has not faded as sanitiser does, so something keeps giving it off.",
        )
    # The owner raises a test to see the whole chain work, so that one is always told.
    if alert.kind is AlertKind.RAISED and (every_raised or alert.test):
        return _of_exposure(
            alert,
            "raised",
            f"Alcohol vapour in {alert.unit}",
            "It is too early to tell a drink from sanitiser or washer fluid.",
        )
    if alert.reason == "interrupted":
        return of_cut_off(alert)
    return None


def of_cut_off(latest: AlertMessage) -> Notice | None:
    """The unit stopped, or went out of reach, during the exposure that `latest` belongs to."""
    if _lasting(latest) or latest.course is Course.BURST:
        return None
    return _of_exposure(
        latest,
        "cut off",
        f"Alcohol vapour in {latest.unit}, undecided",
        "The unit was switched off or lost contact before it could tell a drink from sanitiser.",
        unless_event=f"{latest.exposure_id} lasting",
    )


def of_blindness(state: UnitState) -> Notice:
    """The event is named by its day, since a van with a broken cable may start 40 times in one."""
    return Notice(
        unit=state.unit,
        event=f"blind {state.time.date()}",
        title=f"{state.unit} cannot watch for alcohol vapour{_marks(state)}",
        body=f"{_when(state)}: {_quote(state.fault or 'the unit has a fault').rstrip('.')}.",
    )


def of_absence(unit: str, seen_s: float) -> Notice:
    return Notice(
        unit=unit,
        event=f"overdue {seen_s:.0f}",
        title=f"{unit} is overdue",
        body=f"It was last heard on {_local(datetime.fromtimestamp(seen_s, UTC))}. "
        "If the car has been driven since, check the unit's power and network.",
    )


def _lasting(alert: AlertMessage) -> bool:
    return alert.kind is AlertKind.SUSTAINED or alert.course is Course.LASTING


def _of_exposure(
    alert: AlertMessage, event: str, title: str, meaning: str, unless_event: str | None = None
) -> Notice:
    facts = [f"up to {alert.peak:.1f} times clean air" if alert.peak else "strength unknown"]
    if place := alert.peak_place or next(iter(alert.strongest), None):
        facts.append(f"strongest at the {_quote(place)}")
    if minutes := round(alert.duration_s / 60):
        facts.append(f"for {minutes} min by then")
    return Notice(
        unit=alert.unit,
        event=f"{alert.exposure_id} {event}",
        title=title + _marks(alert),
        body=f"{_when(alert)}: {', '.join(facts)}. {meaning}",
        urgent=not alert.test,
        exposure_id=alert.exposure_id,
        unless_event=unless_event,
    )


def _marks(message: AlertMessage | UnitState) -> str:
    return " (simulated)" * message.simulated + " (during a test)" * message.test


def _when(message: Message) -> str:
    if message.clock_synced:
        return _local(message.time)
    return "Time unknown, as the unit's clock was not set"


def _local(time: datetime) -> str:
    with suppress(OverflowError, ValueError):  # the year 1 or 9999, from a broken clock
        time = time.astimezone()
    return f"{time:%a %d %b %Y at %H:%M %Z}"


def _quote(text: str) -> str:
    return " ".join(text.split())[:LONGEST_QUOTE]
