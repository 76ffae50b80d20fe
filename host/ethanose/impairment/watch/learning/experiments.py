"""Trains on a study, or runs the paper's experiments on it, one person out."""

import logging
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from ethanose.errors import EthanoseError
from ethanose.impairment.assessment.held_out import Assessment, assess, why_not
from ethanose.impairment.assessment.workers import Jobs
from ethanose.impairment.study.cases import Cases
from ethanose.impairment.study.tasks import Task
from ethanose.impairment.watch.learning.cohort import Cohort
from ethanose.impairment.watch.model import Details, WatchModel
from ethanose.impairment.watch.recipe import Recipe

log = logging.getLogger(__name__)
SWEEP_S = (30, 60, 120, 180, 300, 450, 600)
_NAMES = {"lasso": "LASSO", "cnn": "CNN", "phase": "scaled by phase", "sober": "against sober"}


class Result(NamedTuple):
    """`main` is false for an ablation, and for a window of the sweep."""

    recipe: Recipe
    assessment: Assessment
    main: bool


def train(cohort: Cohort, task: Task, recipe: Recipe, jobs: Jobs = 1) -> WatchModel:
    """Learn from everyone."""
    recipe = cohort.adapt(recipe)
    cases, inputs = cohort.windows(recipe, jobs)
    if reason := why_not(task, cases):
        raise EthanoseError(f"{cohort.study.folder}: {reason}")
    arrays = recipe.learner.fit([*inputs.values()], task.target(cases), cases.person, task, recipe)
    if "weights" in arrays and not arrays["weights"].any():  # it would give everyone one score
        raise EthanoseError(
            f"{cohort.study.folder}: LASSO kept no feature; add recordings, or raise --lasso-c"
        )
    counts = len(set(cases.person)), len(cases)
    return WatchModel(
        Details(recipe, task, cohort.feels_gravity, *counts, cohort.study.simulated), arrays
    )


def evaluate(
    cohort: Cohort,
    tasks: Sequence[Task],
    recipes: Sequence[Recipe],
    ablate: bool = False,
    sweep: bool = False,
    jobs: Jobs = 1,
) -> list[Result]:
    """Each recipe on each task. What the study cannot answer is left out, with a warning."""
    results: list[Result] = []
    obstacles: list[str] = []
    for main in map(cohort.adapt, recipes):
        # The CNN has every core already, and its last digits depend on how many threads it gets.
        folds_at_once = (jobs or 1) if main.method == "cnn" else jobs
        for recipe, cases, inputs in _variants(cohort, main, ablate, sweep, jobs, obstacles):
            for task, whom, asked, values in _questions(tasks, cases, inputs):
                name = recipe_name(recipe, main) + whom
                fold = partial(_fold, recipe, task, values, task.target(asked), asked.person)
                try:
                    found = assess(name, task, asked, fold, folds_at_once)
                except EthanoseError as error:  # hours of other results must not go with it
                    obstacles.append(f"{cohort.study.folder}: {name}: {error}")
                else:
                    results.append(Result(recipe, found, recipe is main))
    if not results:
        raise EthanoseError(obstacles[0])
    for obstacle in obstacles:
        log.warning("Left out: %s", obstacle)
    return sorted(results, key=lambda result: tasks.index(result.assessment.task))


def recipe_name(variant: Recipe, main: Recipe) -> str:
    words = [
        _NAMES[variant.method],
        _NAMES.get(variant.normalise),
        f"{variant.signals[0]} only" if len(variant.signals) == 1 else None,
        f"{variant.window_s} s" if variant.window_s != main.window_s else None,
    ]
    return ", ".join(filter(None, words))


def _variants(
    cohort: Cohort, main: Recipe, ablate: bool, sweep: bool, jobs: Jobs, obstacles: list[str]
) -> Iterator[tuple[Recipe, Cases, list[np.ndarray]]]:
    """The recipe and those derived from it, with their windows, one length in memory at a time."""
    lengths_s = [length_s for length_s in SWEEP_S if sweep and length_s != main.window_s]
    for recipe in [main, *(replace(main, window_s=length_s) for length_s in lengths_s)]:
        try:
            cases, inputs = cohort.windows(recipe, jobs)
        except EthanoseError as error:
            obstacles.append(str(error))
            continue
        yield recipe, cases, [*inputs.values()]
        if ablate and recipe is main and len(inputs) > 1:
            for signal, values in inputs.items():  # the same windows, so only the signal differs
                yield replace(main, signals=(signal,)), cases, [values]


def _questions(
    tasks: Sequence[Task], cases: Cases, inputs: list[np.ndarray]
) -> Iterator[tuple[Task, str, Cases, list[np.ndarray]]]:
    """Phases are told apart within each side. Where nobody drank, that should be hard."""
    for task in tasks:
        if task.kind != "classes":
            yield task, "", cases, inputs
            continue
        for whom, rows in ((", treatment arm", cases.treated), (", sober arms", ~cases.treated)):
            yield task, whom, cases[rows], [values[rows] for values in inputs]


def _fold(
    recipe: Recipe,
    task: Task,
    inputs: list[np.ndarray],
    target: np.ndarray,
    people: np.ndarray,
    train: np.ndarray,
    test: np.ndarray,
) -> np.ndarray:
    learner = recipe.learner
    model = learner.fit([x[train] for x in inputs], target[train], people[train], task, recipe)
    return learner.predict(model, [x[test] for x in inputs], task, recipe)
