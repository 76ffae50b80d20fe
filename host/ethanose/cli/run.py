"""`ethanose run`."""

import logging
import signal
from functools import partial
from pathlib import Path
from typing import Any

import click

from ethanose.cli._base import PATH
from ethanose.cli._broker import broker_fields
from ethanose.cli._unit import SOURCE_HELP, sensors_option

config_option = click.option(
    "--config", type=PATH, help="Settings.  [default: /etc/ethanose/ethanose.toml, if it exists]"
)


@click.command("run", short_help="Run the unit: sense, sound the buzzer and publish alerts.")
@config_option
@click.option("--source", help=f"{SOURCE_HELP}  [default: spi]")
@sensors_option
@click.option("--model", type=PATH, help="[default: the shipped reference model]")
@broker_fields
@click.option(
    "--notify-file", type=PATH, help="Whom to notify: a file with one Apprise URL a line."
)
@click.option(
    "--notify-raised",
    is_flag=True,
    default=None,
    help="Notify of every alert at once, without waiting to see whether it lasts.",
)
@click.option("--owner-key", metavar="KEY", help="Obey commands signed for this public key.")
@click.option("--unit-id", help="The unit's name in topics.  [default: made from the board]")
@click.option("--state-dir", type=PATH, help="For the journal.  [default: ~/.local/state/ethanose]")
@click.option("--speed", default=1.0, help="Play a mock this many times faster than life.")
def command(config: Path | None, speed: float, **overrides: Any) -> None:
    """Run the unit: sense, sound the buzzer, keep a journal and publish alerts over MQTT.

    An option takes the place of the same setting in the file. The source `mock` is a simulated
    cabin in which a drink is opened, and `mock:FILE` plays a recording and ends with it. Send
    SIGHUP to load the model again.
    """
    hang_ups: list[int] = []
    _on_hang_up(lambda number, _: hang_ups.append(number))  # the default would end the process
    from ethanose.unit.footprint import keep_small

    keep_small()
    from ethanose.unit.clock import Clock
    from ethanose.unit.service.loop import Service
    from ethanose.unit.service.systemd import notify
    from ethanose.unit.settings import load_settings

    read_settings = partial(load_settings, config, **overrides)
    settings = read_settings()
    if not speed > 0 or (speed != 1 and settings.source == "spi"):
        message = "must be above 0, and 1 for real sensors"
        raise click.BadParameter(message, param_hint="--speed")
    if overrides["notify_file"]:  # a bad one in the settings is a fault, and stops no drive
        from ethanose.notifying.destinations import read_destinations

        read_destinations(overrides["notify_file"])
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    service = Service(settings, clock=Clock(speed), notify=notify)
    for ending in signal.SIGINT, signal.SIGTERM:
        signal.signal(ending, lambda *_: service.stop())
    _on_hang_up(lambda *_: service.reload(read_settings))
    if hang_ups:
        service.reload(read_settings)
    service.run()


def _on_hang_up(handler: Any) -> None:
    if hasattr(signal, "SIGHUP"):  # Windows has none
        signal.signal(signal.SIGHUP, handler)
