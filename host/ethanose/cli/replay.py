"""`ethanose replay`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ethanose.cli._base import PATH

if TYPE_CHECKING:
    from ethanose.detection import Window


@click.command()
@click.argument("files", nargs=-1, required=True, type=click.Path())
@click.option("--model", type=PATH, help="[default: the shipped one, uncalibrated]")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON line a window.")
def command(files: tuple[str, ...], model: Path | None, as_json: bool) -> None:
    """Show what a unit would have said of recordings."""
    import msgspec

    from ethanose.detection import replay
    from ethanose.errors import EthanoseError
    from ethanose.modelfile import load_model
    from ethanose.progress import track
    from ethanose.recordings.reader import read_recordings

    loaded = load_model(model)
    for file in track(files, "Replaying"):
        # A model that knows nothing of particular sensors takes those that the recording has.
        named = loaded.sensors if loaded.calibrated or loaded.reads_by_name else None
        for number, recording in enumerate(read_recordings(Path(file), named), 1):
            windows = replay(loaded, recording)
            if not windows:
                raise EthanoseError(
                    f"{recording.name}: is shorter than one window of {loaded.window_s:g} s"
                )
            if as_json:
                rows = [
                    {"file": file, "power_on": number} | msgspec.structs.asdict(window)
                    for window in windows
                ]
                click.echo(msgspec.json.Encoder().encode_lines(rows), nl=False)
            else:
                click.echo("\n".join([recording.name, *_story(windows, recording.sensors)]))


def _story(windows: "list[Window]", sensors: tuple[str, ...]) -> list[str]:
    """A line for each change, and the share of each state."""
    lines, before = [], ""
    for window in windows:
        named = [f"{s} {h}" for s, h in zip(sensors, window.health, strict=True) if h != "ok"]
        detail = window.fault or ("" if window.state == "warming_up" else ", ".join(named))
        now = f"{window.state:<10}  {detail}".rstrip()
        if alert := window.alert:
            lines.append(
                f"{window.time_s:9.0f} s  {now:<10}  {alert.kind}: {alert.strength:.1f}x baseline,"
                f" peak {alert.peak:.1f}x, strongest {', '.join(alert.strongest)},"
                f" course {alert.course}"
            )
        elif now != before:
            lines.append(f"{window.time_s:9.0f} s  {now}")
        before = now
    counts = Counter(window.state for window in windows)
    shares = ", ".join(f"{count:,} {state}" for state, count in counts.items())
    return [*lines, f"  {len(windows):,} windows: {shares}"]
