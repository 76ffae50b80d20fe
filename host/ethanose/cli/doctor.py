"""`ethanose doctor`."""

import sys
from pathlib import Path
from typing import Any

import click

from ethanose.cli._base import PATH
from ethanose.cli._broker import broker_fields
from ethanose.cli._unit import SOURCE_HELP, sensors_option, without_warnings
from ethanose.cli.run import config_option


@click.command("doctor", short_help="Check every part of a unit, and say how to mend it.")
@click.option("--swab", is_flag=True, help="Test the sensors and the alert with an alcohol wipe.")
@config_option
@click.option("--source", help=SOURCE_HELP)
@sensors_option
@click.option("--model", type=PATH)
@broker_fields
@click.option("--unit-id")
@click.option("--state-dir", type=PATH)
def command(swab: bool, config: Path | None, **overrides: Any) -> None:
    """Check the sensors, chip, supply, GPIO, model, disk, clock and broker.

    The unit may be running. Options take the place of the same settings, as for `run`. The exit
    status is 1 if anything failed.
    """
    from ethanose.owner.findings import failures, print_findings
    from ethanose.unit.settings import load_settings

    settings = load_settings(config, **overrides)
    with without_warnings():
        if swab:
            from ethanose.owner.checks.swab import swab_test
            from ethanose.owner.keys import keyboard
            from ethanose.owner.probe import unit_running

            with unit_running(settings), keyboard() as typed:
                findings = swab_test(settings, typed, overrides["source"])
        else:
            from ethanose.owner.checks.parts import examine

            findings = examine(settings, overrides["source"])
    print_findings(findings)
    sys.exit(bool(failures(findings)))
