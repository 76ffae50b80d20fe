"""`ethanose dashboard`."""

import gc
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ethanose.cli._base import PATH, Command
from ethanose.cli._broker import broker_options
from ethanose.cli._running import until_stopped

if TYPE_CHECKING:
    from ethanose.messaging.broker import Broker


@click.command("dashboard", cls=Command)
@broker_options()
@click.option("--host", default="127.0.0.1", help="Any address but loopback needs a password.")
@click.option("--port", type=click.IntRange(0, 65535), default=8765, help="0 takes a free one.")
@click.option("--page-password-file", type=PATH, help="A file that holds the page's password.")
@click.option("--https", type=PATH, nargs=2, metavar="CERT KEY", help="Serve HTTPS (PEM files).")
@click.option(
    "--state-dir",
    type=PATH,
    default=Path(click.get_app_dir("ethanose"), "dashboard"),
    help="Where alerts, notes and settings are kept.",
)
@click.option("--notify-file", type=PATH, help="Whom to tell: a file with one Apprise URL a line.")
@click.option("--public-url", help="The page's address, for the links in notifications.")
@click.option("--take-over", is_flag=True, help="Use a login that another dashboard used before.")
@click.option("--two-connections", is_flag=True, help="For RabbitMQ: see docs/broker.md.")
def command(
    broker: "Broker",
    host: str,
    port: int,
    page_password_file: Path | None,
    https: tuple[Path, Path] | None,
    state_dir: Path,
    **options: Any,
) -> None:
    """Show a car or a fleet on a web page, and keep its alerts."""
    from ethanose.dashboard.server import Dashboard
    from ethanose.messaging.broker import read_password

    # A large fleet is a million objects that live on. At Python's usual threshold, the collector
    # would look through them all every few seconds.
    gc.set_threshold(50_000)
    password = read_password(page_password_file) if page_password_file else None
    with (
        until_stopped(),
        Dashboard(broker, state_dir, host, port, password, *https or (), **options) as dashboard,
    ):
        click.echo(f"The dashboard is at {dashboard.url} (Ctrl-C stops it)")
        dashboard.wait()
