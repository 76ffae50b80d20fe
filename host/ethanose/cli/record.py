"""`ethanose record`."""

import signal
from pathlib import Path
from typing import Any

import click

from ethanose.cli._base import PATH
from ethanose.cli._unit import SOURCE_HELP, sensors_option
from ethanose.cli.run import config_option

KINDS = click.Choice(["clean", "alcohol"])


@click.command("record", short_help="Record clean air or a drink, to calibrate or train on.")
@click.argument("kind", type=KINDS, required=False)
@click.option("--out", "folder", type=PATH, default="recordings", help="The data set's folder.")
@click.option("--minutes", default=30.0, help="Stop after this long.")
@config_option
@click.option("--source", help=SOURCE_HELP)
@sensors_option
@click.option("--model", type=PATH, help="[default: as in the settings]")
@click.option("--state-dir", type=PATH, help="Of a running unit, whose sensors are then shared.")
@click.option("--speed", default=1.0, help="Play a mock this many times faster than life.")
def command(
    kind: str | None,
    folder: Path,
    minutes: float,
    config: Path | None,
    speed: float,
    **overrides: Any,
) -> None:
    """Guide one recording, with live bars, and add it to a data set.

    Each sample is written as it comes, and no file is ever overwritten. The unit may be running:
    its alerts during an alcohol recording are marked as tests.
    """
    from ethanose.modelfile import load_model
    from ethanose.owner.keys import keyboard
    from ethanose.owner.probe import probing
    from ethanose.owner.record import Take, record, recorded
    from ethanose.unit.settings import load_settings

    if not 0.1 <= minutes <= 24 * 60:
        raise click.BadParameter("must be from 0.1 to 1440", param_hint="--minutes")
    if not speed > 0:
        raise click.BadParameter("must be above 0", param_hint="--speed")
    settings = load_settings(config, **overrides)
    model = load_model(settings.model)
    if kind is None:
        fewer = "alcohol" if recorded(folder, "alcohol") < recorded(folder, "clean") else "clean"
        kind = click.prompt("What will be in the cabin?", fewer, type=KINDS)
    # Finish as for Ctrl-C, which restores the terminal and sets an unmarked recording aside.
    endings = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]

    def interrupt(*_: object) -> None:
        for ending in endings:  # a terminal that closes hangs up twice
            signal.signal(ending, signal.SIG_IGN)
        raise KeyboardInterrupt

    before = [signal.signal(ending, interrupt) for ending in endings]
    try:
        with probing(settings, model, overrides["source"], speed) as probe, keyboard() as typed:
            for line in record(probe, folder, Take(kind, 60 * minutes), typed):
                click.echo(line)
    finally:
        for ending, handler in zip(endings, before, strict=True):
            signal.signal(ending, handler)
