"""`ethanose export`."""

from pathlib import Path

import click

from ethanose.cli._base import PATH
from ethanose.cli.run import config_option


@click.command("export", short_help="Turn a drive or an alert from the journal into a recording.")
@click.argument("name", metavar="[ID]", required=False)
@click.option("--out", type=PATH, help="The recording to write.  [default: ID.csv]")
@click.option(
    "--label",
    type=click.Choice(["clean", "alcohol"]),
    help="clean: the alert was false, so no row is alcohol. alcohol: the rows of each alert are.",
)
@config_option
@click.option("--state-dir", type=PATH, help="The unit's folder.  [default: as in the settings]")
def command(
    name: str | None,
    out: Path | None,
    label: str | None,
    config: Path | None,
    state_dir: Path | None,
) -> None:
    """Turn a drive or an alert from the unit's journal into a recording.

    Without an ID, list them. `last` is the latest drive. The unit may be running.
    """
    from ethanose.owner.export import contents, export, reading
    from ethanose.unit.settings import load_settings

    if name is None and (out or label):
        raise click.UsageError("give the ID of a drive or an alert, or `last`")
    with reading(state_dir or load_settings(config).state_dir) as journal:
        if name is None:
            for line in contents(journal):
                click.echo(line)
        else:
            out = out or Path(f"{name}.csv")
            click.echo(f"{out}: {export(journal, name, out, label)} rows")
