"""`ethanose simulate`"""

from pathlib import Path
from typing import Any

import click

from ethanose.cli._base import PATH


@click.command()
@click.argument("scenario", required=False)
@click.option("--out", type=PATH, help="A CSV file for a scenario; a folder for a data set.")
@click.option("--car", default=0, help="Each number gives another set of sensors.")
@click.option("--seed", default=0, help="Each number gives another day.")
@click.option("--minutes", type=float, help="Length of a drive.  [default: 30, or the scenario's]")
@click.option("--drives", type=int, help="Drives in a data set.  [default: 8; 4 with --paper]")
@click.option("--paper", is_flag=True, help="A data set with alcohol from the first sample.")
@click.option("--onset", "start_s", type=float, help="Seconds until the scenario's event.")
@click.option("--length", "length_s", type=float, help="Seconds that it lasts.")
@click.option("--strength", type=float, help="The nearest sensor's conductance over clean air.")
@click.option("--place", help="Where the drink is, such as 'rear seat'.")
@click.option("--age-days", default=0.0, help="Days since the sensors were new.")
@click.option("--warm", is_flag=True, help="Start with sensors that need no warm-up.")
@click.option("--climate", "with_climate", is_flag=True, help="Add temperature and humidity.")
@click.option("--supply", "with_supply", is_flag=True, help="Add the supply voltage.")
def command(
    scenario: str | None,
    out: Path | None,
    car: int,
    seed: int,
    minutes: float | None,
    drives: int | None,
    paper: bool,
    **options: Any,
) -> None:
    """Write simulated recordings, or list the scenarios.

    \b
    ethanose simulate                             list the scenarios
    ethanose simulate open-drink --out drink.csv  one labelled recording
    ethanose simulate --out drives                a data set for train-ga

    A strength such as 3x means that the nearest sensor conducts three times as well as in clean
    air. To air the cabin is to take the drink away and open a window.
    """
    from ethanose.simulation import SCENARIOS, describe, paper_drives, varied_drives
    from ethanose.simulation.saving import write_data_set, write_drive

    changes = {name: value for name, value in options.items() if value is not None}
    if minutes is not None:
        changes["duration_s"] = minutes * 60
    if scenario is not None:
        if drives is not None or paper:
            raise click.UsageError("--drives and --paper make a data set; leave out the scenario")
        drive = describe(scenario, car, seed, **changes)
        if drive.events and (onset_s := drive.events[0].start_s) >= drive.duration_s:
            raise click.UsageError(
                f"the drive would end before {scenario} begins at {onset_s:g} s; "
                "give more --minutes or an earlier --onset"
            )
        if out is None or out.is_dir():
            out = (out or Path()) / f"{drive.recording_name}.csv"
        paths = write_drive(out, drive)
    elif changes.keys() & {"start_s", "length_s", "strength", "place"}:
        raise click.UsageError("--onset, --length, --strength and --place need a scenario")
    elif out is None:
        if drives is not None or paper:
            raise click.UsageError("a data set needs --out FOLDER")
        width = max(map(len, SCENARIOS))
        for name, each in SCENARIOS.items():
            click.echo(f"{name:{width}}  {each.summary}")
        return
    elif out.suffix.lower() == ".csv":
        raise click.UsageError(f"name a scenario to write {out}, or give a folder for a data set")
    else:
        if drives is not None:
            changes["count"] = drives
        plan = paper_drives if paper else varied_drives
        paths = write_data_set(out, plan(car=car, seed=seed, **changes))
    for path in paths:
        click.echo(path)
