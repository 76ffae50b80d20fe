"""`ethanose driving`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from ethanose.cli._base import PATH
from ethanose.cli._study import (
    StudyGroup,
    jobs_option,
    json_option,
    model_option,
    out_option,
    publish_options,
    report_option,
    seed_option,
    study_argument,
    timezone_option,
)
from ethanose.files import check_outputs

if TYPE_CHECKING:
    from ethanose.impairment.driving.learning.dataset import Dataset
    from ethanose.impairment.fusion.publish import Publisher

CLASSIFIERS = ("logistic", "forest", "xgboost", "lstm")


def _as_names(ctx: click.Context, param: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    if not all(pair.partition("=")[2] for pair in pairs):
        raise click.BadParameter("write it like speed='Vehicle speed'")
    return dict(pair.partition("=")[::2] for pair in pairs)


signal_option = click.option(
    "--signal",
    "names",
    metavar="SIGNAL=NAME",
    multiple=True,
    callback=_as_names,
    help="What the files call speed, throttle, brake, steering or another signal.",
)
limit_option = click.option(
    "--limit",
    type=click.FloatRange(0, 0.6),
    default=0.0,
    help="Blood alcohol, in g/dL, above which a drive counts as positive.",
)


@click.group(cls=StudyGroup)
def command() -> None:
    """Learn from how people drove and where they looked, in your own study."""


@command.command()
@study_argument
@out_option
@click.option("--method", "classifier", type=click.Choice(CLASSIFIERS), default=CLASSIFIERS[0])
@click.option(
    "--fusion",
    type=click.Choice(["data", "interpretation"]),
    default="data",
    help="One model of vehicle and gaze together, or the more confident of two.",
)
@limit_option
@signal_option
@seed_option
@jobs_option
def train(
    folder: Path,
    out: Path,
    classifier: str,
    fusion: str,
    limit: float,
    names: dict[str, str],
    seed: int,
    jobs: int | None,
) -> None:
    """Train on every drive of a STUDY."""
    from ethanose.impairment.driving.learning import experiments
    from ethanose.impairment.study.tasks import above

    check_outputs([out], [folder])
    dataset = _read(folder, names, jobs)
    model = experiments.train(dataset, above(limit), classifier, fusion == "data", seed)
    model.save(out)
    click.echo(
        f"Wrote {out}, for these roads: {', '.join(model.roads)}. "
        "`ethanose driving evaluate` tells how far to trust it."
    )


@command.command()
@study_argument
@click.option(
    "--method",
    "classifiers",
    type=click.Choice(CLASSIFIERS),
    multiple=True,
    default=CLASSIFIERS,
)
@click.option("--road", "roads", multiple=True, help="Only this road; `all` is the whole drive.")
@limit_option
@signal_option
@report_option
@json_option
@seed_option
@jobs_option
def evaluate(
    folder: Path,
    classifiers: tuple[str, ...],
    roads: tuple[str, ...],
    limit: float,
    names: dict[str, str],
    report: Path | None,
    json: bool,
    seed: int,
    jobs: int | None,
) -> None:
    """Test the indicators of a STUDY, and judge each model on people it has not seen."""
    from ethanose.impairment.driving.learning import experiments
    from ethanose.impairment.driving.learning.report import show
    from ethanose.impairment.study.tasks import above

    check_outputs([report], [folder])
    dataset, task = _read(folder, names, jobs), above(limit)
    results = experiments.evaluate(dataset, task, [*dict.fromkeys(classifiers)], roads, seed, jobs)
    show(dataset, task, results, report, json)


@command.command()
@click.argument("drive", type=PATH)
@model_option
@click.option("--gaze", type=PATH, help="The gaze file, on the clock of the vehicle log.")
@click.option("--road", help="The road that the whole drive was on.")
@signal_option
@timezone_option
@json_option
@publish_options
def score(
    drive: Path,
    model: Path,
    gaze: Path | None,
    road: str | None,
    names: dict[str, str],
    zone: str,
    json: bool,
    publisher: "Publisher | None",
) -> None:
    """Score a DRIVE: a folder, a vehicle log, or a file named gaze*."""
    import msgspec

    from ethanose.impairment.driving.model import DrivingModel
    from ethanose.impairment.driving.reading.exports import Reader
    from ethanose.impairment.driving.score import score_drive

    scored = score_drive(DrivingModel.load(model), Reader(names, zone), drive, gaze, road)
    if json:
        click.echo(msgspec.json.encode(scored))
    else:
        scored.print()
    if publisher:
        publisher.publish("driving", scored.risk, scored.ended_s, model, scored.simulated)


def _read(folder: Path, names: dict[str, str], jobs: int | None) -> "Dataset":
    from ethanose.impairment.driving.learning.dataset import read_dataset
    from ethanose.impairment.study import read_study

    return read_dataset(read_study(folder), names, jobs)
