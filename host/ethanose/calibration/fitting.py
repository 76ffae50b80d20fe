"""Learns what clean air reads: for training, and to fit a model to other sensors."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from ethanose.detection.baseline.clean_air import CleanAir
from ethanose.detection.conditioning import Conditioned, condition
from ethanose.detection.events import Health
from ethanose.detection.model import Conditioning, Model
from ethanose.detection.samples import Floats, Recording, Unit
from ethanose.detection.signal.frontend import FrontEnd
from ethanose.detection.signal.windows import STD
from ethanose.errors import EthanoseError

LEAST_CLEAN_S = 600.0
TAIL_S = 600.0  # sensors take this long to recover from an exposure
_RISE, _FALL, _DISAGREE = 0.25, 0.6, 1.3  # in log conductance
_BEND, _BEND_OVER_NOISE = 0.016, 1.8  # simulated clean air reaches 0.014 and 1.4


def unfitted(
    sensors: tuple[str, ...],
    unit: Unit,
    front_end: FrontEnd,
    sample_s: float,
    window_s: float,
    warm_up_s: float,
) -> Conditioning:
    """A conditioning that takes any level at power-on for clean air."""
    zeros, ones = (0.0,) * len(sensors), (1.0,) * len(sensors)
    anything = CleanAir(zeros, (10.0,) * len(sensors), 1.0)
    return Conditioning(
        sensors, unit, front_end, sample_s, window_s, warm_up_s, anything, zeros, ones
    )


def sample_interval_s(recordings: Sequence[Recording]) -> float:
    intervals = np.concatenate([np.diff(each.samples.time_s) for each in recordings])
    if not (intervals > 0).any():
        raise EthanoseError(f"{recordings[0].name}: has only one moment of samples; record longer")
    return round(float(np.median(intervals[intervals > 0])), 6)


def window_labels(recording: Recording, end_s: Floats, window_s: float) -> NDArray[np.bool_]:
    """Whether most of each window's samples are labelled alcohol."""
    if recording.alcohol is None:
        return np.zeros(len(end_s), bool)
    before = np.concatenate(([0], recording.alcohol.cumsum()))
    first, last = recording.samples.time_s.searchsorted([end_s - window_s, end_s])
    return 2 * (before[last] - before[first]) > last - first


def recovering(alcohol: NDArray[np.bool_], time_s: Floats) -> NDArray[np.bool_]:
    """Clean by its label, but so soon after an exposure that the sensors still show it."""
    last_s = np.maximum.accumulate(np.where(alcohol, time_s, -np.inf))
    return ~alcohol & (time_s - last_s <= TAIL_S)


@dataclass(frozen=True, eq=False)
class Survey:
    """What one recording shows by itself, before any clean-air range is known."""

    recording: Recording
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
        return cls(recording, windows, alcohol, usable, clean)

    @property
    def classes(self) -> set[bool]:
        """The labels that its samples have."""
        labels = self.recording.alcohol
        return set() if labels is None else set(np.unique(labels).tolist())

    @property
    def baselines(self) -> Floats:
        """(clean windows, sensors) at 20 C and 50%, where the climate was recorded."""
        offsets = np.array([air.offset for air in self.windows.airs])[:, None]
        return (self.windows.levels + offsets - self.windows.excess)[self.clean]


def clean_air(surveys: Sequence[Survey]) -> CleanAir:
    """The range over groups of recordings. At least one must have clean windows."""
    by_group = defaultdict(list)
    for each in surveys:
        if each.clean.any():
            by_group[each.recording.group or each.recording.name].append(each.baselines)
    days = np.array([_medians(np.concatenate(parts)) for parts in by_group.values()])
    # A sensor that never worked gets the others' level, so that it is judged if it returns.
    days[:, np.isnan(days).all(axis=0)] = np.nanmedian(days)
    return CleanAir.fit(days)


def calibrate(model: Model, recordings: Sequence[Recording]) -> Model:
    """`model`, fitted to the sensors that made these recordings of clean air."""
    spec = model.conditioning
    if spec.drift_line is not None:
        raise EthanoseError("a `--method paper` model cannot be calibrated; train one on this car")
    spec = structs.replace(spec, sample_s=sample_interval_s(recordings))
    blank = unfitted(
        spec.sensors, spec.unit, spec.front_end, spec.sample_s, spec.window_s, spec.warm_up_s
    )
    surveys = [Survey.of(each, blank) for each in recordings]
    for survey in surveys:
        if objection := _objection(survey, spec.sensors):
            raise EthanoseError(f"{survey.recording.name}: {objection}")
    clean_s = sum(int(each.clean.sum()) for each in surveys) * spec.window_s
    if clean_s < LEAST_CLEAN_S:
        raise EthanoseError(
            f"{recordings[0].name}: only {clean_s / 60:.0f} minutes of clean air after the warm-up;"
            f" record at least {LEAST_CLEAN_S / 60:.0f}, and better 30"
        )
    levels = np.array([_medians(each.baselines) for each in surveys])
    if np.ptp(levels, axis=0).max() > _DISAGREE:
        highest = surveys[(levels - levels.min(axis=0)).max(axis=1).argmax()]
        raise EthanoseError(
            f"{highest.recording.name}: reads far higher than the other recordings, so it is not "
            "clean air or not the same sensors; leave it out"
        )
    air = clean_air(surveys)
    low = np.add(spec.low, air.centre) - spec.clean_air.centre
    spec = structs.replace(spec, clean_air=air, low=tuple(low.tolist()))
    made = model.made | {"calibration": {"recordings": len(recordings), "clean_s": clean_s}}
    return structs.replace(model, conditioning=spec, calibrated=True, made=made)


def _objection(survey: Survey, sensors: tuple[str, ...]) -> str | None:
    """Why this recording cannot stand for clean air."""
    airs = survey.windows.airs
    if survey.alcohol.any():
        return "is labelled alcohol; calibrate on clean air alone"
    if survey.clean.any() and (sign := _sign_of_vapour(survey, sensors)):
        return f"is not clean air: {sign}; air the car and record again with the fan off"
    for i, sensor in enumerate(sensors):
        faults = Counter(air.health[i] for air in airs if air.health[i] is not Health.OK)
        if faults.total() > max(len(airs) / 4, 12):
            return f"{sensor} is {faults.most_common()[0][0]}; check it with `ethanose doctor`"
    if not survey.clean.any():
        causes = [air.fault for air in airs if air.fault]
        return causes[-1] if causes else "ends before the sensors have settled; record for longer"
    return None


def _sign_of_vapour(survey: Survey, sensors: tuple[str, ...]) -> str | None:
    windows = survey.windows
    excess, end_s = windows.excess[survey.clean], windows.end_s[survey.clean]
    strongest = np.fmax.reduce(excess, axis=1)
    if (strongest > _RISE).sum() > 1:
        row = strongest.argmax()
        sensor = sensors[np.nanargmax(excess[row])]
        return f"{sensor} rises to {math.exp(strongest[row]):.1f}x at {end_s[row]:.0f} s"
    settled = windows.levels[survey.clean.argmax() :]
    fallen = _medians((np.fmax.accumulate(settled) - settled).T)
    if np.count_nonzero(fallen > _FALL) > 12:
        return "the readings fall, as when vapour clears or the heaters fail"
    return "the readings waver, as they do near a source" if _wavers(survey) else None


def _wavers(survey: Survey) -> bool:
    """Whether a sensor moves from one 20 s to the next by much more than its noise explains."""
    levels, spread = survey.windows.levels[survey.clean], survey.windows.stats[survey.clean, :, STD]
    if len(levels) <= 8 or np.diff(survey.windows.end_s).min() > 10:
        return False
    bends = _medians(np.abs(levels[8:] - 2 * levels[4:-4] + levels[:-8]))
    return bool((bends > np.maximum(_BEND, _BEND_OVER_NOISE * _medians(spread))).any())


def _medians(rows: Floats) -> Floats:
    """Of each column, without its NaNs; NaN where it has nothing else."""
    return np.ma.median(np.ma.masked_invalid(rows), axis=0).filled(np.nan)
