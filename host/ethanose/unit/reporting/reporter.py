"""What the unit has to say: its state, its windows, and the messages for its outbox."""

import math
import time
from collections.abc import Mapping
from datetime import date
from typing import Literal

from msgspec.structs import replace

from ethanose import __version__
from ethanose.cabin import PLACES, SPOTS, WIDTH_M
from ethanose.detection import Health, Model, State, Window
from ethanose.devices.source import INPUTS, Reading
from ethanose.errors import EthanoseError
from ethanose.messaging.payloads import (
    AlertMessage,
    DriveSummary,
    EvidencePart,
    Fault,
    LearningInfo,
    ModelInfo,
    OutboxMessage,
    Sensor,
    Telemetry,
    UnitState,
)
from ethanose.unit.clock import Clock
from ethanose.unit.reporting.alerts import Alerts
from ethanose.unit.reporting.coverage import CoverageMeter
from ethanose.unit.reporting.envelope import Envelope
from ethanose.unit.reporting.evidence import Evidence
from ethanose.unit.reporting.numbers import all_rounded, rounded, strength_of
from ethanose.unit.settings import Settings, suggest

_LATE_S = 2.0  # a heartbeat is sent this early, since the service asks about once a second
_FAULT_CHARACTERS = 800  # so that a state is never too large for a subscriber
_PEAK_STEP = 1.05  # the state is sent again each time that the peak has grown by this factor


class Reporter:
    """The service keeps the public attributes up to date. Any thread may call `state`."""

    def __init__(self, settings: Settings, model: Model, clock: Clock, simulated: bool) -> None:
        self.time_s = 0.0
        self.testing = False
        self.last_swab: date | None = None
        self.learning: LearningInfo | None = None
        self.faults: Mapping[str, str] = {}
        self.progress: tuple[str | None, dict[str, tuple[int, int]]] = None, {}  # of the outbox
        self.sensors = sensors = _placed(model, settings)
        self.envelope = Envelope(settings.unit_id, clock, simulated)
        self.alerts = Alerts(self.envelope, sensors, model.id)
        self.evidence = Evidence(self.envelope, sensors, model.front_end)
        self.coverage = CoverageMeter(sensors)
        unread, health = (None,) * len(sensors), (Health.OK,) * len(sensors)
        self.window = Window(0.0, State.WARMING_UP, None, unread, unread, unread, health)
        self._settings, self._since_s = settings, 0.0
        self._told: object = None
        self._told_at = -math.inf
        self.use(model, ModelInfo(self.alerts.model_id, model.simulated, model.calibrated))

    def use(self, model: Model, info: ModelInfo) -> None:
        self._model, self._info, self.alerts.model_id = model, info, info.id

    def take(self, window: Window) -> AlertMessage | None:
        """Make `window` the latest, and return its alert if it has one."""
        alert = self.alerts.take(window, self.testing)
        self.coverage.add(window, self._model.window_s, self._fault(window))
        if window.state is not self.window.state:
            self._since_s = window.time_s
        self.window = window
        return alert

    def take_sample(self, reading: Reading, next_s: float | None) -> list[EvidencePart]:
        """Call after `take` has had any window that this sample completes."""
        return self.evidence.add(self.time_s, next_s, reading, self.window, self.alerts.open)

    def has_news(self) -> bool:
        """Whether the state has changed, or a heartbeat is due, since this last said so."""
        window, exposure, now = self.window, self.alerts.open, time.monotonic()
        news = (
            (window.state, window.fault, window.health),
            exposure
            and (
                exposure.id,
                exposure.course,
                int(math.log(exposure.peak.strength or 1, _PEAK_STEP)),
            ),
            (self.faults, self._info, self.envelope.synced, self.testing, self.last_swab),
            # Evidence goes out every minute, and can wait for the heartbeat to be counted.
            (self.learning, self.progress[0], self.progress[1].get("alerts")),
        )
        due = now - self._told_at >= self._settings.telemetry.heartbeat_s - _LATE_S
        if news == self._told and not due:
            return False
        self._told, self._told_at = news, now
        return True

    def state(self) -> UnitState:
        window, exposure, telemetry = self.window, self.alerts.open, self._settings.telemetry
        every_s = max(telemetry.windows_every_s, self._model.window_s)
        journal_id, sent = self.progress
        state = UnitState(
            **self.envelope.live(self.time_s),
            state=window.state,
            since_s=self._since_s,
            heartbeat_s=telemetry.heartbeat_s,
            telemetry_s=every_s if telemetry.windows else None,
            sensors=tuple(
                replace(sensor, health=health)
                for sensor, health in zip(self.sensors, window.health, strict=True)
            ),
            model=self._info,
            score=rounded(window.score, 3),
            strength=rounded(strength_of(window), 2),
            fault=self._fault(window),
            faults=tuple(
                Fault(part, text[:_FAULT_CHARACTERS]) for part, text in self.faults.items()
            ),
            coverage=self.coverage.so_far,
            learning=self.learning,
            test=self.testing,
            last_swab=self.last_swab,
            journal_id=journal_id,
            sent=sent,
            takes_commands=self._settings.owner_key is not None,
            simulated=self.envelope.simulated,
            software=__version__,
        )
        if exposure is None:
            return state
        return replace(
            state,
            exposure_id=exposure.id,
            course=exposure.course,
            peak=rounded(exposure.peak.strength, 2),
            peak_place=exposure.peak.place,
            duration_s=max(window.time_s - exposure.raised_s, 0),
            test=self.testing or exposure.test,
        )

    def telemetry(self, latest: Reading) -> Telemetry:
        window, exposure = self.window, self.alerts.open
        return Telemetry(
            **self.envelope.live(window.time_s),
            state=window.state,
            score=rounded(window.score, 3),
            sensors=self._model.sensors,
            readings=all_rounded(window.readings, 1),
            baselines=all_rounded(window.baselines, 1),
            strengths=all_rounded(window.strengths, 2),
            health=window.health,
            temperature_c=rounded(latest.temperature_c, 1),
            humidity_pct=rounded(latest.humidity_pct, 1),
            supply_v=rounded(latest.supply_v, 2),
            exposure_id=exposure.id if exposure else None,
        )

    def summary(self, ended: Literal["stopped", "cut_off"]) -> DriveSummary:
        exposure, time_s = self.alerts.open, max(self.time_s, self.window.time_s)
        return DriveSummary(
            **self.envelope.kept(f"{self.envelope.boot_id}-drive", time_s),
            coverage=self.coverage.so_far,
            outages=self.coverage.outages(),
            exposures=self.alerts.real_exposures,
            ended=ended,
            open_exposure_id=exposure.id if exposure else None,
            model_id=self._info.id,
            software=__version__,
        )

    def unfinished(self) -> dict[str, OutboxMessage | None]:
        """By topic, what the next start must send if the power fails now."""
        return {
            "alerts": self.alerts.if_interrupted(self.window),
            "evidence": self.evidence.if_interrupted(),
            "drives": self.summary("cut_off"),
        }

    def _fault(self, window: Window) -> str | None:
        """A source that is down knows the cause better than the detector does."""
        return self.faults.get("source", window.fault) if window.state is State.FAULT else None


def _placed(model: Model, settings: Settings) -> tuple[Sensor, ...]:
    """The model's sensors with their places. One in a place that the map lacks has no position."""
    for name in settings.places.keys() - {*model.sensors, *INPUTS}:
        raise EthanoseError(
            f"[places] names {name!r}, which is not a sensor; {suggest(name, model.sensors)}"
        )
    sensors = []
    for name in model.sensors:
        place = settings.places.get(name, PLACES[name].name if name in PLACES else name)
        if spot := SPOTS.get(place.lower()):
            x_m = round(WIDTH_M - spot.x_m, 2) if settings.right_hand_drive else spot.x_m
            sensors.append(Sensor(name, place, Health.OK, x_m, spot.y_m))
        else:
            sensors.append(Sensor(name, place, Health.OK))
    return tuple(sensors)
