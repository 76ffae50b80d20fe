"""An exposure's curve: the rows that the unit sent for it, or that were kept from live windows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from ethanose.dashboard.history.exposures import Exposure, Progress
from ethanose.detection import Recording
from ethanose.messaging.parts import join
from ethanose.messaging.payloads import EvidencePart, Numbers, Row, Sensor


def strongest(strengths: Numbers) -> float | None:
    return max(filter(None, strengths), default=None)


def progress_of(sensors: Sequence[Sensor], rows: Iterable[Row]) -> Progress:
    progress = Progress()
    for row in rows:
        peak = strongest(row.strengths)
        place = sensors[row.strengths.index(peak)].place if peak else None
        progress = progress.then(Progress(row.time_s, peak or 0, place))
    return progress


@dataclass
class Curve:
    exposure: Exposure
    parts: list[EvidencePart]  # at least one, all with the same sensors
    whole: bool  # if not, it is provisional: the unit has yet to send all of its own copy

    @cached_property
    def rows(self) -> list[Row]:
        by_time = {row.time_s: row for part in self.parts for row in part.rows}
        return [by_time[time_s] for time_s in sorted(by_time)]

    def recording(self) -> Recording:
        """Some circuits send their live windows in another unit, and a file can have only one."""
        return join(part for part in self.parts if part.reading_unit == self.parts[-1].reading_unit)

    @cached_property
    def peak_row(self) -> Row | None:
        """The rows before and after the exposure are left out, as they may hold another's peak."""
        start_s = self.exposure.onset_s
        end_s = start_s + self.exposure.duration_s
        during = [row for row in self.rows if start_s <= row.time_s <= end_s]
        return max(during, key=lambda row: strongest(row.strengths) or 0, default=None)

    @property
    def sensors_at_peak(self) -> tuple[Sensor, ...]:
        return next(part for part in self.parts if self.peak_row in part.rows).sensors
