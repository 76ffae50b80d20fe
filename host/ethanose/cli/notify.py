"""`ethanose notify`."""

from pathlib import Path

import click

from ethanose.cli._base import PATH


@click.group("notify")
def command() -> None:
    """Check that notifications reach you."""


@command.command("test")
@click.argument("file", type=PATH, required=False)
def test(file: Path | None) -> None:
    """Send a test to each Apprise URL in FILE, and say which ones fail.

    On a unit, FILE may be left out: it is then the `notify_file` in the unit's settings.
    """
    from ethanose.errors import EthanoseError
    from ethanose.notifying.destinations import read_destinations
    from ethanose.notifying.notifier import send_test
    from ethanose.unit.settings import load_settings

    file = file or load_settings().notify_file
    if file is None:
        raise click.UsageError("name the file that holds your Apprise URLs")
    if not (destinations := read_destinations(file)):
        raise EthanoseError(f"{file}: holds no URL; add one, such as ntfys://ntfy.sh/my-topic")
    results = send_test(destinations)
    for each in results:
        click.echo(f"{each.name}: {f'failed, as {each.problem}' if each.problem else 'sent'}")
    if any(each.problem for each in results):
        raise SystemExit(1)
