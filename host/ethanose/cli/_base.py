"""What every command shares."""

from pathlib import Path
from typing import Any

import click

from ethanose.errors import EthanoseError

PATH = click.Path(path_type=Path)


class Command(click.Command):
    """Turns a failure that the user can mend into one line and a non-zero exit."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except EthanoseError as error:
            raise click.ClickException(str(error)) from error
        except ModuleNotFoundError as error:
            raise click.ClickException(
                f"{error.name} is not installed. A Pi has only what the unit needs, so do this on "
                "a laptop, after `pip install .` in the checkout"
            ) from error
        except OSError as error:
            if error.filename is None:
                raise
            raise click.ClickException(f"{error.filename}: {error.strerror}") from error
