"""The unit's one file of settings. ethanose.toml, beside this module, explains each of them."""

import os
import re
import tomllib
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct, field

from ethanose.detection import FrontEnd
from ethanose.devices.annunciator import BUTTON_GPIO, BUZZER_GPIO, LED_GPIO
from ethanose.devices.source import CHANNELS, INPUTS
from ethanose.errors import EthanoseError
from ethanose.messaging.broker import Broker
from ethanose.messaging.signing import check_public_key
from ethanose.messaging.topics import check_name
from ethanose.unit.identity import PI_SERIAL, default_unit_id

SYSTEM_FILE = Path("/etc/ethanose/ethanose.toml")
EXAMPLE_FILE = Path(__file__).with_name("ethanose.toml")

Gpio = Annotated[int, Meta(ge=0, le=27)]
Sensors = Annotated[tuple[str, ...], Meta(min_length=1, max_length=CHANNELS)]
Volts = Annotated[float, Meta(ge=0.1, le=30)]
Kohm = Annotated[float, Meta(ge=0.01, le=100_000)]


class Circuit(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """How the unit's circuit differs from the full build in hardware/. None is no difference."""

    bits: Annotated[int, Meta(ge=8, le=24)] | None = None
    reference_v: Volts | None = None
    supply_v: Volts | None = None
    load_kohm: Kohm | None = None
    divider_kohm: tuple[Kohm, ...] | None = None  # top and bottom, or empty for no divider

    def __post_init__(self) -> None:
        if len(self.divider_kohm or ()) not in (0, 2):
            raise ValueError("divider_kohm is [top, bottom], or [] where there is no divider")

    def applied_to(self, front_end: FrontEnd) -> FrontEnd:
        changes = {key: value or None for key, value in msgspec.to_builtins(self).items()}
        return msgspec.structs.replace(front_end, **changes)


class Telemetry(Struct, frozen=True, forbid_unknown_fields=True):
    windows: bool = True
    windows_every_s: Annotated[float, Meta(ge=0, le=86_400)] = 0.0
    heartbeat_s: Annotated[float, Meta(ge=5, le=3600)] = 60.0
    home_assistant: bool = True


class Buzzer(Struct, frozen=True, forbid_unknown_fields=True):
    fitted: bool | None = None  # None: on a Pi
    buzzer_gpio: Gpio = BUZZER_GPIO
    led_gpio: Gpio = LED_GPIO
    button_gpio: Gpio = BUTTON_GPIO

    @property
    def in_use(self) -> bool:
        if self.fitted is None:
            return PI_SERIAL.exists() or "GPIOZERO_PIN_FACTORY" in os.environ
        return self.fitted


class Settings(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    unit_id: str = field(default_factory=default_unit_id)
    source: str = "spi"
    sensors: Sensors | None = None  # None: those of the owner's model, or those first found
    model: Path | None = None  # None: the shipped reference model
    state_dir: Path = field(default_factory=lambda: Path("~/.local/state/ethanose").expanduser())
    journal_mb: Annotated[float, Meta(ge=2, le=1e6)] = 200.0
    right_hand_drive: bool = False
    notify_file: Path | None = None
    notify_raised: bool = False
    owner_key: str | None = None  # the public half, which is no secret
    circuit: Circuit = Circuit()
    broker: Broker | None = None
    telemetry: Telemetry = Telemetry()
    buzzer: Buzzer = Buzzer()
    places: dict[str, Annotated[str, Meta(min_length=1, max_length=60)]] = {}

    def __post_init__(self) -> None:
        check_name(self.unit_id)
        if self.owner_key is not None:
            check_public_key(self.owner_key)
        for at, sensor in enumerate(self.sensors or ()):
            if sensor not in INPUTS:
                raise ValueError(f"sensors: {sensor!r} is no input; {suggest(sensor, INPUTS)}")
            if sensor in (self.sensors or ())[:at]:
                raise ValueError(f"sensors: {sensor} is named twice")


_TABLES: dict[str, type[Struct]] = {
    "circuit": Circuit,
    "broker": Broker,
    "telemetry": Telemetry,
    "buzzer": Buzzer,
}


def load_settings(path: Path | None = None, **overrides: Any) -> Settings:
    """Read `path`, or else the system's file if there is one. Overrides of None are left out.

    The override `broker` is a dict, laid over the file's [broker] key by key.
    """
    if path is None and SYSTEM_FILE.exists():
        path = SYSTEM_FILE
    table = read_table(path) if path else {}
    broker = overrides.pop("broker", None)
    if broker and isinstance(table.setdefault("broker", {}), dict):
        table["broker"] |= broker
    table |= {key: value for key, value in overrides.items() if value is not None}
    return settings_from(table, path)


def settings_from(table: Mapping[str, Any], path: Path | None = None) -> Settings:
    """Check a table of settings. `path` is its file, from whose folder relative paths start."""
    folder = path.absolute().parent if path else Path()

    def to_path(_: type, value: object) -> Path:
        if isinstance(value, Path):  # from the command line
            return value
        if not isinstance(value, str) or not value or "\0" in value:
            raise TypeError("Expected a file's name in quotes")
        return folder / Path(value).expanduser()

    try:
        return msgspec.convert(table, Settings, dec_hook=to_path)
    except msgspec.ValidationError as error:
        cause = re.sub(r"(.*) - at `\$\.(.*)`$", r"\2: \1", str(error))
        raise EthanoseError(f"{path}: {cause}" if path else cause) from None


def suggest(word: str, known: Collection[str]) -> str:
    """The end of a message about a word that is not one of those known."""
    from difflib import get_close_matches  # only here, to keep the running unit small

    close = get_close_matches(word.lower(), known, 1)
    return f"did you mean {close[0]}?" if close else f"use one of {', '.join(known)}"


def read_table(path: Path) -> dict[str, Any]:
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise EthanoseError(f"{path}: cannot be read ({error.strerror})") from None
    except UnicodeDecodeError:
        raise EthanoseError(f"{path}: save it as UTF-8 text") from None
    except tomllib.TOMLDecodeError as error:
        raise EthanoseError(f"{path}: not valid TOML: {error}") from None
    for problem in _unknown_keys(table, "", Settings):
        raise EthanoseError(f"{path}: {problem}")
    # Names that look like numbers get typed without their quotes.
    for part, key in (table, "unit_id"), (table.get("broker", {}), "mqtt_version"):
        if type(part.get(key)) is int:
            part[key] = str(part[key])
    return table


def _unknown_keys(table: Mapping[str, Any], name: str, kind: type[Struct]) -> Iterator[str]:
    homes = dict.fromkeys(Settings.__struct_fields__, "above the first [table]")
    homes |= {
        key: f"under [{at}]" for at, each in _TABLES.items() for key in each.__struct_fields__
    }
    for key, value in table.items():
        if key not in kind.__struct_fields__:
            cure = f"it belongs {homes[key]}" if key in homes else None
            cure = cure or suggest(key, kind.__struct_fields__)
            yield f"unknown setting {key!r}{f' under [{name}]' if name else ''}; {cure}"
        elif key == "places" and isinstance(value, dict):  # last in the file, so strays land here
            for stray in value.keys() & homes.keys():
                yield f"{stray!r} is not a sensor; it belongs {homes[stray]}"
        elif key in _TABLES:
            if not isinstance(value, dict):
                yield f"{key} is a table: write [{key}] on a line, with its settings under it"
            yield from _unknown_keys(value, key, _TABLES[key])
