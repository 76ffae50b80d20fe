"""Payloads as a unit sends them, with whatever fields a test cares about changed."""

from datetime import UTC, datetime

from ethanose.cabin import PLACES, SENSORS
from ethanose.detection import AlertKind, Health, State
from ethanose.messaging import payloads, topics
from ethanose.messaging.payloads import (
    AlertMessage,
    Coverage,
    DriveSummary,
    EvidencePart,
    ImpairmentScore,
    Level,
    ModelInfo,
    RecordingPart,
    Resend,
    Row,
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


def evidence(unit="van-1", exposure="e1", part=0, last=True, strengths=(1, 3, 2), **changes):
    """A row every 5 s for each of `strengths`, which the cup holder reads; the rest read 1."""
    rows = tuple(
        Row(
            300.0 + 5 * (part * len(strengths) + row),
            tuple(200.0 * (strength if name == "ch4" else 1) for name in SENSORS),
            strengths=tuple(float(strength if name == "ch4" else 1) for name in SENSORS),
            score=strength - 1.5,
        )
        for row, strength in enumerate(strengths)
    )
    names = {"id": f"{exposure}-evidence-{part}", "exposure_id": exposure}
    fields = {"part": part, "last": last, "sensors": state().sensors, "rows": rows}
    return EvidencePart(**_from(unit) | names | fields | changes)


def summary(unit="van-1", boot_id="boot", watched_s=240.0, **changes):
    names = {"id": f"{boot_id}-drive", "boot_id": boot_id}
    fields = {"coverage": Coverage(watched_s, 60.0), "ended": "cut_off"}
    return DriveSummary(**_from(unit) | names | fields | changes)


def recording_part(unit="van-1", boot_id="boot", part=0, last=True, **changes):
    rows = tuple(Row((10 * part + row) / 2, (200.0,) * 7) for row in range(10))
    names = {"id": f"{boot_id}-recording-{part}", "boot_id": boot_id, "command_id": "c1"}
    fields = {"part": part, "last": last, "sensors": SENSORS, "rows": rows}
    return RecordingPart(**_from(unit) | names | fields | changes)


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
    leaves = payloads.LEAF | {
        UnitState: "state",
        Telemetry: "windows",
        Verdict: "verdict",
        Resend: "resend",
    }
    return topics.of(message.unit, leaves[type(message)]), payloads.encode(message)
