"""The options of the commands that work on a unit's sensors."""

import click

SOURCE_HELP = "spi, iio, serial:PORT, mock or mock:FILE."

sensors_option = click.option(
    "--sensors",
    metavar="NAMES",
    callback=lambda _context, _option, names: names and names.lower().replace(",", " ").split(),
    help="The inputs that have a sensor, such as ch0,ch1.",
)
