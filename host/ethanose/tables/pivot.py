"""Tables with one reading a row, as databases and home automation export them.

Such a table has a column of values and a column that names what each value measures. `pivoted`
gives each name a column of its own.
"""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from ethanose.tables.clock import spread
from ethanose.tables.grid import Floats, Ints
from ethanose.tables.layout import plain_name
from ethanose.tables.limits import check_size
from ethanose.tables.numbers import sample
from ethanose.tables.table import Table, distinct_names

_VALUES = ("value", "state", "reading", "payload", "val", "wert", "messwert", "valeur", "valor")
_CLEAR_NAMES = ("entity_id", "field", "sensor", "sensor_name", "channel", "metric", "variable")
_NAMES = (*_CLEAR_NAMES, "sensor_id", "parameter", "key", "name", "topic", "type", "measurement")
_UNITS = ("unit", "units", "unit_of_measurement")
_SAYS_NOTHING = ("", "sensor", "sensors", "state", "value")  # as a part of a name
_SAMPLE_ROWS = 2000
_RESTART_S = 1e8  # three years, which is longer than any clock runs between restarts


class Roles(NamedTuple):
    """What the columns of a table with one reading a row hold."""

    value: str
    names: list[str]
    unit: str | None


def alternates(cells: pl.Series) -> bool:
    """Tell whether a few values take turns down a column, as the names of several sources do."""
    first = cells.drop_nulls().head(_SAMPLE_ROWS)
    changes = int((first != first.shift()).sum())
    return changes >= max(4, 0.3 * len(first)) and 3 * first.n_unique() <= len(first)


def find_roles(table: Table, free: list[str]) -> Roles | None:
    """Return the roles of the `free` columns, or None if the table has one sample a row."""
    numeric = [column for column in free if table.is_numeric(column)]
    values = [column for column in numeric if column.split("_")[0] in _VALUES]
    measures = [column for column in numeric if column not in _NAMES]
    if not values and len(measures) == 1 and (not table.headings or table.find(*_CLEAR_NAMES)):
        values = measures
    if len(values) != 1:
        return None
    (value,) = values
    unit = table.find(*_UNITS)
    read = table.cells.filter(pl.Series(np.isfinite(table.numbers(value, lenient=True))))
    named = [column for column in map(table.find, _NAMES) if column and column in free]
    names = [column for column in named if read[column].n_unique() > 1]
    words = [column for column in free if column not in (*numeric, unit)]
    names = names or [column for column in words if alternates(read[column])][:1]
    names = names or [each for each in named if set(sample(read[each])) - set(_SAYS_NOTHING)][:1]
    # A name that is different on every row, such as a message's, is no source's name.
    few = names and 2 * read.select(names).n_unique() <= max(len(read), 4)
    return Roles(value, names, unit) if few else None


def pivoted(
    table: Table,
    roles: Roles,
    seconds: Floats | None,
    apart: str | None,
    is_main: Callable[[str], bool],
) -> tuple[Table, Ints]:
    """Return the table with a column for each name, and the old row that began each new one.

    Readings taken at about the same time share a row, unless they differ in the column `apart`.
    Without `seconds`, the first readings of all names share a row, then the second, and so on.
    Only the new columns that pass `is_main` begin rows. The others fill in the rows near them.
    """
    written = table.cells.select(pl.concat_str(roles.names, separator="/", ignore_nulls=True))
    spellings = written.to_series().unique(maintain_order=True).to_list()
    check_size(table.path, 0, len(table), len(spellings))
    first_spelling = {plain_name(each): each for each in reversed(spellings)}
    name = written.to_series().replace(
        {each: first_spelling[plain_name(each)] for each in spellings}
    )
    index = table.cells.select(name=name, part=pl.col(apart) if apart else 0).with_row_index("row")
    placed = (table.spare == 0) & (True if seconds is None else np.isfinite(seconds))
    index = index.filter(pl.Series(placed))
    rows_of = _rows_by_name(index)
    cells = table.cells.drop(roles.value, *roles.names, *filter(None, [roles.unit]))
    headings = {column: table.headings.get(column, "") for column in cells.columns}
    titles = _titles(table, roles, rows_of)
    columns = distinct_names([*cells.columns, *titles])[cells.width :]
    headings |= zip(columns, titles, strict=True)
    main = {name for name, column in zip(rows_of, columns, strict=True) if is_main(column)}

    leader = np.full(len(table), -1)  # for each reading, the reading that began its new row
    orders = [np.flatnonzero(~placed)]  # these rows stay, so that they can be reported
    for _, part in index.group_by("part", maintain_order=True):
        series = [(not main or name in main, rows) for name, rows in _rows_by_name(part).items()]
        orders.append(_join_rows(series, seconds, leader))
    first = np.concatenate(orders)
    new_row = np.empty(len(table), np.intp)
    new_row[first] = np.arange(len(first))
    cells = cells[first]
    for column, rows in zip(columns, rows_of.values(), strict=True):
        rows = rows[leader[rows] >= 0]
        values = table.cells[roles.value].gather(rows).alias(column)
        cells = cells.with_columns(values.clear(len(first)).scatter(new_row[leader[rows]], values))
    return replace(table[first], cells=cells, headings=headings), first


def _rows_by_name(index: pl.DataFrame) -> dict[str, Ints]:
    groups = index.group_by("name", maintain_order=True)
    return {name: rows["row"].to_numpy() for (name,), rows in groups}


def _join_rows(series: list[tuple[bool, Ints]], seconds: Floats | None, leader: Ints) -> Ints:
    """Fill in `leader`, and return the readings that begin rows, in the order of time.

    The longest main series begins the first rows. A reading of another series joins the nearest
    row, if that is within half of the usual step between those rows.
    """
    ticks, leaders, reach = np.array([-np.inf, np.inf]), np.zeros(2, np.intp), None
    for is_main, rows in sorted(series, key=lambda each: (not each[0], -len(each[1]))):
        rows, at = _in_order(rows, seconds)
        if reach is None:
            reach = 0.501 * np.median(np.diff(at)) if len(at) > 1 else 0.0
        after = np.searchsorted(ticks, at)
        nearest = after - (at - ticks[after - 1] <= ticks[after] - at + 1e-6)
        distance = np.abs(ticks[nearest] - at)
        # A cell holds one reading, so of those that are nearest to one row, the closest joins it.
        by_distance = np.argsort(distance, kind="stable")
        joins = np.zeros(len(rows), bool)
        joins[by_distance[np.unique(nearest[by_distance], return_index=True)[1]]] = True
        joins &= distance <= reach
        leader[rows[joins]] = leaders[nearest[joins]]
        if is_main:
            leader[rows[~joins]] = rows[~joins]
            ticks = np.insert(ticks, after[~joins], at[~joins])
            leaders = np.insert(leaders, after[~joins], rows[~joins])
    return leaders[1:-1]


def _in_order(rows: Ints, seconds: Floats | None) -> tuple[Ints, Floats]:
    """Return one name's rows, oldest first, with times that rise even where the clock restarts."""
    if seconds is None:
        return rows, np.arange(len(rows), dtype=float)
    if np.sign(np.diff(seconds[rows])).sum() < 0:
        rows = rows[::-1]
    at = seconds[rows]
    restarts = np.cumsum(np.diff(at, prepend=at[0]) < 0)
    return rows, spread(at + restarts * _RESTART_S)


def _titles(table: Table, roles: Roles, rows_of: dict[str, Ints]) -> list[str]:
    """Shorten names such as `sensor.cabin` or `car/left/state` as far as they stay different."""
    names = [re.sub(r"\.0$", "", name) for name in rows_of]
    paths = [
        [part for part in re.split(r"/|\.(?!\d)", name) if part.lower() not in _SAYS_NOTHING]
        or [name]
        for name in names
    ]
    depth = next((n for n in range(1, 9) if len({tuple(p[-n:]) for p in paths}) == len(paths)), 9)
    # The rest of the values' heading, such as the unit in `Value (mV)`, holds for every name.
    rest = [word for word in roles.value.split("_") if table.headings and word not in _VALUES]
    titles = []
    for path, rows in zip(paths, rows_of.values(), strict=True):
        title = " ".join(path[-depth:])
        title = roles.names[0] + title if title.isdigit() else title
        units = sample(table.cells[roles.unit].gather(rows)) if roles.unit else []
        titles.append(" ".join([title, *rest, *units[:1]]))
    return titles
