"""`train-ga`, which is also `ethanose train`."""

from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import click

from ethanose.cli._base import PATH, Command
from ethanose.cli._training import (
    false_alerts_option,
    jobs_option,
    seed_option,
    warm_up_option,
    window_option,
)
from ethanose.errors import EthanoseError


@click.command("train", cls=Command, context_settings={"show_default": True})
@click.argument("data", type=PATH)
@click.option("--out", type=PATH, required=True, metavar="MODEL", help="The JSON file to write.")
@click.option(
    "--method",
    type=click.Choice(["default", "paper"]),
    default="default",
    help="`paper` follows the cabin paper and prints its tables; the docs list four differences.",
)
@click.option("--drift", type=PATH, metavar="FILE", help="A long clean run, for --method paper.")
@click.option(
    "--compare", type=PATH, metavar="MODEL", help="The model in use, to compare the new one with."
)
@false_alerts_option
@window_option
@warm_up_option
@click.option(
    "--searches",
    type=click.IntRange(1),
    metavar="N",
    help="Run this many searches.  [default: until the ranking is stable; paper: 1000]",
)
@click.option(
    "--generations",
    type=click.IntRange(1),
    metavar="N",
    help="In each search.  [default: 12; paper: 200]",
)
@click.option(
    "--splits",
    type=click.IntRange(1),
    metavar="N",
    help="Average the held-out figure over N splits.  [default: 1; 3 under 1000 windows]",
)
@click.option(
    "--load-kohm",
    type=click.FloatRange(0.01, 1e6),
    default=10.0,
    metavar="R",
    help="The modules' load resistor.",
)
@seed_option
@jobs_option
@click.option("--dask", metavar="ADDRESS", help="Run the searches on this Dask scheduler.")
@click.option(
    "--export-sklearn", type=PATH, metavar="FILE", help="Also write a Pipeline, with joblib."
)
def command(
    data: Path,
    out: Path,
    method: str,
    drift: Path | None,
    compare: Path | None,
    false_per_100_h: float | None,
    window_s: float,
    warm_up_s: float | None,
    searches: int | None,
    generations: int | None,
    splits: int | None,
    load_kohm: float,
    seed: int,
    jobs: int | None,
    dask: str | None,
    export_sklearn: Path | None,
) -> None:
    """Train a model on a folder of recordings. Clean air is enough; labelled exposures help.

    Writes the model, and a report beside it. Ctrl-C keeps the finished searches, and the same
    command resumes them.
    """
    import joblib

    from ethanose.detection import FrontEnd
    from ethanose.files import check_outputs, replacing
    from ethanose.modelfile import check_destination, keep_earlier, load_model, save_model
    from ethanose.recordings.dataset import read_dataset
    from ethanose.recordings.reader import read_recording
    from ethanose.training import job, paper, recipe, report
    from ethanose.training.cluster import dask_cluster

    as_paper = method == "paper"
    if drift and not as_paper:
        raise EthanoseError("--drift goes with --method paper; the default fits drift as it goes")
    check_destination(out)
    page, checkpoint = out.with_suffix(".html"), out.with_name(f".{out.name}.searches")
    check_outputs([out, page, export_sklearn], [data, drift])
    in_use = load_model(compare) if compare else None
    recordings = read_dataset(data)
    in_use = in_use and in_use.for_sensors(recordings[0].sensors)
    search = paper.FULL_SEARCH if as_paper else recipe.QUICK_SEARCH
    if searches:
        search = replace(search, searches=searches, patience=None)
    if generations:
        search = replace(search, generations=generations)
    if warm_up_s is None:
        warm_up_s = paper.DROPPED_S if as_paper else recipe.WARM_UP_S
    front_end = FrontEnd(load_kohm=load_kohm)
    options = recipe.Options(
        window_s,
        warm_up_s,
        front_end,
        search,
        false_per_100_h,
        seed=seed,
        jobs=jobs or -1,
        checkpoint=checkpoint,
    )
    clean_run = read_recording(drift, recordings[0].sensors) if drift else None
    try:
        with dask_cluster(dask) if dask else nullcontext():
            training = job.train(data, recordings, options, as_paper, clean_run, splits, in_use)
    except KeyboardInterrupt:
        click.echo("Stopped. The same command resumes from the finished searches.", err=True)
        raise SystemExit(130) from None

    tables = report.tables(training)
    report.write_report(training, tables, page)
    if export_sklearn:
        with replacing(export_sklearn) as draft:
            joblib.dump(training.fitted.pipeline, draft)
    earlier = keep_earlier(out)
    save_model(out, training.model)
    checkpoint.unlink(missing_ok=True)
    click.echo("\n".join(report.summary(training)) + "\n")
    for table in tables:
        table.print()
    click.echo("\n".join([*training.cautions, f"Wrote {out} and {page}"]))
    if earlier:
        click.echo(f"The model that was there is kept as {earlier}")
