"""`ethanose watch`."""

import time
from pathlib import Path
from typing import Any

import click

from ethanose.cli import _study
from ethanose.cli._base import PATH
from ethanose.errors import EthanoseError
from ethanose.files import check_outputs

_METHODS = click.Choice(["lasso", "cnn"])
_NORMALISATIONS = click.Choice(["person", "phase", "sober"])
_TASKS = ["early-warning", "above-limit", "bac"]
_NORMALISE_HELP = "Scale a drive by all the person's drives, by itself, or by their sober one."
_SHARED = [
    _study.study_argument,
    click.option(
        "--limit", type=click.FloatRange(0, 0.6), default=0.05, help="The legal limit, in g/dL."
    ),
    click.option(
        "--signal", type=click.Choice(["arousal", "motion"]), help="Use only this signal."
    ),
    click.option(
        "--window",
        "window_s",
        type=click.IntRange(30, 600),
        default=180,
        help="The length of a window, in seconds.",
    ),
    click.option(
        "--lasso-c",
        type=click.FloatRange(1e-6, 1e6),
        default=0.1,
        help="A larger C keeps more features.",
    ),
    click.option(
        "--epochs",
        type=click.IntRange(min=1),
        default=50,
        help="The most passes that the CNN trains for.",
    ),
    _study.seed_option,
    _study.jobs_option,
]


def _shared_options(callback: Any) -> Any:
    for option in reversed(_SHARED):
        callback = option(callback)
    return callback


@click.group(cls=_study.StudyGroup)
def command() -> None:
    """Study alcohol impairment through a driver's smartwatch."""


@command.command()
@_study.out_option
@click.option("--task", type=click.Choice(_TASKS), default="early-warning")
@click.option("--method", type=_METHODS, default="lasso")
@click.option("--normalise", type=_NORMALISATIONS, default="person", help=_NORMALISE_HELP)
@_shared_options
def train(
    folder: Path, out: Path, task: str, limit: float, jobs: int | None, **choices: Any
) -> None:
    """Train a model on everyone in a STUDY."""
    from ethanose.impairment.study import read_study
    from ethanose.impairment.watch.learning import experiments
    from ethanose.impairment.watch.learning.cohort import read_cohort

    check_outputs([out], [folder])
    cohort = read_cohort(read_study(folder))
    model = experiments.train(cohort, _task(task, limit), _recipe(**choices), jobs)
    model.save(out)
    made = model.details
    click.echo(
        f"Wrote {out}: {made.task.name} by {made.recipe.method} on "
        f"{' and '.join(made.recipe.signals)}, from {made.windows:,} windows of {made.people}"
        f"{' simulated' if made.simulated else ''} people."
    )


@command.command()
@click.option(
    "--task", "tasks", type=click.Choice([*_TASKS, "phase"]), multiple=True, default=_TASKS[:2]
)
@click.option("--method", "methods", type=_METHODS, multiple=True, default=["lasso"])
@click.option(
    "--normalise", type=_NORMALISATIONS, multiple=True, default=["person"], help=_NORMALISE_HELP
)
@click.option("--ablate", is_flag=True, help="Also try each signal alone.")
@click.option("--sweep", is_flag=True, help="Also try windows from 30 to 600 s.")
@_study.report_option
@_study.json_option
@_shared_options
def evaluate(
    folder: Path,
    tasks: tuple[str, ...],
    methods: tuple[str, ...],
    normalise: tuple[str, ...],
    ablate: bool,
    sweep: bool,
    report: Path | None,
    json: bool,
    limit: float,
    jobs: int | None,
    **choices: Any,
) -> None:
    """Score each person in a STUDY with models trained on the others.

    --task, --method and --normalise may each be given several times.
    """
    from ethanose.impairment.assessment import Summary
    from ethanose.impairment.study import read_study
    from ethanose.impairment.watch.learning import experiments
    from ethanose.impairment.watch.learning.cohort import read_cohort
    from ethanose.impairment.watch.learning.report import watch_report

    check_outputs([report], [folder])
    study = read_study(folder)
    asked = [_task(name, limit) for name in dict.fromkeys(tasks)]
    recipes = dict.fromkeys(
        _recipe(method=m, normalise=n, **choices) for m in methods for n in normalise
    )
    results = experiments.evaluate(read_cohort(study), asked, [*recipes], ablate, sweep, jobs)
    case = f"a window of {choices['window_s']} s" + ", unless the model's name has another" * sweep
    summary = Summary(study, [result.assessment for result in results], case)
    summary.print(json)
    if report:
        watch_report(summary, results).write(report)


@command.command()
@click.argument("recordings", type=PATH, nargs=-1, required=True)
@_study.model_option
@click.option("--sober", type=PATH, multiple=True, help="The same person's sober drive.")
@_study.timezone_option
@_study.json_option
@_study.jobs_option
@_study.publish_options
def score(
    recordings: tuple[Path, ...],
    model: Path,
    sober: tuple[Path, ...],
    zone: str,
    json: bool,
    jobs: int | None,
    publisher: Any,
) -> None:
    """Print the smoothed risk over the drives in one person's RECORDINGS (files or folders)."""
    import msgspec

    from ethanose.impairment.fusion.publish import ended_s
    from ethanose.impairment.watch.model import WatchModel
    from ethanose.impairment.watch.score import risk_rows, risk_table, time_text

    trained = WatchModel.load(model)
    task, simulated = trained.details.task, trained.details.simulated
    if publisher and task.kind != "binary":
        raise EthanoseError(f"{model}: gives g/dL, which is no risk to publish; use another --task")
    risks = trained.score(recordings, sober, zone, jobs)
    if json:
        for row in risk_rows(risks, task):
            click.echo(msgspec.json.encode(row | {"simulated": simulated}))
    elif any(len(risk.scores) for risk in risks):
        risk_table(risks, task).print()
        if simulated:
            click.echo("The model learned from a simulated study, and says nothing about a driver.")
    last = risks[-1]
    if not len(last.scores):
        if publisher:
            publisher.publish("watch", None, time.time(), model, simulated)
        raise EthanoseError(
            f"the risk is unknown: the drive from {time_text(last.start_s)}, or the one it is "
            f"compared with, has no {last.window_s} s with enough "
            f"{' and '.join(trained.details.recipe.signals)}; record for longer"
        )
    if publisher:
        end_s = ended_s(last.ends_s[-1], recordings)
        publisher.publish("watch", float(last.smoothed[-1]), end_s, model, simulated)


def _task(name: str, limit_g_dl: float) -> Any:
    from ethanose.impairment.study import tasks

    return {
        "early-warning": tasks.EARLY_WARNING,
        "above-limit": tasks.ABOVE_LIMIT
        if limit_g_dl == tasks.ABOVE_LIMIT.limit_g_dl
        else tasks.above(limit_g_dl),
        "bac": tasks.Task(tasks.BAC.name, "regression", limit_g_dl),
        "phase": tasks.PHASE,
    }[name]


def _recipe(signal: Any, **choices: Any) -> Any:
    from ethanose.impairment.watch.recipe import Recipe

    return Recipe(**choices, signals=(signal,)) if signal else Recipe(**choices)
