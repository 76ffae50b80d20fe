"""All that `train-ga` and `ethanose evaluate` do, between reading and printing."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec import structs

from ethanose.calibration import threshold
from ethanose.calibration.scoring import CleanWindows
from ethanose.calibration.survey import Survey
from ethanose.detection import Model, Recording
from ethanose.detection.decision.features import FeatureTable
from ethanose.errors import EthanoseError
from ethanose.evaluation import planted
from ethanose.evaluation.drives import Outcome, Trial, outcome
from ethanose.evaluation.intervals import MIN_GROUPS, Interval
from ethanose.progress import progress, track
from ethanose.training import holdout, paper, recipe, rivals
from ethanose.training.recipe import Fitted, Options

_REPEATS, _REPEAT_FROM_GROUPS = 3, 10
STRENGTHS = (1.6, 2.5)  # of the drinks that are planted unless others are asked for
# Breath is planted with the fan on low, for the sensitivity that one real MQ-3 showed.
_KNEE_PPM, _FAN_PER_H = 1.3, 12.0


class Result(NamedTuple):
    """How one method fared on recordings that it had not seen."""

    outcome: Outcome
    drinks: dict[float, planted.Catch]  # by strength
    breath: planted.Catch

    @classmethod
    def of(
        cls, trials: Sequence[Trial], strengths: Sequence[float], count: int, seed: int
    ) -> "Result":
        """Judge these trials, and plant exposures on them. The same seed plants the same ones."""
        ordered = sorted(trials, key=lambda trial: trial.recording.name)
        judges = [(trial.model, trial.recording) for trial in ordered]
        drinks = {each: planted.drinks(judges, each, count, seed) for each in strengths}
        breath = planted.breaths(
            judges, _KNEE_PPM, _FAN_PER_H, count // 2 if strengths else 0, seed
        )
        return cls(outcome(trials), drinks, breath)


@dataclass
class Training:
    folder: Path
    surveys: list[Survey]
    fitted: Fitted
    seed: int
    # Each split holds every recording, judged by a model that was trained without it. The list is
    # empty where nothing can be held out.
    splits: list[list[Trial]]
    no_holdout: str | None = None  # why nothing can be held out
    study: paper.Study | None = None
    in_use: Model | None = None  # the owner's present model, to compare with

    @property
    def labelled(self) -> bool:
        return any(each.alcohol.any() for each in self.surveys)

    @cached_property
    def results(self) -> dict[str, Result]:
        """The results of the first split. Exposures are planted only for a comparison."""
        if not self.splits or self.in_use is None:
            return {"New model": Result.of(self.splits[0], (), 0, 0)} if self.splits else {}
        old = [Trial.of(self.in_use, each.recording) for each in self.surveys]
        both = {"New model": self.splits[0], "Model in use": old}
        return {name: Result.of(each, STRENGTHS, 40, self.seed) for name, each in both.items()}

    @cached_property
    def weakest_caught(self) -> float | None:
        """The weakest planted drink that is caught nine times in ten, on held-out recordings."""
        models = {each.recording.name: each.model for split in self.splits[:1] for each in split}
        by_model: dict[int, tuple[Model, list[Survey]]] = {}
        for each in self.surveys:
            model = models.get(each.recording.name, self.fitted.model)
            if each.clean.any():
                by_model.setdefault(id(model), (model, []))[1].append(each)
        rng, judges = np.random.default_rng(self.seed + 1), []
        for model, surveys in by_model.values():
            air = CleanWindows.of(surveys, FeatureTable(model.conditioning.span), model.clean_air)
            judges += [(model, air.planter(rng))] if air.hours else []
        return threshold.weakest_caught(judges) if judges else None

    @cached_property
    def auc(self) -> Interval:
        return holdout.auc(self.splits, self.seed)

    @property
    def groups(self) -> int:
        return len({each.recording.group for each in self.surveys})

    @property
    def model(self) -> Model:
        """The model to save, with its held-out AUC among its notes."""
        model = self.fitted.model
        known = self.splits and self.labelled and self.auc.value == self.auc.value
        figure = {"held_out_auc": round(self.auc.value, 4)} if known else {}
        return structs.replace(model, made=model.made | figure)

    @property
    def cautions(self) -> list[str]:
        said = list(self.fitted.notes)
        if any(each.recording.simulated for each in self.surveys):
            said.append("These recordings are simulated, and so is every figure.")
        if self.no_holdout:
            said.append(
                f"The model could not be tried on a day that it had not seen: {self.no_holdout}."
            )
        elif self.groups < MIN_GROUPS:
            said.append(
                f"{self.groups} groups of recordings prove little about other days. Record at "
                "least eight drives, on different days."
            )
        elif self.labelled and (self.auc.value < 0.7 or self.auc.low <= 0.5):
            said.append("This is too near chance to rely on. Check the labels and the signals.")
        if self.study:
            said.append(paper.FLATTERS)
        return said


def train(
    folder: Path,
    recordings: Sequence[Recording],
    options: Options,
    as_paper: bool = False,
    drift: Recording | None = None,
    repeats: int | None = None,
    in_use: Model | None = None,
) -> Training:
    surveys = _survey(folder, recordings, options)
    groups = len({each.group for each in recordings})
    small = sum(len(each.alcohol) for each in surveys) < recipe.FEW_WINDOWS
    small = small and any(each.alcohol.any() for each in surveys)
    repeats = repeats or (_REPEATS if small and groups >= _REPEAT_FROM_GROUPS else 1)
    no_holdout = None
    try:
        plans = [holdout.folds(surveys, options.seed + split) for split in range(repeats)]
    except EthanoseError as error:
        plans, no_holdout = [], str(error)

    # The paper's search takes minutes, so the held-out folds get the quick one. To save time they
    # also plant fewer exposures, which makes their figures a little worse than the model's own.
    search, quick = options.search, recipe.QUICK_SEARCH
    if as_paper and search.searches * search.generations > quick.searches * quick.generations:
        search = quick

    def fit(part: Sequence[Survey]) -> Model:
        with _searching(
            replace(options, search=search, planted=options.planted * 2 // 3), "Held-out fold"
        ) as counted:
            fitted = (
                paper.study(part, counted, drift).fitted if as_paper else recipe.fit(part, counted)
            )
        advance()
        return fitted.model

    with progress("Models", sum(map(len, plans)) + 1) as advance:
        with _naming(folder), _searching(options, "Genetic searches") as counted:
            study = paper.study(surveys, counted, drift) if as_paper else None
            fitted = study.fitted if study else recipe.fit(surveys, counted)
        advance()
        try:
            splits = [holdout.judge(plan, fit) for plan in plans]
        except EthanoseError as error:
            splits, no_holdout = [], f"with a group held out, {error}"
    return Training(folder, surveys, fitted, options.seed, splits, no_holdout, study, in_use)


def evaluate(
    folder: Path,
    recordings: Sequence[Recording],
    options: Options,
    model: Model | None = None,
    apart: tuple[Path, Sequence[Recording]] | None = None,
    strengths: Sequence[float] = (),
    count: int = 60,
) -> tuple[dict[str, Result], str | None]:
    """Each method's result on `recordings`, and why the rivals are missing, if they are.

    What has to be trained is trained on the data set `apart`, or else with groups held out.
    `count` drinks of each of `strengths` are planted on the clean recordings.
    """
    labelled = any(np.any(each.alcohol) for each in (apart[1] if apart else recordings))
    methods, outcomes = rivals.methods(options, labelled), {}

    def result(trials: Sequence[Trial]) -> Result:
        return Result.of(trials, strengths, count, options.seed)

    if model is not None:
        del methods[rivals.DEFAULT]
        trials = [Trial.of(model, each) for each in track(recordings, "Replaying")]
        outcomes[rivals.DEFAULT] = result(trials)
    try:
        if apart:
            surveys = _survey(*apart, options)
        else:
            surveys = _survey(folder, recordings, options)
            with _naming(folder):
                plan = holdout.folds(surveys, options.seed)
        for name, fit in track(methods.items(), "Methods"):
            with _naming(apart[0] if apart else folder):
                if apart:
                    rival = fit(surveys)
                    outcomes[name] = result([Trial.of(rival, each) for each in recordings])
                else:
                    outcomes[name] = result(holdout.judge(plan, fit))
    except EthanoseError as error:
        if model is None:
            raise
        return outcomes, str(error)
    return outcomes, None


def _survey(folder: Path, recordings: Sequence[Recording], options: Options) -> list[Survey]:
    surveys = recipe.survey(recordings, options)
    if reason := recipe.shortfall(surveys):
        raise EthanoseError(f"{folder}: {reason}")
    return surveys


@contextmanager
def _naming(folder: Path) -> Iterator[None]:
    try:
        yield
    except EthanoseError as error:
        raise EthanoseError(f"{folder}: {error}") from error


@contextmanager
def _searching(options: Options, description: str) -> Iterator[Options]:
    with progress(description, options.search.searches) as advance:
        yield replace(options, on_search=advance)
