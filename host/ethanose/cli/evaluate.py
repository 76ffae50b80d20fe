"""`ethanose evaluate`."""

from pathlib import Path

import click

from ethanose.cli._base import PATH
from ethanose.cli._training import jobs_option, seed_option, warm_up_option, window_option


@click.command()
@click.argument("data", type=PATH)
@click.option("--model", type=PATH, help="Judge this model; DATA must be new to it.")
@click.option("--train", type=PATH, metavar="DATA", help="Train on this folder, and judge DATA.")
@window_option
@warm_up_option
@seed_option
@jobs_option
@click.option("--json", "as_json", is_flag=True, help="Print one JSON line a method.")
def command(
    data: Path,
    model: Path | None,
    train: Path | None,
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

    from ethanose.evaluation.drives import outcome_table
    from ethanose.modelfile import load_model
    from ethanose.recordings.dataset import read_dataset
    from ethanose.simulation import is_simulated
    from ethanose.training import job, recipe

    given = load_model(model) if model else None
    recordings = read_dataset(data, given.sensors if given else None)
    apart = (train, read_dataset(train, recordings[0].sensors)) if train else None
    if given:
        how = given.window_s, given.warm_up_s, given.front_end
        options = recipe.Options(*how, seed=seed, jobs=jobs or -1)
    else:
        warm_up_s = recipe.WARM_UP_S if warm_up_s is None else warm_up_s
        options = recipe.Options(window_s, warm_up_s, seed=seed, jobs=jobs or -1)
    outcomes, no_rivals = job.evaluate(data, recordings, options, given, apart)
    simulated = any(map(is_simulated, recordings))
    if as_json:
        for method, each in outcomes.items():
            more = {"false_per_h_at_most": each.false_per_h_at_most, "simulated": simulated}
            click.echo(msgspec.json.encode({"method": method} | each._asdict() | more))
    else:
        kind = "simulated recordings" if simulated else "recordings"
        outcome_table(f"{len(recordings)} {kind} (bounds are 95%)", outcomes).print()
    if no_rivals:
        click.echo(f"The other methods could not be trained: {no_rivals}", err=True)
