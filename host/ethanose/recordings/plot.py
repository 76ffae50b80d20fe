"""A page that shows what was read."""

from pathlib import Path

import numpy as np

from ethanose.detection import Recording
from ethanose.evaluation import charts
from ethanose.evaluation.report import Report, Table
from ethanose.recordings.importing import describe
from ethanose.recordings.table import ParsedFile
from ethanose.recordings.units import UNIT_NAMES

_MOST_CHARTS = 24  # of one file; a browser draws more than this slowly


def write_plot(readings: dict[Path, ParsedFile], path: Path) -> None:
    report = Report("What was read")
    for source, reading in readings.items():
        facts = [line.split(": ", 1) for line in describe(reading)]
        shown = reading.recordings[:_MOST_CHARTS]
        blocks = [
            _chart(
                each, f"Recording {part}" if part else Path(each.name).name, wide=len(shown) == 1
            )
            for each, part in zip(shown, reading.parts, strict=False)
        ]
        more = ["The other recordings are not drawn."] * (len(reading.recordings) > len(shown))
        report.section(str(source), Table("", ["What", "Read as"], facts), *blocks, *more)
    report.write(path)


def _chart(recording: Recording, title: str, wide: bool) -> charts.Chart:
    time_s, values = recording.samples.time_s, recording.samples.values
    spans = {}
    if recording.alcohol is not None and recording.alcohol.any():
        edges = np.flatnonzero(np.diff(recording.alcohol, prepend=False, append=False))
        ends_s = time_s[np.minimum(edges, len(time_s) - 1)].tolist()
        spans[charts.LABEL] = list(zip(ends_s[::2], ends_s[1::2], strict=True))
    series = {name: (time_s, each) for name, each in zip(recording.sensors, values.T, strict=True)}
    return charts.timeline(
        title, series, "seconds", UNIT_NAMES[recording.unit], spans=spans, wide=wide
    )
