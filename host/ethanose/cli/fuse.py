"""`ethanose fuse`."""

from typing import TYPE_CHECKING

import click

from ethanose.cli._base import Command
from ethanose.cli._broker import broker_options
from ethanose.cli._running import until_stopped, wait_forever

if TYPE_CHECKING:
    from ethanose.messaging.broker import Broker
    from ethanose.messaging.payloads import Verdict


@click.command("fuse", cls=Command)
@broker_options()
@click.option("--unit-id", "units", multiple=True, help="Only this unit; repeat it for more.")
def command(broker: "Broker", units: tuple[str, ...]) -> None:
    """Publish one explained verdict from the cabin and the driver's scores."""
    from ethanose.impairment.fusion.service import Fuser

    def show(verdict: "Verdict") -> None:
        click.echo(f"{verdict.time.astimezone():%H:%M:%S}  {verdict.unit}  {verdict.explanation}")

    with until_stopped(), Fuser(broker, units, show):
        click.echo(f"Waiting for {', '.join(units) or 'units'} (Ctrl-C stops it)", err=True)
        wait_forever()
