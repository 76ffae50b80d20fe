"""One drive: the car's signals and the driver's gaze on one even clock."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from ethanose.impairment.gaze import SACCADE, label_samples
from ethanose.impairment.gaze.events import Events
from ethanose.impairment.gaze.labels import runs

RATE_HZ = 20
ALL_ROADS = "all"
STANDING_KMH = 3.0
PARKED_S = 120.0  # longer than a red light
# The longest silence that is bridged. OBD apps poll each signal every 1 to 3 s, which does for
# speed, but a steering correction is over within a second.
_SLOW_GAP_S = 5.0
_GAP_S = {"steering_deg": 0.5, "gaze_x_deg": 0.1, "gaze_y_deg": 0.1, "in_saccade": 0.1}

Series = tuple[np.ndarray, np.ndarray]
"""Rising times in seconds, and a value at each."""


@dataclass(frozen=True)
class VehicleLog:
    """What a file says about the car. A road lasts until the next one, and an event is a moment."""

    signals: dict[str, Series]
    roads: Series | None = None
    events: dict[str, np.ndarray] = field(default_factory=dict)


@dataclass(frozen=True)
class GazeLog:
    """The samples in which the tracker had the eye, in order of time."""

    time_s: np.ndarray
    x_deg: np.ndarray
    y_deg: np.ndarray


@dataclass(frozen=True)
class DriveLog:
    """Signals at `RATE_HZ`, NaN where unknown. `roads` and `events` hold rows of that clock."""

    time_s: np.ndarray
    signals: Mapping[str, np.ndarray]
    roads: Mapping[str, np.ndarray]
    events: Mapping[str, np.ndarray]
    gaze: Events | None

    @classmethod
    def of(cls, vehicle: VehicleLog | None, gaze: GazeLog | None = None) -> Self:
        """Join logs that share a clock. The time that the car stood parked is left out."""
        vehicle = vehicle or VehicleLog({})
        series, eye_events = dict(vehicle.signals), None
        if gaze:
            labels = label_samples(gaze.time_s, gaze.x_deg, gaze.y_deg)
            eye_events = Events.of(gaze.time_s, gaze.x_deg, gaze.y_deg, labels)
            series["gaze_x_deg"] = gaze.time_s, gaze.x_deg - np.median(gaze.x_deg)
            series["gaze_y_deg"] = gaze.time_s, gaze.y_deg - np.median(gaze.y_deg)
            series["in_saccade"] = gaze.time_s, labels == SACCADE
        start_s = min(times[0] for times, _ in series.values())
        end_s = max(times[-1] for times, _ in series.values())
        time_s = start_s + np.arange(round((end_s - start_s) * RATE_HZ) + 1) / RATE_HZ
        signals = {
            name: _resampled(*points, time_s, bridged_s(name)) for name, points in series.items()
        }
        roads = {}
        if vehicle.roads:
            from_s, names = vehicle.roads
            entry = np.searchsorted(from_s, time_s + 0.5 / RATE_HZ) - 1
            for name in dict.fromkeys(names.tolist()):
                roads[name] = np.flatnonzero((entry >= 0) & (names == name)[entry])
        events = {
            kind: np.rint((at_s - start_s) * RATE_HZ).astype(int)
            for kind, at_s in vehicle.events.items()
        }
        drive = cls(time_s, signals, roads, events, eye_events)
        driving = np.ones(len(time_s), dtype=bool)
        for start, stop in runs(drive["speed_kmh"] < STANDING_KMH):
            driving[start:stop] = stop - start < PARKED_S * RATE_HZ
        return drive._within(np.flatnonzero(driving))

    def __getitem__(self, signal: str) -> np.ndarray:
        """Return a signal, or all NaN if it was not recorded."""
        return self.signals.get(signal, np.broadcast_to(np.nan, len(self.time_s)))

    @property
    def present(self) -> np.ndarray:
        """Where any signal is known."""
        return np.logical_or.reduce([~np.isnan(values) for values in self.signals.values()])

    def on(self, road: str) -> Self:
        """The same drive, with everything unknown while it was on another road."""
        return self if road == ALL_ROADS else self._within(self.roads[road])

    def _within(self, rows: np.ndarray) -> Self:
        kept = np.zeros(len(self.time_s), dtype=bool)
        kept[rows] = True
        gaze = self.gaze
        if gaze:
            gaze = gaze[kept[np.searchsorted(self.time_s, gaze.start_s).clip(max=len(kept) - 1)]]
        return replace(
            self,
            signals={name: np.where(kept, values, np.nan) for name, values in self.signals.items()},
            events={kind: at[np.isin(at, rows)] for kind, at in self.events.items()},
            gaze=gaze,
        )


def bridged_s(signal: str) -> float:
    """The longest silence of a signal that is filled in."""
    return _GAP_S.get(signal, _SLOW_GAP_S)


def moving_mean(values: np.ndarray, span_s: float) -> np.ndarray:
    """Average over a span centred on each sample. The result is NaN unless all of it is known."""
    reach = round(span_s * RATE_HZ) // 2
    padded = np.pad(values, reach, constant_values=np.nan)
    return np.convolve(padded, np.full(2 * reach + 1, 1 / (2 * reach + 1)), "valid")


def slope(values: np.ndarray, span_s: float) -> np.ndarray:
    """The change a second, over a span centred on each sample."""
    reach = round(span_s * RATE_HZ) // 2
    padded = np.pad(values, reach, constant_values=np.nan)
    return (padded[2 * reach :] - padded[: -2 * reach]) * RATE_HZ / (2 * reach)


def minutes(values: np.ndarray) -> float:
    """For how long a signal is known."""
    return np.count_nonzero(~np.isnan(values)) / RATE_HZ / 60


def onsets(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """The rows at which a signal reaches `after`, having last been in `before`.

    There are two levels so that noise around one of them is not counted many times.
    """
    decided = np.flatnonzero(before | after)
    return decided[1:][after[decided[1:]] & before[decided[:-1]]]


def _resampled(
    from_s: np.ndarray, values: np.ndarray, time_s: np.ndarray, gap_s: float
) -> np.ndarray:
    after = np.searchsorted(from_s, time_s).clip(1, len(from_s) - 1)
    bridged = from_s[after] - from_s[after - 1] <= gap_s
    inside = np.abs(time_s - time_s.clip(from_s[0], from_s[-1])) < 0.5 / RATE_HZ
    return np.where(bridged & inside, np.interp(time_s, from_s, values), np.nan)
