"""`ethanose calibrate`."""

from pathlib import Path

import click

from ethanose.cli._base import PATH


@click.command()
@click.argument("clean", nargs=-1, required=True, type=PATH)
@click.option("--model", type=PATH, help="[default: the shipped one]")
@click.option("--out", type=PATH, required=True, metavar="MODEL", help="The JSON file to write.")
def command(clean: tuple[Path, ...], model: Path | None, out: Path) -> None:
    """Fit a model to your sensors, from recordings of clean air.

    CLEAN are files or folders. Half an hour will do; several days narrow the clean-air range, so
    that weaker vapour is seen at power-on.
    """
    from ethanose.calibration.fitting import calibrate
    from ethanose.errors import EthanoseError
    from ethanose.modelfile import check_destination, load_model, save_model
    from ethanose.recordings.dataset import recording_files
    from ethanose.recordings.reader import read_recordings

    loaded = load_model(model)
    check_destination(out)
    files = [
        file for each in clean for file in (recording_files(each) if each.is_dir() else [each])
    ]
    if not files:
        raise EthanoseError(f"{clean[0]}: holds no recordings; make one with `ethanose record`")
    recordings = [
        each for file in dict.fromkeys(files) for each in read_recordings(file, loaded.sensors)
    ]
    fitted = calibrate(loaded, recordings)
    save_model(out, fitted)
    for sensor, usual, most in fitted.conditioning.clean_readings():
        click.echo(f"{sensor}: clean air reads {usual:.4g} {fitted.unit}, and up to {most:.4g}")
    if fitted.simulated:
        click.echo("The classifier was trained on simulated drives. Test it: `doctor --swab`.")
    click.echo(f"Wrote {out}")
