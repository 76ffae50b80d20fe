"""Keeping what arrives live during an exposure, so that it has figures and a curve at once.

The unit sends its own copy afterwards. But if the ignition cuts it off, that copy comes only at its
next start, which may be days later.
"""

from dataclasses import dataclass, field

from msgspec.structs import replace

from ethanose.dashboard.fleet.traces import Traces
from ethanose.dashboard.history.curves import progress_of
from ethanose.dashboard.history.exposures import Progress
from ethanose.messaging.payloads import EvidencePart, Row, Sensor, Telemetry, UnitState

_WINDOWS_BEFORE = 120  # ten minutes, as in the unit's own copy


@dataclass(slots=True)
class Capture:
    exposure_id: str
    progress: Progress = field(default_factory=Progress)
    _rows: list[Row] = field(default_factory=list)  # not yet stored
    _part: EvidencePart | None = None

    def hear_state(self, report: UnitState) -> None:
        peak = report.peak or report.strength or 0  # release 0.1.0 reports only the strength
        now = Progress(report.time_s, peak, report.peak_place, report.course)
        self.progress = self.progress.then(now)

    def hear_window(self, window: Telemetry, report: UnitState | None, before: Traces) -> None:
        """`before` holds the windows that led up to this one."""
        if self._part is None and (last := before.latest):
            same = (last.boot_id, last.sensors) == (window.boot_id, window.sensors)
            self._rows = before.rows()[-_WINDOWS_BEFORE:] if same else []
        elif self._part and len(self._part.sensors) != len(window.sensors):
            return
        known = {sensor.name: sensor for sensor in report.sensors} if report else {}
        sensors = tuple(
            replace(known.get(name) or Sensor(name, name, health), health=health)
            for name, health in zip(window.sensors, window.health, strict=True)
        )
        climate = window.temperature_c, window.humidity_pct, window.supply_v
        row = Row(window.time_s, window.readings, *climate, window.strengths, window.score)
        self._rows.append(row)
        self.progress = self.progress.then(progress_of(sensors, [row]))
        envelope = "unit", "time", "clock_synced", "boot_id", "seq", "time_s"
        self._part = EvidencePart(
            **{name: getattr(window, name) for name in envelope},
            id=self.exposure_id,
            exposure_id=self.exposure_id,
            part=0,
            last=False,
            sensors=sensors,
            reading_unit=report.reading_unit if report else "counts",
            simulated=bool(report and report.simulated),
            rows=(),
        )

    def take_rows(self) -> EvidencePart | None:
        """The rows that have come since this was last called."""
        rows, self._rows = tuple(self._rows), []
        return replace(self._part, rows=rows) if self._part and rows else None
