"""`ethanose evaluate`."""

from pathlib import Path

import click

from ethanose.cli._base import PATH
from ethanose.cli._training import (
    false_alerts_option,
    jobs_option,
    seed_option,
    warm_up_option,
    window_option,
)


@click.command()
@click.argument("data", type=PATH)
@click.option("--model", type=PATH, help="Judge this model; DATA must be new to it.")
@click.option("--train", type=PATH, metavar="DATA", help="Train on this folder, and judge DATA.")
@click.option(
    "--plant",
    "strengths",
    type=click.FloatRange(1, 10_000),
    multiple=True,
    metavar="X",
    help="Plant drinks of this strength on the clean recordings.  "
    "[default: 1.6 and 2.5, if no recording is labelled alcohol]",
)
@false_alerts_option
@window_option
@warm_up_option
@seed_option
@jobs_option
@click.option("--json", "as_json", is_flag=True, help="Print one JSON line a method.")
def command(
    data: Path,
    model: Path | None,
    train: Path | None,
    strengths: tuple[float, ...],
    false_per_100_h: float | None,
    window_s: float,
    warm_up_s: float | None,
    seed: int,
    jobs: int | None,
    as_json: bool,
) -> None:
    """Count exposures caught and false alerts, beside simpler methods.

    Whatever has to be trained is trained on --train, or else on DATA with whole groups held
    out. With --model, the window and the warm-up are the model's.
    """
    import msgspec

    from ethanose.modelfile import load_model
    from ethanose.recordings.dataset import read_dataset
    from ethanose.training import job, recipe
    from ethanose.training.report import results_table

    given = load_model(model) if model else None
    recordings = read_dataset(data, given.sensors if given and given.calibrated else None)
    given = given and given.for_sensors(recordings[0].sensors)
    apart = (train, read_dataset(train, recordings[0].sensors)) if train else None
    if given:
        how = given.window_s, given.warm_up_s, given.front_end
        options = recipe.Options(*how, false_per_100_h=false_per_100_h, seed=seed, jobs=jobs or -1)
    else:
        warm_up_s = recipe.WARM_UP_S if warm_up_s is None else warm_up_s
        options = recipe.Options(
            window_s, warm_up_s, false_per_100_h=false_per_100_h, seed=seed, jobs=jobs or -1
        )
    if not strengths and not any(
        each.alcohol is not None and each.alcohol.any() for each in recordings
    ):
        strengths = job.STRENGTHS
    results, no_rivals = job.evaluate(data, recordings, options, given, apart, strengths)
    simulated = any(each.simulated for each in recordings)
    if as_json:
        for method, (each, drinks, _) in results.items():
            more = {
                "false_per_h_at_most": each.false_per_h_at_most,
                "simulated": simulated,
                "planted": [{"strength": x} | c._asdict() for x, c in drinks.items()],
            }
            click.echo(msgspec.json.encode({"method": method} | each._asdict() | more))
    else:
        kind = "simulated recordings" if simulated else "recordings"
        results_table(f"On {len(recordings)} {kind}", results).print()
    if no_rivals:
        click.echo(f"The other methods could not be trained: {no_rivals}", err=True)
