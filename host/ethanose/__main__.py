"""`python -m ethanose`."""

from ethanose.cli import main

main(prog_name="ethanose")
