"""Which columns are sensors, in which unit, and what the others are."""

import re
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ethanose import cabin
from ethanose.detection import Floats, FrontEnd, Unit
from ethanose.errors import EthanoseError
from ethanose.recordings.hints import Hints, unsettled
from ethanose.tables import times
from ethanose.tables.layout import is_value, plain_name
from ethanose.tables.numbers import sample
from ethanose.tables.table import STAMP, Table, key, listed

# A suffix, as the unit of a recording and the factor into it.
UNITS: dict[str, tuple[Unit, float]] = {
    "counts": ("counts", 1.0),
    "v": ("v", 1.0),
    "volts": ("v", 1.0),
    "voltage": ("v", 1.0),
    "mv": ("v", 1e-3),
    "kohm": ("kohm", 1.0),
    "kohms": ("kohm", 1.0),
    "ohm": ("kohm", 1e-3),
    "ohms": ("kohm", 1e-3),
}
EXTRAS = {
    "temperature_c": r"(?:\w+_)?temp(?:erature|eratur)?\d?(?:_\w+|c|f)?|t_c",
    "humidity_pct": r"(?:\w+_)?(?:hum(?:id|idity)?|rh)\d?(?:_\w+|pct)?",
    "supply_v": r"supply_?v",
}
_NOT_SENSORS = re.compile(
    r"(?:\w+_)?(?:id|index|idx|no|nr|number|row|entry|seq|sequence|counter|sample|unnamed|"
    r"lat|latitude|lon|lng|longitude|elevation|altitude|speed|pressure|battery|bat|vbat|rssi|"
    r"status|state|label|class|group|notes?|alcohol|score|ratio|ppm|mg_l|bac|time|date)(?:_\w+)?|n|i"
)
_VOLTS_UP_TO = 5.5  # a 5 V supply and its tolerance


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
    """The table under the names that the user gave, or with line noise off its first name."""
    own = [column for column in table.columns if column != STAMP]
    if not hints.columns:
        if len(own) > 2 and (second := re.fullmatch(r"(\D+)(\d{1,3})", own[1])):
            first = f"{second[1]}{int(second[2]) - 1}"
            if own[0].endswith(first) and not table.find(first):
                return replace(table, cells=table.cells.rename({own[0]: first}))
        return table
    names = [plain_name(name) for name in hints.columns]
    kept = [name for name in names if name]
    if len(names) != len(own) or len({*kept, STAMP}) <= len(kept) or not kept:
        raise EthanoseError(
            f"{table.path}: has {len(own)} columns; give --columns as many different names, "
            "with - for one to leave out"
        )
    cells = table.cells.drop(old for old, new in zip(own, names, strict=True) if not new)
    cells = cells.rename({old: new for old, new in zip(own, names, strict=True) if new})
    return replace(table, cells=cells, headings={name: name for name in kept})


def read_extras(table: Table) -> dict[str, Extra]:
    """Temperature, humidity and supply, by their names in `Samples`."""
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


def read_sensors(table: Table, hints: Hints, taken: set[str]) -> Sensors:
    """`taken` are the columns that have another meaning."""
    free = [column for column in table.columns if column not in taken]
    names: tuple[str, ...] = ()
    if not table.headings and not any(map(table.find, hints.sensors)):
        columns = [column for column in free if _is_numeric(table, column)]
        names = _names_in_order(table, columns, hints.sensors)
    else:
        columns = _matched(table, free, hints.sensors) if hints.sensors else _likely(table, free)
    if not columns:
        raise EthanoseError(
            f"{table.path}: has no column of sensor readings; save it as UTF-8 CSV with a column "
            "of numbers for each sensor, or name them with `ethanose import --sensors`"
        )
    headings = [plain_name(table.headings.get(column, column)) for column in table.columns]
    for column in columns:
        if headings.count(column) > 1:
            raise unsettled(table, f"has two columns named {column}", "--columns NAME,NAME,...")
    values = np.empty((len(table), len(columns)))
    for place, column in enumerate(columns):
        values[:, place] = table.numbers(column, lenient=True)
    unit = _convert(table, columns, values, hints)
    return Sensors(names or tuple(_parts(column)[0] for column in columns), columns, unit, values)


def _parts(column: str) -> tuple[str, str]:
    """The sensor's name and the unit's suffix."""
    name, _, suffix = column.rpartition("_")
    return (name or suffix, suffix) if suffix in UNITS else (column, "")


def _is_numeric(table: Table, column: str) -> bool:
    some = sample(table.cells[column])
    return 2 * sum(map(is_value, some)) > len(some) and not times.written_as(table.cells[column])


def _counts_rows(table: Table, column: str) -> bool:
    numbers = table[:50].numbers(column, lenient=True)
    return len(numbers) > 3 and bool((np.diff(numbers) == 1).all())


def _likely(table: Table, free: list[str]) -> list[str]:
    other = "|".join([_NOT_SENSORS.pattern, *EXTRAS.values()])
    columns = [
        column
        for column in free
        if (_parts(column)[1] and _parts(column)[0] == "alcohol") or not re.fullmatch(other, column)
        if _is_numeric(table, column) and table.headings.get(column, column).strip()
    ]
    if len(columns) > 1 and _counts_rows(table, columns[0]) and not re.search(r"\d", columns[0]):
        return columns[1:]
    return columns


def _names_in_order(table: Table, numeric: list[str], wanted: tuple[str, ...]) -> tuple[str, ...]:
    """Without a header, only one count a line, or the default seven, can be taken as sensors."""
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
        found = found or [column for column in free if key(_parts(column)[0]) == key(name)]
        if len(found) > 1:
            raise unsettled(table, f"has {name} twice ({listed(found)})", "--sensors NAME,NAME,...")
        if not found:
            has = listed(_likely(table, free)) or "none"
            raise EthanoseError(
                f"{table.path}: has no sensor named {name} (it has {has}); train a model on its "
                f"sensors, or rename them with `ethanose import --names {','.join(wanted)}`"
            )
        columns += found
    return columns


def _convert(table: Table, columns: list[str], values: Floats, hints: Hints) -> Unit:
    """Bring `values` into the unit of a recording, and return it."""
    stated = [_parts(column)[1] or table.unit(column) for column in columns]
    for column, suffix in zip(columns, stated, strict=True):
        if suffix and suffix not in UNITS:
            raise EthanoseError(
                f"{table.path}: {column} is in {suffix}; log ADC counts, volts or kilo-ohms"
            )
        if suffix and hints.unit and UNITS[suffix] != UNITS[hints.unit]:
            raise EthanoseError(f"{table.path}: {column} is in {suffix}; leave out --unit")
    units = [UNITS[suffix or hints.unit or "counts"] for suffix in stated]
    if len({unit for unit, _ in units}) > 1:
        cause = f"its sensors are not all in one unit ({listed(columns)})"
        raise unsettled(table, cause, "--sensors NAME,NAME,...")
    if any(factor != 1 for _, factor in units):
        values /= [round(1 / factor) for _, factor in units]
    unit = units[0][0]
    if hints.bits:
        _rescale(table, values, unit, hints.bits)
    elif not hints.unit and not any(stated):
        _check_counts(table, values)
    return unit


def _rescale(table: Table, values: Floats, unit: Unit, bits: int) -> None:
    if unit != "counts" or _highest(values) >= 2**bits:
        raise EthanoseError(
            f"{table.path}: its readings are not the counts of a {bits}-bit ADC; check --bits"
        )
    top = FrontEnd().top_count
    np.minimum(values * ((top + 1) / 2**bits), top, out=values)


def _highest(values: Floats) -> float:
    return float(np.fmax.reduce(values, axis=None, initial=0))


def _check_counts(table: Table, values: Floats) -> None:
    """A recording's own header says counts by saying nothing. Another header says nothing."""
    own_header, highest = table.find("time_s") is not None, _highest(values)
    if own_header and highest > _VOLTS_UP_TO:
        return
    if (np.floor(values) < values).any():
        cause = "its readings have fractions, and may be volts, resistances or averaged counts"
        raise unsettled(table, cause, "--unit v|mv|kohm|ohm|counts")
    # A few are line noise, such as two readings run together.
    if (values > FrontEnd().top_count).mean() > 0.01:
        cause = f"its readings reach {highest:g}, past a 10-bit ADC's"
        raise unsettled(table, cause, "--bits N` or `--unit mv|kohm|ohm")
