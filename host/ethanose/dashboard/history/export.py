"""The history as CSV, one row an alert, safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime

from ethanose.dashboard.history.exposures import Exposure

COLUMNS = (
    *("unit", "time_utc", "received_utc", "kind", "reason", "strength", "peak", "duration_s"),
    *(
        "strongest",
        "test",
        "simulated",
        "acknowledged_utc",
        "note",
        "model_id",
        "exposure_id",
        "id",
    ),
)
# Where a spreadsheet could start a formula: at a cell's start, and after a semicolon, tab or line
# break, at which Excel splits the row in countries whose lists are not separated by commas.
_FORMULA = re.compile(r"(^|[;\t\r\n])(?=[ \"]*[=+\-@\uff1d\uff0b\uff0d\uff20])")
_NUMBER = re.compile(r"\d[\d\-eE]*")  # a unit named 007, 1-2 or 1e5
_CHUNK = 65_536


def as_text(text: str) -> str:
    return f"'{text}" if _NUMBER.fullmatch(text) else _FORMULA.sub(r"\1'", text)


def utc(time_s: float | None) -> str | None:
    if time_s is None:
        return None
    return datetime.fromtimestamp(time_s, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def as_csv(exposures: Iterable[Exposure]) -> Iterator[str]:
    chunk = io.StringIO()
    chunk.write("\ufeff")  # without it Excel does not read UTF-8
    writer = csv.writer(chunk)
    writer.writerow(COLUMNS)
    for exposure in exposures:
        for received in exposure.alerts:
            alert = received.alert
            row = (
                *(alert.unit, utc(received.happened_s) or "time unknown", utc(received.received_s)),
                *(alert.kind, alert.reason, alert.strength, alert.peak, alert.duration_s),
                *(" / ".join(alert.strongest), int(alert.test), int(alert.simulated)),
                *(utc(exposure.acknowledged_s), exposure.note),
                *(alert.model_id, alert.exposure_id, alert.id),
            )
            writer.writerow(as_text(cell) if isinstance(cell, str) else cell for cell in row)
        if chunk.tell() > _CHUNK:
            yield chunk.getvalue()
            chunk.seek(0)
            chunk.truncate()
    yield chunk.getvalue()
