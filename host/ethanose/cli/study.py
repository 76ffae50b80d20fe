"""`ethanose study`."""

from datetime import UTC, datetime
from pathlib import Path

import click

from ethanose.cli._base import PATH
from ethanose.cli._study import StudyGroup, seed_option, study_argument

SOURCES = ("watch", "gait", "driving")


@click.group(cls=StudyGroup)
def command() -> None:
    """Simulate or check a study for `watch`, `gait` and `driving`."""


@command.command()
@click.argument("folder", type=PATH)
@click.option("--source", "sources", type=click.Choice(SOURCES), multiple=True, default=SOURCES)
@click.option("--people", type=click.IntRange(2, 200), default=10)
@click.option(
    "--minutes", type=click.FloatRange(1, 60), default=10.0, help="The length of each phase."
)
@click.option(
    "--effect",
    type=click.FloatRange(0, 3),
    default=1.0,
    help="How strongly alcohol changes the signals; at 0 it leaves no trace.",
)
@seed_option
def simulate(
    folder: Path, sources: tuple[str, ...], people: int, minutes: float, effect: float, seed: int
) -> None:
    """Write a simulated study into a new FOLDER."""
    from ethanose.impairment.study.simulated import simulate_study

    simulate_study(folder, sources, people, effect, minutes, seed)
    click.echo(f"Wrote a simulated study of {people} people to {folder}.")


@command.command()
@study_argument
def check(folder: Path) -> None:
    """List each phase with its blood alcohol, as the models will see it."""
    from ethanose.evaluation.report import Table
    from ethanose.impairment.study import read_study

    study, rows = read_study(folder), []
    for phase in study.phases:
        start = f"{datetime.fromtimestamp(phase.start_s, UTC):%Y-%m-%d %H:%M}"
        minutes = round((phase.end_s - phase.start_s) / 60)
        levels = study.bac_g_dl(phase, [phase.start_s, phase.end_s])
        rows.append([phase.person, study.people[phase.person], phase.name, start, minutes, *levels])
    columns = ["Person", "Arm", "Phase", "Start (UTC)", "Minutes", "g/dL at start", "g/dL at end"]
    Table(f"{len(study.people)} people, {len(study.phases)} phases", columns, rows).print()
