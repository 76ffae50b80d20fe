"""Reading cells as times, in seconds."""

import re
from functools import cache
from typing import NamedTuple

import numpy as np
import polars as pl

from ethanose.tables import zones
from ethanose.tables.grid import Floats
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
_MOST_MONTH_NAMES = 24  # in one column; the rarer ones are typing errors

# These patterns only cut a time into its parts. Libraries give the date and the zone a meaning.
_LETTER = r"[A-Za-z\u00c0-\u1fff]"
_MONTH = rf"{_LETTER}{{3,12}}\.?"
_WEEKDAY = rf"(?:{_LETTER}{{2,10}}\.?,? )?"
_DATE = rf"\d{{1,4}}\.?[-/. ](?:\d\d?|{_MONTH})[-/. ]\d{{1,4}}|{_MONTH} +\d\d?,? \d{{4}}"
_CLOCK = r"\d{1,3}:(?:\d\d?:\d\d?|\d\d)(?:[.,]\d+)?"
_HALF_DAY = r"[AaPp]\.? ?[Mm]\.?"
_OFFSET = r"[-+]\d\d?(?::?\d\d)?"
_ZONE = rf"(?:(?:GMT|UTC)?{_OFFSET}(?: [A-Z]{{3,4}}| \([^)]*\))?|[Zz]|utc|[A-Z]{{3,4}})"
_YEAR_LAST = rf"^({_WEEKDAY}{_MONTH} +\d\d?) ({_CLOCK}.*) (\d{{4}})$"  # as Java and `date` print
_PARTS = (
    rf"^(?:{_WEEKDAY}(?<date>{_DATE}))?(?:^|$|[T_]|,? +(?:- )?)"
    r"(?:(?<h>\d{1,3}):(?<m>[0-5]?\d)(?::(?<s>[0-6]?\d))?(?<fraction>[.,]\d+)?"
    rf"\s?(?<half>{_HALF_DAY})? ?(?<zone>{_ZONE})?)?$"
).replace(r"\d", "[0-9]")
# A time of day with or without its date, such as a logger writes at the start of each line.
STAMP = rf"(?:{_WEEKDAY}(?:{_DATE})(?:[T_]|,? +))?{_CLOCK}(?:\s?{_HALF_DAY}\b)?"
STAMP += rf"(?: ?(?:Z|UTC|GMT)\b|[-+]\d\d:?\d\d\b| {zones.SEASONAL_NAME}\b)?"
_KINDS = {
    "date clock": re.compile(rf"{_WEEKDAY}(?:{_DATE})(?:[T_]|,? +(?:- )?){_CLOCK}|{_YEAR_LAST}"),
    "date": re.compile(rf"{_WEEKDAY}(?:{_DATE})$"),
    "clock": re.compile(_CLOCK),
}


class Times(NamedTuple):
    seconds: Floats  # Unix time, or counted from a start that the file does not name
    local: np.ndarray  # true where the time is a date as on a wall clock, in no stated zone


def unit_in_name(name: str) -> str | None:
    return next((UNIT_WORDS[word] for word in name.split("_")[::-1] if word in UNIT_WORDS), None)


def kind_of(cell: str) -> str | None:
    """Return `date`, `clock` or `date clock` for a cell that is written as a time."""
    return next((kind for kind, pattern in _KINDS.items() if pattern.match(cell)), None)


def written_as(cells: pl.Series) -> str | None:
    """Return the `kind_of` that most of a column's cells have."""
    kinds = [] if cells.dtype.is_numeric() else [kind_of(cell) for cell in sample(cells)]
    return next((kind for kind in _KINDS if 2 * kinds.count(kind) > len(kinds)), None)


def from_numbers(numbers: Floats, name: str, unit: str | None) -> Times:
    """Read plain numbers. Their size tells Unix seconds from milli-, micro- and nanoseconds."""
    known = numbers[np.isfinite(numbers)]
    middle = known[len(known) // 2] if len(known) else 0.0
    if unit is None and "date" in name and 20_000 < middle < 80_000:
        seconds = np.round((numbers - _SPREADSHEET_EPOCH_DAYS) * DAY_S, 3)
        return Times(seconds, np.isfinite(seconds))
    if unit in (None, "s"):
        unit = next((u for u in ("ns", "us", "ms") if middle * UNITS_S[u] > UNIX_FROM_S), "s")
    scale = UNITS_S[unit or "s"]
    seconds = numbers * scale if scale >= 1 else numbers / round(1 / scale)
    return Times(seconds, np.zeros(len(seconds), bool))


def from_text(cells: pl.Series, day_first: bool | None) -> Times:
    """Read dates with times, or times of day, which then count from the first day's midnight."""
    if any(re.match(_YEAR_LAST, cell) for cell in sample(cells)):
        cells = cells.str.replace(_YEAR_LAST, "$1 $3 $2")
    parts = cells.str.extract_groups(_PARTS).struct.unnest()

    def number(name: str) -> pl.Expr:
        return pl.col(name).str.replace(",", ".", literal=True).cast(pl.Float64).fill_null(0)

    half = pl.col("half").str.head(1).str.to_lowercase()
    hours = pl.when(half.is_null()).then(number("h")).otherwise(number("h") % 12)
    minutes = (hours + 12 * (half == "p").fill_null(False)) * 60 + number("m")
    # `59:50.5` is minutes and seconds, as a spreadsheet shows a time with a fraction.
    stopwatch = pl.col("s").is_null() & pl.col("fraction").is_not_null()
    clock = pl.when(stopwatch).then(minutes).otherwise(minutes * 60 + number("s"))
    timed = pl.col("h").is_not_null() | pl.col("date").is_not_null()
    seconds = parts.select(pl.when(timed).then(clock + number("fraction"))).to_series().to_numpy()
    dated = 2 * parts["date"].count() > parts["h"].count()
    if dated:
        seconds = seconds + _days(parts["date"], day_first) * DAY_S
    offsets_s = zones.stated_offsets(parts["zone"], seconds)
    seconds = seconds - np.nan_to_num(offsets_s)
    if not dated:
        stopwatches = parts.select(stopwatch.any()).item()
        seconds = _past_midnight(seconds, 3600.0 if stopwatches else DAY_S)
    return Times(seconds, dated & np.isnan(offsets_s) & np.isfinite(seconds))


def _past_midnight(seconds: Floats, turn_s: float) -> Floats:
    known = np.isfinite(seconds)
    turns = np.diff(seconds[known], prepend=seconds[known][:1]) < -turn_s / 2
    seconds[known] += np.cumsum(turns) * turn_s
    return seconds


def _days(dates: pl.Series, day_first: bool | None) -> Floats:
    """Count the days since 1970. Each different date is parsed only once."""
    distinct = dates.drop_nulls().unique(maintain_order=True)
    dashed = _with_english_months(distinct).str.replace_all(r"[-/., ]+", "-")
    short_year = dashed.str.contains(r"^\w{1,2}-\w+-\d\d$")

    def read(*forms: str) -> pl.Series:
        each = (
            dashed.str.to_date(form, strict=False).set(short_year != form.endswith("y"), None)
            for form in forms
        )
        return pl.select(pl.coalesce(each)).to_series().cast(pl.Float64)

    plain = read("%Y-%m-%d", "%d-%B-%y", "%d-%B-%Y", "%B-%d-%Y", "%Y-%B-%d")
    as_day, as_month = read("%d-%m-%y", "%d-%m-%Y"), read("%m-%d-%y", "%m-%d-%Y")
    if day_first is None:
        dotted = distinct.str.contains(".", literal=True).all()  # no country writes 12.31.2026
        day_first = dotted or as_day.count() >= as_month.count()
        if not dotted and as_day.count() == as_month.count() and (as_day != as_month).any():
            doubtful = distinct.filter(as_day != as_month)[0]
            raise Ambiguous((dates == doubtful).arg_true()[0])
    days = plain.fill_null(as_day if day_first else as_month)
    return dates.replace_strict(distinct, days, default=None, return_dtype=pl.Float64).to_numpy()


def _with_english_months(dates: pl.Series) -> pl.Series:
    words = dates.str.extract(_MONTH, 0)
    foreign = words.filter(("1 " + words + " 2020").str.to_date("%d %B %Y", strict=False).is_null())
    for word, _ in foreign.drop_nulls().value_counts(sort=True).rows()[:_MOST_MONTH_NAMES]:
        english = dates.str.replace(word, _english_month(word), literal=True)
        dates = english.zip_with((words == word).fill_null(False), dates)
    return dates


@cache
def _english_month(word: str) -> str:
    import dateparser  # only files in another language pay for loading its tables

    date = dateparser.parse(
        f"15 {word} 2020", settings={"STRICT_PARSING": True, "PARSERS": ["absolute-time"]}
    )
    return date.ctime().split()[1] if date else word
