"""What every command shares."""

import sys
from pathlib import Path
from typing import Any

import click

from ethanose.errors import EthanoseError

PATH = click.Path(path_type=Path)
_M_ARENA_MAX = -8  # from glibc's malloc.h


class Command(click.Command):
    """A command that reports a failure which the user can mend as one line, with no traceback."""

    to_install = "A Pi has only what the unit needs: use a laptop, after `pip install .`"

    def invoke(self, ctx: click.Context) -> Any:
        _fit_under_address_cap()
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


def _fit_under_address_cap() -> None:
    """glibc reserves 64 MB of addresses for each thread's allocations. Under `ulimit -v`, polars'
    dozen threads would use up a gigabyte that way, so there they all share one reserve."""
    if sys.platform == "linux":
        import resource

        if resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY:
            import ctypes

            if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
                mallopt(_M_ARENA_MAX, 1)
