"""A trained watch model, and the risk that it sees over a drive."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np

from ethanose.errors import EthanoseError
from ethanose.impairment.models import stored
from ethanose.impairment.study import Task
from ethanose.impairment.watch.reading.exports import read_wrist
from ethanose.impairment.watch.reading.wrist import Wrist
from ethanose.impairment.watch.recipe import Recipe
from ethanose.impairment.watch.score import Risk
from ethanose.impairment.watch.signals.tracks import SLOWEST, tracks
from ethanose.impairment.watch.signals.windows import cut
from ethanose.impairment.workers import Jobs


class Details(msgspec.Struct, frozen=True):
    """How a model was made, and from what."""

    recipe: Recipe
    task: Task
    feels_gravity: bool
    people: int
    windows: int
    simulated: bool


@dataclass(frozen=True)
class WatchModel:
    details: Details
    arrays: dict[str, np.ndarray]

    @classmethod
    def load(cls, path: Path) -> "WatchModel":
        return cls(*stored.load_model(path, "watch", Details))

    def save(self, path: Path) -> None:
        stored.save_model(path, "watch", self.details, self.arrays)

    def score(
        self, paths: Sequence[Path], sober: Sequence[Path], zone: str, jobs: Jobs = 1
    ) -> list[Risk]:
        """Give a `Risk` for each drive in one person's recordings. A short one has no windows.

        `sober` holds recordings of the same person's sober driving, to compare with.
        """
        recipe, risks = self.details.recipe, []
        learner = recipe.learner(self.details.task)
        learner.arrays_ = self.arrays
        wanted = self.arrays["weights"][:, 0] != 0 if recipe.method == "lasso" else None
        drives, reference = self._read(paths, zone), self._read(sober, zone) if sober else []
        self._check_reference(paths[0], drives, reference)
        for drive in tracks(drives, reference, recipe):
            ends_s, X = cut(drive, recipe, jobs, wanted)
            scores = learner.scores(X) if len(X) else np.empty(0)
            risks.append(Risk(drive.start_s, ends_s, scores, recipe.window_s))
        return risks

    def _read(self, paths: Sequence[Path], zone: str) -> list[Wrist]:
        wrist, recipe = read_wrist(paths, zone), self.details.recipe
        for signal in set(recipe.signals) - wrist.signals:
            data = "heart rate or beat intervals" if signal == "arousal" else "acceleration"
            raise EthanoseError(
                f"{paths[0]}: has no {data}, which this model needs; add that file, or train a "
                "model without it (--signal)"
            )
        if "motion" in recipe.signals and wrist.motion_hz < SLOWEST * recipe.motion_hz:
            raise EthanoseError(
                f"{paths[0]}: motion comes at {wrist.motion_hz:.2g} Hz, and the model learned at "
                f"{recipe.motion_hz:g}; record faster, or train on this kind of watch"
            )
        if "motion" in recipe.signals and wrist.feels_gravity != self.details.feels_gravity:
            raise EthanoseError(
                f"{paths[0]}: this recording and the model's study differ in whether acceleration "
                "includes gravity; export it as the study did"
            )
        return list(wrist.drives())

    def _check_reference(self, path: Path, drives: list[Wrist], sober: list[Wrist]) -> None:
        """Scaled against itself, a drive loses the very shift that such a model looks for."""
        recipe = self.details.recipe
        usable = [d for d in drives + sober if np.ptp(d.time_s) + 1 >= recipe.window_s]
        lacking = recipe.normalise == "sober" and not sober
        if recipe.normalise == "person" and "arousal" in recipe.signals:
            lacking = sum("arousal" in drive.signals for drive in usable) == 1
        if lacking:
            raise EthanoseError(
                f"{path}: this model compares a drive with the same person's others; add a sober "
                "one with --sober PATH, or train with --normalise phase"
            )
