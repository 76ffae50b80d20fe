"""A study as the models see it: how each later walk differs from the person's sober walk."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

import numpy as np

from ethanose.errors import EthanoseError
from ethanose.impairment.gait import DEVICES
from ethanose.impairment.gait.features import Gait, measure
from ethanose.impairment.gait.readers import read_walk
from ethanose.impairment.study import Cases, Phase, Study
from ethanose.impairment.workers import Jobs, share_out
from ethanose.tables.zones import THIS_COMPUTER

Walk = Mapping[str, Gait]  # by device


@dataclass(frozen=True, eq=False)
class Differences:
    """Features are named `device/family/signal/what`. A missing one counts as no change."""

    cases: Cases
    names: list[str]
    X: np.ndarray  # (cases, names)
    walks: Mapping[Phase, Walk]

    @property
    def devices(self) -> list[str]:
        return devices_in(self.names)

    def only(self, *parts: str, keep: bool = True) -> "Differences":
        """Keep the features of these devices or families, or of these names."""
        kept = [keep == any(part in parts for part in name.split("/")) for name in self.names]
        return replace(self, names=[*compress(self.names, kept)], X=self.X[:, kept])

    def without(self, *parts: str) -> "Differences":
        return self.only(*parts, keep=False)


def devices_in(names: Sequence[str]) -> list[str]:
    used = {name.partition("/")[0] for name in names}
    return [device for device in DEVICES if device in used]


def measure_walk(path: Path, devices: Sequence[str], zone: str | None) -> Walk:
    motions = read_walk(path, devices, zone or THIS_COMPUTER)
    return {device: measure(motion) for device, motion in motions.items()}


def difference(before: Walk, after: Walk) -> dict[str, float]:
    """Subtract every feature that both walks have."""
    return {
        f"{device}/{name}": value - before[device].features[name]
        for device, gait in after.items()
        if device in before
        for name, value in gait.features.items()
        if name in before[device].features
    }


def read_differences(study: Study, devices: Sequence[str] = (), jobs: Jobs = 1) -> Differences:
    """Read the walks under the study's `gait/`. With no `devices`, all of them are read."""
    folders = {phase: study.folder_of("gait", phase) for phase in study.phases}
    for folder in sorted((study.folder / "gait").glob("[!.]*/[!.]*/")):
        if not any(each.is_dir() and each.samefile(folder) for each in folders.values()):
            raise EthanoseError(f"{folder}: is not in phases.csv; add it, or correct the name")
    saved = [phase for phase, folder in folders.items() if any(folder.glob("[!.]*"))]
    work = [(folders[phase], devices or DEVICES, study.timezone) for phase in saved]
    walks = share_out(measure_walk, work, "Measuring walks", jobs)
    differences = differences_of(study, dict(zip(saved, walks, strict=True)))
    for device in devices:
        if device not in differences.devices:
            raise EthanoseError(f"{study.folder}: nobody wore the {device} twice; leave it out")
    return differences


def differences_of(study: Study, walks: Mapping[Phase, Walk]) -> Differences:
    """Compare each person's later walks with their first. Each later walk is a case."""
    rows: dict[Phase, dict[str, float]] = {}
    for person in study.people:
        own = [phase for phase in study.phases_of(person) if phase in walks]
        if own[1:] and study.bac_g_dl(own[0], own[0].end_s) > 0:
            raise EthanoseError(
                f"{study.folder_of('gait', own[0])}: {person} was not sober on this first walk, "
                "with which the others are compared; add a sober one, or remove their walks"
            )
        for phase in own[1:]:
            if row := difference(walks[own[0]], walks[phase]):
                rows[phase] = row
    if not rows:
        raise EthanoseError(
            f"{study.folder / 'gait'}: nobody has two walks with one device; save them as "
            "gait/PERSON/PHASE/phone.csv"
        )
    people = {phase.person for phase in rows}
    lost = [phase for phase in study.phases if phase not in walks or phase.person not in people]
    study.leave_out(lost, "there is no pair of walks to compare")
    names = list(dict.fromkeys(name for row in rows.values() for name in row))
    X = np.array([[row.get(name, 0.0) for name in names] for row in rows.values()])
    return Differences(study.cases(list(rows)), names, X, walks)
