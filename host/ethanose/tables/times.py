"""Cells as times, in seconds."""

import re

import numpy as np
import polars as pl

from ethanose.detection import Floats
from ethanose.tables.numbers import Ambiguous, sample

DAY_S = 86_400.0
UNITS_S = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0, "min": 60.0, "h": 3600.0, "d": DAY_S}
_SPELLINGS = {
    "ns": "ns nanos nanoseconds",
    "us": "us micros microseconds",
    "ms": "ms msec millis milliseconds",
    "s": "s sec secs second seconds",
    "min": "min mins minute minutes",
    "h": "h hr hrs hour hours",
    "d": "d days",
}
UNIT_WORDS = {word: unit for unit, words in _SPELLINGS.items() for word in words.split()}
UNIX_FROM_S = 5e8  # 1985. No board runs for 16 years, so a larger time is a date
_SPREADSHEET_EPOCH_DAYS = 25_569  # 1970-01-01 as a spreadsheet counts
_DATE = r"\d{1,4}[-/. ](?:\d{1,2}|[A-Za-z]{3,9})[-/. ]\d{1,4}|[A-Za-z]{3,9} \d{1,2},? \d{4}"
_CLOCK = r"\d{1,3}:\d\d(?::\d\d)?(?:[.,]\d+)?"
_PARTS = (
    rf"^(?<date>{_DATE})?(?:^|$|T|,? +)"
    r"(?:(?<h>\d{1,3}):(?<m>[0-5]\d)(?::(?<s>[0-6]\d))?(?<fraction>[.,]\d+)?"
    r" ?(?<half>[AaPp][Mm])? ?(?:Z|UTC|GMT)?(?:(?<zone_h>[-+]\d\d):?(?<zone_m>\d\d)?)?)?$"
)
_KINDS = {
    "date clock": re.compile(rf"(?:{_DATE})(?:T|,? +){_CLOCK}"),
    "date": re.compile(rf"(?:{_DATE})$"),
    "clock": re.compile(_CLOCK),
}
_PLAIN_DATES = ("%Y-%m-%d", "%d-%B-%y", "%d-%B-%Y", "%B-%d-%Y")


def unit_in_name(name: str) -> str | None:
    return next((UNIT_WORDS[word] for word in name.split("_")[::-1] if word in UNIT_WORDS), None)


def written_as(cells: pl.Series) -> str | None:
    """`date`, `clock` or `date clock`, for a column that is mostly so."""
    some = sample(cells)
    for kind, pattern in _KINDS.items():
        if 2 * sum(map(bool, map(pattern.match, some))) > len(some):
            return kind
    return None


def from_numbers(numbers: Floats, name: str, unit: str | None) -> Floats:
    """Size tells Unix seconds, milli-, micro- and nanoseconds apart."""
    known = numbers[np.isfinite(numbers)]
    middle = known[len(known) // 2] if len(known) else 0.0
    if unit is None and "date" in name and 20_000 < middle < 80_000:
        return np.round((numbers - _SPREADSHEET_EPOCH_DAYS) * DAY_S, 3)
    if unit in (None, "s"):
        unit = next((u for u in ("ns", "us", "ms") if middle * UNITS_S[u] > UNIX_FROM_S), "s")
    scale = UNITS_S[unit or "s"]
    return numbers * scale if scale >= 1 else numbers / round(1 / scale)


def from_text(cells: pl.Series, day_first: bool | None) -> Floats:
    """Unix seconds, taking a time without a zone as UTC. Clock times count from the first day."""
    parts = cells.str.extract_groups(_PARTS).struct.unnest()

    def number(name: str) -> pl.Expr:
        return pl.col(name).str.replace(",", ".", literal=True).cast(pl.Float64).fill_null(0)

    half = pl.col("half").str.to_lowercase()
    hours = pl.when(half.is_null()).then(number("h")).otherwise(number("h") % 12)
    hours += 12 * (half == "pm").fill_null(False)
    zone_sign = 1 - 2 * pl.col("zone_h").str.starts_with("-").fill_null(False).cast(pl.Int8)
    minutes = (hours - number("zone_h")) * 60 + number("m") - zone_sign * number("zone_m")
    # `59:50.5` is minutes and seconds, as a spreadsheet shows a time with a fraction.
    stopwatch = pl.col("s").is_null() & pl.col("fraction").is_not_null()
    clock = pl.when(stopwatch).then(minutes).otherwise(minutes * 60 + number("s"))
    timed = pl.col("h").is_not_null() | pl.col("date").is_not_null()
    seconds = parts.select(pl.when(timed).then(clock + number("fraction"))).to_series().to_numpy()
    if 2 * parts["date"].count() > parts["h"].count():
        return seconds + _days(parts["date"], day_first) * DAY_S
    return _past_midnight(seconds, 3600.0 if parts.select(stopwatch.any()).item() else DAY_S)


def _past_midnight(seconds: Floats, turn_s: float) -> Floats:
    known = np.isfinite(seconds)
    turns = np.diff(seconds[known], prepend=seconds[known][:1]) < -turn_s / 2
    seconds = seconds.copy()
    seconds[known] += np.cumsum(turns) * turn_s
    return seconds


def _days(dates: pl.Series, day_first: bool | None) -> Floats:
    distinct = dates.drop_nulls().unique(maintain_order=True)
    dashed = distinct.str.replace_all(r"[/., ]+", "-")
    short_year = dashed.str.contains(r"^\w{1,2}-\w+-\d\d$")

    def read(*forms: str) -> pl.Series:
        each = (
            dashed.str.to_date(form, strict=False).set(short_year != form.endswith("y"), None)
            for form in forms
        )
        return pl.select(pl.coalesce(each)).to_series().cast(pl.Float64)

    plain = read(*_PLAIN_DATES)
    as_day, as_month = read("%d-%m-%y", "%d-%m-%Y"), read("%m-%d-%y", "%m-%d-%Y")
    if day_first is None:
        dotted = distinct.str.contains(".", literal=True).all()  # no country writes 12.31.2026
        day_first = dotted or as_day.count() >= as_month.count()
        if not dotted and as_day.count() == as_month.count() and (as_day != as_month).any():
            doubtful = distinct.filter(as_day != as_month)[0]
            raise Ambiguous((dates == doubtful).arg_true()[0])
    days = plain.fill_null(as_day if day_first else as_month)
    return dates.replace_strict(distinct, days, default=None).to_numpy()
