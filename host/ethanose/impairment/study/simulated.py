"""A simulated study on the smartwatch paper's plan. Each source adds its own signals.

Everyone has three phases. The treatment arm is sober in the first, above 0.05 g/dL in the second
and below it in the third; the other arms keep the same hours and stay sober.
"""

import shutil
import tempfile
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib import import_module
from pathlib import Path

import numpy as np
import polars as pl

from ethanose.errors import EthanoseError
from ethanose.impairment.study.folder import VERSION, Phase, Study, read_study

_ARMS = ("treatment", "placebo", "treatment", "reference", "treatment")  # the paper has 31:12:11
# The hours between phases and the range of a phase's mean g/dL, within the paper's extremes.
_PLAN = {"sober": (0.0, 0.0, 0.0), "severe": (1.5, 0.058, 0.086), "moderate": (2.0, 0.018, 0.042)}
_FALL_G_DL_PER_H = 0.012
_FULL_EFFECT_G_DL = 0.08
_FIRST_MORNING_S = datetime(2024, 4, 1, 8, tzinfo=UTC).timestamp()
MAX_MINUTES = 60  # in a longer phase the fall of blood alcohol would cross a limit


@dataclass(frozen=True)
class SimulatedStudy(Study):
    """What a source's `simulate.write_signals` is handed."""

    effect: float
    seed: int

    def impairment(self, phase: Phase) -> float:
        """Return how affected the person is: 0 when sober, and `effect` at 0.08 g/dL."""
        bac_g_dl = self.bac_g_dl(phase, (phase.start_s + phase.end_s) / 2)
        return self.effect * float(bac_g_dl) / _FULL_EFFECT_G_DL

    def rng(self, *names: str) -> np.random.Generator:
        """Give the same random numbers for the same names, such as for one person's traits."""
        return np.random.default_rng([self.seed, *(zlib.crc32(name.encode()) for name in names)])


def simulate_study(
    folder: Path,
    sources: Iterable[str],
    people: int = 10,
    effect: float = 1.0,
    minutes: float = 10.0,
    seed: int = 0,
) -> Study:
    """Write a study to a new or empty folder. `minutes` is the length of a phase."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise EthanoseError(f"{folder}: already holds something; name a new or empty folder")
    if not 0 < minutes <= MAX_MINUTES:
        raise EthanoseError(f"a simulated phase lasts up to {MAX_MINUTES} minutes, not {minutes:g}")
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:  # a failure leaves nothing behind
        draft = Path(scratch)
        _write_plan(draft, people, minutes, np.random.default_rng(seed))
        study = SimulatedStudy(**vars(read_study(draft)), effect=effect, seed=seed)
        for source in dict.fromkeys(sources):
            import_module(f"ethanose.impairment.{source}.simulate").write_signals(study)
        for entry in list(draft.iterdir()):
            shutil.move(entry, folder)
    return read_study(folder)


def _write_plan(folder: Path, people: int, minutes: float, rng: np.random.Generator) -> None:
    arms = [(f"p{n + 1:02}", _ARMS[n % len(_ARMS)]) for n in range(people)]
    phases, breaths = [], []
    for day, (person, arm) in enumerate(arms):
        end_s = _FIRST_MORNING_S + day * 86_400 + 60 * int(rng.integers(120))
        for name, (pause_h, low_g_dl, high_g_dl) in _PLAN.items():
            start_s = end_s + 3600 * pause_h
            end_s = start_s + round(60 * minutes)
            phases.append((person, name, _stamp(start_s), _stamp(end_s)))
            mean_g_dl = rng.uniform(low_g_dl, high_g_dl) * (arm == "treatment")
            half_fall = _FALL_G_DL_PER_H * minutes / 120 * (mean_g_dl > 0)
            breaths.append((person, _stamp(start_s - 60), f"{mean_g_dl + half_fall:.3f}"))
            breaths.append((person, _stamp(end_s + 60), f"{mean_g_dl - half_fall:.3f}"))
    (folder / "study.toml").write_text(f"version = {VERSION}\nsimulated = true\n", encoding="utf-8")
    for name, header, rows in (
        ("people", ["person", "arm"], arms),
        ("phases", ["person", "phase", "start", "end"], phases),
        ("breath", ["person", "time", "bac_g_dl"], breaths),
    ):
        pl.DataFrame(rows, header, orient="row").write_csv(folder / f"{name}.csv")


def _stamp(time_s: float) -> str:
    return datetime.fromtimestamp(time_s, UTC).isoformat()
