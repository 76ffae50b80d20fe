"""Turning a detector's windows into messages."""

import itertools
import math
import time
import uuid
from collections.abc import Mapping
from datetime import date
from typing import Any

from msgspec.structs import replace

from ethanose import __version__
from ethanose.cabin import PLACES, WIDTH_M
from ethanose.detection import Alert, AlertKind, Health, Model, State, Window
from ethanose.devices.source import Reading
from ethanose.errors import EthanoseError
from ethanose.messaging.payloads import (
    AlertMessage,
    Fault,
    ModelInfo,
    Sensor,
    Telemetry,
    UnitState,
)
from ethanose.unit.clock import Clock
from ethanose.unit.settings import Settings, suggest

_LATE_S = 2.0  # the service asks for news about once a second


class Reporter:
    """What the unit has to say. The service sets the public attributes."""

    def __init__(self, settings: Settings, model: Model, clock: Clock, simulated: bool) -> None:
        self.boot_id = uuid.uuid4().hex[:12]
        self.use(model)
        self.time_s = 0.0
        self.synced = False
        self.testing = False
        self.last_swab: date | None = None
        self.faults: Mapping[str, str] = {}
        self._settings, self._clock, self._simulated = settings, clock, simulated
        self._sensors = _place(model, settings)
        self._seq = itertools.count()
        self._exposures = itertools.count(1)
        self._raised: AlertMessage | None = None  # of the exposure that is open
        self._peak = 0.0
        self._told: object = None
        self._told_at = -math.inf
        unread = (None,) * len(self._sensors)
        health = (Health.OK,) * len(self._sensors)
        self.window = Window(0.0, State.WARMING_UP, None, unread, unread, unread, health)

    def use(self, model: Model) -> None:
        self._model = model
        self._info = ModelInfo(model.id, model.simulated, model.calibrated)

    def take(self, window: Window) -> AlertMessage | None:
        """Make `window` the latest, and return its alert if it has one."""
        self._peak = max(self._peak, _strength(window) or 0)
        message = self._alert(window.alert) if window.alert else None
        self.window = window
        return message

    def has_news(self) -> bool:
        """Whether the state has changed, or a heartbeat is due, since this last said so."""
        window, now = self.window, time.monotonic()
        unit = self.faults, self._info, self.synced, self.testing, self.last_swab
        news = window.state, window.fault, window.health, self._raised, unit
        due = now - self._told_at >= self._settings.telemetry.heartbeat_s - _LATE_S
        if news == self._told and not due:
            return False
        self._told, self._told_at = news, now
        return True

    def state(self) -> UnitState:
        window, raised, model = self.window, self._raised, self._model
        telemetry = self._settings.telemetry
        fault = self.faults.get("source", window.fault) if window.state is State.FAULT else None
        return UnitState(
            **self._envelope(self.time_s),
            state=window.state,
            heartbeat_s=telemetry.heartbeat_s,
            telemetry_s=max(telemetry.windows_every_s, model.window_s)
            if telemetry.windows
            else None,
            sensors=tuple(
                replace(sensor, health=health)
                for sensor, health in zip(self._sensors, window.health, strict=True)
            ),
            model=self._info,
            score=_round(window.score, 3),
            strength=_round(_strength(window), 2),
            fault=fault,
            faults=tuple(Fault(*each) for each in self.faults.items()),
            exposure_id=raised.exposure_id if raised else None,
            test=self.testing or bool(raised and raised.test),
            last_swab=self.last_swab,
            simulated=self._simulated,
            software=__version__,
        )

    def telemetry(self, latest: Reading) -> Telemetry:
        window = self.window
        return Telemetry(
            **self._envelope(window.time_s),
            state=window.state,
            score=_round(window.score, 3),
            sensors=self._model.sensors,
            readings=tuple(_round(each, 1) for each in window.readings),
            baselines=tuple(_round(each, 1) for each in window.baselines),
            strengths=tuple(_round(each, 2) for each in window.strengths),
            health=window.health,
            temperature_c=_round(latest.temperature_c, 1),
            humidity_pct=_round(latest.humidity_pct, 1),
            supply_v=_round(latest.supply_v, 2),
        )

    def if_interrupted(self) -> AlertMessage | None:
        """What the next start must send if the power fails now, with an alert open."""
        if (raised := self._raised) is None:
            return None
        return replace(
            raised,
            **self._envelope(self.window.time_s),
            id=f"{raised.exposure_id}-{AlertKind.CLEARED}",
            kind=AlertKind.CLEARED,
            strength=_round(_strength(self.window), 2),
            peak=_round(self._peak, 2),
            duration_s=max(self.window.time_s - raised.time_s, 0),
            reason="interrupted",
        )

    def _alert(self, alert: Alert) -> AlertMessage:
        raised = self._raised
        exposure_id = raised.exposure_id if raised else f"{self.boot_id}-{next(self._exposures)}"
        places = {sensor.name: sensor.place for sensor in self._sensors}
        message = AlertMessage(
            **self._envelope(alert.time_s),
            # An exposure has one of each kind, so its end has one id however it comes.
            id=f"{exposure_id}-{alert.kind}",
            exposure_id=exposure_id,
            kind=alert.kind,
            strength=_round(alert.strength, 2),
            peak=_round(alert.peak, 2),
            duration_s=alert.duration_s,
            strongest=tuple(places[name] for name in alert.strongest),
            model_id=self._info.id,
            reason=alert.reason,
            test=raised.test if raised else self.testing,
            simulated=self._simulated,
        )
        self._raised = None if alert.kind is AlertKind.CLEARED else raised or message
        self._peak = alert.peak
        return message

    def _envelope(self, time_s: float) -> dict[str, Any]:
        return {
            "unit": self._settings.unit_id,
            "time": self._clock.wall(),
            "clock_synced": self.synced,
            "boot_id": self.boot_id,
            "seq": next(self._seq),
            "time_s": time_s,
        }


def _place(model: Model, settings: Settings) -> tuple[Sensor, ...]:
    for name in settings.places.keys() - model.sensors:
        raise EthanoseError(
            f"[places] names {name!r}, which the model lacks; {suggest(name, model.sensors)}"
        )
    spots = {place.name: place for place in PLACES.values()}
    sensors = []
    for name in model.sensors:
        place = settings.places.get(name, PLACES[name].name if name in PLACES else name)
        if spot := spots.get(place, PLACES.get(name)):
            x_m = round(WIDTH_M - spot.x_m, 2) if settings.right_hand_drive else spot.x_m
            sensors.append(Sensor(name, place, Health.OK, x_m, spot.y_m))
        else:
            sensors.append(Sensor(name, place, Health.OK))
    return tuple(sensors)


def _strength(window: Window) -> float | None:
    return max((each for each in window.strengths if each is not None), default=None)


def _round(value: float | None, digits: int) -> float | None:
    return None if value is None else round(value, digits)
