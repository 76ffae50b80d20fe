"""What every command shares."""

from pathlib import Path
from typing import Any

import click

from ethanose.errors import EthanoseError

PATH = click.Path(path_type=Path)


class Command(click.Command):
    """Turns a failure that the user can mend into one line and a non-zero exit."""

    to_install = "A Pi has only what the unit needs: use a laptop, after `pip install .`"

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except EthanoseError as error:
            raise click.ClickException(str(error)) from error
        except ModuleNotFoundError as error:
            message = f"{error.name} is not installed. {self.to_install}"
            raise click.ClickException(message) from error
        except OSError as error:
            if error.filename is None:
                raise
            raise click.ClickException(f"{error.filename}: {error.strerror}") from error
