"""Options that `train-ga` and `ethanose evaluate` share."""

import click

window_option = click.option(
    "--window",
    "window_s",
    type=click.FloatRange(0.01, 86_400),
    default=5.0,
    metavar="S",
    help="Seconds in a window.",
)
warm_up_option = click.option(
    "--warm-up",
    "warm_up_s",
    type=click.FloatRange(0, 86_400),
    metavar="S",
    help="The least wait after power-on; 0 if the sensors were warm.  [default: 45; paper: 10]",
)
seed_option = click.option(
    "--seed", type=click.IntRange(0, 2**31), default=0, metavar="N", help="Fixes every choice."
)
jobs_option = click.option(
    "--jobs", type=int, metavar="N", help="Cores to use; the result is the same.  [default: all]"
)
false_alerts_option = click.option(
    "--false-alerts",
    "false_per_100_h",
    type=click.FloatRange(0, 1000),
    metavar="N",
    help="Set the threshold for N false alerts in 100 hours.  "
    "[default: 1, or as few as still catches a 1.6x drink four times in five]",
)
