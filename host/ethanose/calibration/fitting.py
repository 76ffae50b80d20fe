"""Fits a model's clean-air range and threshold to an owner's sensors, keeping its classifier."""

import math
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
from msgspec import structs

from ethanose.calibration import threshold
from ethanose.calibration.scoring import CleanWindows
from ethanose.calibration.survey import (
    Survey,
    clean_air,
    day_levels,
    sample_interval_s,
    unit_of,
)
from ethanose.detection import Model, Recording
from ethanose.detection.decision.features import FeatureTable
from ethanose.detection.health.wiring import WORKING
from ethanose.errors import EthanoseError

LEAST_CLEAN_S = 600.0


def calibrate(
    model: Model, recordings: Sequence[Recording], say: Callable[[str], object] = lambda _: None
) -> Model:
    """`model`, fitted to the sensors that made these recordings of ordinary air.

    A stretch or a recording that is not clean air is left out, and `say` is told why.
    """
    if model.conditioning.drift_line is not None:
        raise EthanoseError("a `--method paper` model cannot be calibrated; train one on this car")
    model, unit_id = model.for_sensors(recordings[0].sensors), unit_of(recordings)
    spec = structs.replace(model.conditioning, sample_s=sample_interval_s(recordings))
    # The threshold that training chose is the lowest that calibration may set.
    trained = model.made.get("calibration", {}).get("trained_threshold", model.threshold)
    model = structs.replace(model, conditioning=spec, threshold=0.0)

    surveys = [Survey.of(each, spec) for each in recordings]
    notes = [note for each in surveys for note in _unusable(each)]
    _require_enough(surveys, notes)
    air = CleanWindows.of(surveys, FeatureTable(spec.span))
    faint = threshold.highest_that_catches(model, air.planter(np.random.default_rng(0)), 0.9)
    air = air.without(model, max(faint, trained))
    notes += air.left_out()
    surveys = air.harmless_surveys()
    _require_enough(surveys, notes)
    for note in notes:
        say(note)

    peaks = [peak.score for peak in air.peaks(model, range(len(surveys)))]
    wanted = max(min(threshold.for_rate(peaks, air.hours, 0), faint), trained)
    fitted = clean_air(list(day_levels(surveys).values()), len(spec.sensors))
    record = {
        "recordings": sum(bool(each.clean.any()) for each in surveys),
        "clean_s": round(air.hours * 3600),
        "trained_threshold": trained,
    }
    return structs.replace(
        model,
        conditioning=structs.replace(spec, clean_air=fitted),
        threshold=wanted,
        calibrated=True,
        unit_id=unit_id,
        made=model.made | {"calibration": record},
    )


def _require_enough(surveys: Sequence[Survey], notes: Sequence[str]) -> None:
    clean_s = sum(int(each.clean.sum()) * each.window_s for each in surveys)
    if clean_s < LEAST_CLEAN_S:
        cause = notes[0] if notes else f"{surveys[0].recording.name}: is too short"
        raise EthanoseError(
            f"{cause}. That leaves {math.floor(clean_s / 60)} minutes of clean air after the "
            f"warm-up; record at least {LEAST_CLEAN_S / 60:.0f}, and better 30"
        )


def _unusable(survey: Survey) -> list[str]:
    """Say which parts of this recording cannot be used, however clean its air was."""
    name, airs = survey.recording.name, survey.windows.airs
    if not survey.clean.any():
        causes = [air.fault for air in airs if air.fault]
        short = "it ends before the sensors have settled"
        cause = (
            "it is labelled alcohol" if survey.alcohol.any() else causes[-1] if causes else short
        )
        return [f"{name}: left out, because {cause}"]
    notes = [f"{name}: left out what is labelled alcohol"] if survey.alcohol.any() else []
    for i, sensor in enumerate(survey.recording.sensors):
        faults = Counter(air.health[i] for air in airs if air.health[i] not in WORKING)
        if faults.total() > max(len(airs) / 4, 12):
            notes.append(f"{name}: left out {sensor} while it is {faults.most_common()[0][0]}")
    return notes
