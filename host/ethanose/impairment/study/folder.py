"""A study folder: who took part, when their phases ran, and what their breath read."""

import logging
import tomllib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from ethanose.errors import EthanoseError
from ethanose.impairment.study.cases import Cases
from ethanose.tables.table import Table, read_table
from ethanose.tables.times import UNIX_FROM_S
from ethanose.tables.zones import check_zone, hour_of_day

VERSION = 1
ARMS = ("treatment", "placebo", "reference")
UG_L_PER_G_DL = 5000.0  # the smartwatch paper's ratio: 0.25 mg/L of breath is 0.05 g/dL of blood
# Breath is tested 15 minutes or more after the last sip, so no drink lies between a phase and a
# reading this close to it. A reading further off may belong to another round.
READING_REACH_S = 900.0
_PER_G_DL = {"bac_g_dl": 1.0, "brac_mg_l": UG_L_PER_G_DL / 1000, "brac_ug_l": UG_L_PER_G_DL}
_LETHAL_G_DL = 0.6


@dataclass(frozen=True)
class Phase:
    """One person's drive or walk, in Unix seconds."""

    person: str
    name: str
    start_s: float
    end_s: float
    road: str | None = None


@dataclass(frozen=True)
class Study:
    """`people` gives each person's arm, and `breath` the times and g/dL of their readings.

    `omissions` gathers a sentence for whatever the work had to leave out, for the report to show.
    """

    folder: Path
    people: dict[str, str]
    phases: tuple[Phase, ...]
    breath: dict[str, tuple[np.ndarray, np.ndarray]]
    timezone: str | None
    simulated: bool
    omissions: list[str] = field(default_factory=list, kw_only=True)

    def omit(self, sentence: str) -> None:
        """Warn that something was left out, and remember it."""
        if sentence not in self.omissions:
            self.omissions.append(sentence)
            logging.getLogger(__name__).warning("%s", sentence)

    def leave_out(self, phases: Collection[Phase], why: str) -> None:
        """Name the phases that cannot be used, or just the person if it is all of theirs."""
        names = dict.fromkeys(
            p.person if {*self.phases_of(p.person)} <= {*phases} else f"{p.person}/{p.name}"
            for p in phases
        )
        if names:
            self.omit(f"Left out, because {why}: {', '.join(names)}.")

    def phases_of(self, person: str) -> list[Phase]:
        return [phase for phase in self.phases if phase.person == person]

    def folder_of(self, source: str, phase: Phase) -> Path:
        return self.folder / source / phase.person / phase.name

    def bac_g_dl(self, phase: Phase, time_s: ArrayLike) -> np.ndarray:
        """Interpolate blood alcohol at times within a phase, from the readings around it."""
        if self.people[phase.person] != "treatment":
            return np.zeros_like(time_s, dtype=float)
        read_s, levels = self.breath[phase.person]
        near = np.abs(read_s - read_s.clip(phase.start_s, phase.end_s)) <= READING_REACH_S
        if not near.any():
            raise EthanoseError(
                f"{self.folder / 'breath.csv'}: {phase.person} has no reading within "
                f"{READING_REACH_S / 60:g} minutes of phase '{phase.name}'; add one (0 if sober)"
            )
        return np.interp(np.asarray(time_s, dtype=float), read_s[near], levels[near])

    def cases(self, phases: Sequence[Phase], time_s: ArrayLike | None = None) -> Cases:
        """Make a case for each entry of `phases`, at its time or else at the phase's middle."""
        start_s = np.array([phase.start_s for phase in phases])
        if time_s is None:
            time_s = (start_s + [phase.end_s for phase in phases]) / 2
        time_s = np.asarray(time_s, dtype=float)
        person = np.array([phase.person for phase in phases], dtype=str)
        bac_g_dl, in_study_s = np.empty((2, len(phases)))
        for phase in dict.fromkeys(phases):
            rows = (person == phase.person) & (start_s == phase.start_s)
            bac_g_dl[rows] = self.bac_g_dl(phase, time_s[rows])
            in_study_s[rows] = time_s[rows] - self.phases_of(phase.person)[0].start_s
        return Cases(
            person=person,
            arm=np.array([self.people[phase.person] for phase in phases], dtype=str),
            phase=np.array([phase.name for phase in phases], dtype=str),
            time_s=time_s,
            bac_g_dl=bac_g_dl,
            in_phase_s=time_s - start_s,
            in_study_s=in_study_s,
            hour=hour_of_day(time_s, self.timezone),
        )


class _Settings(msgspec.Struct, forbid_unknown_fields=True):
    version: int = VERSION
    timezone: str | None = None
    simulated: bool = False


def read_study(folder: Path) -> Study:
    """Read and check the study's three tables. The recordings are read later, by each source."""
    for name in ("people.csv", "phases.csv", "breath.csv"):
        if not (folder / name).is_file():
            raise EthanoseError(
                f"{folder}: is not a study, as it has no {name}; "
                "`ethanose study simulate FOLDER` writes an example"
            )
    settings = _read_settings(folder / "study.toml")
    people = _read_people(read_table(folder / "people.csv"))
    phases = _read_phases(read_table(folder / "phases.csv"), people, settings.timezone)
    breath = _read_breath(read_table(folder / "breath.csv"), people, settings.timezone)
    return Study(folder, people, phases, breath, settings.timezone, settings.simulated)


def _read_settings(path: Path) -> _Settings:
    try:
        fields = tomllib.loads(path.read_text(encoding="utf-8-sig")) if path.exists() else {}
        if isinstance(version := fields.get("version"), int) and version > VERSION:
            raise ValueError(f"has layout {version}, and this Ethanose reads {VERSION}; upgrade it")
        settings = msgspec.convert(fields, _Settings)
        check_zone(settings.timezone)
    except ValueError as error:
        raise EthanoseError(f"{path}: {error}") from error
    return settings


def _read_people(table: Table) -> dict[str, str]:
    people: dict[str, str] = {}
    arms = [arm.lower() for arm in table.text(table.require("arm"))]
    for row, (person, arm) in enumerate(zip(_names(table, "person"), arms, strict=True)):
        if arm not in ARMS:
            raise table.error(row, f"the arm '{arm}' is not one of {', '.join(ARMS)}")
        if person in people:
            raise table.error(row, f"{person} is listed twice; keep one row a person")
        people[person] = arm
    return people


def _read_phases(table: Table, people: dict[str, str], zone: str | None) -> tuple[Phase, ...]:
    starts, ends = (_times(table, name, zone).tolist() for name in ("start", "end"))
    roads = table.text("road") if table.find("road") else [""] * len(table)
    columns = _listed(table, people), _names(table, "phase"), starts, ends
    phases = list(map(Phase, *columns, [road or None for road in roads]))
    seen = set()
    for row, phase in enumerate(phases):
        if phase.end_s <= phase.start_s:
            raise table.error(row, "the phase does not end after it starts; check both times")
        if (phase.person, phase.name) in seen:
            raise table.error(row, f"{phase.person} has a second phase '{phase.name}'; rename it")
        seen.add((phase.person, phase.name))
    order = sorted(range(len(phases)), key=lambda row: (phases[row].person, phases[row].start_s))
    for before, row in pairwise(order):
        if phases[before].person == phases[row].person and starts[row] < ends[before]:
            raise table.error(row, f"the phase overlaps '{phases[before].name}'; check the times")
    return tuple(phases[row] for row in order)


def _read_breath(
    table: Table, people: dict[str, str], zone: str | None
) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    column = table.require(*_PER_G_DL)
    levels = table.numbers(column) / _PER_G_DL[column]
    persons, time_s = np.array(_listed(table, people), dtype=str), _times(table, "time", zone)
    for row, (person, level) in enumerate(zip(persons, levels, strict=True)):
        if not 0 <= level <= _LETHAL_G_DL:
            cure = f"check it, and that its column names its unit: {', '.join(_PER_G_DL)}"
            raise table.error(row, f"the reading is missing or impossible; {cure}")
        if level > 0 and people[person] != "treatment":
            raise table.error(
                row, f"{person} is in the {people[person]} arm but is not sober; correct either"
            )
    order = np.argsort(time_s, kind="stable")
    rows = {person: order[persons[order] == person] for person in people}
    return {person: (time_s[own], levels[own]) for person, own in rows.items()}


def _names(table: Table, column: str) -> list[str]:
    """People and phases name folders, so a name must not lead out of the study."""
    names = table.text(table.require(column))
    for row, name in enumerate(names):
        if not name:
            raise table.error(row, f"the {column} is missing; fill it in, or delete the row")
        if not name.strip(". ") or set(name) & set("/\\:\n\t"):
            raise table.error(row, f"the {column} {name!r} cannot name a folder; rename it")
    return names


def _listed(table: Table, people: dict[str, str]) -> list[str]:
    persons = _names(table, "person")
    for row, person in enumerate(persons):
        if person not in people:
            raise table.error(row, f"{person} is not in people.csv; add them or correct the name")
    return persons


def _times(table: Table, column: str, zone: str | None) -> np.ndarray:
    time_s = table.seconds(table.require(column), zone=zone)
    for row in np.flatnonzero(~(time_s > UNIX_FROM_S))[:1]:
        raise table.error(row, f"the {column} has no date; write it like 2024-04-01T09:30+02:00")
    return time_s
