"""`ethanose gait`."""

from pathlib import Path
from typing import Any

import click

from ethanose.cli import _study
from ethanose.cli._base import PATH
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
    """Train a model on a study, and judge it one person out."""
    from ethanose.impairment.gait import experiments, training
    from ethanose.impairment.gait.differences import read_differences
    from ethanose.impairment.study.folder import read_study

    study = read_study(folder)
    differences = read_differences(study, devices, jobs)
    trained, judged = training.train(differences, method, limit, study.simulated, seed, jobs)
    trained.save(out)
    experiments.present(study, differences, experiments.Results([judged], [], []), report, False)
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
    """Judge every classifier at four limits, and every regressor, one person out."""
    from ethanose.impairment.gait import experiments
    from ethanose.impairment.gait.differences import read_differences
    from ethanose.impairment.study.folder import read_study

    study = read_study(folder)
    differences = read_differences(study, devices, jobs)
    results = experiments.run(differences, limit, ablations, seed, jobs)
    experiments.present(study, differences, results, report, json)


@command.command()
@click.argument("before", type=PATH)
@click.argument("after", type=PATH)
@_study.model_option
@_study.json_option
@_study.publish_options
def score(before: Path, after: Path, model: Path, json: bool, publisher: Any) -> None:
    """Score the walk AFTER against the sober walk BEFORE. A low risk does not mean sober."""
    from ethanose.impairment.gait.model import GaitModel
    from ethanose.impairment.gait.score import score_walks
    from ethanose.impairment.models import stored

    trained = GaitModel.load(model)
    result = score_walks(trained, before, after)
    click.echo(result.as_json() if json else result.as_text())
    if publisher:
        about = {"model_id": stored.model_id(model), "simulated": trained.simulated}
        sent = publisher.publish("gait", result.risk, measured_s=result.measured_s, **about)
        click.echo(sent, err=True)
