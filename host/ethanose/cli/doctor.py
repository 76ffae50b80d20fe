"""`ethanose doctor`."""

import sys
from pathlib import Path
from typing import Any

import click

from ethanose.cli._base import PATH
from ethanose.cli._broker import broker_fields
from ethanose.cli._unit import SOURCE_HELP, sensors_option, without_warnings
from ethanose.cli.run import config_option

_CABIN_M3, _PERCENT, _ML = (
    click.FloatRange(1, 30),
    click.FloatRange(5, 100),
    click.FloatRange(0, 20),
)


@click.command("doctor", short_help="Check every part of a unit, and say how to mend it.")
@click.option("--swab", is_flag=True, help="Test the sensors and the alert with an alcohol wipe.")
@click.option("--dose", is_flag=True, help="Measure the sensors' sensitivity with a little spirit.")
@click.option("--cabin-m3", type=_CABIN_M3, help="For --dose: the cabin's size in cubic metres.")
@click.option("--spirit-percent", type=_PERCENT, help="For --dose: its alcohol by volume.")
@click.option("--spirit-ml", type=_ML, help="For --dose: how much of the spirit you will use.")
@click.option("--out", type=PATH, default="recordings", help="For --dose: the data set's folder.")
@config_option
@click.option("--source", help=SOURCE_HELP)
@sensors_option
@click.option("--model", type=PATH)
@broker_fields
@click.option("--unit-id")
@click.option("--state-dir", type=PATH)
def command(swab: bool, dose: bool, out: Path, config: Path | None, **overrides: Any) -> None:
    """Check the sensors, converter, supply, GPIO, model, disk, clock, broker and notifications.

    The unit may be running. Options take the place of the same settings, as for `run`. The exit
    status is 1 if anything failed.
    """
    from ethanose.owner.findings import failures, print_findings
    from ethanose.owner.keys import keyboard
    from ethanose.owner.probe import unit_running
    from ethanose.unit.settings import load_settings

    amounts = [overrides.pop(name) for name in ("cabin_m3", "spirit_percent", "spirit_ml")]
    if swab and dose:
        raise click.UsageError("--swab and --dose are separate tests; run one, then the other")
    if any(amounts) and not dose:
        raise click.UsageError("the cabin's size and the spirit are for --dose")
    settings, source = load_settings(config, **overrides), overrides["source"]
    with without_warnings():
        if swab:
            from ethanose.owner.checks.swab import swab_test

            with unit_running(settings), keyboard() as typed:
                findings = swab_test(settings, typed, source)
        elif dose:
            from ethanose.owner.checks.dose import dose_test

            ppm = _ask_for_dose(*amounts)
            with unit_running(settings), keyboard() as typed:
                findings = dose_test(settings, ppm, out, typed, source)
        else:
            from ethanose.owner.checks.parts import examine

            findings = examine(settings, source)
    print_findings(findings)
    sys.exit(bool(failures(findings)))


def _ask_for_dose(cabin_m3: float | None, percent: float | None, ml: float | None) -> float:
    from ethanose.owner.checks.dose import checked_ppm, usual_ml

    size = "The cabin's size in cubic metres (a car is about 3, an estate or a small van 4 to 5)"
    cabin_m3 = cabin_m3 or click.prompt(size, 3.0, type=_CABIN_M3)
    percent = percent or click.prompt("The spirit's alcohol, in % by volume", 40.0, type=_PERCENT)
    if ml is None:
        ml = click.prompt(
            "The millilitres that you will use", usual_ml(percent, cabin_m3), type=_ML
        )
    ppm = checked_ppm(ml, percent, cabin_m3)
    click.echo(f"That gives {ppm:.1f} ppm. Measure {ml:g} mL into a syringe, and keep it capped.")
    return ppm
