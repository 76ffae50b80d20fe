"""`ethanose calibrate`."""

from pathlib import Path

import click

from ethanose.cli._base import PATH


@click.command()
@click.argument("clean", nargs=-1, required=True, type=PATH)
@click.option("--model", type=PATH, help="[default: the one at --out, or else the shipped one]")
@click.option("--out", type=PATH, required=True, metavar="MODEL", help="The JSON file to write.")
def command(clean: tuple[Path, ...], model: Path | None, out: Path) -> None:
    """Fit a model's clean-air range and threshold to your sensors, keeping its classifier.

    CLEAN are files or folders of ordinary recordings, drives included. Half an hour will do;
    several days narrow the range, so that weaker vapour is seen at power-on.
    """
    from ethanose.calibration.fitting import calibrate
    from ethanose.detection import Recording
    from ethanose.detection.conditioning import check_range
    from ethanose.errors import EthanoseError
    from ethanose.files import check_outputs
    from ethanose.modelfile import check_destination, keep_earlier, load_model, save_model
    from ethanose.recordings.dataset import recording_files
    from ethanose.recordings.reader import read_recordings

    check_outputs([out], clean)
    check_destination(out)
    in_place = out.is_file() and (model is None or (model.exists() and model.samefile(out)))
    loaded = load_model(out if in_place else model)
    files = [
        file for each in clean for file in (recording_files(each) if each.is_dir() else [each])
    ]
    if not files:
        raise EthanoseError(f"{clean[0]}: holds no recordings; make one with `ethanose record`")
    sensors, unread = loaded.sensors if loaded.reads_by_name else None, []
    recordings: list[Recording] = []
    for file in dict.fromkeys(files):
        try:
            found = read_recordings(file, sensors)
            check_range(loaded.conditioning, found[0])
        except EthanoseError as error:
            unread.append(error)
            continue
        sensors, recordings = found[0].sensors, recordings + found
    if not recordings:
        raise unread[0]
    notes = [f"Left out {error}" for error in unread]
    fitted = calibrate(loaded, recordings, notes.append)
    earlier = None if in_place else keep_earlier(out)
    save_model(out, fitted)
    for note in notes:
        click.echo(note)
    air = fitted.clean_air
    readings = (fitted.front_end.reading(each, fitted.unit) for each in (air.usual, air.top))
    for sensor, usual, most in zip(fitted.sensors, *readings, strict=True):
        reads = f"reads {usual:.4g} {fitted.unit}, and up to {most:.4g}"
        click.echo(f"{sensor}: clean air {reads if usual == usual else 'was never recorded'}")
    if fitted.simulated:
        click.echo(
            "The classifier was trained partly on simulated drives. "
            "Test it with `ethanose doctor --swab`."
        )
    click.echo(
        f"Updated {out}, and kept its classifier and its policy" if in_place else f"Wrote {out}"
    )
    if earlier:
        click.echo(f"The model that was there is kept as {earlier}")
