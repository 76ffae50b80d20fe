"""`ethanose server`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ethanose.cli._base import PATH

if TYPE_CHECKING:
    from ethanose.server.layout import Layout


@click.group("server", short_help="Add and remove cars on the server, and back it up.")
@click.option("--root", type=PATH, default=Path("/"), hidden=True)
@click.pass_context
def command(context: click.Context, root: Path) -> None:
    """Look after the server that broker/install.sh set up. Run these on it, with sudo."""
    from ethanose.server.layout import Layout

    context.obj = Layout(root)


@command.command("add")
@click.argument("units", nargs=-1, required=True)
@click.option("--out", type=PATH, default=Path(), help="The folder for the cars' files.")
@click.option("--replace", is_flag=True, help="Give a new file to a car that has been added.")
@click.pass_obj
def add(layout: "Layout", units: tuple[str, ...], out: Path, replace: bool) -> None:
    """Add cars, and write the file that `ethanose setup` takes for each."""
    from ethanose.server.accounts import add_cars

    paths = add_cars(layout, units, out, replace)
    for path in paths:
        _hand_over(path)
        click.echo(f"Wrote {path}")
    click.echo(
        f"Copy each file to its car, and there run: sudo ethanose setup {paths[0].name}\n"
        "The file holds the car's password, so delete it afterwards."
    )


@command.command("add-subscriber")
@click.argument("name")
@click.option("--replace", is_flag=True, help="Give a new password to an account that exists.")
@click.pass_obj
def add_subscriber(layout: "Layout", name: str, replace: bool) -> None:
    """Add an account for Home Assistant or a script, and print its password.

    The names `homeassistant` and `scores` have their own rights. Any other may read what the cars
    report, but not their recordings.
    """
    from ethanose.server import accounts

    click.echo(accounts.add_subscriber(layout, name, replace))


@command.command("remove")
@click.argument("names", nargs=-1, required=True)
@click.pass_obj
def remove(layout: "Layout", names: tuple[str, ...]) -> None:
    """Shut out cars or subscribers at once. The dashboard keeps a car's history."""
    from ethanose.server import accounts

    accounts.remove(layout, names)
    click.echo(f"Removed {', '.join(names)}. To erase a car's history, remove it on the dashboard.")


@command.command("list")
@click.pass_obj
def list_(layout: "Layout") -> None:
    """List the cars and the other accounts."""
    from ethanose.server import accounts

    layout.require_installed()
    cars = set(accounts.cars(layout))
    for name in sorted(accounts.hashes(layout), key=lambda name: (name not in cars, name)):
        click.echo(f"{'car' if name in cars else 'subscriber':10}  {name}")


@command.command("backup")
@click.argument("file", type=PATH)
@click.pass_obj
def backup(layout: "Layout", file: Path) -> None:
    """Write the server's history, settings, accounts and keys to FILE, while it runs."""
    from ethanose.server.backup import back_up

    back_up(layout, file)
    _hand_over(file)
    click.echo(f"Wrote {file}. It holds the server's keys, so keep it private.")


@command.command("configure", hidden=True)
@click.argument("shipped", type=PATH)
@click.argument("address", required=False)
@click.option("--authority", type=PATH)
@click.pass_obj
def configure(layout: "Layout", shipped: Path, address: str | None, authority: Path | None) -> None:
    """The step of broker/install.sh that writes certificates, accounts and settings."""
    from ethanose.server import configuring

    configuring.configure(layout, shipped, address, authority)


def _hand_over(path: Path) -> None:
    """The file is private, and whoever ran sudo must be able to copy it elsewhere."""
    if "SUDO_UID" in os.environ and os.geteuid() == 0:
        os.chown(path, int(os.environ["SUDO_UID"]), int(os.environ["SUDO_GID"]))
