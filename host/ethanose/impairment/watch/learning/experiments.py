"""Trains a watch model on a study, or runs the paper's experiments on it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from ethanose.errors import EthanoseError
from ethanose.impairment.assessment import Assessment, assess, fit, why_not
from ethanose.impairment.study import Cases, Task
from ethanose.impairment.watch.learning.cohort import Cohort
from ethanose.impairment.watch.model import Details, WatchModel
from ethanose.impairment.watch.recipe import Recipe
from ethanose.impairment.workers import Jobs

SWEEP_S = (30, 60, 120, 180, 300, 450, 600)
_NAMES = {"lasso": "LASSO", "cnn": "CNN", "phase": "scaled by phase", "sober": "against sober"}


class Result(NamedTuple):
    """`main` is false for a variant: one signal alone, or another length of window."""

    recipe: Recipe
    assessment: Assessment
    main: bool


def train(cohort: Cohort, task: Task, recipe: Recipe, jobs: Jobs = 1) -> WatchModel:
    recipe = cohort.adapt(recipe)
    cases, X = cohort.windows(recipe, jobs)
    if reason := why_not(task, cases):
        raise EthanoseError(f"{cohort.study.folder}: {reason}")
    arrays = fit(recipe.learner(task), task, cases, X).arrays_
    if "weights" in arrays and not arrays["weights"].any():  # it would give everyone one score
        raise EthanoseError(
            f"{cohort.study.folder}: LASSO kept no feature; add recordings, or raise --lasso-c"
        )
    about = cohort.feels_gravity, len(set(cases.person)), len(cases), cohort.study.simulated
    return WatchModel(Details(recipe, task, *about), arrays)


def evaluate(
    cohort: Cohort,
    tasks: Sequence[Task],
    recipes: Sequence[Recipe],
    ablate: bool = False,
    sweep: bool = False,
    jobs: Jobs = 1,
) -> list[Result]:
    """Judge each recipe on each task. What the study cannot answer is left out and named."""
    results: list[Result] = []
    obstacles: list[str] = []
    for main in map(cohort.adapt, recipes):
        # The CNN uses every core already, and its last digits depend on how many threads it gets.
        splits_at_once = (jobs or 1) if main.method == "cnn" else jobs
        for recipe, cases, X in _variants(cohort, main, ablate, sweep, jobs, obstacles):
            for task, whom, asked, rows in _questions(tasks, cases, X):
                name = recipe_name(recipe, main) + whom
                try:
                    found = assess(name, recipe.learner(task), task, asked, rows, splits_at_once)
                except EthanoseError as error:  # hours of other results must not be lost with it
                    obstacles.append(f"{name}: {error}")
                else:
                    results.append(Result(recipe, found, recipe is main))
    if not results:
        raise EthanoseError(obstacles[0])
    for obstacle in obstacles:
        cohort.study.omit(f"Not judged: {obstacle}.")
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
) -> Iterator[tuple[Recipe, Cases, np.ndarray]]:
    """Yield the recipe and its variants with their windows, which are made as they are needed."""
    lengths_s = [length_s for length_s in SWEEP_S if sweep and length_s != main.window_s]
    for recipe in [main, *(replace(main, window_s=length_s) for length_s in lengths_s)]:
        try:
            cases, X = cohort.windows(recipe, jobs)
        except EthanoseError as error:
            obstacles.append(str(error))
            continue
        yield recipe, cases, X
        if ablate and recipe is main and len(main.signals) == 2:
            # Each signal is judged on the same windows, so that only the signal differs.
            width = X.shape[1] // 2 if main.method == "lasso" else main.samples(main.signals[0])
            for signal, columns in zip(main.signals, np.hsplit(X, [width]), strict=True):
                yield replace(main, signals=(signal,)), cases, columns


def _questions(
    tasks: Sequence[Task], cases: Cases, X: np.ndarray
) -> Iterator[tuple[Task, str, Cases, np.ndarray]]:
    """Ask each task of everyone, but tell phases apart among drinkers and the sober separately."""
    for task in tasks:
        if task.kind != "classes":
            yield task, "", cases, X
            continue
        for whom, rows in ((", treatment arm", cases.treated), (", sober arms", ~cases.treated)):
            yield task, whom, cases[rows], X[rows]
