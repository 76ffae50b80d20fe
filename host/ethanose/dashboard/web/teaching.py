"""The owner's actions that teach the fleet: picking examples, fetching drives, sending models."""

from collections import defaultdict
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace
from starlette.exceptions import HTTPException

from ethanose.dashboard.history.exposures import Outcome
from ethanose.dashboard.store.accounts import Person
from ethanose.dashboard.store.schema import fold
from ethanose.dashboard.web.actions import OfExposure, Recorded, require_owner
from ethanose.dashboard.wording import counted
from ethanose.errors import EthanoseError
from ethanose.messaging.commands import SendRecordings, TakeModel
from ethanose.modelfile import parse_model

_MOST_DRIVES = 50  # that one unit is asked for at a time


class Pick(OfExposure):
    clean: bool = True


class OfUnits(Struct):
    units: list[str] | None  # None: all of them


class DrivesWanted(OfUnits):
    clean_drives: Annotated[int, Meta(ge=0, le=_MOST_DRIVES)] = 5


class OfModel(Struct):
    model: str


class Rollout(OfUnits):
    model: str


class Teaching(Recorded):
    def teach(self, person: Person, asked: Pick) -> None:
        require_owner(person)
        with self._store.database.transaction():
            exposure = self._site.exposure(asked.unit, asked.exposure)
            if asked.clean and exposure.outcome is not Outcome.NOTHING_FOUND:
                raise HTTPException(
                    409, "Only an alert with the outcome “Nothing found” can count as clean air."
                )
            self._store.exposures.save(replace(exposure, clean=asked.clean))
            what = "picked an alert as" if asked.clean else "stopped using an alert as"
            self._record(person, f"{what} an example of clean air", asked.unit, asked.exposure)

    def ask_drives(self, person: Person, asked: DrivesWanted) -> str:
        """Ask for clean drives, and for the whole drive around each exposure that teaches."""
        require_owner(person)
        names, fetched = self._names(asked), set(self._store.parts.recordings())
        wanted = defaultdict(set)
        for exposure in self._store.exposures.teaching():
            if (exposure.unit, exposure.latest.boot_id) not in fetched:
                wanted[exposure.unit].add(exposure.latest.boot_id)
        by_drives = defaultdict(list)
        for name in names:
            by_drives[tuple(sorted(wanted[name]))[:_MOST_DRIVES]].append(name)
        for boot_ids, units in by_drives.items():
            self._monitor.dispatcher.order(units, SendRecordings(boot_ids, asked.clean_drives))
        return self._ordered(person, "asked for the recordings of drives from", names)

    def add_model(self, person: Person, content: bytes) -> dict[str, str]:
        require_owner(person)
        try:
            model = parse_model(content, "That file")
        except EthanoseError as error:
            raise HTTPException(400, str(error)) from None
        self._store.models.add(model, person.name, self._monitor.clock())
        self._record(person, f"added the model {model.id}")
        return {"id": model.id}

    def delete_model(self, person: Person, asked: OfModel) -> None:
        require_owner(person)
        self._content(asked.model)
        self._store.models.delete(asked.model)
        self._record(person, f"deleted the model {asked.model}")

    def send_model(self, person: Person, asked: Rollout) -> str:
        require_owner(person)
        names = self._names(asked)
        self._monitor.dispatcher.order(names, TakeModel(self._content(asked.model)), asked.model)
        return self._ordered(person, f"sent the model {asked.model} to", names)

    def roll_back(self, person: Person, asked: OfUnits) -> str:
        require_owner(person)
        dispatcher, units = self._monitor.dispatcher, self._monitor.units
        orders = (each for each in dispatcher.orders() if each.kind == "model")
        ordered = {each.unit for each in orders if each.status == "waiting"}
        running = {}
        for name in self._names(asked):
            report = units[name].presence.report
            if name in ordered or (report and report.model.previous_id):
                running[name] = report.model.id if report else ""
        if not running:
            raise HTTPException(409, "There is no earlier model to go back to.")
        dispatcher.roll_back(running)
        return self._ordered(person, "rolled back the model of", list(running))

    def _content(self, model_id: str) -> bytes:
        if (content := self._store.models.content(model_id)) is None:
            raise HTTPException(404, "There is no such model. Add it first.")
        return content

    def _names(self, asked: OfUnits) -> list[str]:
        """People type these, so a name may be in any case."""
        known = list(self._monitor.units)
        spelled = {fold(name): name for name in known} | {name: name for name in known}
        names = known if asked.units is None else []
        for typed in asked.units or ():
            if (name := spelled.get(typed) or spelled.get(fold(typed))) is None:
                raise HTTPException(404, f"Nothing was sent: there is no unit called {typed!r}.")
            names.append(name)
        if not names:
            raise HTTPException(400, "Nothing was sent: name at least one unit.")
        return list(dict.fromkeys(names))

    def _ordered(self, person: Person, what: str, names: list[str]) -> str:
        units = counted(len(names), "unit")
        self._record(person, f"{what} {units}", *names[: len(names) == 1])
        return f"You {what} {units}. A parked unit hears of it when it next starts."
