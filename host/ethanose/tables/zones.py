"""Time zones: turning the time on a wall clock into Unix time, and back."""

import re
import zoneinfo
from collections import Counter
from datetime import UTC, datetime, timedelta, timezone, tzinfo

import numpy as np
import polars as pl

from ethanose.errors import EthanoseError
from ethanose.tables.grid import Floats
from ethanose.tables.numbers import Ambiguous

THIS_COMPUTER = "local"  # as a zone, stands for the one that the computer is set to
SEASONAL_NAME = r"(?:[A-Z]{1,2}[SDE]T|MES?Z)"  # such as CEST, EDT or MEZ
_GERMAN_NAMES = {"MEZ": "CET", "MESZ": "CEST"}  # the tz database has only the English ones
_OFFSET = re.compile(r"(?:GMT|UTC)?([-+])(\d\d?)(?::?(\d\d))?")
_QUARTER_HOUR_S = 900  # clocks change only on a quarter hour
_SAME_LOG_S = 600  # a row this close to its neighbour lies on the same side of a clock change
_LATEST_S = 4e9  # 2096. A later time, or one before 1970, is given that day's offset


def check_zone(zone: str | None) -> None:
    """Refuse a name that is no time zone."""
    _rules(zone or "UTC")


def hour_of_day(time_s: Floats, zone: str | None) -> Floats:
    """Return the hour, from 0 to 24, that clocks showed in `zone`, or else in UTC."""
    rules = _rules(zone or "UTC")
    moments, rows = _quarter_hours(time_s)
    offsets_s = np.array([_offset_s(moment.astimezone(rules)) for moment in moments])
    return (time_s + offsets_s[rows]) / 3600 % 24


def stated_offsets(stated: pl.Series, wall_s: Floats) -> Floats:
    """Return the seconds ahead of UTC that cells such as `+02:00` or `CEST` state, or NaN."""
    offsets = {text: _plain_offset_s(text) for text in stated.drop_nulls().unique()}
    if names := [text for text, offset_s in offsets.items() if offset_s is None]:
        (moment,), _ = _quarter_hours(np.fmax.reduce(wall_s, initial=0, keepdims=True))
        offsets |= _named_offsets(names, moment.year)
    return stated.replace_strict(offsets, default=None, return_dtype=pl.Float64).to_numpy()


def to_unix(wall_s: Floats, zone: str) -> Floats:
    """Convert times on the wall clocks of `zone`, in the order in which they were written.

    When clocks go back, an hour comes twice, and the order of the rows tells which is meant.
    Raises Ambiguous for a row where it does not, and for a time that the clocks skipped.
    """
    if zone == "UTC":
        return wall_s
    rules = _rules(zone)
    moments, rows = _quarter_hours(wall_s)

    def placed(fold: int) -> Floats:
        shifts_s = [
            moment.replace(tzinfo=rules, fold=fold).timestamp() - moment.timestamp()
            for moment in moments
        ]
        return wall_s + np.array(shifts_s)[rows]

    first, second = placed(0), placed(1)
    for row in np.flatnonzero(first > second)[:1]:
        raise Ambiguous(int(row))
    order = np.arange(len(wall_s))
    if np.sign(np.diff(wall_s)).sum() < -1:  # more steps back than a clock change: newest first
        order = order[::-1]
    edges = np.flatnonzero(np.diff((first < second)[order], prepend=False, append=False))
    for start, end in edges.reshape(-1, 2):
        twice, before, after = order[start:end], order[:start][-1:], order[end:][:1]
        change_s = second[twice[0]] - first[twice[0]]
        back = np.flatnonzero(np.diff(wall_s[twice]) < _SAME_LOG_S - change_s)
        if len(back) == 1:
            first[twice[back[0] + 1 :]] = second[twice[back[0] + 1 :]]
        elif not (np.abs(first[twice[0]] - first[before]) < _SAME_LOG_S).any():
            if not (np.abs(first[after] - second[twice[-1]]) < _SAME_LOG_S).any():
                raise Ambiguous(int(twice[0]))
            first[twice] = second[twice]
    return first


def _rules(zone: str) -> tzinfo | None:
    try:
        if (offset_s := _plain_offset_s(zone)) is not None:
            return timezone(timedelta(seconds=offset_s))
        return None if zone == THIS_COMPUTER else zoneinfo.ZoneInfo(zone)
    except (KeyError, ValueError, OSError):
        raise EthanoseError(
            f"'{zone}' is no time zone; write one like Europe/Zurich, or an offset like +02:00"
        ) from None


def _plain_offset_s(text: str) -> float | None:
    if match := _OFFSET.match(text):
        return float(f"{match[1]}1") * (3600 * int(match[2]) + 60 * int(match[3] or 0))
    return 0.0 if text.upper() in ("Z", "UTC", "GMT") else None


def _named_offsets(names: list[str], year: int) -> dict[str, float]:
    """Look abbreviations up in the tz database. One such as IST, which has several meanings, is
    left out unless the file also has the name of the zone's other season."""
    english = [_GERMAN_NAMES.get(name, name) for name in names]
    meanings: Counter[tuple[float, ...]] = Counter()
    for zone in sorted(zoneinfo.available_timezones()):
        seasons = [datetime(year, month, 15, tzinfo=zoneinfo.ZoneInfo(zone)) for month in (1, 7)]
        known = {season.tzname(): _offset_s(season) for season in seasons}
        if all(name in known for name in english):
            meanings[tuple(known[name] for name in english)] += 1
    if not meanings or (len(meanings) > 1 and len(names) == 1):
        return {}
    return dict(zip(names, meanings.most_common(1)[0][0], strict=True))


def _offset_s(moment: datetime) -> float:
    return (moment.utcoffset() or timedelta()).total_seconds()


def _quarter_hours(seconds: Floats) -> tuple[list[datetime], np.ndarray]:
    """Return the different quarter hours in which the times fall, and which one each is in."""
    bounded = np.clip(np.nan_to_num(seconds), 2 * 86_400, _LATEST_S)
    quarters, rows = np.unique(bounded // _QUARTER_HOUR_S, return_inverse=True)
    return [datetime.fromtimestamp(each * _QUARTER_HOUR_S, UTC) for each in quarters], rows
