"""The history as CSV, with one row for each alert. It is safe to open in a spreadsheet."""

import re
import time
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import lru_cache

import msgspec

from ethanose.dashboard.history.exposures import trusted_s

HEADER = (
    "unit,time_utc,received_utc,kind,reason,strength,peak,duration_s,strongest,test,simulated,"
    "acknowledged_utc,note,model_id,exposure_id,id,course,peak_place,outcome,acknowledged_by"
)
# A spreadsheet would run a cell that starts like a formula, and would turn 007, 1-2 or 1e5 into
# a number or a date.
_NOT_TEXT = re.compile(r'[\t\r]|[\s"]*[=+\-@\uff1d\uff0b\uff0d\uff20]|\d[\d\-eE]*\Z')
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')
_SECONDS = [f":{second:02}Z" for second in range(60)]
_MINUTES = [f"T{minute // 60:02}:{minute % 60:02}" for minute in range(1440)]

# The unit, the exposure's id, its alerts as JSON, when and by whom it was acknowledged, its
# outcome and its notes.
Stored = tuple[str, str, bytes, float | None, str | None, str | None, str | None]


class _Alert(msgspec.Struct, gc=False):
    """The fields that are exported. Reading whole alerts, with their checks, takes far longer."""

    time: datetime
    clock_synced: bool
    id: str
    kind: str
    duration_s: msgspec.Raw
    strength: msgspec.Raw
    peak: msgspec.Raw
    strongest: tuple[str, ...]
    model_id: str
    reason: str | None = None
    test: bool = False
    simulated: bool = False
    course: str | None = None
    peak_place: str | None = None


_read_alerts = msgspec.json.Decoder(list[tuple[_Alert, float]]).decode


def cell(text: str | None) -> str:
    """A leading apostrophe keeps a cell as text. What follows it is never changed."""
    if not text:
        return ""
    if _NOT_TEXT.match(text):
        text = f"'{text}"
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def utc(time_s: float | None) -> str | None:
    if time_s is None:
        return None
    whole_s = int(time_s)
    return f"{_date(whole_s // 86_400)}{_MINUTES[whole_s // 60 % 1440]}{_SECONDS[whole_s % 60]}"


@lru_cache
def _date(day: int) -> str:
    return time.strftime("%Y-%m-%d", time.gmtime(day * 86_400))


def as_csv(batches: Iterable[list[Stored]]) -> Iterator[str]:
    """The lines are built by hand, since the `csv` module would double the time this takes."""
    common = lru_cache(1 << 16)(cell)  # for text that many rows share
    yield f"\ufeff{HEADER}\r\n"  # without the byte-order mark, Excel does not read UTF-8
    for batch in batches:
        lines = []
        for unit, exposure_id, alerts, acknowledged_s, who, outcome, notes in batch:
            unit, exposure_id = common(unit), cell(exposure_id)
            acknowledged = f"{utc(acknowledged_s) or ''},{cell(notes)}"
            decided = f"{outcome or ''},{common(who)}"
            for alert, received_s in _read_alerts(alerts):
                happened = utc(trusted_s(alert.time, alert.clock_synced, received_s))
                numbers = b",".join((alert.strength, alert.peak, alert.duration_s))
                lines.append(
                    f"{unit},{happened or 'time unknown'},{utc(received_s)},{alert.kind},"
                    f"{common(alert.reason)},{numbers.replace(b'null', b'').decode()},"
                    f"{common(' / '.join(alert.strongest))},{'01'[alert.test]},"
                    f"{'01'[alert.simulated]},{acknowledged},{common(alert.model_id)},"
                    f"{exposure_id},{cell(alert.id)},{alert.course or ''},"
                    f"{common(alert.peak_place)},{decided}\r\n"
                )
        yield "".join(lines)
