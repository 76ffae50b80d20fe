"""`ethanose replaced`."""

from pathlib import Path

import click

from ethanose.cli._base import PATH
from ethanose.cli._unit import without_warnings
from ethanose.cli.run import config_option


@click.command("replaced", short_help="Tell the unit that a sensor is new, so that it relearns it.")
@click.argument("sensors", metavar="SENSOR...", nargs=-1)
@config_option
@click.option("--state-dir", type=PATH, help="The unit's folder.  [default: as in the settings]")
def command(sensors: tuple[str, ...], config: Path | None, state_dir: Path | None) -> None:
    """Make the unit forget what it has learned of a sensor, and learn its clean air again.

    Name each SENSOR that you have replaced, by its input (ch1) or its place ("cup holder").
    """
    from ethanose.owner.replacement import declare_replaced
    from ethanose.unit.settings import load_settings

    with without_warnings():
        for sensor in declare_replaced(load_settings(config, state_dir=state_dir), sensors):
            click.echo(f"The unit will learn {sensor.name} ({sensor.place}) again as you drive.")
