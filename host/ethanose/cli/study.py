"""`ethanose study`."""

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
@click.option("--minutes", type=click.FloatRange(1, 60), default=10.0, help="A phase's length.")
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
    from ethanose.impairment.study.folder import read_study
    from ethanose.impairment.study.timetable import phase_table

    phase_table(read_study(folder)).print()
