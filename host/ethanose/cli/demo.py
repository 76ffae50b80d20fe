"""`ethanose demo`."""

import sys

import click

from ethanose.cli._base import Command
from ethanose.cli._running import until_stopped


@click.command("demo", cls=Command)
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="0 takes a free one.")
@click.option("--speed", type=click.FloatRange(1, 200), default=20, help="Times real time.")
def command(port: int, speed: float) -> None:
    """Train a model, then run four simulated cars, a broker and the dashboard.

    Needs no hardware or network. Without a terminal it ends after the open drink's alert.
    """
    with until_stopped():
        from ethanose.demo.show import run

        run(click.echo, port=port, speed=speed, keep_going=sys.stdout.isatty())
