"""A study as the models see it: each later walk's features less those of the sober walk."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ethanose.errors import EthanoseError
from ethanose.impairment.assessment.workers import Jobs, share_out
from ethanose.impairment.gait import DEVICES
from ethanose.impairment.gait.features import Gait, measure
from ethanose.impairment.gait.readers import read_walk
from ethanose.impairment.study.cases import Cases
from ethanose.impairment.study.folder import Phase, Study

Walk = Mapping[str, Gait]
"""By device."""


@dataclass(frozen=True, eq=False)
class Differences:
    """A name is `device/family/signal/what`. What a pair of walks lacks counts as no change."""

    cases: Cases
    names: list[str]
    X: np.ndarray  # (cases, names)
    walks: Mapping[Phase, Walk]

    @property
    def devices(self) -> list[str]:
        return devices_in(self.names)

    def only(self, *parts: str) -> "Differences":
        """The features of these devices or families, or of these names."""
        return self._where(parts, named=True)

    def without(self, *parts: str) -> "Differences":
        return self._where(parts, named=False)

    def _where(self, parts: Sequence[str], named: bool) -> "Differences":
        columns = [
            n
            for n, name in enumerate(self.names)
            if named == any(part in parts for part in name.split("/"))
        ]
        return replace(self, names=[self.names[n] for n in columns], X=self.X[:, columns])


def devices_in(names: Sequence[str]) -> list[str]:
    used = {name.partition("/")[0] for name in names}
    return [device for device in DEVICES if device in used]


def measure_walk(path: Path, devices: Sequence[str]) -> Walk:
    return {device: measure(motion) for device, motion in read_walk(path, devices).items()}


def difference(before: Walk, after: Walk) -> dict[str, float]:
    """For every feature that both walks have."""
    return {
        f"{device}/{name}": value - before[device].features[name]
        for device, gait in after.items()
        if device in before
        for name, value in gait.features.items()
        if name in before[device].features
    }


def read_differences(study: Study, devices: Sequence[str] = (), jobs: Jobs = 1) -> Differences:
    """From the walks under the study's `gait/`; of all devices, unless some are named."""
    folders = {phase: study.folder_of("gait", phase) for phase in study.phases}
    for folder in sorted((study.folder / "gait").glob("[!.]*/[!.]*/")):
        if not any(each.is_dir() and each.samefile(folder) for each in folders.values()):
            raise EthanoseError(f"{folder}: is not in phases.csv; add it, or mend the name")
    saved = {phase: (each, devices or DEVICES) for phase, each in folders.items() if each.is_dir()}
    walks = share_out(measure_walk, [*saved.values()], "Measuring walks", jobs)
    differences = differences_of(study, dict(zip(saved, walks, strict=True)))
    for device in devices:
        if device not in differences.devices:
            raise EthanoseError(f"{study.folder}: nobody wore the {device} twice; leave it out")
    return differences


def differences_of(study: Study, walks: Mapping[Phase, Walk]) -> Differences:
    """A person's first walk is the one before; each later one is a case."""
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
    names = list(dict.fromkeys(name for row in rows.values() for name in row))
    X = np.array([[row.get(name, 0.0) for name in names] for row in rows.values()])
    return Differences(study.cases(list(rows)), names, X, walks)
