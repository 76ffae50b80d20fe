"""`ethanose setup`."""

import sys
from pathlib import Path
from typing import Any

import click

from ethanose.cli._base import PATH
from ethanose.cli._broker import broker_fields
from ethanose.cli._unit import SOURCE_HELP, sensors_option, without_warnings


def _places(_: click.Context, __: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    places = {name.strip().lower(): at for name, _, at in (each.partition("=") for each in pairs)}
    if not all(places.values()):
        raise click.BadParameter('write it as SENSOR=PLACE, such as ch0="cup holder"')
    return places


@click.command("setup", short_help="Find the sensors, write the settings and send a test alert.")
@click.argument("car_file", type=PATH, required=False)
@click.option("--source", help=f"{SOURCE_HELP}  [default: looked for]")
@sensors_option
@click.option(
    "--build",
    type=click.Choice(["starter", "full", "uno", "esp32"]),
    help="The circuit between the sensors and the converter.",
)
@click.option(
    "--place",
    "places",
    metavar="SENSOR=PLACE",
    multiple=True,
    callback=_places,
    help="Where a sensor sits. Give it once for each sensor.",
)
@click.option("--right-hand-drive/--left-hand-drive", default=None, help="Where the driver sits.")
@click.option("--unit-id", help="The car's name in alerts.")
@click.option("--notify-file", type=PATH, help="Apprise URLs for the unit to tell, one a line.")
@broker_fields
@click.option("--config", type=PATH, help="The file to write.  [default: the service's settings]")
@click.option("--state-dir", type=PATH, help="The folder for the unit's journal.")
@click.option("--yes", "-y", is_flag=True, help="Ask nothing, and take each suggested answer.")
def command(config: Path | None, yes: bool, **answers: Any) -> None:
    """Find the converter and the sensors, write the settings, and send a test alert.

    It asks for whatever the options leave open. CAR_FILE is the file from `ethanose server add`,
    which connects the unit to your server. You can run it again: other settings are kept. The exit
    status is 1 if the test alert did not arrive.
    """
    from ethanose.owner.findings import failures, print_findings
    from ethanose.owner.setup.alert_check import send_test_alert
    from ethanose.owner.setup.guide import Answers, Guide
    from ethanose.unit.settings import SYSTEM_FILE

    with without_warnings():
        settings = Guide(config or SYSTEM_FILE, Answers(**answers, ask=not yes)).run()
        click.echo("\nSending a test alert ...")
        findings = send_test_alert(settings)
    print_findings(findings)
    sys.exit(bool(failures(findings)))
