"""Payloads as a unit sends them, with whatever fields a test cares about changed."""

from datetime import UTC, datetime

from ethanose.cabin import PLACES, SENSORS
from ethanose.detection import AlertKind, Health, State
from ethanose.messaging import payloads, topics
from ethanose.messaging.payloads import (
    AlertMessage,
    ImpairmentScore,
    Level,
    ModelInfo,
    Sensor,
    Telemetry,
    UnitState,
    Verdict,
)


def at(time_s):
    return datetime.fromtimestamp(time_s, UTC)


def _from(unit):
    return {"unit": unit, "clock_synced": True, "boot_id": "boot", "seq": 1, "time_s": 300.0}


def state(unit="van-1", state="clear", dead=(), **changes):
    sensors = tuple(
        Sensor(name, place.name, Health.OPEN if name in dead else Health.OK, place.x_m, place.y_m)
        for name, place in PLACES.items()
    )
    fields = {"state": State(state), "heartbeat_s": 60.0, "sensors": sensors}
    return UnitState(**_from(unit) | fields | {"model": ModelInfo("3f9a", True, False)} | changes)


def window(unit="van-1", state="clear", **changes):
    fields = {"state": State(state), "score": -1.2, "sensors": SENSORS, "health": (Health.OK,) * 7}
    numbers = {"readings": (201.5,) * 7, "baselines": (200.25,) * 7, "strengths": (1.006,) * 7}
    return Telemetry(**_from(unit) | fields | numbers | changes)


def alert(unit="van-1", kind="raised", exposure="e1", **changes):
    names = {"id": f"{exposure}-{kind}", "exposure_id": exposure, "model_id": "3f9a"}
    fields = {"kind": AlertKind(kind), "strongest": ("cup holder", "armrest")}
    numbers = {"strength": 2.5, "peak": 3.0, "duration_s": 0.0}
    return AlertMessage(**_from(unit) | names | fields | numbers | changes)


def score(unit="van-1", source="watch", risk=0.9, **changes):
    fields = {"unit": unit, "clock_synced": True, "source": source, "risk": risk}
    return ImpairmentScore(**fields | changes)


def verdict(unit="van-1", level="driver_only", explanation="The watch says so.", **changes):
    fields = {"level": Level(level), "explanation": explanation, "evidence": (), "valid_s": 60.0}
    return Verdict(unit=unit, clock_synced=True, **fields | changes)


def wire(message):
    """The topic and the payload."""
    if isinstance(message, ImpairmentScore):
        return topics.impairment(message.unit, message.source), payloads.encode(message)
    topic = {
        UnitState: topics.state,
        Telemetry: topics.windows,
        AlertMessage: topics.alerts,
        Verdict: topics.verdict,
    }[type(message)]
    return topic(message.unit), payloads.encode(message)
