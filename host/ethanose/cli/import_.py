"""`ethanose import`"""

from pathlib import Path
from typing import Any

import click

from ethanose.cli._base import PATH, Command

_RATE = click.FloatRange(1e-6, 1e6)


def _list(_context: click.Context, _option: click.Parameter, text: str | None) -> tuple[str, ...]:
    return tuple(name.strip() for name in text.split(",")) if text else ()


def _names(flag: str, help: str) -> Any:
    return click.option(flag, metavar="A,B,...", callback=_list, help=help)


def _column(flag: str, help: str) -> Any:
    return click.option(flag, metavar="COLUMN", help=help)


@click.command("import", cls=Command)
@click.argument("files", nargs=-1, required=True, type=PATH)
@click.option("--out", type=PATH, help="A .csv file or a folder. Without it, nothing is written.")
@click.option("--overwrite", is_flag=True, help="Replace recordings that are already there.")
@click.option("--plot", type=PATH, metavar="PAGE.html", help="Draw what was read.")
@_names("--columns", "Names for all of the file's columns, in order; - leaves one out.")
@_names("--sensors", "The columns that are sensors.")
@_names("--names", "New names for the sensors, in order.")
@click.option(
    "--unit",
    type=click.Choice(["counts", "v", "mv", "kohm", "ohm"], case_sensitive=False),
    help="What the sensors' numbers are.",
)
@click.option("--bits", type=click.IntRange(6, 24), help="The ADC's bits, if they are not 10.")
@_column("--time", "The column that tells the time.")
@click.option(
    "--time-unit",
    type=click.Choice(["ns", "us", "ms", "s", "min", "h", "d"]),
    help="The unit of that column, if it holds plain numbers.",
)
@click.option("--day-first/--month-first", default=None, help="How to read 03/04/2026.")
@click.option(
    "--timezone",
    default="UTC",
    metavar="ZONE",
    help="The zone of local times, which matters across a clock change.",
)
@click.option(
    "--rate", "rate_hz", type=_RATE, metavar="HZ", help="Rows a second, if there is no time."
)
@click.option("--thin-to", type=_RATE, metavar="HZ", help="Keep the sample nearest to each tick.")
@_column("--split", "Make one recording for each value in this column.")
@_column("--label", "The column that says whether there is alcohol.")
@_names("--alcohol", "The labels that mean alcohol, where they are not yes and no.")
@_column("--group", "The column, such as a day or a car, by which to hold recordings out.")
def command(
    files: tuple[Path, ...],
    out: Path | None,
    overwrite: bool,
    plot: Path | None,
    names: tuple[str, ...],
    thin_to: float | None,
    **hints: Any,
) -> None:
    """Convert logs and spreadsheets to recordings, and say what was read.

    FILES are files, or folders of them. The options settle what a file itself leaves in doubt.
    """
    from dataclasses import replace

    from ethanose.files import check_outputs
    from ethanose.progress import track
    from ethanose.recordings.hints import Hints
    from ethanose.recordings.importing import describe, find_sources, renamed, save, thinned
    from ethanose.recordings.table import read_file
    from ethanose.tables.zones import check_zone

    if plot and plot.suffix.lower() not in (".html", ".htm"):
        raise click.BadParameter(
            "the plot is a page, so end its name in .html", None, None, "--plot"
        )
    check_zone(hints["timezone"])
    out_file = out if out and out.suffix.lower() == ".csv" else None
    check_outputs([plot, out_file], files)
    readings = {}
    for source in track(find_sources(files, out), "Reading files"):
        reading = read_file(source.path, Hints(**hints))
        recordings = [source.labelled(each) for each in reading.recordings]
        recordings = [renamed(each, names) if names else each for each in recordings]
        recordings = [thinned(each, thin_to) if thin_to else each for each in recordings]
        readings[source] = replace(reading, recordings=recordings)
    for source, reading in readings.items():
        click.echo("\n  ".join([str(source.path), *describe(reading)]))
    if plot:
        from ethanose.recordings.plot import write_plot

        write_plot({source.path: reading for source, reading in readings.items()}, plot)
        click.echo(f"Wrote {plot}")
    if out is None:
        click.echo("No recording was written; add --out FILE.csv or --out FOLDER.")
        return
    first, *others = save(readings, out, overwrite)
    click.echo(f"Wrote {first}" + (f" and {len(others)} more" if others else ""))
