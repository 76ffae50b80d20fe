"""`ethanose run`."""

import logging
import signal
from functools import partial
from pathlib import Path
from typing import Any

import click

from ethanose.cli._base import PATH
from ethanose.cli._broker import broker_fields

config_option = click.option(
    "--config", type=PATH, help="Settings.  [default: /etc/ethanose/ethanose.toml, if it exists]"
)


@click.command("run", short_help="Run the unit: sense, sound the buzzer and publish alerts.")
@config_option
@click.option("--source", help="spi, serial:PORT, mock or mock:FILE.  [default: spi]")
@click.option("--model", type=PATH, help="[default: the shipped reference model]")
@broker_fields
@click.option("--unit-id", help="The unit's name in topics.  [default: made from the board]")
@click.option("--state-dir", type=PATH, help="For the journal.  [default: ~/.local/state/ethanose]")
@click.option("--speed", default=1.0, help="Play a mock this many times faster than life.")
def command(config: Path | None, speed: float, **overrides: Any) -> None:
    """Run the unit: sense, sound the buzzer, keep a journal and publish alerts over MQTT.

    Options take the place of the same settings in the file. `mock` is a simulated cabin in which
    a drink is opened. `mock:FILE` plays a recording, and ends with it. SIGHUP loads the model
    again.
    """
    from ethanose.unit.footprint import import_leanly

    import_leanly()
    from ethanose.unit.clock import Clock
    from ethanose.unit.service.loop import Service
    from ethanose.unit.service.systemd import notify
    from ethanose.unit.settings import load_settings

    read_settings = partial(load_settings, config, **overrides)
    settings = read_settings()
    if not speed > 0 or (speed != 1 and settings.source == "spi"):
        raise click.BadParameter("must be above 0, and 1 for real sensors", param_hint="--speed")
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    service = Service(settings, clock=Clock(speed), notify=notify)
    for ending in signal.SIGINT, signal.SIGTERM:
        signal.signal(ending, lambda *_: service.stop())
    if hasattr(signal, "SIGHUP"):  # Windows has none
        signal.signal(signal.SIGHUP, lambda *_: service.reload(read_settings))
    service.run()
