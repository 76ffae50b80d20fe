"""What people do about exposures, drives, settings and accounts. Each is a POST to /api/NAME.

An action takes the person and what they sent. It returns None, or a sentence for them to read.
"""

from collections.abc import Callable
from typing import Annotated, Any

from msgspec import UNSET, Meta, Struct, UnsetType
from msgspec.structs import asdict
from starlette.exceptions import HTTPException

from ethanose.dashboard.history.exposures import Note, Outcome
from ethanose.dashboard.store import DAY_S, OverdueHours, RetentionDays
from ethanose.dashboard.store.accounts import Person
from ethanose.dashboard.store.activity import Deed
from ethanose.dashboard.web.signing_in import LONGEST_NAME
from ethanose.dashboard.web.site import Site
from ethanose.dashboard.wording import counted

LONGEST_NOTE = 2000
_ERASING_S = 0.2  # before the answer. The housekeeper erases the rest


class OfUnit(Struct):
    unit: str


class OfExposure(OfUnit):
    exposure: str
    stage: int = 2  # how far it had got when the person read it


class Acknowledgement(OfExposure):
    note: Annotated[str, Meta(max_length=LONGEST_NOTE)] = ""
    outcome: Outcome | None = None


class OfDrive(OfUnit):
    drive: str | None = None  # None: all its drives


class OfGap(Struct):
    unit: str | None = None  # None: the time for which the broker kept nothing


class SettingsChange(Struct, forbid_unknown_fields=True):
    retention_days: RetentionDays | UnsetType = UNSET
    overdue_hours: OverdueHours | UnsetType = UNSET
    notify_raised: bool | UnsetType = UNSET
    erase_at_most: int | None = None


class OfAccount(Struct):
    # HTTP Basic authentication cannot carry a colon in a name.
    name: Annotated[str, Meta(max_length=LONGEST_NAME, pattern=r"^[^:\n]*[^:\s][^:\n]*$")]


class NewAccount(OfAccount):
    password: Annotated[str, Meta(max_length=1000)]
    owner: bool = False


class Nothing(Struct):
    pass


def require_owner(person: Person) -> None:
    if not person.owner:
        raise HTTPException(403, "Only an owner's account can do that.")


class Recorded:
    """A group of actions, each of which goes into the record of who did what."""

    def __init__(self, site: Site) -> None:
        self._site, self._monitor, self._store = site, site.monitor, site.store

    def _record(self, person: Person, what: str, *about: str) -> None:
        self._store.activity.add(Deed(self._monitor.clock(), person.name, what, *about))


class Actions(Recorded):
    def acknowledge(self, person: Person, asked: Acknowledgement) -> str | None:
        note = Note(self._monitor.clock(), person.name, asked.outcome, asked.note.strip())
        with self._store.database.transaction():
            before = self._site.exposure(asked.unit, asked.exposure)
            after = self._store.exposures.acknowledge(before, note, asked.stage)
            if not after.waiting and not after.faded:
                drive = asked.unit, after.latest.boot_id
                self._store.drives.look(*drive, person.name, note.time_s, only="alert_open")
            what = "acknowledged an alert" if before.waiting else "added a note to an alert"
            found = f", with the outcome “{asked.outcome.label}”" if asked.outcome else ""
            self._record(person, what + found, asked.unit, asked.exposure)
        if after.waiting:
            return (
                "Your note is saved. While you wrote it, the unit reported that the vapour has "
                "stayed, so this alert asks to be acknowledged again."
            )
        return None

    def delete(self, person: Person, asked: OfExposure) -> None:
        require_owner(person)
        exposure = self._store.exposures.get(asked.unit, asked.exposure)
        if exposure is None:
            return
        if exposure.stage > asked.stage:
            raise HTTPException(
                409, "Not deleted: the unit has just reported that the vapour stayed. Look again."
            )
        self._store.erase.exposure(asked.unit, asked.exposure)
        if self._monitor.notifier:
            self._monitor.notifier.forget(asked.unit, asked.exposure)
        self._record(person, "deleted an alert", asked.unit)

    def look(self, person: Person, asked: OfDrive) -> None:
        drives = self._store.drives
        waiting = drives.newest(asked.unit, drives.waiting.get(asked.unit, 0), waiting=True)
        boot_ids = [asked.drive] if asked.drive else [drive.boot_id for drive in waiting]
        with self._store.database.transaction():
            for boot_id in boot_ids:
                if not drives.look(asked.unit, boot_id, person.name, self._monitor.clock()):
                    raise HTTPException(404, "That drive has been deleted.")
            if boot_ids:
                self._record(person, f"looked at {counted(len(boot_ids), 'drive')}", asked.unit)

    def dismiss_gap(self, person: Person, asked: OfGap) -> None:
        if asked.unit is None:
            self._store.change_connection(lost=None)
            self._record(person, "dismissed the warning that the broker had lost messages")
            return
        with self._monitor.lock:
            if (unit := self._monitor.units.get(asked.unit)) is None:
                raise HTTPException(404, "That unit has been removed.")
            unit.gaps.dismiss()
            missed, unit.missed_alerts = unit.missed_alerts, 0
            self._monitor.backlog.units.add(unit.name)
        self._record(person, f"gave up on {counted(missed, 'missing alert')}", unit.name)

    def remove_unit(self, person: Person, asked: OfUnit) -> None:
        require_owner(person)
        if asked.unit in self._monitor.units or self._store.units.exists(asked.unit):
            self._monitor.remove(asked.unit)
            self._record(person, "removed a unit and all its history")

    def settings(self, person: Person, asked: SettingsChange) -> None:
        require_owner(person)
        changes = {name: value for name, value in asdict(asked).items() if value is not UNSET}
        allowed = changes.pop("erase_at_most")
        if (days := changes.get("retention_days")) and allowed is not None:
            self._ask_before_erasing(days, allowed)
        self._store.change_settings(**changes)
        for name, value in changes.items():
            self._record(person, _SETTING_WORDS[name](value))
        if notifier := self._monitor.notifier:
            notifier.every_raised = self._store.settings.notify_raised
        self._store.expire(self._monitor.clock(), _ERASING_S)

    def test_notification(self, person: Person, _: Nothing) -> str:
        notifier = self._monitor.notifier
        if notifier is None or not (statuses := notifier.test()):
            raise HTTPException(409, "There is nobody to notify. See --notify-file.")
        self._record(person, "sent a test notification")
        if failed := [f"{each.name}: {each.problem}" for each in statuses if each.problem]:
            raise HTTPException(502, f"The test failed for {'; '.join(failed)}.")
        return f"The test was sent to {counted(len(statuses), 'destination')}."

    def account(self, person: Person, asked: NewAccount) -> None:
        require_owner(person)
        name = asked.name.strip()
        self._store.accounts.save(name, asked.password, asked.owner)
        self._record(person, f"saved an account for {name}" + ", as an owner" * asked.owner)

    def remove_account(self, person: Person, asked: OfAccount) -> None:
        require_owner(person)
        self._store.accounts.remove(asked.name)
        self._record(person, f"removed the account of {asked.name}")

    def _ask_before_erasing(self, days: int, allowed: int) -> None:
        exposures, drives = self._store.erase.count_older_than(self._monitor.clock() - days * DAY_S)
        if exposures + drives > allowed:
            question = (
                f"Keeping {counted(days, 'day')} erases {counted(exposures, 'alert')} and "
                f"{counted(drives, 'drive')} now, with their notes and curves. This cannot be "
                "undone. Erase them?"
            )
            # More may pass the limit while the person reads, which is no reason to ask again.
            leeway = (exposures + drives) * 101 // 100
            raise HTTPException(409, question, {"x-would-erase": str(leeway)})


_SETTING_WORDS: dict[str, Callable[[Any], str]] = {
    "retention_days": lambda days: (
        f"chose to keep {counted(days, 'day')} of history" if days else "chose to keep all history"
    ),
    "overdue_hours": lambda hours: f"set units to be overdue after {counted(hours, 'hour')}",
    "notify_raised": lambda on: f"turned notifications of every alert {'on' if on else 'off'}",
}
