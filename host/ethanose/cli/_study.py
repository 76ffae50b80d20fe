"""What the commands of the driver's side share."""

import atexit
import gc
from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from ethanose.cli._base import PATH, Command
from ethanose.cli._broker import broker_options

_OBJECTS_BETWEEN_COLLECTIONS = 500_000


class _NeedsExtra(Command):
    to_install = "In the checkout, run: pip install '.[impairment]'"

    def invoke(self, ctx: click.Context) -> Any:
        # The scientific libraries make some 400,000 objects as they load, and keep them all.
        # Searching those for garbage, then and again at exit, would add a third to a short job.
        usual = gc.get_threshold()
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        atexit.register(gc.freeze)
        try:
            return super().invoke(ctx)
        finally:
            gc.set_threshold(*usual)


class StudyGroup(click.Group):
    """Use as `@click.group(cls=StudyGroup)`: its commands name the extra when it is missing."""

    command_class = _NeedsExtra


study_argument = click.argument("folder", metavar="STUDY", type=PATH)
out_option = click.option("--out", type=PATH, required=True, help="The model file to write.")
model_option = click.option("--model", type=PATH, required=True, help="A model made by `train`.")
report_option = click.option("--report", type=PATH, help="Write an HTML report to this file.")
json_option = click.option("--json", is_flag=True, help="Print one JSON object a line.")
seed_option = click.option(
    "--seed", type=click.IntRange(0, 2**32 - 1), default=0, help="Fixes every random choice."
)
jobs_option = click.option(
    "--jobs",
    type=click.IntRange(min=1),
    help="Processes to work in.  [default: up to 4, if the work proves long]",
)


def _checked_zone(ctx: click.Context, param: click.Parameter, zone: str | None) -> str:
    from ethanose.tables.zones import THIS_COMPUTER, check_zone

    check_zone(zone)
    return zone or THIS_COMPUTER


timezone_option = click.option(
    "--timezone",
    "zone",
    callback=_checked_zone,
    help="The zone of times that have no UTC offset, such as Europe/Zurich.  "
    "[default: this computer's]",
)


def publish_options(callback: Callable[..., Any]) -> Callable[..., Any]:
    """Add the broker's options and `--unit-id`; pass `publisher`, or None without `--broker`."""

    @broker_options(required=False)
    @click.option("--unit-id", help="Publish the last score for this unit; needs --broker.")
    @click.option("--as-now", is_flag=True, help="Publish an old recording's score as current.")
    @wraps(callback)
    def build(*args: Any, broker: Any, unit_id: str | None, as_now: bool, **options: Any) -> Any:
        if broker is None and unit_id is None and not as_now:
            return callback(*args, publisher=None, **options)
        if broker is None or unit_id is None:
            raise click.UsageError("publishing needs both --broker and --unit-id")
        from ethanose.impairment.fusion.publish import Publisher

        return callback(*args, publisher=Publisher(broker, unit_id, as_now), **options)

    return build
