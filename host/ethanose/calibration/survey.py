"""What one recording shows by itself, before any model or clean-air range is known."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ethanose.detection import Floats, FrontEnd, Recording, Unit
from ethanose.detection.baseline.clean_air import CleanAir
from ethanose.detection.conditioning import Conditioned, Conditioner, check_range
from ethanose.detection.decision.features import Features, FeatureTable, Present
from ethanose.detection.model import Conditioning
from ethanose.detection.signal.past import Past, Rows, Trace
from ethanose.detection.signal.windows import medians
from ethanose.errors import EthanoseError

TAIL_S = 600.0  # sensors take this long to recover from an exposure
_ROWS = 500  # windows whose features are made at a time, to bound memory


def unfitted(
    sensors: tuple[str, ...],
    unit: Unit,
    front_end: FrontEnd,
    sample_s: float,
    window_s: float,
    warm_up_s: float,
) -> Conditioning:
    """A conditioning that knows nothing of the sensors' clean air."""
    zeros, ones, air = (0.0,) * len(sensors), (1.0,) * len(sensors), CleanAir.unknown(len(sensors))
    return Conditioning(
        sensors, unit, front_end, sample_s, window_s, warm_up_s, air, zeros, ones, with_past=True
    )


def sample_interval_s(recordings: Sequence[Recording]) -> float:
    intervals = np.concatenate([np.diff(each.samples.time_s) for each in recordings])
    if not (intervals > 0).any():
        raise EthanoseError(f"{recordings[0].name}: has only one moment of samples; record longer")
    return round(float(np.median(intervals[intervals > 0])), 6)


def unit_of(recordings: Sequence[Recording]) -> str | None:
    """Return the unit that made these recordings. A range can describe only one unit's sensors."""
    named = sorted({each.unit_id for each in recordings if each.unit_id})
    if len(named) > 1:
        raise EthanoseError(
            f"the recordings come from {named[0]} and {named[1]}; give those of one unit"
        )
    return named[0] if named else None


def window_labels(recording: Recording, end_s: Floats, window_s: float) -> NDArray[np.bool_]:
    """Whether most of each window's samples are labelled alcohol."""
    if recording.alcohol is None:
        return np.zeros(len(end_s), bool)
    before = np.concatenate(([0], recording.alcohol.cumsum()))
    first, last = recording.samples.time_s.searchsorted([end_s - window_s, end_s])
    return 2 * (before[last] - before[first]) > last - first


def recovering(alcohol: NDArray[np.bool_], time_s: Floats) -> NDArray[np.bool_]:
    """Mark windows that are labelled clean, but in which the sensors still show an exposure."""
    last_s = np.maximum.accumulate(np.where(alcohol, time_s, -np.inf))
    return ~alcohol & (time_s - last_s <= TAIL_S)


def condition(spec: Conditioning, recording: Recording) -> Conditioned:
    """A whole recording, as a unit that knows nothing of its clean air would condition it."""
    check_range(spec, recording)
    unknown, none = np.full(len(spec.sensors), np.nan), np.empty((0, len(spec.sensors)))
    nothing = Present(none, none, none, none, none, np.empty((*none.shape, 8)), none[:, 0])
    pieces = [Conditioned([], none[:, 0], none, none, nothing)]
    pieces += Conditioner(spec, recording.unit, unknown, unknown).feed(recording.samples)
    airs, end_s, raw, remembered, now = zip(*pieces, strict=True)
    return Conditioned(
        [air for part in airs for air in part],
        np.concatenate(end_s),
        np.concatenate(raw),
        np.concatenate(remembered),
        Present(*map(np.concatenate, zip(*now, strict=True))),
    )


@dataclass(frozen=True, eq=False)
class Survey:
    recording: Recording
    window_s: float
    windows: Conditioned
    alcohol: NDArray[np.bool_]  # (k,)
    usable: NDArray[np.bool_]  # (k,) warm, and enough sensors work
    clean: NDArray[np.bool_]  # (k,) usable, and neither in an exposure nor just after one

    @classmethod
    def of(cls, recording: Recording, spec: Conditioning) -> "Survey":
        windows = condition(spec, recording)
        alcohol = window_labels(recording, windows.end_s, spec.window_s)
        usable = windows.usable
        clean = usable & ~alcohol & ~recovering(alcohol, windows.end_s)
        return cls(recording, spec.window_s, windows, alcohol, usable, clean)

    @property
    def group(self) -> str:
        return self.recording.group or self.recording.name

    @property
    def classes(self) -> set[bool]:
        """The labels that its samples have."""
        labels = self.recording.alcohol
        return set() if labels is None else set(np.unique(labels).tolist())

    @cached_property
    def trace(self) -> Trace:
        past = Past(len(self.recording.sensors), self.window_s)
        return past.trace(self.windows.end_s, self.windows.remembered)

    def present(self, rows: Rows, air: CleanAir) -> Present:
        """These windows as a unit with this clean-air range would see them."""
        now, known = self.windows.now.take(rows), air.usual == air.usual
        return now._replace(
            usual=np.where(known, air.usual, now.usual), top=np.where(known, air.top, now.top)
        )

    def features(self, rows: Rows, air: CleanAir, table: FeatureTable) -> Features:
        """Return the features of these windows, with any earlier exposure left in their past."""
        parts = [
            table(self.present(part, air), self.trace, self.trace.rows[part])
            for part in np.array_split(rows, len(rows) // _ROWS + 1)
        ]
        return Features(*map(np.concatenate, zip(*parts, strict=True)))


def day_levels(surveys: Sequence[Survey]) -> dict[str, Floats]:
    """Each group's clean level, from the later half of each recording, when the cabin is warm."""
    by_group = defaultdict(list)
    for each in surveys:
        if len(rows := np.flatnonzero(each.clean)):
            by_group[each.group].append(medians(each.windows.remembered[rows[len(rows) // 2 :]]))
    return {group: medians(np.array(levels)) for group, levels in by_group.items()}


def clean_air(days: Sequence[Floats], sensors: int) -> CleanAir:
    return CleanAir.unknown(sensors).joined(np.array(days).reshape(-1, sensors))
