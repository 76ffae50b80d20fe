"""The drives of a study, measured on each type of road."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ethanose.errors import EthanoseError
from ethanose.impairment.assessment.workers import Jobs, share_out
from ethanose.impairment.driving.indicators.road_section import BOTH, CAMERA, VEHICLE, RoadSection
from ethanose.impairment.driving.reading.drive_log import ALL_ROADS, DriveLog
from ethanose.impairment.driving.reading.exports import Reader, drive_files
from ethanose.impairment.study.cases import Cases
from ethanose.impairment.study.folder import Phase, Study
from ethanose.tables.layout import plain_name


@dataclass(frozen=True)
class RoadData:
    """A stretch for each drive that used this road."""

    study: Study
    phases: list[Phase]
    stretches: list[RoadSection]

    @cached_property
    def cases(self) -> Cases:
        return self.study.cases(self.phases)


@dataclass(frozen=True)
class Dataset:
    """Every drive here has each of `sources`, so that sources are compared on the same drives."""

    study: Study
    roads: dict[str, RoadData]  # whole drives come last, under ALL_ROADS
    sources: tuple[str, ...]
    left_out: list[str]


def stretches_of(drive: DriveLog, road: str | None) -> dict[str, RoadSection]:
    """The whole drive and each road in it. `road` stands in where the log names none."""
    found = {name: RoadSection.of(drive.on(name)) for name in (*drive.roads, ALL_ROADS)}
    if road and not drive.roads:
        found[plain_name(road)] = found[ALL_ROADS]
    return {name: stretch for name, stretch in found.items() if stretch}


def read_dataset(study: Study, names: Mapping[str, str], jobs: Jobs = 1) -> Dataset:
    """A source counts if half of the drives have it. `names` is as for `Reader`."""
    reader, drives, left_out = Reader(names, study.timezone), {}, []
    saved = [(reader, study.folder_of("driving", phase), phase.road) for phase in study.phases]
    measured = share_out(_measure, saved, "Reading drives", jobs)
    for phase, found in zip(study.phases, measured, strict=True):
        if found:
            drives[phase] = found
        else:
            why = "no recording" if found is None else "under 30 s of driving"
            left_out.append(f"{phase.person}/{phase.name} ({why})")
    counts = Counter(source for found in drives.values() for source in found[ALL_ROADS].sources)
    sources = tuple(name for name in (VEHICLE, CAMERA) if 2 * counts[name] >= len(drives) > 0)
    if not sources:
        raise EthanoseError(
            f"{study.folder / 'driving'}: holds no usable drive; put each one's vehicle.csv and "
            "gaze.csv in driving/PERSON/PHASE/"
        )
    roads: dict[str, RoadData] = {}
    for phase, found in drives.items():
        if lacking := set(sources) - found[ALL_ROADS].sources:
            left_out.append(f"{phase.person}/{phase.name} (no {lacking.pop()} data)")
        for road, stretch in found.items():
            if stretch.sources >= set(sources):
                data = roads.setdefault(road, RoadData(study, [], []))
                data.phases.append(phase)
                data.stretches.append(stretch)
    if ALL_ROADS not in roads:
        raise EthanoseError(f"{study.folder / 'driving'}: no drive has both a vehicle log and gaze")
    roads[ALL_ROADS] = roads.pop(ALL_ROADS)
    return Dataset(study, roads, (*sources, BOTH) if len(sources) > 1 else sources, left_out)


def _measure(reader: Reader, folder: Path, road: str | None) -> dict[str, RoadSection] | None:
    files = drive_files(folder)
    return stretches_of(reader.drive(*files), road) if any(files) else None
