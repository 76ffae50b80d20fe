"""Every JSON payload. docs/mqtt.md describes them and docs/mqtt.schema.json is made from them.

Fields may be added without a new version. So readers ignore the fields that they do not know, and
every added field has a default, which stands in for it in the messages of older units.
"""

from datetime import UTC, date, datetime
from enum import StrEnum
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct, field

from ethanose.detection import AlertKind, Course, Health, State, Unit
from ethanose.errors import EthanoseError
from ethanose.messaging.topics import NAME_PATTERN

VERSION = 1
MAX_BYTES = 16_384  # about ten times a state of eight sensors
RESENDABLE = 500  # how many of its latest messages on a topic a unit will send again

Name = Annotated[str, Meta(pattern=NAME_PATTERN)]
Count = Annotated[int, Meta(ge=0, lt=2**53)]
Seconds = Annotated[float, Meta(ge=0, le=1e10)]
Share = Annotated[float, Meta(ge=0, le=1)]
Time = Annotated[datetime, Meta(tz=True)]
Numbers = tuple[float | None, ...]
Resendable = Literal["alerts", "evidence", "drives"]  # the last levels of their topics


class Message(Struct, frozen=True, kw_only=True):
    """What every payload holds. Trust `time` only where `clock_synced` is true."""

    version: Annotated[int, Meta(ge=1, le=VERSION)] = VERSION
    unit: Name
    time: Time = field(default_factory=lambda: datetime.now(UTC))
    clock_synced: bool


class UnitMessage(Message, frozen=True, kw_only=True):
    """From the unit in the car. `seq` and `time_s` order the messages of one `boot_id`."""

    boot_id: Name  # new at each start of the unit, so it also names the drive
    seq: Count
    # On a clock that never steps: since the Pi's power-on where the unit starts at boot, and
    # otherwise since the unit's start.
    time_s: Seconds


class OutboxMessage(UnitMessage, frozen=True, kw_only=True):
    """Kept on the unit's disk until the broker accepts it, so it may come late and twice."""

    id: Name  # repeats share it
    # Each journal numbers its messages 1, 2, 3 on each topic, so a subscriber can see a gap.
    # A message that the disk could not take has neither field.
    journal_id: Name | None = None
    number: Count | None = None
    resent: bool = False  # the broker has had it before, and a subscriber asked for it again
    not_before: Time | None = None  # with an unset clock: the earliest that `time` can really be
    simulated: bool = False  # the readings came from a mock, not from sensors


class Sensor(Struct, frozen=True):
    """One sensor. `x_m` is from the left door and `y_m` back from the windscreen."""

    name: str
    place: str
    health: Health
    x_m: float | None = None
    y_m: float | None = None


class ModelInfo(Struct, frozen=True):
    """The model in use."""

    id: str
    simulated: bool  # it was trained on simulated drives
    calibrated: bool  # it was fitted to these sensors
    sent: bool = False  # the owner sent it, and it takes the place of the one in the settings
    previous_id: str | None = None  # the model that a rollback would bring back


class Fault(Struct, frozen=True):
    """A part of the unit that needs mending. Detection may well go on without it."""

    part: str  # source, journal, buzzer, climate, power, model, broker or notify
    message: str


class LearningInfo(Struct, frozen=True):
    """How far the unit has got in learning its own clean air."""

    drives: Count  # learned from so far
    needed: Count  # it has finished when `drives` reaches this
    power_on_strength: float | None = None  # the weakest vapour that it can tell at power-on
    replaced: tuple[str, ...] = ()  # sensors that are being learned again


class Blind(Struct, frozen=True):
    """Time in which the unit could not tell, and why."""

    reason: str
    duration_s: Seconds


class Coverage(Struct, frozen=True):
    """How the time of one drive was spent."""

    watched_s: Seconds = 0.0  # in the states `clear` and `alcohol`
    warming_up_s: Seconds = 0.0
    blind: tuple[Blind, ...] = ()  # in the state `fault` or taking no samples, by reason
    # Starts in a row that followed a crash or a brief loss of power, this one included.
    restarts: Count = 0

    @property
    def blind_s(self) -> float:
        return sum(each.duration_s for each in self.blind)


class UnitState(UnitMessage, frozen=True, kw_only=True):
    """Topic `state`, retained: sent on each change and at least every `heartbeat_s` seconds."""

    state: State
    since_s: Seconds | None = None  # the `time_s` at which this state began
    heartbeat_s: Seconds
    telemetry_s: Seconds | None = None  # between `windows` in clear air; null if they are off
    sensors: tuple[Sensor, ...]
    model: ModelInfo
    reading_unit: Unit = "counts"
    score: float | None = None  # above 0 means alcohol vapour
    strength: float | None = None  # the strongest sensor's conductance over its baseline
    fault: str | None = None  # why the state is `fault`
    faults: tuple[Fault, ...] = ()
    exposure_id: Name | None = None  # the alert that is open; the next four describe it so far
    course: Course | None = None
    peak: float | None = None
    peak_place: str | None = None
    duration_s: Seconds | None = None
    coverage: Coverage | None = None  # of this drive so far
    learning: LearningInfo | None = None
    test: bool = False  # a swab test, a dose test or a guided recording is under way
    last_swab: date | None = None
    journal_id: Name | None = None
    # For each topic, the first number that the unit can send again and the last number that the
    # broker has accepted.
    sent: dict[str, tuple[Count, Count]] = {}
    takes_commands: bool = False  # it has its owner's key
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
    exposure_id: Name | None = None  # the alert that is open

    def __post_init__(self) -> None:
        _check_lengths(self.sensors, self.readings, self.baselines, self.strengths, self.health)


class AlertMessage(OutboxMessage, frozen=True, kw_only=True):
    """Topic `alerts`."""

    exposure_id: Name  # shared by one `raised`, any `sustained` and one `cleared`
    kind: AlertKind
    course: Course | None = None  # null only from release 0.1.0
    strength: float | None  # the strongest sensor's conductance over its baseline
    peak: float | None  # the highest strength of this exposure so far
    peak_place: str | None = None  # where the peak was
    peak_time_s: Seconds | None = None
    duration_s: Seconds  # since `raised`
    strongest: tuple[str, ...]  # places, strongest first
    model_id: str
    reason: str | None = None  # with `cleared`: "faded", "interrupted" or "test"
    test: bool = False  # raised by a swab test, a dose test or a guided recording


class Row(Struct, frozen=True, array_like=True):
    """One sample, sent as a JSON array. The lists follow the message's `sensors`."""

    time_s: Seconds
    readings: Numbers
    temperature_c: float | None = None
    humidity_pct: float | None = None
    supply_v: float | None = None
    strengths: Numbers = ()  # of the latest window; only in evidence
    score: float | None = None


class EvidencePart(OutboxMessage, frozen=True, kw_only=True):
    """Topic `evidence`: some rows of an exposure's curve. Its parts count from 0."""

    exposure_id: Name
    part: Count
    last: bool
    sensors: tuple[Sensor, ...]
    reading_unit: Unit = "counts"
    rows: tuple[Row, ...]
    test: bool = False

    def __post_init__(self) -> None:
        for row in self.rows:
            _check_lengths(self.sensors, row.readings, row.strengths)


class SensorOutage(Struct, frozen=True):
    """A sensor that was out of order for part of a drive."""

    name: str
    place: str
    health: Health
    duration_s: Seconds


class DriveSummary(OutboxMessage, frozen=True, kw_only=True):
    """Topic `drives`: one for each `boot_id`. `time` and `time_s` are those of its end.

    A unit that loses its power sends it at the next start.
    """

    coverage: Coverage
    outages: tuple[SensorOutage, ...] = ()
    exposures: Count = 0  # not counting tests
    ended: Literal["stopped", "cut_off"]  # in good order, or by a loss of power or a crash
    open_exposure_id: Name | None = None  # the alert that was open at the end
    model_id: str = ""
    software: str = ""


class RecordingPart(OutboxMessage, frozen=True, kw_only=True):
    """Topic `recordings`: some samples of a drive that the owner asked for.

    `boot_id` names that drive, and `time` is when it began. Its parts count from 0.
    """

    command_id: str
    part: Count
    last: bool
    sensors: tuple[str, ...]
    reading_unit: Unit = "counts"
    exposures: Count = 0  # alerts raised in that drive, tests included
    rows: tuple[Row, ...]

    def __post_init__(self) -> None:
        _check_lengths(self.sensors, *(row.readings for row in self.rows))


class Resend(Message, frozen=True, kw_only=True):
    """Topic `resend`, from a subscriber: asks a unit to repeat messages that did not arrive."""

    journal_id: Name
    topic: Resendable
    numbers: Annotated[tuple[Count, ...], Meta(max_length=RESENDABLE)]


def _check_lengths(sensors: tuple[object, ...], *lists: tuple[object, ...]) -> None:
    if any(len(each) != len(sensors) for each in lists):
        raise ValueError("each list needs one entry for each of `sensors`")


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
# What goes through a unit's outbox, by the last level of its topic, the most urgent first.
OUTBOX: dict[str, type[OutboxMessage]] = {
    "alerts": AlertMessage,
    "drives": DriveSummary,
    "evidence": EvidencePart,
    "recordings": RecordingPart,
}
LEAF = {kind: leaf for leaf, kind in OUTBOX.items()}
PAYLOADS = (UnitState, Telemetry, *OUTBOX.values(), Resend, ImpairmentScore, Verdict)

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
