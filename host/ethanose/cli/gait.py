"""`ethanose gait`."""

from pathlib import Path
from typing import Any

import click

from ethanose.cli import _study
from ethanose.cli._base import PATH
from ethanose.files import check_outputs
from ethanose.impairment.gait import CLASSIFIERS, DEFAULT_LIMIT_UG_L, DEVICES

_device_option = click.option(
    "--device",
    "devices",
    type=click.Choice(DEVICES),
    multiple=True,
    help="Use only this device; may be repeated.",
)


def _limit_option(help: str) -> Any:
    limits = click.IntRange(0, 2000)
    return click.option(
        "--limit", type=limits, default=DEFAULT_LIMIT_UG_L, metavar="UG_L", help=help
    )


@click.group(cls=_study.StudyGroup)
def command() -> None:
    """Compare a walk after drinking with a sober one."""


@command.command()
@_study.study_argument
@_study.out_option
@click.option("--method", type=click.Choice(CLASSIFIERS), default=CLASSIFIERS[0])
@_limit_option("Micrograms of alcohol in a litre of breath.")
@_device_option
@_study.report_option
@_study.seed_option
@_study.jobs_option
def train(
    folder: Path,
    out: Path,
    method: str,
    limit: int,
    devices: tuple[str, ...],
    report: Path | None,
    seed: int,
    jobs: int | None,
) -> None:
    """Train a model on a STUDY, and judge its method on people it has not seen."""
    from ethanose.impairment.gait import learners
    from ethanose.impairment.gait.differences import read_differences
    from ethanose.impairment.gait.report import show
    from ethanose.impairment.study import read_study

    check_outputs([out, report], [folder])
    study = read_study(folder)
    differences = read_differences(study, devices, jobs)
    trained, judged = learners.train(differences, method, limit, study.simulated, seed, jobs)
    trained.save(out)
    show(study, differences, [judged], [], report)
    click.echo(f"Wrote {out}, for {', '.join(differences.devices)}.")


@command.command()
@_study.study_argument
@click.option(
    "--ablate", "ablations", is_flag=True, help="Also judge each device and feature family."
)
@_limit_option("The limit for the ablations, in micrograms a litre of breath.")
@_device_option
@_study.report_option
@_study.json_option
@_study.seed_option
@_study.jobs_option
def evaluate(
    folder: Path,
    ablations: bool,
    limit: int,
    devices: tuple[str, ...],
    report: Path | None,
    json: bool,
    seed: int,
    jobs: int | None,
) -> None:
    """Judge every classifier at four limits, and every regressor, on people it has not seen."""
    from ethanose.impairment.gait import experiments
    from ethanose.impairment.gait.differences import read_differences
    from ethanose.impairment.gait.report import show
    from ethanose.impairment.study import read_study

    check_outputs([report], [folder])
    study = read_study(folder)
    differences = read_differences(study, devices, jobs)
    models = [*experiments.every_model(study, differences, limit, seed, jobs)]
    parts = [*experiments.ablations(differences, limit, seed, jobs)] if ablations else []
    show(study, differences, models, parts, report, json)


@command.command()
@click.argument("before", type=PATH)
@click.argument("after", type=PATH)
@_study.model_option
@_study.timezone_option
@_study.json_option
@_study.publish_options
def score(before: Path, after: Path, model: Path, zone: str, json: bool, publisher: Any) -> None:
    """Score the walk AFTER against the sober walk BEFORE. A low risk does not mean sober."""
    from ethanose.impairment.fusion.publish import ended_s
    from ethanose.impairment.gait.model import GaitModel

    trained = GaitModel.load(model)
    result = trained.score(before, after, zone)
    click.echo(result.as_json() if json else result.as_text())
    if publisher:
        end_s = ended_s(result.last_step_s, [after])
        publisher.publish("gait", result.risk, end_s, model, trained.simulated)
