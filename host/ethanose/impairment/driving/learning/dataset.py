"""The drives of a study, measured on each type of road."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ethanose.errors import EthanoseError
from ethanose.impairment.driving.indicators import BOTH, CAMERA, VEHICLE
from ethanose.impairment.driving.indicators.road_section import RoadSection, sections_of
from ethanose.impairment.driving.reading.drive_log import ALL_ROADS
from ethanose.impairment.driving.reading.exports import Reader, drive_files
from ethanose.impairment.study import Cases, Phase, Study
from ethanose.impairment.workers import Jobs, share_out
from ethanose.tables.layout import plain_name
from ethanose.tables.zones import THIS_COMPUTER


@dataclass(frozen=True)
class RoadData:
    """The drives that used one type of road, with a case and a `RoadSection` for each."""

    phases: list[Phase]
    cases: Cases
    sections: np.ndarray

    def indicators(self) -> dict[tuple[str, str], np.ndarray]:
        """Give each drive's value, or NaN, for every family and indicator."""
        found = [section.families for section in self.sections]
        names = {(family, name): None for own in found for family in own for name in own[family]}
        return {(f, n): np.array([own[f].get(n, np.nan) for own in found]) for f, n in names}


@dataclass(frozen=True)
class Dataset:
    """Every drive here has each of `sources`, so that sources are compared on the same drives."""

    study: Study
    roads: dict[str, RoadData]  # whole drives come last, under ALL_ROADS
    sources: tuple[str, ...]


def read_dataset(study: Study, names: Mapping[str, str], jobs: Jobs = 1) -> Dataset:
    """Read every drive. A source is used if half of them have it. `names` is as for `Reader`."""
    reader, folder = Reader(names, study.timezone or THIS_COMPUTER), study.folder / "driving"
    saved = [(reader, study.folder_of("driving", phase), phase.road) for phase in study.phases]
    read = dict(zip(study.phases, share_out(_measure, saved, "Reading drives", jobs), strict=True))
    drives = {phase: found for phase, found in read.items() if found}
    counts = Counter(source for found in drives.values() for source in found[ALL_ROADS].sources)
    sources = tuple(name for name in (VEHICLE, CAMERA) if 2 * counts[name] >= len(drives) > 0)
    if not sources:
        raise EthanoseError(
            f"{folder}: holds no usable drive; put each one's vehicle.csv and gaze.csv in "
            "driving/PERSON/PHASE/"
        )
    study.leave_out([p for p in read if read[p] is None], "there is no recording")
    study.leave_out([p for p in read if read[p] == {}], "there is under 30 s of driving")
    for source in sources:
        lacking = [p for p, found in drives.items() if source not in found[ALL_ROADS].sources]
        study.leave_out(lacking, f"there is no {source} data")
    by_road: dict[str, dict[Phase, RoadSection]] = {}
    for phase, found in drives.items():
        for road in (road for road in found if found[road].sources >= set(sources)):
            by_road.setdefault(road, {})[phase] = found[road]
    if ALL_ROADS not in by_road:
        raise EthanoseError(f"{folder}: no drive has both a vehicle log and gaze")
    by_road[ALL_ROADS] = by_road.pop(ALL_ROADS)
    roads = {
        road: RoadData([*own], study.cases([*own]), np.array([*own.values()]))
        for road, own in by_road.items()
    }
    return Dataset(study, roads, (*sources, BOTH) if len(sources) > 1 else sources)


def _measure(reader: Reader, folder: Path, road: str | None) -> dict[str, RoadSection] | None:
    """Return None if there are no files. `road` is used if the log names no roads itself."""
    if not any(files := drive_files(folder)):
        return None
    drive = reader.drive(*files)
    found = sections_of(drive)
    if found and road and not drive.roads:
        found[plain_name(road)] = found[ALL_ROADS]
    return found
