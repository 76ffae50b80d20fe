"""Scores one drive with a trained model."""

from pathlib import Path

import msgspec
import numpy as np

from ethanose.errors import EthanoseError
from ethanose.evaluation.report import Table
from ethanose.impairment.driving.indicators.road_section import MIN_DRIVING_S, sections_of
from ethanose.impairment.driving.model import DrivingModel, RoadScore
from ethanose.impairment.driving.reading.drive_log import ALL_ROADS
from ethanose.impairment.driving.reading.exports import Reader, drive_files
from ethanose.impairment.fusion.publish import ended_s
from ethanose.impairment.study import THRESHOLD
from ethanose.tables.layout import plain_name


class DriveScore(msgspec.Struct, frozen=True):
    """`risk` is the mean over the roads that could be scored, or None if none could."""

    risk: float | None
    limit_g_dl: float
    simulated: bool
    ended_s: float  # Unix time
    roads: list[RoadScore]
    indicators: dict[str, float]  # of the whole drive

    def print(self) -> None:
        rows = [[r.road, r.minutes, r.risk, r.source or f"Unknown: {r.reason}"] for r in self.roads]
        if rows:
            Table("Each road", ["Road", "Minutes", "Risk", "Rests on"], rows).print()
        if self.risk is None:
            why = "could be scored" if rows else f"has {MIN_DRIVING_S:g} s of driving"
            print(f"Risk unknown: no road {why}.")
        else:
            side = "above" if self.risk >= THRESHOLD else "at or below"
            print(
                f"Risk {self.risk:.2f}: this is more like the study's drives {side} "
                f"{self.limit_g_dl:g} g/dL. A low risk does not mean sober."
            )
        if self.simulated:
            print("The model was trained on a simulated study and says nothing about real drivers.")


def score_drive(
    model: DrivingModel, reader: Reader, path: Path, gaze_path: Path | None, road: str | None
) -> DriveScore:
    """`path` is a drive's folder, its vehicle log, or its gaze file. `road` overrides the log's."""
    road = plain_name(road or "")
    if road and road not in model.roads:
        raise EthanoseError(f"the model has no road '{road}'; choose from {', '.join(model.roads)}")
    if path.is_dir():
        files = drive_files(path)
    else:
        files = (None, path) if path.name.lower().startswith("gaze") else (path, None)
    files = files[0], gaze_path or files[1]
    if not any(files):
        raise EthanoseError(f"{path}: holds no drive; put vehicle.csv or gaze.csv in it")
    drive = reader.drive(*files)
    if not (road or drive.roads or len(model.named_roads) < 2):
        # By its speed alone, a highway would look reckless to a model of mixed roads.
        raise EthanoseError(
            f"{path}: does not name its road; give --road {'|'.join(model.named_roads)}, "
            f"or --road {ALL_ROADS} for the study's own route"
        )
    sections = sections_of(drive)
    whole = sections.pop(ALL_ROADS, None)
    if whole and (road or not (drive.roads and model.named_roads)):
        sections = {road or ALL_ROADS: whole}
    roads = [model.score(*item) for item in sections.items()]
    risks = [one.risk for one in roads if one.risk is not None]
    return DriveScore(
        risk=float(np.mean(risks)) if risks else None,
        limit_g_dl=model.task.limit_g_dl,
        simulated=model.simulated,
        ended_s=min(ended_s(drive.time_s[-1], [file]) for file in files if file),
        roads=roads,
        indicators=whole.indicators() if whole else {},
    )
