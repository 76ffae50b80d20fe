"""The steps of `ethanose setup`. What an option has not answered is asked."""

import os
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import click
import msgspec

from ethanose.cabin import PLACES, SPOTS
from ethanose.devices.source import INPUTS, channels_of
from ethanose.errors import EthanoseError
from ethanose.messaging.car_file import read_car_file
from ethanose.modelfile import load_model
from ethanose.notifying.destinations import read_destinations
from ethanose.owner.circuits import BUILDS
from ethanose.owner.setup import system_service
from ethanose.owner.setup.converter import find_converter, likely_build, likely_sources
from ethanose.owner.setup.settings_file import write_secret, write_settings
from ethanose.unit.fitting import Survey, find_fitting, names_its_sensors
from ethanose.unit.sensor_socket import Link
from ethanose.unit.settings import (
    EXAMPLE_FILE,
    SYSTEM_FILE,
    Settings,
    read_table,
    settings_from,
    suggest,
)

T = TypeVar("T")

# The service cannot read /home, so a file that an option names is copied beside the settings.
_COPIES = {
    "password_file": "password",
    "ca_file": "ca.crt",
    "cert_file": "client.crt",
    "key_file": "client.key",
}
_NOTIFY_FILE = "notify"
_FIRST_PLACES = "driver headrest", "cup holder"  # for a unit with one or two sensors


@dataclass(frozen=True)
class Answers:
    """What the options said. None, or empty, is a question that is still open."""

    car_file: Path | None = None
    source: str | None = None
    sensors: Sequence[str] | None = None
    build: str | None = None
    places: Mapping[str, str] = field(default_factory=dict)
    right_hand_drive: bool | None = None
    unit_id: str | None = None
    broker: Mapping[str, Any] = field(default_factory=dict)
    notify_file: Path | None = None
    state_dir: Path | None = None
    ask: bool = True  # False takes the suggested answer to every open question


class Guide:
    """Changes nothing on disk until every question has an answer that the unit accepts."""

    def __init__(self, path: Path, answers: Answers) -> None:
        self._path, self._answers = path, answers
        self._is_service = system_service.reads(path)
        self._secrets: dict[str, bytes] = {}  # by file name
        if path.exists():
            self._table = read_table(path)
        else:
            self._table = read_table(EXAMPLE_FILE) if path == SYSTEM_FILE else {}
        self._before = settings_from(self._table, path)

    def run(self) -> Settings:
        self._take_options()
        self._refuse_what_cannot_work()
        source, found = self._find_converter()
        self._choose_sensors(source, found)
        self._choose_circuit(source, found)
        self._choose_places()
        self._choose_destinations()
        return self._write()

    def _take_options(self) -> None:
        answers = self._answers
        if answers.car_file:
            self._take_car_file(answers.car_file)
        if answers.notify_file:
            if not read_destinations(answers.notify_file):
                raise EthanoseError(f"{answers.notify_file}: holds no URL; write one on each line")
            self._keep_secret(self._table, "notify_file", answers.notify_file.read_bytes())
        for key, value in answers.broker.items():
            broker = self._table.setdefault("broker", {})
            if key in _COPIES:
                self._keep_secret(broker, key, value.read_bytes())
            else:
                broker[key] = value
        state_dir = answers.state_dir and str(answers.state_dir.absolute())
        self._set(state_dir=state_dir, unit_id=answers.unit_id, sensors=answers.sensors)

    def _refuse_what_cannot_work(self) -> None:
        folder = next(each for each in self._path.absolute().parents if each.exists())
        if not os.access(folder, os.W_OK):
            raise EthanoseError(
                f"{self._path}: cannot be written; run this with sudo, or name a file with --config"
            )
        state_dir = self._settings().state_dir
        if not self._is_service and (link := Link.to(state_dir)):
            link.close()
            raise EthanoseError(f"{state_dir}: a unit is running here; stop it, then set it up")

    def _find_converter(self) -> tuple[str, Survey]:
        given, in_use = self._answers.source, self._table.get("source")
        if (mock := given or in_use or "").partition(":")[0] == "mock":
            settings = settings_from(self._table | {"source": mock, "sensors": None})
            sensors = find_fitting(settings, load_model()).sensors
            return mock, Survey(dict.fromkeys(_inputs_of(sensors), 0.0))
        sources = [given] if given else [*dict.fromkeys(filter(None, [in_use, *likely_sources()]))]
        with system_service.paused() if self._is_service else nullcontext():
            source, found = find_converter(sources, click.echo)
        for name, count in found.counts.items():
            click.echo(f"  {name} reads {count:.0f} counts")
        return source, found

    def _choose_sensors(self, source: str, found: Survey) -> None:
        self._set(source=source)
        model = load_model(self._before.model).for_unit(self._before.unit_id)
        had = self._before.sensors or (
            _inputs_of(model.sensors) if names_its_sensors(model) else ()
        )
        expected = self._answers.sensors or had
        if silent := [name for name in expected if name not in found.counts]:
            click.echo(f"No signal comes from {', '.join(silent)}, which will count as a fault.")
        if not self._answers.sensors:
            # A sensor that has gone stays in the list, unless the owner takes it out.
            likely = ",".join(name for name in INPUTS if name in found.counts or name in had)
            self._ask(
                "Which inputs have a sensor?",
                likely,
                lambda names: self._set(sensors=names.lower().replace(",", " ").split()),
            )

    def _choose_circuit(self, source: str, found: Survey) -> None:
        build, before = self._answers.build, self._before
        known = before.source == source and (before.sensors or self._table.get("circuit"))
        if build is None and not known:
            self._explain(*(f"  {name}: {each.description}" for name, each in BUILDS.items()))
            build = self._ask("Which circuit did you build?", likely_build(source, found), _build)
        if build:
            self._set(circuit=msgspec.json.decode(msgspec.json.encode(BUILDS[build].circuit)))

    def _choose_places(self) -> None:
        given, before = self._answers.places, self._before
        model = load_model(before.model)
        names = find_fitting(self._settings(), model).adapt(model).sensors
        for name in given.keys() - names:
            raise EthanoseError(f"--place names {name}, which is no sensor; {suggest(name, names)}")
        usual = {name: place.name for name, place in PLACES.items()}
        if len(names) <= len(_FIRST_PLACES):
            usual = dict(zip(names, _FIRST_PLACES, strict=False))
        if set(names) - given.keys():
            self._explain(f"The dashboard's map knows these places: {', '.join(SPOTS)}.")
        places = {}
        for name in names:
            likely = before.places.get(name) or usual.get(name, "rear seat")
            place = given.get(name) or self._ask(f"Where is {name}?", likely, _place)
            places[name] = _place(place)
        right = self._answers.right_hand_drive
        if right is None and self._answers.ask:
            right = click.confirm("Does the driver sit on the right?", before.right_hand_drive)
        self._set(places=places, right_hand_drive=right)

    def _choose_destinations(self) -> None:
        answers = self._answers
        if answers.car_file or answers.broker or answers.notify_file:
            return
        self._explain("If you have a server, `ethanose server add` gave you a file for this car.")
        self._ask("Where is that file? Enter skips this.", "", self._take_typed_car_file)
        if "password" in self._secrets:
            return
        if not answers.unit_id and "broker" not in self._table:  # a login belongs to its name
            self._ask("What should alerts call this car?", self._settings().unit_id, self._name)
        self._explain(
            "The unit can tell a phone or a mailbox by itself, through an Apprise URL. For the "
            "ntfy app that is ntfys://ntfy.sh/TOPIC, with a long TOPIC that nobody can guess."
        )
        while self._ask("URL to add? Enter goes on.", "", self._add_url):
            pass

    def _write(self) -> Settings:
        settings = self._settings()
        for name, content in self._secrets.items():
            write_secret(self._path.with_name(name), content)
        kept = write_settings(self._path, self._table)
        click.echo(f"Wrote {self._path}." + (f" The old file is kept as {kept}." if kept else ""))
        if self._is_service:
            system_service.restart()
        return settings

    def _take_car_file(self, path: Path) -> None:
        car = read_car_file(path)
        broker = {"url": car.url, "username": car.username}
        self._keep_secret(broker, "password_file", f"{car.password}\n".encode())
        self._keep_secret(broker, "ca_file", car.ca_certificate.encode())
        self._set(unit_id=car.unit_id, owner_key=car.owner_key, broker=broker)
        click.echo(f"This car is {car.unit_id}. Delete {path} afterwards, as it holds a password.")

    def _take_typed_car_file(self, name: str) -> None:
        if name:
            self._take_car_file(Path(name.strip("'\"")).expanduser())

    def _name(self, unit_id: str) -> None:
        """The board's own name is not written down, or every clone of this card would have it."""
        if unit_id != self._settings().unit_id:
            self._set(unit_id=unit_id)

    def _add_url(self, url: str) -> bool:
        if not url:
            return False
        file = self._before.notify_file
        so_far = self._secrets.get(
            _NOTIFY_FILE, file.read_bytes() if file and file.exists() else b""
        )
        content = b"\n".join([*so_far.splitlines(), url.encode(errors="replace"), b""])
        with tempfile.TemporaryDirectory() as folder:
            (trial := Path(folder, _NOTIFY_FILE)).write_bytes(content)
            try:
                read_destinations(trial)
            except EthanoseError as error:
                raise EthanoseError(str(error).removeprefix(f"{trial}: ")) from None
        self._keep_secret(self._table, "notify_file", content)
        return True

    def _keep_secret(self, table: dict[str, Any], key: str, content: bytes) -> None:
        table[key] = name = _COPIES.get(key, _NOTIFY_FILE)
        self._secrets[name] = content

    def _set(self, **values: object) -> None:
        """Change the settings that are not None, unless the unit would refuse the result."""
        table = self._table | {key: value for key, value in values.items() if value is not None}
        settings_from(table)
        self._table = table

    def _settings(self) -> Settings:
        return settings_from(self._table, self._path)

    def _explain(self, *lines: str) -> None:
        if self._answers.ask:
            click.echo("\n".join(["", *map(click.wrap_text, lines)]))

    def _ask(self, question: str, likely: str, take: Callable[[str], T]) -> T:
        """Give the answer to `take`, and ask again for as long as it raises EthanoseError."""
        while self._answers.ask:
            answer = click.prompt(question, likely, prompt_suffix=" ", show_default=bool(likely))
            try:
                return take(answer.strip())
            except EthanoseError as error:
                click.echo(f"That cannot be used: {error}")
        return take(likely)


def _inputs_of(sensors: Sequence[str]) -> list[str]:
    return [INPUTS[channel] for channel in channels_of(sensors)]


def _build(name: str) -> str:
    if name.lower() not in BUILDS:
        raise EthanoseError(f"there is no such circuit; {suggest(name, BUILDS)}")
    return name.lower()


def _place(name: str) -> str:
    """A place that the map knows is recognised however it is capitalised."""
    if not (name.isprintable() and 0 < len(name := name.strip()) <= 60):
        raise EthanoseError("a place is 1 to 60 characters of plain text")
    return name.lower() if name.lower() in SPOTS else name
