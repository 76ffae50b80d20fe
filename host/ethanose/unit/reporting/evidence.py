"""The curve of each exposure, from before its onset until after its end, in parts."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from ethanose.detection import FrontEnd, Window
from ethanose.devices.source import Reading
from ethanose.messaging.payloads import EvidencePart, Row, Sensor
from ethanose.unit.reporting.alerts import Exposure
from ethanose.unit.reporting.envelope import Envelope
from ethanose.unit.reporting.numbers import all_rounded, portable_readings, rounded

BEFORE_S, AFTER_S = 600.0, 120.0  # a drinker's breath can build for minutes before it alerts
ROW_EVERY_S = 5.0
PART_EVERY_S = 60.0
_CLOSEST_ROWS_S = 4.0  # so that a model with short windows keeps to the data budget
_ROWS_A_PART = 61  # for eight sensors this is under 16 kB, whatever the places are called


class _Moment(NamedTuple):
    time_s: float
    reading: Reading
    window: Window  # the latest


@dataclass
class _Curve:
    exposure: Exposure
    unsent: list[_Moment]
    parts: int = 0
    sent_s: float = -math.inf
    ended_s: float | None = None


class Evidence:
    """Keeps the last minutes in memory, so that it has them when an exposure is raised."""

    def __init__(self, envelope: Envelope, sensors: tuple[Sensor, ...], front_end: FrontEnd):
        self._envelope, self._sensors, self._front_end = envelope, sensors, front_end
        self._recent: deque[_Moment] = deque()
        self._curve: _Curve | None = None

    @property
    def under_way(self) -> bool:
        return self._curve is not None

    def add(
        self,
        time_s: float,
        next_s: float | None,
        reading: Reading,
        window: Window,
        exposure: Exposure | None,
    ) -> list[EvidencePart]:
        """Call with each sample, after the window that it completes. Returns the parts now due."""
        parts = []
        if exposure and not (self._curve and self._curve.exposure.id == exposure.id):
            parts = self.finish()
            self._curve = _Curve(exposure, list(self._recent))
        elif not self._row_is_due(time_s, next_s, window):
            return []
        moment = _Moment(time_s, reading, window)
        self._recent.append(moment)
        while self._recent[0].time_s <= time_s - BEFORE_S:
            self._recent.popleft()
        if curve := self._curve:
            curve.unsent.append(moment)
            if exposure is None and curve.ended_s is None:
                curve.ended_s, curve.sent_s = time_s, -math.inf  # so the end goes with its alert
            if curve.ended_s is not None and time_s >= curve.ended_s + AFTER_S:
                parts += self.finish()
            elif time_s >= curve.sent_s + PART_EVERY_S:
                parts += self._send(curve, time_s)
        return parts

    def if_interrupted(self) -> EvidencePart | None:
        """The last part of the curve that is under way, were it to end now."""
        return self._part(self._curve, self._curve.unsent, last=True) if self._curve else None

    def finish(self) -> list[EvidencePart]:
        last, self._curve = self.if_interrupted(), None
        return [last] if last else []

    def _row_is_due(self, time_s: float, next_s: float | None, window: Window) -> bool:
        if not self._recent or next_s is None:
            return True
        latest = self._recent[-1]
        if window is not latest.window and time_s - latest.time_s >= _CLOSEST_ROWS_S:
            return True
        return round(next_s - latest.time_s, 3) > ROW_EVERY_S

    def _send(self, curve: _Curve, time_s: float) -> list[EvidencePart]:
        parts = []
        while curve.unsent:
            parts.append(self._part(curve, curve.unsent[:_ROWS_A_PART], last=False))
            del curve.unsent[:_ROWS_A_PART]
            curve.parts += 1
        curve.sent_s = time_s
        return parts

    def _part(self, curve: _Curve, moments: Sequence[_Moment], last: bool) -> EvidencePart:
        latest, exposure = self._recent[-1], curve.exposure
        counts = np.reshape([each.reading.counts for each in moments], (-1, len(self._sensors)))
        readings, unit = portable_readings(counts, self._front_end)
        rows = (
            Row(
                round(time_s, 3),
                values,
                rounded(reading.temperature_c, 1),
                rounded(reading.humidity_pct, 1),
                rounded(reading.supply_v, 2),
                all_rounded(window.strengths, 2),
                rounded(window.score, 2),
            )
            for (time_s, reading, window), values in zip(moments, readings, strict=True)
        )
        health = zip(self._sensors, latest.window.health, strict=True)
        return EvidencePart(
            **self._envelope.kept(f"{exposure.id}-evidence-{curve.parts}", latest.time_s),
            exposure_id=exposure.id,
            part=curve.parts,
            last=last,
            sensors=tuple(replace(sensor, health=each) for sensor, each in health),
            reading_unit=unit,
            rows=tuple(rows),
            test=exposure.test,
        )
