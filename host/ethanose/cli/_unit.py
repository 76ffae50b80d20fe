"""What the commands that work on a unit's sensors share."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import click

SOURCE_HELP = "spi, iio, serial:PORT, mock or mock:FILE."

sensors_option = click.option(
    "--sensors",
    metavar="NAMES",
    callback=lambda _context, _option, names: names and names.lower().replace(",", " ").split(),
    help="The inputs that have a sensor, such as ch0,ch1.",
)


@contextmanager
def without_warnings() -> Iterator[None]:
    """For a command whose own report says everything that the unit would log."""
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(logging.NOTSET)
