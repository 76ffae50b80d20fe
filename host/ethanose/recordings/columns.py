"""Deciding which columns of a table are sensors, and what the others are."""

import re
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ethanose import cabin
from ethanose.detection import Floats, Unit
from ethanose.errors import EthanoseError
from ethanose.recordings import units
from ethanose.recordings.hints import Hints, unsettled
from ethanose.recordings.units import split_name
from ethanose.tables.layout import plain_name
from ethanose.tables.table import STAMP, Table, key, listed

EXTRAS = {
    "temperature_c": r"(?:\w+_)?temp(?:erature|eratur)?\d?(?:_\w+|c|f)?|t_c",
    "humidity_pct": r"(?:\w+_)?(?:hum(?:id|idity)?|rh)\d?(?:_\w+|pct)?",
    "supply_v": r"supply_?v",
}
_NOT_SENSORS = re.compile(
    r"(?:\w+_)?(?:id|index|idx|no|nr|number|row|entry|seq|sequence|counter|sample|unnamed|"
    r"lat|latitude|lon|lng|longitude|elevation|altitude|speed|pressure|battery|bat|vbat|rssi|"
    r"wifi|heap|uptime|linkquality|qos|retain|msgid|threshold|simulated|"
    r"status|state|label|class|group|notes?|score|ratio|ppm|mg_l|bac|time|date)(?:_\w+)?"
    r"|n|i|table|\w+_(?:pct|ppb|ma|lux|lx|hpa|kpa|db|dbm)|" + "|".join(EXTRAS.values())
)
_NAMED_AS_SENSOR = re.compile(r"(?:^|_)(?:mq|tgs|gas|sensor|adc|raw|analog|alcohol|(?:ch|a)_?\d)")


@dataclass(frozen=True)
class Sensors:
    names: tuple[str, ...]
    columns: list[str]
    unit: Unit
    values: Floats  # (rows, sensors)


class Extra(NamedTuple):
    column: str
    values: Floats


def named(table: Table, hints: Hints) -> Table:
    """Give the columns the names from `--columns`, or else clear line noise off the first name."""
    own = [column for column in table.columns if column != STAMP]
    if not hints.columns:
        if len(own) > 2 and (second := re.fullmatch(r"(\D+)(\d{1,3})", own[1])):
            first = f"{second[1]}{int(second[2]) - 1}"
            if own[0].endswith(first) and not table.find(first):
                return replace(table, cells=table.cells.rename({own[0]: first}))
        return table
    if len(hints.columns) == len(table.columns) > len(own):  # the user counted a line's prefix
        own = [STAMP, *own]
    names = {
        old: units.keeping_unit(plain_name(table.headings.get(old, old)), new)
        for old, new in zip(own, map(plain_name, hints.columns), strict=False)
        if new
    }
    if len(hints.columns) != len(own) or not len({*names.values()} - {STAMP}) == len(names) > 0:
        raise EthanoseError(
            f"{table.path}: has {len(own)} columns; give --columns as many different names, "
            "with - for one to leave out"
        )
    cells = table.cells.drop(old for old in own if old not in names).rename(names)
    return replace(table, cells=cells, headings={name: name for name in names.values()})


def columns_option(table: Table, **changes: str) -> str:
    """Spell out the `--columns` that keeps the table's names, apart from `changes`."""
    own = (column for column in table.columns if column != STAMP)
    return "--columns " + ",".join(changes.get(column, column) for column in own)


def read_extras(table: Table) -> dict[str, Extra]:
    """Read temperature, humidity and supply, under their names in `Samples`."""
    extras = {}
    for extra, pattern in EXTRAS.items():
        column = table.find(extra) or next(
            (column for column in table.columns if re.fullmatch(pattern, column)), None
        )
        if column is None or np.isnan(values := table.numbers(column, lenient=True)).all():
            continue
        unit = table.unit(column) or re.sub(r"^temp(?:erature)?", "", column.split("_")[-1])
        if unit in ("f", "degf", "fahrenheit"):
            values = (values - 32) / 1.8
        extras[extra] = Extra(column, values - 273.15 if unit in ("k", "kelvin") else values)
    return extras


def read_sensors(
    table: Table, hints: Hints, taken: set[str], judged: units.Rows, notes: list[str]
) -> Sensors:
    """Read the sensors from the columns that are not `taken` for another purpose.

    Only the `judged` rows tell what kind of number a column holds. A row of totals must not.
    """
    free = [column for column in table.columns if column not in taken]
    names: tuple[str, ...] = ()
    if not table.headings and not any(map(table.find, hints.sensors)):
        columns = [column for column in free if table.is_numeric(column)]
        names = _names_in_order(table, columns, hints.sensors)
    else:
        columns = (
            _matched(table, free, hints.sensors) if hints.sensors else likely_sensors(table, free)
        )
    if not columns:
        cause = "has no column of sensor readings that can be told by its name"
        raise unsettled(table, cause, "--sensors NAME,NAME,...")
    headings = [plain_name(table.headings.get(column, column)) for column in table.columns]
    for column in columns:
        if headings.count(column) > 1:
            repeats = [c for c, name in zip(table.columns, headings, strict=True) if name == column]
            apart = {c: f"{place}_{column}" for place, c in zip("abcdefgh", repeats, strict=False)}
            option = columns_option(table, **apart)
            raise unsettled(table, f"has two columns named {column}", option)
    values = np.empty((len(table), len(columns)))
    for place, column in enumerate(columns):
        values[:, place] = table.numbers(column, lenient=True)
    if not (names or hints.sensors or hints.columns):
        chosen = _of_one_kind(table, columns, values[judged], hints)
        if left_out := [column for column in columns if column not in chosen]:
            notes.append(f"left out, as they do not hold ADC counts: {listed(left_out)}")
            columns, values = chosen, values[:, [columns.index(each) for each in chosen]]
    unit = units.convert(table, columns, values, judged, hints)
    return Sensors(names or tuple(split_name(each)[0] for each in columns), columns, unit, values)


def may_be_a_sensor(column: str) -> bool:
    return not _NOT_SENSORS.fullmatch(column)


def likely_sensors(table: Table, free: list[str]) -> list[str]:
    """List the columns of numbers that nothing shows to be something else than a sensor."""
    columns = [
        column
        for column in free
        if may_be_a_sensor(column) and table.is_numeric(column)
        if (heading := table.headings.get(column, column)).strip() and "°" not in heading
    ]
    return [column for column in columns if not _is_bookkeeping(table, column)] or columns


def _is_bookkeeping(table: Table, column: str) -> bool:
    """Tell a row count, a timer, a switch or another quantity from a sensor, by its cells."""
    if table.unit(column) not in ("", *units.UNITS):
        return True
    if _NAMED_AS_SENSOR.search(column.replace("alcohol", "")) or split_name(column)[1]:
        return False
    numbers = table[:: len(table) // 1000 + 1].numbers(column, lenient=True)
    if np.isin(numbers[np.isfinite(numbers)], (0, 1)).all():
        # In a recording, a column of zeros is a sensor that has failed.
        return "alcohol" in column or not units.is_recording(table)
    steps = np.diff(table[:50].numbers(column, lenient=True))
    return len(steps) > 2 and not re.search(r"\d", column) and np.ptp(steps) < 0.2 * steps.min()


def _of_one_kind(table: Table, columns: list[str], values: Floats, hints: Hints) -> list[str]:
    """Choose between columns of whole numbers and columns with fractions, where a log has both.

    Sketches often print an ADC's count, and beside it something worked out from that count.
    """
    fractions = np.floor(values) < values
    if not fractions.any() or any(units.stated(table, column) for column in columns):
        return columns
    highest, lowest = np.fmax.reduce(values, initial=0), np.fmin.reduce(values, initial=np.inf)
    fractional = fractions.any(axis=0)
    is_count = ~fractional & (highest > units.VOLTS_UP_TO) & (highest > lowest)
    averaged = units.is_recording(table) and (highest[fractional] > units.VOLTS_UP_TO).all()
    if not is_count.any() or (averaged and not hints.unit):
        return columns
    counts, others = (np.array(columns)[kind].tolist() for kind in (is_count, fractional))
    counts_named, others_named = (any(map(_NAMED_AS_SENSOR.search, c)) for c in (counts, others))
    if hints.unit not in (None, "counts") or (others_named and not counts_named):
        cause = f"{listed(counts)} and {listed(others)} do not look to be in one unit"
        option = f"--sensors {','.join(others)} --unit {hints.unit or 'v|mv|kohm|ohm|counts'}"
        raise unsettled(table, cause, option)
    return [column for column in columns if column not in others]


def _names_in_order(table: Table, numeric: list[str], wanted: tuple[str, ...]) -> tuple[str, ...]:
    """Name the columns of a file without a header. That is safe only for one count, or seven."""
    first = [table[:50].numbers(column, lenient=True) for column in numeric]
    plain = all(not (each % 1 > 0).any() and not (np.diff(each) > 0).all() for each in first)
    names = cabin.SENSORS[: len(numeric)]
    if numeric and not (
        plain and len(numeric) in (1, len(cabin.SENSORS)) and wanted in ((), names)
    ):
        cause = f"has no header to say what its {len(table.columns)} columns are"
        raise unsettled(table, cause, "--columns NAME,NAME,...")
    return names


def _matched(table: Table, free: list[str], wanted: tuple[str, ...]) -> list[str]:
    columns = []
    for name in wanted:
        found = [column for column in free if key(column) == key(name)]
        found = found or [column for column in free if key(split_name(column)[0]) == key(name)]
        if len(found) > 1:
            raise unsettled(table, f"has {name} twice ({listed(found)})", "--sensors NAME,NAME,...")
        if not found:
            has = likely_sensors(table, free)
            cause = f"has no sensor named {name} (it has {listed(has) or 'none'})"
            if len(has) < len(wanted):
                raise EthanoseError(f"{table.path}: {cause}; train a model on its own sensors")
            choose = "--sensors NAME,NAME,... " * (len(has) > len(wanted))
            raise unsettled(table, cause, f"{choose}--names {','.join(_new_names(has, wanted))}")
        columns += found
    return columns


def _new_names(has: list[str], wanted: tuple[str, ...]) -> list[str]:
    """Order the `wanted` names so that a sensor which already has one of them keeps it."""
    own = [key(split_name(column)[0]) for column in has]
    spelling = {key(name): name for name in wanted}
    unused = (name for name in wanted if key(name) not in own)
    in_place = (spelling.get(name) or next(unused) for name in own)
    return list(in_place if len(has) == len(wanted) else wanted)
