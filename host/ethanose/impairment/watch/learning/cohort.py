"""A study's watch recordings, cut to its phases and turned into labelled windows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from msgspec.structs import replace

from ethanose.errors import EthanoseError
from ethanose.impairment.study import Cases, Phase, Study
from ethanose.impairment.watch.reading.exports import read_wrist
from ethanose.impairment.watch.reading.wrist import Wrist
from ethanose.impairment.watch.recipe import MOTION_HZ, Recipe, Signal
from ethanose.impairment.watch.signals.tracks import SLOWEST, Track, tracks
from ethanose.impairment.watch.signals.windows import cut
from ethanose.impairment.workers import Jobs, share_out
from ethanose.progress import track

_FEWEST_SAMPLES = 20  # a window of motion with fewer has no shape to learn from


@dataclass(frozen=True)
class Cohort:
    """A study, with the watch's recording of each phase that has one."""

    study: Study
    drives: dict[Phase, Wrist]

    @cached_property
    def feels_gravity(self) -> bool:
        return any(drive.feels_gravity for drive in self._having("motion").values())

    def adapt(self, recipe: Recipe) -> Recipe:
        """Keep those of the recipe's signals that most drives have, and take the watches' rate."""
        signals = tuple(s for s in recipe.signals if 2 * len(self._having(s)) >= len(self.drives))
        if not signals:
            wanted = " or ".join(recipe.signals)
            raise EthanoseError(f"{self.study.folder}: most drives have no {wanted} data")
        motion_hz = self._shared_motion_hz if "motion" in signals else recipe.motion_hz
        return replace(recipe, signals=signals, motion_hz=motion_hz)

    def windows(self, recipe: Recipe, jobs: Jobs = 1) -> tuple[Cases, np.ndarray]:
        """Return the truth at the middle of each window, and the row that a model reads."""
        if "motion" in recipe.signals and recipe.samples("motion") < _FEWEST_SAMPLES:
            raise EthanoseError(
                f"a window of {recipe.window_s} s holds too few samples of motion at "
                f"{recipe.motion_hz:g} Hz; try a longer --window"
            )
        found = {p: t for person in self.study.people for p, t in self._tracks(person, recipe)}
        drives = [(drive, recipe) for drive in found.values()]
        cuts = share_out(cut, drives, f"Windows of {recipe.window_s} s", jobs)
        kept = {phase: own for phase, own in zip(found, cuts, strict=True) if len(own.ends_s)}
        wanted = f"window of {recipe.window_s} s with enough {' and '.join(recipe.signals)}"
        if not kept:
            raise EthanoseError(f"no drive has a {wanted}; try a shorter --window")
        self.study.leave_out([p for p in found if p not in kept], f"there is no {wanted}")
        phases = [phase for phase, windows in kept.items() for _ in windows.ends_s]
        middles_s = np.concatenate([w.ends_s for w in kept.values()]) - recipe.window_s / 2
        return self.study.cases(phases, middles_s), np.vstack([w.X for w in kept.values()])

    def _tracks(self, person: str, recipe: Recipe) -> list[tuple[Phase, Track]]:
        phases = [phase for phase in self.drives if phase.person == person]
        sober = []
        if recipe.normalise == "sober" and phases:
            # The sober drive is never scored, because compared with itself it always looks sober.
            dry = [p for p in phases if not self.study.bac_g_dl(p, [p.start_s, p.end_s]).any()]
            sober = dry[:1]
            if not sober:
                self.study.leave_out(phases, "there is no sober drive to compare with")
                return []
            phases.remove(sober[0])
        drives, reference = ([self.drives[phase] for phase in part] for part in (phases, sober))
        return list(zip(phases, tracks(drives, reference, recipe), strict=True))

    @cached_property
    def _shared_motion_hz(self) -> float:
        """Everyone is given one rate, or a model could learn the watch in place of the wearer."""
        rates_hz = {phase: drive.motion_hz for phase, drive in self._having("motion").items()}
        usual_hz = min(MOTION_HZ, float(np.median([*rates_hz.values()])))
        for phase, rate_hz in rates_hz.items():
            where = f"{self.study.folder / 'watch' / phase.person}: in phase '{phase.name}'"
            if self.drives[phase].feels_gravity != self.feels_gravity:
                raise EthanoseError(
                    f"{where} the acceleration lacks gravity, which others' includes; export it raw"
                )
            if rate_hz < usual_hz / 2:
                raise EthanoseError(
                    f"{where} motion comes at {rate_hz:.2g} Hz and others' at {usual_hz:.2g}; "
                    "leave that file out, or use --signal arousal"
                )
        slowest = min(rates_hz, key=rates_hz.__getitem__)
        if rates_hz[slowest] < SLOWEST * usual_hz:
            usual_hz = rates_hz[slowest]
            self.study.omit(f"All motion is thinned to {slowest.person}'s {usual_hz:.2g} Hz.")
        return float(f"{usual_hz:.2g}")

    def _having(self, signal: Signal) -> dict[Phase, Wrist]:
        return {phase: drive for phase, drive in self.drives.items() if signal in drive.signals}


def read_cohort(study: Study) -> Cohort:
    """Read `watch/<person>/`. A recording's own times say which phase it belongs to."""
    folder, drives = study.folder / "watch", {}
    for phase in study.phases:  # a missing breath reading is reported before the slow work
        study.bac_g_dl(phase, phase.start_s)
    for person in track(study.people, "Reading watches"):
        if any(path.is_file() for path in (folder / person).rglob("[!.]*")):
            wrist = read_wrist([folder / person], study.timezone)
            for phase in study.phases_of(person):
                if (drive := wrist.during(phase.start_s, phase.end_s)).signals:
                    drives[phase] = drive
    if not drives:
        raise EthanoseError(
            f"{folder}: holds nothing recorded during a phase; put each person's export in "
            "watch/<person>/, with dates or Unix times, and check the time zone"
        )
    lost = [phase for phase in study.phases if phase not in drives]
    study.leave_out(lost, "no watch recording covers that time")
    return Cohort(study, drives)
