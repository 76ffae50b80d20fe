"""Every JSON payload. docs/mqtt.md describes them and docs/mqtt.schema.json is made from them.

A field may be added within a version, so readers ignore those that they do not know.
"""

from datetime import UTC, date, datetime
from enum import StrEnum
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct, field

from ethanose.detection import AlertKind, Health, State, Unit
from ethanose.errors import EthanoseError
from ethanose.messaging.topics import NAME_PATTERN

VERSION = 1
MAX_BYTES = 16_384  # about ten times a state of eight sensors

Name = Annotated[str, Meta(pattern=NAME_PATTERN)]
Count = Annotated[int, Meta(ge=0, lt=2**53)]
Seconds = Annotated[float, Meta(ge=0, le=1e10)]
Share = Annotated[float, Meta(ge=0, le=1)]
Numbers = tuple[float | None, ...]


class Message(Struct, frozen=True, kw_only=True):
    """What every payload holds. Trust `time` only where `clock_synced` is true."""

    version: Annotated[int, Meta(ge=1, le=VERSION)] = VERSION
    unit: Name
    time: Annotated[datetime, Meta(tz=True)] = field(default_factory=lambda: datetime.now(UTC))
    clock_synced: bool


class UnitMessage(Message, frozen=True, kw_only=True):
    """From the unit in the car. `seq` and `time_s` order the messages of one `boot_id`."""

    boot_id: Name  # new at each start of the unit, so it also names the drive
    seq: Count
    time_s: Seconds  # since that start, on a clock that never steps


class Sensor(Struct, frozen=True):
    """One sensor. `x_m` is from the left door and `y_m` back from the windscreen."""

    name: str
    place: str
    health: Health
    x_m: float | None = None
    y_m: float | None = None


class ModelInfo(Struct, frozen=True):
    """The model in use: trained on simulated drives or not, fitted to these sensors or not."""

    id: str
    simulated: bool
    calibrated: bool


class Fault(Struct, frozen=True):
    """A part of the unit that needs mending. Detection may well go on without it."""

    part: str  # source, journal, buzzer, climate, power, model or broker
    message: str


class UnitState(UnitMessage, frozen=True, kw_only=True):
    """Topic `state`, retained: sent on each change and at least every `heartbeat_s` seconds."""

    state: State
    heartbeat_s: Seconds
    telemetry_s: Seconds | None = None  # between `windows` in clear air; null if they are off
    sensors: tuple[Sensor, ...]
    model: ModelInfo
    reading_unit: Unit = "counts"
    score: float | None = None  # above 0 means alcohol vapour
    strength: float | None = None  # the strongest sensor's conductance over its baseline
    fault: str | None = None  # why the state is `fault`
    faults: tuple[Fault, ...] = ()
    exposure_id: Name | None = None  # the alert that is open
    test: bool = False  # a swab test is under way
    last_swab: date | None = None
    simulated: bool = False  # the readings come from a mock, not from sensors
    software: str = ""


class Telemetry(UnitMessage, frozen=True, kw_only=True):
    """Topic `windows`: one scored window. The lists follow `sensors`."""

    state: State
    score: float | None
    sensors: tuple[str, ...]
    readings: Numbers
    baselines: Numbers
    strengths: Numbers
    health: tuple[Health, ...]
    temperature_c: float | None = None
    humidity_pct: float | None = None
    supply_v: float | None = None

    def __post_init__(self) -> None:
        lists = self.readings, self.baselines, self.strengths, self.health
        if any(len(each) != len(self.sensors) for each in lists):
            raise ValueError("each list needs one entry for each of `sensors`")


class AlertMessage(UnitMessage, frozen=True, kw_only=True):
    """Topic `alerts`, QoS 1. It may come late and more than once: repeats share an `id`."""

    id: Name
    exposure_id: Name  # shared by one `raised`, any `sustained` and one `cleared`
    kind: AlertKind
    strength: float | None  # the strongest sensor's conductance over its baseline
    peak: float | None  # the highest strength of this exposure so far
    duration_s: Seconds  # since `raised`
    strongest: tuple[str, ...]  # places, strongest first
    model_id: str
    reason: str | None = None  # with `cleared`: "faded", or "interrupted" if the unit stopped
    test: bool = False  # raised by a swab test
    simulated: bool = False  # the readings came from a mock, not from sensors


class ImpairmentScore(Message, frozen=True, kw_only=True):
    """Topic `impairment/<source>`: one method's view of the driver, good for `valid_s` seconds."""

    source: Name  # watch, gait, driving or gaze
    risk: Share | None  # null: there was too little data to tell
    threshold: Share = 0.5  # a risk at or above it points to impairment
    valid_s: Seconds = 300.0
    model_id: str = ""
    simulated: bool = False  # the model was trained on a simulated study


class Finding(StrEnum):
    """What one source of evidence says."""

    POSITIVE = "positive"
    NEGATIVE = "negative"
    UNKNOWN = "unknown"  # stale, faulty or short of data


class Evidence(Struct, frozen=True):
    """One input of a verdict."""

    source: Name  # "cabin", or the source of an impairment score
    finding: Finding
    risk: Share | None = None
    age_s: Seconds | None = None


class Level(StrEnum):
    """What the cabin and the driver's side say together. None of them means sober."""

    VAPOUR_AND_DRIVER = "vapour_and_driver"
    VAPOUR_ONLY = "vapour_only"
    DRIVER_ONLY = "driver_only"
    NOTHING_FOUND = "nothing_found"
    UNKNOWN = "unknown"


class Verdict(Message, frozen=True, kw_only=True):
    """Topic `verdict`: all the evidence in one sentence, good for `valid_s` seconds."""

    level: Level
    explanation: str
    evidence: tuple[Evidence, ...]
    valid_s: Seconds


M = TypeVar("M", bound=Message)
PAYLOADS = (UnitState, Telemetry, AlertMessage, ImpairmentScore, Verdict)

encode = msgspec.json.encode


def decode(kind: type[M], payload: bytes) -> M:
    """Read a payload, or raise EthanoseError if it is malformed, oversized or too new."""
    if len(payload) > MAX_BYTES:
        raise EthanoseError(f"a message of {len(payload)} bytes is over the limit of {MAX_BYTES}")
    try:
        return msgspec.json.decode(payload, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        if str(error).endswith(f"<= {VERSION} - at `$.version`"):
            raise EthanoseError("a message comes from a newer Ethanose: upgrade this one") from None
        raise EthanoseError(f"not a valid {kind.__name__}: {error}") from None


def schema() -> dict[str, Any]:
    """The JSON Schema of all payloads."""
    references, definitions = msgspec.json.schema_components(PAYLOADS)
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": f"Ethanose MQTT payloads, version {VERSION}",
        "anyOf": list(references),
        "$defs": definitions,
    }


if __name__ == "__main__":
    print(msgspec.json.format(encode(schema())).decode())
