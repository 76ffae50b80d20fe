"""The `ethanose` command. Each public module here holds one subcommand, named `command`."""

import pkgutil
from importlib import import_module

import click

from ethanose import __version__
from ethanose.cli._base import Command


class _Modules(Command, click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self._modules())

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        module = self._modules().get(cmd_name)
        return import_module(f"{__name__}.{module}").command if module else None

    @staticmethod
    def _modules() -> dict[str, str]:
        names = (module.name for module in pkgutil.iter_modules(__path__))
        return {name.rstrip("_"): name for name in names if not name.startswith("_")}


@click.group(cls=_Modules, context_settings={"show_default": True})
@click.version_option(__version__)
def main() -> None:
    """Detect alcohol vapour in a car's cabin. `clear` does not mean sober."""
