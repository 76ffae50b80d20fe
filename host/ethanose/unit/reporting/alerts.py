"""The alerts of each exposure, and what is known so far of the one that is open."""

import itertools
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from ethanose.detection import AlertKind, Course, Window
from ethanose.messaging.payloads import AlertMessage, Sensor
from ethanose.unit.reporting.envelope import Envelope
from ethanose.unit.reporting.numbers import rounded, strength_of


class Peak(NamedTuple):
    strength: float = 0.0
    places: tuple[str, ...] = ()  # the three strongest at that moment, strongest first
    time_s: float | None = None

    @property
    def place(self) -> str | None:
        return self.places[0] if self.places else None


class Exposure(Struct, frozen=True):
    id: str
    raised_s: float
    test: bool
    course: Course = Course.UNDECIDED
    peak: Peak = Peak()


class Alerts:
    def __init__(self, envelope: Envelope, sensors: tuple[Sensor, ...], model_id: str) -> None:
        self.model_id = model_id
        self.open: Exposure | None = None
        self.real_exposures = 0  # those of this drive that were not tests
        self._envelope, self._sensors = envelope, sensors
        self._ids = (f"{envelope.boot_id}-{number}" for number in itertools.count(1))

    def take(self, window: Window, testing: bool) -> AlertMessage | None:
        """Follow the open exposure through this window, and return its alert if it has one."""
        alert, exposure = window.alert, self.open
        if exposure is None:
            if alert is None:
                return None
            exposure = Exposure(next(self._ids), alert.time_s, testing)
            self.real_exposures += not testing
        course = alert.course if alert else window.course or exposure.course
        exposure = replace(exposure, course=course, peak=self._higher(exposure.peak, window))
        self.open = None if alert and alert.kind is AlertKind.CLEARED else exposure
        if alert is None:
            return None
        places = {sensor.name: sensor.place for sensor in self._sensors}
        strongest = tuple(places[name] for name in alert.strongest)
        return self._message(
            exposure, alert.kind, alert.time_s, alert.strength, strongest, alert.reason
        )

    def if_interrupted(self, window: Window) -> AlertMessage | None:
        """What the next start must send if the power fails after this window."""
        if (exposure := self.open) is None:
            return None
        strength, places = strength_of(window), exposure.peak.places
        return self._message(
            exposure, AlertKind.CLEARED, window.time_s, strength, places, "interrupted"
        )

    def interrupt(self, window: Window) -> list[AlertMessage]:
        """Close any open exposure now, since the detector that followed it is gone."""
        alert, self.open = self.if_interrupted(window), None
        return [alert] if alert else []

    def test(self, time_s: float) -> list[AlertMessage]:
        """An exposure with no vapour, which shows the owner that alerts get through."""
        exposure = Exposure(next(self._ids), time_s, test=True)
        return [
            self._message(exposure, AlertKind.RAISED, time_s, None, (), None),
            self._message(exposure, AlertKind.CLEARED, time_s, None, (), "test"),
        ]

    def _higher(self, peak: Peak, window: Window) -> Peak:
        if (strength := strength_of(window) or 0) <= peak.strength:
            return peak
        pairs = zip(window.strengths, self._sensors, strict=True)
        known = [(each, sensor.place) for each, sensor in pairs if each is not None]
        known.sort(key=lambda pair: pair[0], reverse=True)
        return Peak(strength, tuple(place for _, place in known[:3]), window.time_s)

    def _message(
        self,
        exposure: Exposure,
        kind: AlertKind,
        time_s: float,
        strength: float | None,
        strongest: tuple[str, ...],
        reason: str | None,
    ) -> AlertMessage:
        return AlertMessage(
            # An exposure has one alert of each kind, so its end has one id however it comes.
            **self._envelope.kept(f"{exposure.id}-{kind}", time_s),
            exposure_id=exposure.id,
            kind=kind,
            course=exposure.course,
            strength=rounded(strength, 2),
            peak=rounded(exposure.peak.strength or None, 2),
            peak_place=exposure.peak.place,
            peak_time_s=exposure.peak.time_s,
            duration_s=max(time_s - exposure.raised_s, 0),
            strongest=strongest,
            model_id=self.model_id,
            reason=reason,
            test=exposure.test,
        )
