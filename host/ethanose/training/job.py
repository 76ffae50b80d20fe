"""All that `train-ga` and `ethanose evaluate` do, between reading and printing."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from msgspec import structs

from ethanose.calibration.fitting import Survey
from ethanose.detection import Model, Recording
from ethanose.errors import EthanoseError
from ethanose.evaluation.drives import Outcome, Trial, outcome
from ethanose.evaluation.intervals import MIN_GROUPS, Interval
from ethanose.evaluation.report import Table
from ethanose.progress import progress, track
from ethanose.simulation import is_simulated
from ethanose.training import holdout, paper, recipe, rivals
from ethanose.training.recipe import Fitted, Options

_REPEATS, _REPEAT_FROM_GROUPS = 3, 10


@dataclass
class Training:
    folder: Path
    surveys: list[Survey]
    fitted: Fitted
    seed: int
    splits: list[list[Trial]]  # every recording, held out, in each; none where that is impossible
    no_holdout: str | None = None  # why
    paper_tables: list[Table] = field(default_factory=list)

    @cached_property
    def auc(self) -> Interval:
        return holdout.auc(self.splits, self.seed)

    @property
    def groups(self) -> int:
        return len({each.recording.group for each in self.surveys})

    @property
    def model(self) -> Model:
        """With its held-out figure written in."""
        model = self.fitted.model
        known = self.splits and self.auc.value == self.auc.value
        figure = {"held_out_auc": round(self.auc.value, 4)} if known else {}
        return structs.replace(model, made=model.made | figure)

    @property
    def cautions(self) -> list[str]:
        said = []
        if any(is_simulated(each.recording) for each in self.surveys):
            said.append("These recordings are simulated, and so is every figure.")
        if self.no_holdout:
            said.append(f"No held-out figure, so nothing is known of a new day: {self.no_holdout}.")
        elif self.groups < MIN_GROUPS:
            said.append(
                f"{len(self.surveys)} recordings in {self.groups} groups prove little, and give "
                "no interval: two clean days and two with alcohol fall in the right order by "
                "chance 1 time in 6. "
                "Record at least eight drives, on different days."
            )
        elif self.auc.value < 0.7 or self.auc.low <= 0.5:
            said.append("This is too near chance to rely on. Check the labels and the signals.")
        if self.paper_tables:
            said.append(
                "Tables 3 to 5 split windows at random. Neighbouring windows are near copies, so "
                "those figures flatter the model; the held-out figure does not."
            )
        return said


def train(
    folder: Path,
    recordings: Sequence[Recording],
    options: Options,
    as_paper: bool = False,
    drift: Recording | None = None,
    repeats: int | None = None,
) -> Training:
    surveys = _survey(folder, recordings, options)
    groups = len({each.group for each in recordings})
    small = sum(len(each.alcohol) for each in surveys) < recipe.FEW_WINDOWS
    repeats = repeats or (_REPEATS if small and groups >= _REPEAT_FROM_GROUPS else 1)
    no_holdout = None
    try:
        plans = [holdout.folds(surveys, options.seed + split) for split in range(repeats)]
    except EthanoseError as error:
        plans, no_holdout = [], str(error)

    # The paper's search takes minutes, so the held-out folds get the quick one.
    search, quick = options.search, recipe.QUICK_SEARCH
    if as_paper and search.searches * search.generations > quick.searches * quick.generations:
        search = quick

    def fit(part: Sequence[Survey]) -> Model:
        with _searching(replace(options, search=search), "Held-out fold") as counted:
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
    tables = paper.tables(study, options.seed) if study else []
    return Training(folder, surveys, fitted, options.seed, splits, no_holdout, tables)


def evaluate(
    folder: Path,
    recordings: Sequence[Recording],
    options: Options,
    model: Model | None = None,
    apart: tuple[Path, Sequence[Recording]] | None = None,
) -> tuple[dict[str, Outcome], str | None]:
    """Each method's outcome on `recordings`, and why the rivals are missing, if they are.

    What has to be trained is trained on the data set `apart`, or else with groups held out.
    """
    methods, outcomes = rivals.methods(options), {}
    if model is not None:
        del methods[rivals.DEFAULT]
        trials = [Trial.of(model, each) for each in track(recordings, "Replaying")]
        outcomes[rivals.DEFAULT] = outcome(trials)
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
                    outcomes[name] = outcome([Trial.of(rival, each) for each in recordings])
                else:
                    outcomes[name] = outcome(holdout.judge(plan, fit))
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
